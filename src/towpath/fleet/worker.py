"""A worker: takes orders from Temporal, and keeps its heartbeats going while a thread sees each one through."""

import asyncio
import logging
import signal
from collections import defaultdict
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

import msgspec
from temporalio import activity
from temporalio.client import Client
from temporalio.worker import FixedSizeSlotSupplier, PollerBehaviorSimpleMaximum, Worker, WorkerTuner

from towpath.fleet import connection, feed
from towpath.fleet.depot import Depot
from towpath.fleet.release import release_worktree
from towpath.fleet.shift import Shift
from towpath.fleet.slots import Slots
from towpath.fleet.workflow import ATTEMPT, RELEASE, Errand
from towpath.gate import scanner
from towpath.model.attempt import NOT_BEGUN, Result
from towpath.model.order import Delivery, Order, Pulse, Release
from towpath.model.problem import Problem
from towpath.model.record import replace
from towpath.rules import placement
from towpath.system.bell import Bell
from towpath.workers import signals

_BEAT = 0.5
_LONGEST_GOODBYE = timedelta(minutes=10)


class Foreman:
    def __init__(self, depot: Depot, slots: int) -> None:
        self._depot = depot
        self._temporal = depot.temporal
        self._slots = Slots(slots)
        self._shifts: dict[str, Shift] = {}
        self._unpushed: dict[str, Shift] = {}  # by ticket
        self._worktrees: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._chores: set[asyncio.Task[Any]] = set()
        self._leaving = asyncio.Event()

    async def serve(self, client: Client) -> None:
        loop, depot = asyncio.get_running_loop(), self._depot
        bell = Bell(depot.repo.state / "engine.bell")  # to its supervisors, a worker is the engine
        loop.add_reader(bell.reader, self._hear, bell)
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, self._leave)
        for order in depot.unsettled():
            self._aside(self._wind_up(Shift(depot, order)))
        depot.executor.warm_up()
        await asyncio.to_thread(scanner.load)  # now, since a heartbeat that waited for it could come too late
        common: dict[str, Any] = {
            "activities": [self.attempt, self.release],
            "activity_task_poller_behavior": PollerBehaviorSimpleMaximum(1),
            "max_heartbeat_throttle_interval": timedelta(seconds=_BEAT),
            "graceful_shutdown_timeout": _LONGEST_GOODBYE,
        }
        few = FixedSizeSlotSupplier(8)
        tuner = WorkerTuner.create_composite(
            workflow_supplier=few, activity_supplier=self._slots, local_activity_supplier=few, nexus_supplier=few
        )
        queue, own = self._temporal.queue, placement.own_queue(self._temporal, depot.name)
        async with (
            Worker(
                client,
                task_queue=queue,
                workflows=[Errand],
                tuner=tuner,
                max_cached_workflows=0,  # or the news of a worker's death would wait for that very worker
                disable_eager_activity_execution=True,
                **common,
            ),
            Worker(client, task_queue=own, max_concurrent_activities=1000, **common),
        ):
            depot.say(f"{depot.name} is ready, on the queue {queue} of {self._temporal.address}.")
            await self._leaving.wait()
        await asyncio.gather(*self._chores)
        depot.executor.close()

    def _leave(self) -> None:
        self._depot.say("Stopping. The agents' work is pushed first.")
        self._leaving.set()
        for shift in self._shifts.values():
            shift.folder.ask_to_stop()

    def _aside(self, work: Coroutine[Any, Any, Any]) -> None:
        task = asyncio.create_task(work)
        self._chores.add(task)
        task.add_done_callback(self._chores.discard)

    def _hear(self, bell: Bell) -> None:
        bell.drain()
        for news in signals.collect(self._depot.repo.state):
            if (shift := self._shifts.get(news.key)) and news.kind == "checkpoint":
                self._aside(asyncio.to_thread(shift.push_checkpoint))
            elif shift and news.kind == "alert":
                shift.alerts.append(feed.redacted(news.text))

    async def _wind_up(self, shift: Shift) -> None:
        """Temporal has given this attempt up, or soon will. Its agent may still be running."""
        shift.folder.ask_to_stop()
        async with self._worktrees[shift.order.spec.ticket]:
            await asyncio.to_thread(shift.perform)

    async def _push_again(self, ticket: str) -> None:
        """Its last push failed, and the ticket has gone on without that work."""
        if shift := self._unpushed.pop(ticket, None):
            shift.folder.ask_to_stop()
            await asyncio.to_thread(shift.perform)

    @activity.defn(name=ATTEMPT)
    async def attempt(self, message: bytes) -> bytes:
        order = msgspec.json.decode(message, type=Order)
        for other in self._shifts.values():
            if order.checkpoint and other.order.checkpoint and _ticket_of(other.order) == _ticket_of(order):
                other.folder.ask_to_stop()  # the engine would not send this one if it still wanted that
        shift = Shift(self._depot, order)
        work = asyncio.create_task(self._work(shift))
        reading, pulse = asyncio.create_task(asyncio.to_thread(shift.pulse)), Pulse(self._depot.name)
        while not work.done():
            if reading.done():  # a slow disk or scan must not hold up the heartbeat
                pulse, reading = reading.result(), asyncio.create_task(asyncio.to_thread(shift.pulse))
            activity.heartbeat(msgspec.json.encode(pulse))
            try:
                await asyncio.wait([work], timeout=_BEAT)
            except asyncio.CancelledError:  # asked for by the engine, or Temporal has given this worker up
                shift.folder.ask_to_stop()
        await reading
        last = await asyncio.to_thread(shift.pulse, feed.MOST_AT_THE_END)
        return msgspec.json.encode(Delivery(last, work.result()))

    async def _work(self, shift: Shift) -> Result | None:
        order, spec = shift.order, shift.order.spec
        async with AsyncExitStack() as stack:
            if placement.preferred(order):
                await stack.enter_async_context(self._slots.claimed())
            if not await self._take_slot(shift):
                return NOT_BEGUN if shift.folder.must_stop() else None
            stack.callback(self._slots.free.release)
            self._shifts[order.id] = shift
            stack.callback(self._shifts.pop, order.id)
            if order.checkpoint:
                await stack.enter_async_context(self._worktrees[spec.ticket])
                if not placement.goes_on_from_own_files(spec, self._depot.name):
                    await self._push_again(spec.ticket)
            self._depot.say(f"{spec.ticket} [{spec.stage}] {spec.agent_name or f'The {spec.role}'} starts.")
            result = await asyncio.to_thread(shift.perform)
            if result.unsent and result.outcome == "broken":
                self._unpushed[spec.ticket] = shift
            elif order.checkpoint and shift.folder.spec():
                self._unpushed.pop(spec.ticket, None)  # it went along with this attempt's work
        if result.outcome == "stopped" and self._leaving.is_set():
            result = replace(result, outcome="lost", detail=f"Its worker {self._depot.name} was stopped.")
        self._depot.say(f"{spec.ticket} [{spec.stage}] {result.detail or 'Finished.'}")
        return result

    async def _take_slot(self, shift: Shift) -> bool:
        temporal, loop = shift.order.spec.settings.temporal or self._temporal, asyncio.get_running_loop()
        give_up_at = loop.time() + placement.waits_for_slot(shift.order, temporal)
        while not (self._leaving.is_set() or shift.folder.must_stop()):
            with suppress(TimeoutError):
                return await asyncio.wait_for(self._slots.free.acquire(), _BEAT)
            if loop.time() > give_up_at:
                break
        return False

    @activity.defn(name=RELEASE)
    async def release(self, message: bytes) -> bytes:
        release = msgspec.json.decode(message, type=Release)
        async with self._worktrees[release.ticket]:
            await self._push_again(release.ticket)
            try:
                await asyncio.to_thread(release_worktree, self._depot, release)
            except (Problem, OSError) as error:
                self._depot.say(f"{release.ticket}: its worktree is kept. {error}")
        return b""


def _ticket_of(order: Order) -> tuple[str, str]:
    return order.engine, order.spec.ticket


def serve(depot: Depot, slots: int) -> None:
    """Until SIGINT or SIGTERM."""

    async def main() -> None:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(3 * slots + 16))
        client = await connection.connect(depot.temporal, Path.cwd(), depot.name)
        await Foreman(depot, slots).serve(client)

    logging.getLogger("temporalio").setLevel(logging.ERROR)
    asyncio.run(main())

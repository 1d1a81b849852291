"""A worker: takes requests from Temporal, and keeps its heartbeats going while a thread sees each one through."""

import asyncio
import logging
import signal
from collections import defaultdict
from collections.abc import AsyncIterator, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

import msgspec
from temporalio import activity
from temporalio.client import Client
from temporalio.worker import (
    CustomSlotSupplier,
    FixedSizeSlotSupplier,
    PollerBehaviorSimpleMaximum,
    SlotMarkUsedContext,
    SlotPermit,
    SlotReleaseContext,
    SlotReserveContext,
    Worker,
    WorkerTuner,
)

from towpath.attempts.folder import collect_signals
from towpath.attempts.messages import AttemptReply, AttemptRequest, Heartbeat, ReleaseRequest
from towpath.attempts.remote import connection, log_tail, placement
from towpath.attempts.remote.worker_attempt import WorkerAttempt
from towpath.attempts.remote.worker_directory import WorkerDirectory, release_worktree
from towpath.attempts.remote.workflow import ATTEMPT, RELEASE, OneActivityWorkflow
from towpath.model import Result, UserError, replace
from towpath.model.attempt import NOT_BEGUN
from towpath.scanning import scanner
from towpath.system.wake_pipe import WakePipe

_HEARTBEAT_EVERY = 0.5
_SHUTDOWN_TIMEOUT = timedelta(minutes=10)


class Slots(CustomSlotSupplier):
    """Shared by a worker's two queues. It asks the common one for work only while it has room."""

    def __init__(self, total: int) -> None:
        self.free = asyncio.Semaphore(total)
        self._total = total
        self._claims = 0  # the common queue's permits, and the requests from the worker's own
        self._changed = asyncio.Event()
        self._loop = asyncio.get_running_loop()

    async def reserve_slot(self, ctx: SlotReserveContext) -> SlotPermit:
        while self._claims >= self._total:
            self._changed.clear()
            await self._changed.wait()
        self._claims += 1
        return SlotPermit()

    def try_reserve_slot(self, ctx: SlotReserveContext) -> SlotPermit | None:
        return None

    def mark_slot_used(self, ctx: SlotMarkUsedContext) -> None:
        """A reserved slot already counts."""

    def release_slot(self, ctx: SlotReleaseContext) -> None:
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._give_back)  # Temporal calls from a thread of its own

    def _give_back(self) -> None:
        self._claims -= 1
        self._changed.set()

    @asynccontextmanager
    async def claimed(self) -> AsyncIterator[None]:
        self._claims += 1
        try:
            yield
        finally:
            self._give_back()


class WorkerService:
    def __init__(self, directory: WorkerDirectory, slots: int) -> None:
        self._directory = directory
        self._temporal = directory.temporal
        self._slots = Slots(slots)
        self._attempts: dict[str, WorkerAttempt] = {}
        self._unpushed: dict[str, WorkerAttempt] = {}  # by ticket
        self._worktrees: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._tasks: set[asyncio.Task[Any]] = set()
        self._stopping = asyncio.Event()

    async def serve(self, client: Client) -> None:
        loop, directory = asyncio.get_running_loop(), self._directory
        pipe = WakePipe(directory.repo.state_dir / "engine.bell")  # to its supervisors, a worker is the engine
        loop.add_reader(pipe.reader, self._on_signals, pipe)
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, self._stop)
        for request in directory.unsettled():
            self._in_background(self._finish_abandoned(WorkerAttempt(directory, request)))
        await asyncio.to_thread(scanner.load)  # now, since a heartbeat that waited for it could come too late
        common: dict[str, Any] = {
            "activities": [self.run_attempt, self.release],
            "activity_task_poller_behavior": PollerBehaviorSimpleMaximum(1),
            "max_heartbeat_throttle_interval": timedelta(seconds=_HEARTBEAT_EVERY),
            "graceful_shutdown_timeout": _SHUTDOWN_TIMEOUT,
        }
        few = FixedSizeSlotSupplier(8)
        tuner = WorkerTuner.create_composite(
            workflow_supplier=few, activity_supplier=self._slots, local_activity_supplier=few, nexus_supplier=few
        )
        queue, own = self._temporal.queue, placement.own_queue(self._temporal, directory.name)
        async with (
            Worker(
                client,
                task_queue=queue,
                workflows=[OneActivityWorkflow],
                tuner=tuner,
                max_cached_workflows=0,  # or the news of a worker's death would wait for that very worker
                disable_eager_activity_execution=True,
                **common,
            ),
            Worker(client, task_queue=own, max_concurrent_activities=1000, **common),
        ):
            directory.say(f"{directory.name} is ready, on the queue {queue} of {self._temporal.address}.")
            await self._stopping.wait()
        await asyncio.gather(*self._tasks)
        directory.executor.close()

    def _stop(self) -> None:
        self._directory.say("Stopping. The agents' work is pushed first.")
        self._stopping.set()
        for attempt in self._attempts.values():
            attempt.folder.ask_to_stop()

    def _in_background(self, work: Coroutine[Any, Any, Any]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _on_signals(self, pipe: WakePipe) -> None:
        pipe.drain()
        for news in collect_signals(self._directory.repo.state_dir):
            attempt = self._attempts.get(news.key)
            if attempt and news.kind == "checkpoint":
                self._in_background(asyncio.to_thread(attempt.push_checkpoint))
            elif attempt and news.kind == "alert":
                attempt.alerts.append(log_tail.redacted(news.text, attempt.known))

    async def _finish_abandoned(self, attempt: WorkerAttempt) -> None:
        """Temporal has given this attempt up, or soon will. Its agent may still be running."""
        attempt.folder.ask_to_stop()
        async with self._worktrees[attempt.request.spec.ticket]:
            await asyncio.to_thread(attempt.perform)

    async def _push_again(self, ticket: str) -> None:
        """Its last push failed, and the ticket has gone on without that work."""
        if attempt := self._unpushed.pop(ticket, None):
            attempt.folder.ask_to_stop()
            await asyncio.to_thread(attempt.perform)

    @activity.defn(name=ATTEMPT)
    async def run_attempt(self, message: bytes) -> bytes:
        request = msgspec.json.decode(message, type=AttemptRequest)
        for other in self._attempts.values():
            if request.checkpoint and other.request.checkpoint and _ticket_of(other.request) == _ticket_of(request):
                other.folder.ask_to_stop()  # the engine would not send this one if it still wanted that
        attempt = WorkerAttempt(self._directory, request)
        work = asyncio.create_task(self._work(attempt))
        reading, heartbeat = asyncio.create_task(asyncio.to_thread(attempt.heartbeat)), Heartbeat(self._directory.name)
        while not work.done():
            if reading.done():  # a slow disk or scan must not hold up the heartbeat
                heartbeat, reading = reading.result(), asyncio.create_task(asyncio.to_thread(attempt.heartbeat))
            activity.heartbeat(msgspec.json.encode(heartbeat))
            try:
                await asyncio.wait([work], timeout=_HEARTBEAT_EVERY)
            except asyncio.CancelledError:  # asked for by the engine, or Temporal has given this worker up
                attempt.folder.ask_to_stop()
        await reading
        last = await asyncio.to_thread(attempt.heartbeat, log_tail.MOST_AT_THE_END)
        return msgspec.json.encode(AttemptReply(last, work.result()))

    async def _work(self, attempt: WorkerAttempt) -> Result | None:
        request, spec = attempt.request, attempt.request.spec
        async with AsyncExitStack() as stack:
            if placement.preferred(request):
                await stack.enter_async_context(self._slots.claimed())
            if not await self._take_slot(attempt):
                return NOT_BEGUN if attempt.folder.must_stop() else None
            stack.callback(self._slots.free.release)
            self._attempts[request.id] = attempt
            stack.callback(self._attempts.pop, request.id)
            if request.checkpoint:
                await stack.enter_async_context(self._worktrees[spec.ticket])
                if not placement.goes_on_from_own_files(spec, self._directory.name):
                    await self._push_again(spec.ticket)
            self._directory.say(f"{spec.ticket} [{spec.stage}] {spec.agent_name or f'The {spec.role}'} starts.")
            result = await asyncio.to_thread(attempt.perform)
            if result.unsent and result.outcome == "broken":
                self._unpushed[spec.ticket] = attempt
            elif request.checkpoint and attempt.folder.spec():
                self._unpushed.pop(spec.ticket, None)  # it went along with this attempt's work
        if result.outcome == "stopped" and self._stopping.is_set():
            result = replace(result, outcome="lost", detail=f"Its worker {self._directory.name} was stopped.")
        self._directory.say(f"{spec.ticket} [{spec.stage}] {result.detail or 'Finished.'}")
        return result

    async def _take_slot(self, attempt: WorkerAttempt) -> bool:
        temporal, loop = attempt.request.spec.settings.temporal or self._temporal, asyncio.get_running_loop()
        give_up_at = loop.time() + placement.waits_for_slot(attempt.request, temporal)
        while not (self._stopping.is_set() or attempt.folder.must_stop()):
            with suppress(TimeoutError):
                return await asyncio.wait_for(self._slots.free.acquire(), _HEARTBEAT_EVERY)
            if loop.time() > give_up_at:
                break
        return False

    @activity.defn(name=RELEASE)
    async def release(self, message: bytes) -> bytes:
        release = msgspec.json.decode(message, type=ReleaseRequest)
        async with self._worktrees[release.ticket]:
            await self._push_again(release.ticket)
            try:
                await asyncio.to_thread(release_worktree, self._directory, release)
            except (UserError, OSError) as error:
                self._directory.say(f"{release.ticket}: its worktree is kept. {error}")
        return b""


def _ticket_of(request: AttemptRequest) -> tuple[str, str]:
    return request.engine, request.spec.ticket


def serve(directory: WorkerDirectory, slots: int) -> None:
    """Until SIGINT or SIGTERM."""

    async def main() -> None:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(3 * slots + 16))
        client = await connection.connect(directory.temporal, Path.cwd(), directory.name)
        await WorkerService(directory, slots).serve(client)

    logging.getLogger("temporalio").setLevel(logging.ERROR)
    asyncio.run(main())

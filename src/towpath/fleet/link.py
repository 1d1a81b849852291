"""The engine's side of Temporal, as blocking calls for the threads that see jobs through."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from contextlib import suppress
from datetime import timedelta
from typing import Any, TypeVar

import msgspec
from temporalio.api.enums.v1 import PendingActivityState
from temporalio.client import Client, WorkflowFailureError
from temporalio.common import WorkflowIDConflictPolicy, WorkflowIDReusePolicy
from temporalio.exceptions import CancelledError, TimeoutError, TimeoutType, WorkflowAlreadyStartedError
from temporalio.service import RPCError

from towpath.fleet import connection
from towpath.fleet.workflow import ATTEMPT, RELEASE, WORKFLOW, Route
from towpath.git.repo import Repo
from towpath.model.attempt import NOT_BEGUN, Result
from towpath.model.order import Delivery, Order, Pulse, Release
from towpath.model.settings import Temporal
from towpath.model.text import one_line
from towpath.rules import placement
from towpath.rules.voyages import Standing

T = TypeVar("T")

_PATIENCE = timedelta(seconds=5)
_RELEASE_WITHIN = 7 * 86400.0


def _id_of(order: Order) -> str:
    return f"towpath-{order.spec.ticket}-{order.id}-{order.round}"


class Link:
    def __init__(self, repo: Repo, temporal: Temporal) -> None:
        self._repo = repo
        self._temporal = temporal
        self._client: Client | None = None
        self.complaint = ""
        self._connecting = asyncio.Lock()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="temporal", daemon=True)
        self._thread.start()

    def _submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    async def _connected(self) -> Client:
        async with self._connecting:
            identity = f"engine-{self._repo.identity}"
            self._client = self._client or await connection.connect(self._temporal, self._repo.root, identity)
            return self._client

    def check(self) -> None:
        self._submit(self._connected()).result()

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()

    async def _start(self, name: str, route: Route, message: Order | Release) -> None:
        """Under one name it starts once, however often it is asked."""
        with suppress(WorkflowAlreadyStartedError):
            await (await self._connected()).start_workflow(
                WORKFLOW,
                args=[route, msgspec.json.encode(message)],
                id=name,
                task_queue=self._temporal.queue,
                task_timeout=_PATIENCE,
                execution_timeout=timedelta(seconds=_RELEASE_WITHIN) if route.activity == RELEASE else None,
                id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
                id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                rpc_timeout=_PATIENCE,
            )

    def send(self, order: Order) -> Future[Delivery]:
        return self._submit(self._see_through(order))

    async def _see_through(self, order: Order) -> Delivery:
        temporal, worker = self._temporal, placement.preferred(order)
        route = Route(ATTEMPT, temporal.queue, _RELEASE_WITHIN, temporal.heartbeat_timeout)
        if worker:  # a live worker takes from its own queue at once, busy or not
            route.queue, route.start_within = placement.own_queue(temporal, worker), temporal.heartbeat_timeout
        while True:
            try:
                await self._start(_id_of(order), route, order)
                handle = (await self._connected()).get_workflow_handle(_id_of(order), result_type=bytes)
                return msgspec.json.decode(await handle.result(), type=Delivery)
            except WorkflowFailureError as failure:
                return _failed(failure)
            except (RPCError, connection.Unreachable) as error:
                self.complaint = connection.told(error)
                await asyncio.sleep(1)

    def look(self, order: Order) -> tuple[Standing, Pulse | None]:
        return self._submit(self._look(order)).result()

    async def _look(self, order: Order) -> tuple[Standing, Pulse | None]:
        try:
            found = await (await self._connected()).get_workflow_handle(_id_of(order)).describe(rpc_timeout=_PATIENCE)
        except (RPCError, connection.Unreachable):
            return "unreachable", None
        for activity in found.raw_description.pending_activities:
            if activity.state == PendingActivityState.PENDING_ACTIVITY_STATE_SCHEDULED:
                return "queued", None
            beats = activity.heartbeat_details.payloads
            return "taken", msgspec.json.decode(beats[0].data, type=Pulse) if beats else None
        return "taken" if found.close_time else "unattended", None  # any live worker would have scheduled it

    def cancel(self, order: Order, *, at_once: bool = False) -> None:
        """`at_once` needs no worker's answer. One that has the attempt learns of it at its next heartbeat."""

        async def ask() -> None:
            with suppress(RPCError, connection.Unreachable):
                handle = (await self._connected()).get_workflow_handle(_id_of(order))
                await (handle.terminate if at_once else handle.cancel)(rpc_timeout=_PATIENCE)

        self._submit(ask()).result()

    def release(self, name: str, worker: str, release: Release) -> None:
        """Nobody waits for it. A worker that never hears keeps a worktree, and loses nothing."""
        route = Route(RELEASE, placement.own_queue(self._temporal, worker), _RELEASE_WITHIN, 3600.0)
        with suppress(RPCError, connection.Unreachable):
            self._submit(self._start(f"towpath-release-{name}-{worker}", route, release)).result()


def _failed(failure: WorkflowFailureError) -> Delivery:
    cause = failure.cause.__cause__ or failure.cause
    if isinstance(cause, TimeoutError) and cause.type == TimeoutType.SCHEDULE_TO_START:
        return Delivery(Pulse(""))
    if isinstance(cause, TimeoutError):
        beats = cause.last_heartbeat_details
        pulse = msgspec.json.decode(beats[0], type=Pulse) if beats else Pulse("")
        return Delivery(pulse, Result("lost", f"Its worker {pulse.worker} stopped answering.", began=True))
    if isinstance(cause, CancelledError):
        return Delivery(Pulse(""), NOT_BEGUN)
    return Delivery(Pulse(""), Result("lost", f"Temporal ended it: {one_line(str(cause), 500)}"))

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

from towpath.attempts.messages import AttemptReply, AttemptRequest, Heartbeat, ReleaseRequest
from towpath.attempts.remote import connection, placement
from towpath.attempts.remote.timeouts import QueueState
from towpath.attempts.remote.workflow import ATTEMPT, RELEASE, WORKFLOW, ActivityRoute
from towpath.git import Repo
from towpath.model import Result, Temporal, one_line
from towpath.model.attempt import NOT_BEGUN

T = TypeVar("T")

_TIMEOUT = timedelta(seconds=5)
_RELEASE_WITHIN = 7 * 86400.0


def _id_of(request: AttemptRequest) -> str:
    return f"towpath-{request.spec.ticket}-{request.id}-{request.round}"


class TemporalClient:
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

    async def _start(self, name: str, route: ActivityRoute, message: AttemptRequest | ReleaseRequest) -> None:
        """Under one name it starts once, however often it is asked."""
        with suppress(WorkflowAlreadyStartedError):
            await (await self._connected()).start_workflow(
                WORKFLOW,
                args=[route, msgspec.json.encode(message)],
                id=name,
                task_queue=self._temporal.queue,
                task_timeout=_TIMEOUT,
                execution_timeout=timedelta(seconds=_RELEASE_WITHIN) if route.activity == RELEASE else None,
                id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
                id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                rpc_timeout=_TIMEOUT,
            )

    def send(self, request: AttemptRequest) -> Future[AttemptReply]:
        return self._submit(self._execute(request))

    async def _execute(self, request: AttemptRequest) -> AttemptReply:
        temporal, worker = self._temporal, placement.preferred(request)
        route = ActivityRoute(ATTEMPT, temporal.queue, _RELEASE_WITHIN, temporal.heartbeat_timeout)
        if worker:  # a live worker takes from its own queue at once, busy or not
            route.queue, route.start_within = placement.own_queue(temporal, worker), temporal.heartbeat_timeout
        while True:
            try:
                await self._start(_id_of(request), route, request)
                handle = (await self._connected()).get_workflow_handle(_id_of(request), result_type=bytes)
                return msgspec.json.decode(await handle.result(), type=AttemptReply)
            except WorkflowFailureError as failure:
                return _failed(failure)
            except (RPCError, connection.TemporalDown) as error:
                self.complaint = connection.describe(error)
                await asyncio.sleep(1)

    def look(self, request: AttemptRequest) -> tuple[QueueState, Heartbeat | None]:
        return self._submit(self._look(request)).result()

    async def _look(self, request: AttemptRequest) -> tuple[QueueState, Heartbeat | None]:
        try:
            found = await (await self._connected()).get_workflow_handle(_id_of(request)).describe(rpc_timeout=_TIMEOUT)
        except (RPCError, connection.TemporalDown):
            return "unreachable", None
        for activity in found.raw_description.pending_activities:
            if activity.state == PendingActivityState.PENDING_ACTIVITY_STATE_SCHEDULED:
                return "queued", None
            beats = activity.heartbeat_details.payloads
            return "taken", msgspec.json.decode(beats[0].data, type=Heartbeat) if beats else None
        return "taken" if found.close_time else "unattended", None  # any live worker would have scheduled it

    def cancel(self, request: AttemptRequest, *, at_once: bool = False) -> None:
        """`at_once` needs no worker's answer. One that has the attempt learns of it at its next heartbeat."""

        async def ask() -> None:
            with suppress(RPCError, connection.TemporalDown):
                handle = (await self._connected()).get_workflow_handle(_id_of(request))
                await (handle.terminate if at_once else handle.cancel)(rpc_timeout=_TIMEOUT)

        self._submit(ask()).result()

    def release(self, name: str, worker: str, release: ReleaseRequest) -> None:
        """Nobody waits for it. A worker that never hears keeps a worktree, and loses nothing."""
        route = ActivityRoute(RELEASE, placement.own_queue(self._temporal, worker), _RELEASE_WITHIN, 3600.0)
        with suppress(RPCError, connection.TemporalDown):
            self._submit(self._start(f"towpath-release-{name}-{worker}", route, release)).result()


def _failed(failure: WorkflowFailureError) -> AttemptReply:
    cause = failure.cause.__cause__ or failure.cause
    if isinstance(cause, TimeoutError) and cause.type == TimeoutType.SCHEDULE_TO_START:
        return AttemptReply(Heartbeat(""))
    if isinstance(cause, TimeoutError):
        beats = cause.last_heartbeat_details
        heartbeat = msgspec.json.decode(beats[0], type=Heartbeat) if beats else Heartbeat("")
        return AttemptReply(heartbeat, Result("lost", f"Its worker {heartbeat.worker} stopped answering.", began=True))
    if isinstance(cause, CancelledError):
        return AttemptReply(Heartbeat(""), NOT_BEGUN)
    return AttemptReply(Heartbeat(""), Result("lost", f"Temporal ended it: {one_line(str(cause), 500)}"))

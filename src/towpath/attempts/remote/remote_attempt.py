"""One attempt on a worker, as the engine sees it. Each step can be done again after a crash.

The ticket's worktree here follows the worker's, checkpoint by checkpoint. So the rest of the engine, and a person who
looks or takes over, find the work where it always is.
"""

import time
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import closing, nullcontext, suppress
from typing import Any

from towpath.attempts.folder import AttemptFolder, Progress, Readiness, send_signal
from towpath.attempts.log import Log
from towpath.attempts.messages import AttemptReply, AttemptRequest, Heartbeat
from towpath.attempts.remote import attempt_ref, mirror, packing, timeouts
from towpath.attempts.remote.attempt_ref import AttemptRef, with_retries
from towpath.attempts.remote.temporal_client import TemporalClient
from towpath.checkouts.workspace import Workspace
from towpath.core.events import Signal
from towpath.forges import visibility
from towpath.forges.visibility_policy import explained
from towpath.git import GitFailed, Repo
from towpath.git.remote_refs import FALLBACK, NAMESPACE, RemoteRefs
from towpath.model import Result, Spec, UserError, listed, replace
from towpath.model.attempt import IN_TICKET_WORKTREE, NOT_BEGUN

_LOOKS_PER_SECOND = 50  # for all attempts together
_SOONEST_LOOK = 0.5


class RemoteAttempt:
    def __init__(
        self, repo: Repo, spec: Spec, folder: AttemptFolder, client: TemporalClient, in_flight: Callable[[], int]
    ) -> None:
        assert spec.settings.temporal is not None
        self._repo = repo
        self._spec = spec
        self._temporal = spec.settings.temporal
        self._folder = folder
        self._client = client
        self._in_flight = in_flight
        self._workspace = Workspace(repo, spec) if spec.role in IN_TICKET_WORKTREE else None
        self._progress = folder.progress() or Progress("", time.time())
        self._heartbeat = Heartbeat("")
        self._mirrored = ""
        self._alerted: set[str] = set()

    def run(self, request: AttemptRequest | None) -> Result:
        with closing(self._workspace) if self._workspace else nullcontext():
            return self._run(request)

    def _run(self, request: AttemptRequest | None) -> Result:
        with closing(Log(self._folder.log)) as self._log:
            try:
                result = self._run_on_worker(request)
            except UserError as problem:
                began = self._heartbeat.has_begun
                result = Result("broken", str(problem), began=began, unsent=began, usage=self._heartbeat.usage)
                if request := self._folder.request():
                    attempt_ref.note_orphan(self._repo, request)
            if result.detail:
                self._log.note(result.detail)
        result = replace(result, seconds=result.seconds or time.time() - self._progress.since)
        if self._workspace is None or not self._workspace.checkout.path.exists():
            return result
        # Read from git here, whatever the worker said.
        work, changed = self._workspace.draft(was_read=result.outcome in ("finished", "conflict"))
        return replace(result, work=work, changed=changed, worktree=str(self._workspace.address))

    def _run_on_worker(self, request: AttemptRequest | None) -> Result:
        if request is None:
            if self._folder.must_stop():
                return NOT_BEGUN
            self._with_retries(self._require_private_remote)
            if self._workspace:
                self._with_retries(self._collect_orphaned_refs)
            request, objections = packing.pack(self._repo, self._spec, self._workspace)
            if objections:
                detail = f"It cannot go to a worker: the scanner held back {listed([str(o) for o in objections])}."
                return Result("held_back", detail, objections=tuple(objections))
            self._folder.write(request)
        if not self._progress.place:
            request = self._open_ref(request)
            self._record(place="waiting for a worker")
        reply, result = self._offer(request)
        self._on_heartbeat(reply.heartbeat)
        worker = reply.heartbeat.worker or self._heartbeat.worker
        self._with_retries(lambda: self._close_ref(request))
        usage = self._heartbeat.usage if result.outcome == "lost" else result.usage
        return replace(result, worker=worker if reply.result else "", usage=usage)

    def _offer(self, request: AttemptRequest) -> tuple[AttemptReply, Result]:
        began = time.monotonic()
        while True:
            reply = self._follow(request)
            if result := reply.result or timeouts.passed_up(self._spec, time.monotonic() - began, self._temporal):
                return reply, result
            request = replace(request, round=request.round + 1)
            self._folder.write(request)

    def _require_private_remote(self) -> None:
        """A remote that gives no answer is waited for, like one that is down."""
        if obstacle := visibility.obstacle(self._repo, self._spec.settings):
            said = explained(obstacle, self._spec.settings)
            raise UserError(said) if obstacle.verdict == "public" else GitFailed(["ls-remote"], said)

    def _collect_orphaned_refs(self) -> None:
        spec = self._spec
        for ref in attempt_ref.collect_orphans(
            self._repo, spec.settings.checkpoint_remote, spec.ticket, self._workspace
        ):
            self._alert(f"Work of an earlier attempt came after its worktree here had changed. It is now in {ref}")

    def _ref(self, request: AttemptRequest) -> AttemptRef:
        return AttemptRef(self._repo, self._spec.settings.checkpoint_remote, request)

    def _open_ref(self, request: AttemptRequest) -> AttemptRequest:
        """A broken lease means that it was opened before a crash."""

        def push() -> None:
            nonlocal request
            try:
                self._ref(request).move("", request.envelope)
            except GitFailed as error:
                if "remote rejected" not in error.cause or not request.ref.startswith(NAMESPACE):
                    raise
                request = replace(request, ref=request.ref.replace(NAMESPACE, FALLBACK, 1))
                self._folder.write(request)
                self._ref(request).move("", request.envelope)
                RemoteRefs(self._repo, self._spec.settings.checkpoint_remote).fall_back()

        self._with_retries(push)
        return request

    def _with_retries(self, step: Callable[[], None]) -> None:
        def tell(cause: str) -> None:
            self._alert(f"Its work cannot pass through {self._spec.settings.checkpoint_remote}. {cause}")

        with_retries(step, self._temporal, self._folder.must_stop, tell)

    def _follow(self, request: AttemptRequest) -> AttemptReply:
        coming = self._client.send(request)
        taken_at = time.monotonic()
        while not wait([coming], max(_SOONEST_LOOK, self._in_flight() / _LOOKS_PER_SECOND)).done:
            state, heartbeat = self._client.look(request)
            if state == "taken":
                taken_at = time.monotonic()
            if heartbeat and heartbeat.has_begun:
                self._on_heartbeat(heartbeat)
                self._catch_up(request, heartbeat.pushed)
            else:
                self._record(place=timeouts.WAITS[state])
            waited, must_stop = time.monotonic() - taken_at, self._folder.must_stop()
            if alarm := timeouts.alarm(state, waited, self._temporal, self._client.complaint):
                self._alert(alarm)
            has_begun = self._heartbeat.has_begun
            if ending := timeouts.ending(state, waited, self._temporal, must_stop=must_stop, has_begun=has_begun):
                coming.cancel()
                self._client.cancel(request, at_once=True)
                return AttemptReply(self._heartbeat, replace(ending, usage=self._heartbeat.usage))
            if must_stop:
                self._client.cancel(request)
        return coming.result()

    def _on_heartbeat(self, heartbeat: Heartbeat) -> None:
        if not heartbeat.has_begun:
            return
        if heartbeat.is_setting_up != self._heartbeat.is_setting_up:
            readiness = Readiness(
                "setting up" if heartbeat.is_setting_up else "ready", time.time() - self._progress.since
            )
            self._folder.write(readiness)
            send_signal(self._repo.state_dir, Signal(self._spec.key, "setup", readiness.phase))
        self._heartbeat, heard = heartbeat, self._progress.heard
        if not heard and not self._progress.place.startswith("on "):
            self._log.note(f"On the worker {heartbeat.worker}.")
        if heartbeat.offset > heard:
            self._log.note(f"Some of the log is left out. The worker {heartbeat.worker} has all of it.")
        for line in heartbeat.log[max(0, heard - heartbeat.offset) :].split("\n")[:-1]:
            self._log.line(line)
        self._log.flush()
        for text in heartbeat.alerts:
            self._alert(text)
        self._record(
            place=f"on {heartbeat.worker}",
            usage=heartbeat.usage,
            heard=max(heard, heartbeat.offset + len(heartbeat.log)),
        )

    def _catch_up(self, request: AttemptRequest, pushed: str) -> None:
        if pushed and pushed != self._mirrored:
            with suppress(GitFailed):  # the next look tries again
                self._take(request, self._ref(request).read())
                send_signal(self._repo.state_dir, Signal(self._spec.key, "checkpoint"))

    def _take(self, request: AttemptRequest, commit: str | None) -> None:
        if self._workspace and commit and commit not in (request.envelope, self._mirrored):
            if kept := mirror.become(self._workspace, commit):
                self._alert(f"Its worktree here was edited while a worker had it. Those edits are now in {kept}")
            self._mirrored = commit

    def _close_ref(self, request: AttemptRequest) -> None:
        """The work is here before the ref goes, and the lease shows that no more came meanwhile."""
        ref = self._ref(request)
        last = self._mirrored or request.envelope
        if self._heartbeat.pushed in ("", last) and ref.move(last, None):
            return
        while commit := ref.read():
            self._take(request, commit)
            if ref.move(commit, None):
                return

    def _alert(self, text: str) -> None:
        if text not in self._alerted:
            self._alerted.add(text)
            send_signal(self._repo.state_dir, Signal(self._spec.key, "alert", text))

    def _record(self, **changes: Any) -> None:
        progress = replace(self._progress, **changes)
        if progress != self._progress:
            self._progress = progress
            self._folder.write(progress)

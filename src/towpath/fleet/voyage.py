"""One attempt on a worker, as the engine sees it. Each step can be done again after a crash.

The ticket's worktree here follows the worker's, checkpoint by checkpoint. So the rest of the engine, and a person who
looks or takes over, find the work where it always is.
"""

import time
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import closing, suppress

from towpath.fleet import packing, strays
from towpath.fleet.channel import Channel, patiently
from towpath.fleet.link import Link
from towpath.git.remote_refs import FALLBACK, NAMESPACE, RemoteRefs
from towpath.git.repo import Repo
from towpath.git.runner import GitFailed
from towpath.model.attempt import IN_TICKET_WORKTREE, NOT_BEGUN, Result, Spec
from towpath.model.event import Signal
from towpath.model.order import Delivery, Order, Pulse
from towpath.model.problem import Problem
from towpath.model.record import replace
from towpath.model.text import listed
from towpath.rules import voyages
from towpath.workers import mirror, signals
from towpath.workers.folder import AttemptFolder, Progress
from towpath.workers.log import Log
from towpath.workers.workspace import Workspace

_LOOKS_PER_SECOND = 50  # for all attempts together
_SOONEST_LOOK = 0.5


class Voyage:
    def __init__(self, repo: Repo, spec: Spec, folder: AttemptFolder, link: Link, afloat: Callable[[], int]) -> None:
        assert spec.settings.temporal is not None
        self._repo = repo
        self._spec = spec
        self._temporal = spec.settings.temporal
        self._folder = folder
        self._link = link
        self._afloat = afloat
        self._workspace = Workspace(repo, spec) if spec.role in IN_TICKET_WORKTREE else None
        self._progress = folder.progress() or Progress("", time.time())
        self._pulse = Pulse("")
        self._mirrored = ""
        self._alerted: set[str] = set()

    def run(self, order: Order | None) -> Result:
        with closing(Log(self._folder.log)) as self._log:
            try:
                result = self._travel(order)
            except Problem as problem:
                began = self._pulse.has_begun
                result = Result("broken", str(problem), began=began, unsent=began, usage=self._pulse.usage)
                if order := self._folder.order():
                    strays.note(self._repo, order)
            if result.detail:
                self._log.note(result.detail)
        result = replace(result, seconds=result.seconds or time.time() - self._progress.since)
        if self._workspace is None or not self._workspace.checkout.path.exists():
            return result
        work, changed = self._workspace.draft()  # read from git here, whatever the worker said
        return replace(result, work=work, changed=changed, worktree=str(self._workspace.checkout.path))

    def _travel(self, order: Order | None) -> Result:
        if order is None:
            if self._folder.must_stop():
                return NOT_BEGUN
            if self._workspace:
                self._patiently(self._collect_strays)
            order, objections = packing.pack(self._repo, self._spec, self._workspace)
            if objections:
                detail = f"It cannot go to a worker: the scanner held back {listed([str(o) for o in objections])}."
                return Result("held_back", detail, objections=tuple(objections))
            self._folder.write(order)
        if not self._progress.place:
            order = self._open_channel(order)
            self._record(place="waiting for a worker")
        delivery, result = self._offer(order)
        self._hear(delivery.pulse)
        worker = delivery.pulse.worker or self._pulse.worker
        self._patiently(lambda: self._close_channel(order))
        usage = self._pulse.usage if result.outcome == "lost" else result.usage
        return replace(result, worker=worker if delivery.result else "", usage=usage)

    def _offer(self, order: Order) -> tuple[Delivery, Result]:
        began = time.monotonic()
        while True:
            delivery = self._follow(order)
            if result := delivery.result or voyages.passed_up(self._spec, time.monotonic() - began, self._temporal):
                return delivery, result
            self._folder.write(order := replace(order, round=order.round + 1))

    def _collect_strays(self) -> None:
        for ref in strays.collect(self._repo, self._spec.settings.remote, self._spec.ticket, self._workspace):
            self._alert(f"Work of an earlier attempt came after its worktree here had changed. It is now in {ref}")

    def _channel(self, order: Order) -> Channel:
        return Channel(self._repo, self._spec.settings.remote, order.ref)

    def _open_channel(self, order: Order) -> Order:
        """A broken lease means that it was opened before a crash."""

        def push() -> None:
            nonlocal order
            try:
                self._channel(order).move("", order.envelope)
            except GitFailed as error:
                if "remote rejected" not in error.cause or not order.ref.startswith(NAMESPACE):
                    raise
                self._folder.write(order := replace(order, ref=order.ref.replace(NAMESPACE, FALLBACK, 1)))
                self._channel(order).move("", order.envelope)
                RemoteRefs(self._repo, self._spec.settings.remote).fall_back()

        self._patiently(push)
        return order

    def _patiently(self, step: Callable[[], None]) -> None:
        def tell(cause: str) -> None:
            self._alert(f"Its work cannot pass through {self._spec.settings.remote}. {cause}")

        patiently(step, self._temporal, self._folder.must_stop, tell)

    def _follow(self, order: Order) -> Delivery:
        coming = self._link.send(order)
        taken_at = time.monotonic()
        while not wait([coming], max(_SOONEST_LOOK, self._afloat() / _LOOKS_PER_SECOND)).done:
            standing, pulse = self._link.look(order)
            if standing == "taken":
                taken_at = time.monotonic()
            if pulse and pulse.has_begun:
                self._hear(pulse)
                self._catch_up(order, pulse.pushed)
            else:
                self._record(place=voyages.WAITS[standing])
            waited, must_stop = time.monotonic() - taken_at, self._folder.must_stop()
            if alarm := voyages.alarm(standing, waited, self._temporal, self._link.complaint):
                self._alert(alarm)
            has_begun = self._pulse.has_begun
            if ending := voyages.ending(standing, waited, self._temporal, must_stop=must_stop, has_begun=has_begun):
                coming.cancel()
                self._link.cancel(order, at_once=True)
                return Delivery(self._pulse, replace(ending, usage=self._pulse.usage))
            if must_stop:
                self._link.cancel(order)
        return coming.result()

    def _hear(self, pulse: Pulse) -> None:
        if not pulse.has_begun:
            return
        self._pulse, heard = pulse, self._progress.heard
        if not heard and not self._progress.place.startswith("on "):
            self._log.note(f"On the worker {pulse.worker}.")
        if pulse.offset > heard:
            self._log.note(f"Some of the log is left out. The worker {pulse.worker} has all of it.")
        for line in pulse.log[max(0, heard - pulse.offset) :].split("\n")[:-1]:
            self._log.line(line)
        self._log.flush()
        for text in pulse.alerts:
            self._alert(text)
        self._record(place=f"on {pulse.worker}", usage=pulse.usage, heard=max(heard, pulse.offset + len(pulse.log)))

    def _catch_up(self, order: Order, pushed: str) -> None:
        if pushed and pushed != self._mirrored:
            with suppress(GitFailed):  # the next look tries again
                self._take(order, self._channel(order).read())
                signals.send(self._repo.state, Signal(self._spec.key, "checkpoint"))

    def _take(self, order: Order, commit: str | None) -> None:
        if self._workspace and commit and commit not in (order.envelope, self._mirrored):
            if kept := mirror.become(self._workspace, commit):
                self._alert(f"Its worktree here was edited while a worker had it. Those edits are now in {kept}")
            self._mirrored = commit

    def _close_channel(self, order: Order) -> None:
        """The work is here before the ref goes, and the lease shows that no more came meanwhile."""
        channel = self._channel(order)
        last = self._mirrored or order.envelope
        if self._pulse.pushed in ("", last) and channel.move(last, None):
            return
        while commit := channel.read():
            self._take(order, commit)
            if channel.move(commit, None):
                return

    def _alert(self, text: str) -> None:
        if text not in self._alerted:
            self._alerted.add(text)
            signals.send(self._repo.state, Signal(self._spec.key, "alert", text))

    def _record(self, **changes: object) -> None:
        if (progress := replace(self._progress, **changes)) != self._progress:
            self._progress = progress
            self._folder.write(progress)

"""One order on a worker: fetch, run under the usual supervisor, scan, and push back."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from towpath.agents.programs import anchored
from towpath.fleet import feed
from towpath.fleet.channel import Channel, patiently
from towpath.fleet.depot import REMOTE, Depot
from towpath.gate import outgoing
from towpath.git import commits
from towpath.model.attempt import IN_TICKET_WORKTREE, SPEC_VERSION, Result, Spec
from towpath.model.objection import Objection
from towpath.model.order import Order, Pulse
from towpath.model.problem import Problem
from towpath.model.record import replace
from towpath.model.settings import Command, Temporal
from towpath.model.text import listed
from towpath.model.ticket import checkpoint_ref
from towpath.model.usage import Usage
from towpath.rules import judges, placement
from towpath.system.files import write_atomically
from towpath.workers import mirror
from towpath.workers.folder import AttemptFolder
from towpath.workers.workspace import Workspace

T = TypeVar("T")


class Shift:
    def __init__(self, depot: Depot, order: Order) -> None:
        self.order = order
        self.folder = AttemptFolder(depot.repo.state, order.id)
        self.alerts: list[str] = []
        self.has_begun = False
        self._depot = depot
        self._repo = depot.repo
        self._temporal = order.spec.settings.temporal or Temporal()
        session = order.spec.session if order.spec.worker == depot.name else None
        settings = depot.localised(order.spec.settings)
        self._spec = replace(order.spec, key=order.id, settings=settings, session=session, tethered=True)
        self._workspace = Workspace(self._repo, self._spec) if order.spec.role in IN_TICKET_WORKTREE else None
        self._channel = Channel(self._repo, REMOTE, order.ref)
        self._lease = self.folder.path / "lease"
        self._feed = feed.Feed(self.folder.log)
        self._pushing = threading.Lock()
        self._is_superseded = False

    @property
    def _pushed(self) -> str:
        return self._lease.read_text() if self._lease.exists() else ""

    def pulse(self, most: int = feed.MOST_LIVE) -> Pulse:
        progress, log = self.folder.progress(), (0, "")
        with suppress(Problem):  # text that could not be scanned does not leave
            log = self._feed.end(most)
        usage = progress.usage if progress else Usage()
        return Pulse(self._depot.name, self.has_begun, *log, usage, self._pushed, tuple(self.alerts))

    def perform(self) -> Result:
        """Also for an order that an earlier start of this worker left unfinished."""
        self.has_begun = True
        result = Result("broken")
        try:
            self.folder.path.mkdir(parents=True, exist_ok=True)
            self.folder.write(self.order)
            result = self._depot.executor.run(self.order.id, self._prepare)
            objections = self._patiently(self._push, "push")
        except (Problem, OSError) as error:
            detail = f"On the worker {self._depot.name}: {error}"
            broken = Result("broken", detail, began=result.began, session=result.session, usage=result.usage)
            return feed.redacted_result(replace(broken, unsent=result.began and self._workspace is not None))
        self._depot.settle(self.folder)
        result = replace(result, unsent=bool(objections or result.too_large))
        if result.outcome in ("broken", "setup_failed"):
            result = replace(result, detail=f"On the worker {self._depot.name}: {result.detail}")
        if objections:
            detail = f"The scanner held back {listed([str(objection) for objection in objections])}."
            result = replace(result, outcome="held_back", detail=detail, objections=tuple(objections), trouble=None)
        return feed.redacted_result(replace(result, work=None, changed=(), worktree=""))

    def _prepare(self) -> Spec:
        order, spec = self.order, self._spec
        if spec.version > SPEC_VERSION:
            raise Problem("The engine is a newer Towpath. Upgrade this worker.")
        if self._patiently(self._channel.read, "fetch") != order.envelope:
            raise Problem(
                f"Its remote does not have {order.ref} as the engine left it. "
                "Give it the engine's remote, and each repository a queue of its own."
            )
        outgoing.allow(self._repo, order.allowed)
        self._depot.follow_base(spec)
        if self._workspace:
            keep_own = placement.goes_on_from_own_files(spec, self._depot.name)
            mirror.become(self._workspace, order.checkpoint, keep_own=keep_own)
        return replace(spec, agent=spec.agent and replace(spec.agent, command=self._program(spec.agent.command)))

    def _program(self, command: Command | None) -> Command | None:
        """An agent's own script comes from the base, with the folder that it is in, and never from the work."""
        script, copy = judges.script_of(command), self.folder.program
        if script is None or self._repo.git.blob(self._spec.base, script.removeprefix("./")) is None:
            return anchored(command, self._repo.root)
        with commits.private_index(self._repo.git) as (git, _):
            git.run("read-tree", self._spec.base)
            names = git.run("--literal-pathspecs", "ls-files", "-z", "--", Path(script).parts[0]).stdout
            git.run("checkout-index", "-f", f"--prefix={copy}/", "-z", "--stdin", stdin=names)
        return anchored(command, copy)

    def push_checkpoint(self) -> None:
        with suppress(Problem, OSError):  # the next checkpoint, or the last, makes up for it
            self._push()

    def _patiently(self, step: Callable[[], T], verb: str) -> T:
        def tell(cause: str) -> None:
            self.alerts.append(f"The worker {self._depot.name} cannot {verb}. {feed.redacted(cause)}")

        return patiently(step, self._temporal, self.folder.must_stop, tell)

    def _push(self) -> list[Objection]:
        order, spec, workspace = self.order, self._spec, self._workspace
        with self._pushing:
            own = self._repo.git.resolve(checkpoint_ref(spec.ticket)) if workspace else None
            if workspace is None or own in (None, order.checkpoint) or self.folder.spec() is None:
                return []
            assert own is not None
            commit, objections = outgoing.fit_to_leave(
                self._repo, spec.settings, own, [order.envelope], allow_large=spec.may_be_large
            )
            if commit == self._pushed:
                return objections
            if not self._is_superseded and self._channel.move(self._pushed or order.envelope, commit):
                write_atomically(self._lease, commit.encode())
                mirror.note_exchange(workspace, commit)
            else:
                self._rescue(own, commit)
            return objections

    def _rescue(self, own: str, fit: str) -> None:
        """The engine has gone on without this attempt. Its work goes beside the ticket's, never over it."""
        self._is_superseded = True
        self.folder.ask_to_stop()
        commits.archive(self._repo.git, self._spec.ticket, own)
        ref = self._channel.set_aside(self._spec.ticket, fit)
        self._depot.say(f"{self._spec.ticket}: the engine no longer waits for this work. It is on the remote, at {ref}")

"""One request on a worker: fetch, run under the usual supervisor, scan, and push back."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from towpath.agents.programs import anchored
from towpath.attempts.folder import AttemptFolder, Readiness
from towpath.attempts.messages import AttemptRequest, Heartbeat
from towpath.attempts.preparation import recipe_for
from towpath.attempts.remote import log_tail, mirror, placement
from towpath.attempts.remote.attempt_ref import AttemptRef, with_retries
from towpath.attempts.remote.worker_directory import REMOTE, WorkerDirectory
from towpath.checkouts.pool import Pool
from towpath.checkouts.turn import Turn
from towpath.checkouts.workspace import Workspace
from towpath.core import protected_paths
from towpath.git import commits
from towpath.model import Command, Objection, Result, Spec, Temporal, Usage, UserError, checkpoint_ref, listed, replace
from towpath.model.attempt import IN_TICKET_WORKTREE, SPEC_VERSION
from towpath.scanning import copied_files, outgoing
from towpath.system.files import write_atomically

T = TypeVar("T")


class WorkerAttempt:
    def __init__(self, directory: WorkerDirectory, request: AttemptRequest) -> None:
        self.request = request
        self.folder = AttemptFolder(directory.repo.state_dir, request.id)
        self.alerts: list[str] = []
        self.has_begun = False
        self._directory = directory
        self._repo = directory.repo
        self._temporal = request.spec.settings.temporal or Temporal()
        session = request.spec.session if request.spec.worker == directory.name else None
        settings = directory.localised(request.spec.settings)
        self._spec = replace(request.spec, key=request.id, settings=settings, session=session, stops_with_worker=True)
        self._workspace = Workspace(self._repo, self._spec) if request.spec.role in IN_TICKET_WORKTREE else None
        self._ref = AttemptRef(self._repo, REMOTE, request)
        self._lease = self.folder.path / "lease"
        self.known = copied_files.secrets(self._repo, settings)
        self._log_tail = log_tail.LogTail(self.folder.log, self.known)
        self._pushing = threading.Lock()
        self._is_superseded = False

    @property
    def _pushed(self) -> str:
        return self._lease.read_text() if self._lease.exists() else ""

    def heartbeat(self, most: int = log_tail.MOST_LIVE) -> Heartbeat:
        progress, log = self.folder.progress(), (0, "")
        with suppress(UserError):  # text that could not be scanned does not leave
            log = self._log_tail.end(most)
        usage = progress.usage if progress else Usage()
        is_setting_up = (self.folder.readiness() or Readiness("ready")).phase != "ready"
        name, alerts = self._directory.name, tuple(self.alerts)
        return Heartbeat(name, self.has_begun, log[0], log[1], usage, self._pushed, alerts, is_setting_up)

    def perform(self) -> Result:
        """Also for a request that an earlier start of this worker left unfinished."""
        self.has_begun = True
        result = Result("broken")
        try:
            self.folder.path.mkdir(parents=True, exist_ok=True)
            self.folder.write(self.request)
            result = self._directory.executor.run(self.request.id, self._prepare)
            objections = self._with_retries(self._push, "push")
        except (UserError, OSError) as error:
            detail = f"On the worker {self._directory.name}: {error}"
            broken = Result("broken", detail, began=result.began, session=result.session, usage=result.usage)
            unsent = result.began and self._workspace is not None
            return log_tail.redacted_result(replace(broken, unsent=unsent), self.known)
        self._directory.settle(self.folder)
        result = replace(result, unsent=bool(objections or result.too_large))
        if result.outcome in ("broken", "setup_failed"):
            result = replace(result, detail=f"On the worker {self._directory.name}: {result.detail}")
        if objections:
            detail = f"The secret scanner held back {listed([str(objection) for objection in objections])}."
            result = replace(result, outcome="held_back", detail=detail, objections=tuple(objections), trouble=None)
        return log_tail.redacted_result(replace(result, work=None, changed=(), worktree=""), self.known)

    def _prepare(self) -> Spec:
        request, spec = self.request, self._spec
        if spec.version > SPEC_VERSION:
            raise UserError("The engine is a newer Towpath. Upgrade this worker.")
        if self._with_retries(self._ref.read, "fetch") != request.envelope:
            raise UserError(
                f"Its remote does not have {request.ref} as the engine left it. "
                "Give it the engine's remote, and each repository a queue of its own."
            )
        outgoing.allow(self._repo, request.allowed)
        self._directory.follow_base(spec)
        if self._workspace:
            keep_own = placement.goes_on_from_own_files(spec, self._directory.name)
            self._take_over_files(self._workspace, keep_own=keep_own)
        return replace(spec, agent=spec.agent and replace(spec.agent, command=self._program(spec.agent.command)))

    def _take_over_files(self, workspace: Workspace, *, keep_own: bool) -> None:
        turn = Turn(self._spec.settings, self.folder.must_stop)
        try:
            pool = Pool(self._repo, "write", recipe_for(self._repo, self._spec), turn)
            mirror.become(workspace, self.request.checkpoint, keep_own=keep_own, pool=pool)
        finally:
            turn.end()
            workspace.close()

    def _program(self, command: Command | None) -> Command | None:
        """An agent's own script comes from the base, with the folder that it is in, and never from the work."""
        script, copy = protected_paths.script_of(command), self.folder.program
        if script is None or self._repo.git.blob(self._spec.base, script.removeprefix("./")) is None:
            return anchored(command, self._repo.root)
        with commits.private_index(self._repo.git) as (git, _):
            git.run("read-tree", self._spec.base)
            names = git.run("--literal-pathspecs", "ls-files", "-z", "--", Path(script).parts[0]).stdout
            git.run("checkout-index", "-f", f"--prefix={copy}/", "-z", "--stdin", stdin=names)
        return anchored(command, copy)

    def push_checkpoint(self) -> None:
        with suppress(UserError, OSError):  # the next checkpoint, or the last, makes up for it
            self._push()

    def _with_retries(self, step: Callable[[], T], verb: str) -> T:
        def tell(cause: str) -> None:
            self.alerts.append(
                f"The worker {self._directory.name} cannot {verb}. {log_tail.redacted(cause, self.known)}"
            )

        return with_retries(step, self._temporal, self.folder.must_stop, tell)

    def _push(self) -> list[Objection]:
        request, spec, workspace = self.request, self._spec, self._workspace
        with self._pushing:
            own = self._repo.git.resolve(checkpoint_ref(spec.ticket)) if workspace else None
            if workspace is None or own in (None, request.checkpoint) or self.folder.spec() is None:
                return []
            assert own is not None
            commit, objections = outgoing.fit_to_leave(
                self._repo, spec.settings, own, [request.envelope], allow_large=spec.may_be_large
            )
            if commit == self._pushed:
                return objections
            if not self._is_superseded and self._ref.move(self._pushed or request.envelope, commit):
                write_atomically(self._lease, commit.encode())
                workspace.find()
                mirror.note_exchange(workspace, commit)
            else:
                self._rescue(own, commit)
            return objections

    def _rescue(self, own: str, fit: str) -> None:
        """The engine has gone on without this attempt. Its work goes beside the ticket's, never over it."""
        self._is_superseded = True
        self.folder.ask_to_stop()
        commits.archive(self._repo.git, self._spec.ticket, own)
        ref = self._ref.set_aside(fit)
        self._directory.say(
            f"{self._spec.ticket}: the engine no longer waits for this work. It is on the remote, at {ref}"
        )

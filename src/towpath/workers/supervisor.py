"""Owns one attempt from checkout to result, whether or not the engine lives."""

import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

from towpath.git import diffs, merging, trespass, worktrees
from towpath.git.repo import Repo
from towpath.model.attempt import IN_TICKET_WORKTREE, NOT_BEGUN, PLAN_FOLDER, Result, Spec
from towpath.model.event import Signal
from towpath.model.problem import Problem
from towpath.model.record import replace
from towpath.model.text import plain, storable
from towpath.model.ticket import Repair
from towpath.rules import publishing
from towpath.system import bell, processes
from towpath.system.bell import Bell
from towpath.system.files import read_end, read_text
from towpath.workers import environment, scratch, signals
from towpath.workers.checkout import Checkout, SetupFailed
from towpath.workers.execution import Execution, attempt_variables
from towpath.workers.folder import AttemptFolder, Progress
from towpath.workers.log import Log
from towpath.workers.workspace import Workspace

_LONGEST_PUSH = 120.0


def supervise(repo: Repo, key: str) -> None:
    """The caller holds the attempt's lock."""
    folder = AttemptFolder(repo.state, key)
    spec = folder.spec()
    assert spec is not None
    own_bell = Bell(folder.bell)
    signal.set_wakeup_fd(own_bell.writer, warn_on_full_buffer=False)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: folder.ask_to_stop())
    began = time.monotonic()
    log = Log(folder.log)
    result = Supervisor(repo, spec, folder, own_bell, log).run()
    with suppress(OSError):
        if result.detail:
            log.note(result.detail)
        log.close()
    folder.write(replace(result, detail=plain(result.detail), seconds=time.monotonic() - began))


class Supervisor:
    def __init__(self, repo: Repo, spec: Spec, folder: AttemptFolder, own_bell: Bell, log: Log) -> None:
        self.repo = repo
        self.spec = spec
        self.folder = folder
        self.bell = own_bell
        self.log = log
        self.workspace = Workspace(repo, spec) if spec.role in IN_TICKET_WORKTREE else None
        self.so_far = Result("broken")
        self._unpushed = False
        self._env: dict[str, str] = {}
        self._since = time.time() - 0.1  # a file's time comes from a coarser clock

    def run(self) -> Result:
        try:
            if progress := self.folder.progress():
                result = self._wind_up(progress)
            elif self.folder.must_stop():
                result = NOT_BEGUN
            else:
                result = self._in_workspace(self.workspace) if self.workspace else self._in_scratch()
        except SetupFailed as failure:
            result = Result("stopped" if self.folder.must_stop() else "setup_failed", str(failure), plain(failure.log))
        except (Problem, OSError) as error:
            result = replace(self.so_far, outcome="broken", detail=str(error), trouble=None)
        result, workspace = replace(result, trespasses=self._trespasses()), self.workspace
        if workspace is None or not workspace.is_open:
            return result
        result = result if result.work else self._keep_draft(workspace, result)
        self._unpushed = bool(result.changed) and not bell.is_listening(self.repo.state / "engine.bell")
        with suppress(OSError):
            self._push()
        return replace(result, worktree=str(workspace.checkout.path))

    def _wind_up(self, progress: Progress) -> Result:
        """An earlier supervisor died after starting the command, which may still be running."""
        marker, checkout, self._since = str(self.folder.path), Path(progress.checkout), progress.since
        processes.end(
            lambda: (
                processes.marked(environment.ATTEMPT_MARKER, marker)
                + (processes.in_session(progress.pid, progress.since, checkout) if progress.pid else [])
            )
        )
        self.so_far = Result("lost", "Its supervisor died.", began=True, session=progress.session, usage=progress.usage)
        if self.workspace:
            self.workspace.open()
        elif self.spec.agent:
            scratch.discard(Checkout(self.repo, checkout, self.spec.settings))
        return self.so_far

    def _variables(self, checkout: Checkout) -> dict[str, str]:
        self._env = self._env or attempt_variables(self.spec, self.folder, checkout)
        return self._env

    def _trespasses(self) -> tuple[str, ...]:
        spec = self.spec
        if spec.settings.sandbox or not (self._env or self.so_far.began):
            return ()
        own = self.workspace.branch if self.workspace else ""
        with suppress(Problem, OSError):
            return trespass.moves(self.repo, spec.settings, spec.key, own, self._since)
        return ()

    def _prepare(self, checkout: Checkout) -> None:
        checkout.copy_files()
        output = self.folder.path / "setup.log"
        try:
            checkout.set_up(self._variables(checkout), output, self.folder.must_stop)
        finally:
            if output.exists():
                self.log.note(f"setup:\n{read_end(output, 20_000)}".rstrip())

    def _execute(self, checkout: Checkout) -> Result:
        variables = self._variables(checkout)
        self.so_far = Execution(
            self.spec, self.folder, checkout, variables, self.bell, self.log, self._checkpoint
        ).run()
        return self.so_far

    def _in_scratch(self) -> Result:
        with scratch.borrowed(self.repo, self.spec) as checkout:
            checkout.regenerate(self.spec.regenerate, self.folder.path / "regenerate.log")
            if not self.spec.agent:
                self._prepare(checkout)
            if self.spec.role == "plan":
                return self._plan(checkout)
            result = self._execute(checkout)
            if self.spec.role != "hooks" or result.outcome != "finished":
                return result
            head = checkout.git.out("rev-parse", "HEAD")
            return replace(result, work=diffs.measure(checkout.git, self.spec.base, head, ())[0])

    def _plan(self, checkout: Checkout) -> Result:
        folder = checkout.path / PLAN_FOLDER
        worktrees.delete_folder(folder)
        folder.mkdir()
        result = self._execute(checkout)
        drafts = (path for path in sorted(folder.glob("*.md")) if path.is_file() and not path.is_symlink())
        return replace(result, files={storable(path.name): read_text(path) for path in drafts})

    def _in_workspace(self, workspace: Workspace) -> Result:
        spec = self.spec
        workspace.open()
        if spec.rewind:
            workspace.commit()
            workspace.rewind()
        if spec.role == "update":
            return self._update(workspace)
        if spec.update_to and not (workspace.git_dir / "MERGE_HEAD").exists():
            workspace.catch_up(workspace.commit()[1], spec.update_to, leave_conflicts=True)
        try:
            self._prepare(workspace.checkout)
        except SetupFailed as failure:
            if not spec.mends_setup:
                raise
            self.log.note(f"{failure} The work changed its inputs, so the builder goes on without it.")
        result = self._execute(workspace.checkout)
        workspace.leave_base()
        if result.outcome != "finished":
            return result
        if spec.agent:
            signals.send(self.repo.state, Signal(spec.key, "agent_ended"))
        return self._finish_repair(workspace, spec.repair, result) if spec.repair else self._commit(workspace, result)

    def _finish_repair(self, workspace: Workspace, repair: Repair, result: Result) -> Result:
        git = self.repo.git
        rebuilt = merging.merge(git, repair.work, repair.onto, self.spec.settings.merge).regenerate
        workspace.checkout.regenerate(rebuilt, self.folder.path / "regenerate.log")
        result = self._commit(workspace, result)
        assert result.work is not None
        return replace(result, faults=tuple(merging.repair_faults(git, repair, result.work, rebuilt)))

    def _update(self, workspace: Workspace) -> Result:
        result = self._commit(workspace, Result("finished"))
        assert result.work is not None
        work, onto = result.work, self.spec.update_to
        if not onto or onto == work.base:
            return result
        merged = workspace.catch_up(work, onto, leave_conflicts=False)
        if not merged.conflicts:
            return self._commit(workspace, result)
        rivals = merging.rivals(self.repo.git, work, onto, merged.conflicts)
        conflicts = tuple(map(storable, merged.conflicts))
        return replace(result, outcome="conflict", onto=onto, conflicts=conflicts, rivals=rivals)

    def _commit(self, workspace: Workspace, result: Result) -> Result:
        staged, work, changed = workspace.commit(result.report.summary)
        if changed:
            workspace.checkpoint(work)
        return replace(result, work=work, changed=changed, too_large=storable(staged.why))

    def _keep_draft(self, workspace: Workspace, result: Result) -> Result:
        try:
            work, changed = workspace.draft()
        except (Problem, OSError) as error:
            return replace(result, detail=f"{result.detail} No checkpoint could be taken: {error}")
        return replace(result, work=work, changed=changed)

    def _checkpoint(self) -> None:
        if self.spec.tethered and not bell.is_listening(self.repo.state / "engine.bell"):
            self.folder.ask_to_stop()  # its worker is dead, so the ticket goes on elsewhere
        try:
            if self.workspace:
                self._unpushed |= self.workspace.snapshot().is_new
                self._push()
        except (Problem, OSError) as error:
            self.log.note(f"A checkpoint failed: {error}")

    def _push(self) -> None:
        """The engine pushes checkpoints. While there is none, that falls to us."""
        if not (self._unpushed and publishing.is_on(self.spec.settings)):
            return
        self._unpushed = False
        if not signals.send(self.repo.state, Signal(self.spec.key, "checkpoint")) and not self.spec.tethered:
            module = [sys.executable, "-P", "-m", "towpath.workers.lone_push"]
            argv = [*module, str(self.repo.root), str(self.repo.common_dir), self.spec.key]
            output = self.folder.path / "push.log"
            if processes.run_chore(tuple(argv), Path("/"), os.environ, output, _LONGEST_PUSH) != 0:
                self._unpushed = True
                self.log.note(f"The checkpoint was not pushed. {read_end(output, 500).strip()}")

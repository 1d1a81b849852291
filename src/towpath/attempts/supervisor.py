"""Owns one attempt from checkout to result, whether or not the engine lives."""

import os
import signal
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from towpath.attempts.execution import Execution, attempt_variables
from towpath.attempts.folder import AttemptFolder, Progress, send_signal
from towpath.attempts.guard.watch import Watch
from towpath.attempts.hook_runs import HookRuns
from towpath.attempts.log import Log
from towpath.attempts.preparation import Preparation
from towpath.checkouts import doubts, environment, isolation, own_change, scratch
from towpath.checkouts.checkout import Checkout, SetupFailed
from towpath.checkouts.turn import Stopped
from towpath.checkouts.workspace import Workspace
from towpath.core import backups
from towpath.core.events import Signal
from towpath.git import Repo, merging, project_log, worktrees
from towpath.git.unfinished import Unfinished
from towpath.model import Repair, Result, Spec, UserError, plain, replace, storable
from towpath.model.attempt import IN_TICKET_WORKTREE, NOT_BEGUN, PLAN_FOLDER
from towpath.system import processes, wake_pipe
from towpath.system.files import read_end, read_text
from towpath.system.wake_pipe import WakePipe

_LONGEST_PUSH = 120.0


def supervise(repo: Repo, key: str) -> None:
    """The caller holds the attempt's lock."""
    folder = AttemptFolder(repo.state_dir, key)
    spec = folder.spec()
    assert spec is not None
    own_pipe = WakePipe(folder.pipe)
    signal.set_wakeup_fd(own_pipe.writer, warn_on_full_buffer=False)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: folder.ask_to_stop())
    began = time.monotonic()
    log = Log(folder.log)
    result = Supervisor(repo, spec, folder, own_pipe, log).run()
    with suppress(OSError):
        if result.detail:
            log.note(result.detail)
        log.close()
    folder.write(replace(result, detail=plain(result.detail), seconds=time.monotonic() - began))


class Supervisor:
    def __init__(self, repo: Repo, spec: Spec, folder: AttemptFolder, own_pipe: WakePipe, log: Log) -> None:
        self.repo = repo
        self.spec = spec
        self.folder = folder
        self.pipe = own_pipe
        self.log = log
        self.workspace = Workspace(repo, spec) if spec.role in IN_TICKET_WORKTREE else None
        self.so_far = Result("broken")
        self._unpushed = False
        self._env: dict[str, str] = {}
        self._watch = Watch(repo, spec, folder)
        self._preparation = Preparation(repo, spec, folder, log, self._watch)

    def run(self) -> Result:
        try:
            if progress := self.folder.progress():
                result = self._wind_up(progress)
            elif self.folder.must_stop():
                result = NOT_BEGUN
            elif self.spec.role == "prepare":
                result = self._preparation.make_spare(self._variables)
            else:
                result = self._in_workspace(self.workspace) if self.workspace else self._in_scratch()
        except Stopped:
            result = NOT_BEGUN
        except SetupFailed as failure:
            result = Result("stopped" if self.folder.must_stop() else "setup_failed", str(failure), plain(failure.log))
        except Unfinished as left:
            result = replace(self.so_far, outcome="unfinished", detail=left.cause)
        except (UserError, OSError) as error:
            result = replace(self.so_far, outcome="broken", detail=str(error), trouble=None)
        self._preparation.turn.end()
        result, workspace = self._preparation.timed(self._watch.reported_in(result)), self.workspace
        if workspace is None or not workspace.is_open:
            return result
        result = result if result.work else self._keep_draft(workspace, result)
        self._unpushed = bool(result.changed) and not wake_pipe.is_listening(self.repo.state_dir / "engine.bell")
        with suppress(OSError):
            workspace.checkout.note_session(result.session is not None)
            workspace.close()
            self._push()
        return replace(result, worktree=str(workspace.address))

    def _wind_up(self, progress: Progress) -> Result:
        """An earlier supervisor died after starting the command, which may still be running."""
        marker, checkout = str(self.folder.path), Path(progress.checkout)
        in_session = partial(processes.in_session, progress.pid, progress.since, checkout)
        processes.end(lambda: processes.marked(environment.ATTEMPT_MARKER, marker) + in_session())
        self.so_far = Result("lost", "Its supervisor died.", began=True, session=progress.session, usage=progress.usage)
        if self.workspace:
            self.workspace.open()
            self.workspace.leave_other_branch()
        return self.so_far

    def _variables(self, checkout: Checkout) -> dict[str, str]:
        if self._env.get(environment.CHECKOUT_MARKER) != str(checkout.path):
            self._watch.begin(checkout.path)
            self._env = attempt_variables(self.spec, self.folder, checkout)
        return self._env

    def _execute(self, checkout: Checkout) -> Result:
        spec = self.spec
        if spec.session and spec.session.folder not in ("", str(checkout.path)):
            self.log.note("The checkout has moved since the earlier session, so a new one is started.")
            spec = replace(spec, session=None)
        changed = {} if spec.agent else self._preparation.changed_variable(self.folder.exchange)
        self.so_far = self._execution(checkout, spec, changed).run()
        return self.so_far

    def _execution(self, checkout: Checkout, spec: Spec, more: dict[str, str]) -> Execution:
        variables = self._variables(checkout) | more
        return Execution(spec, self.folder, checkout, variables, self.pipe, self.log, self._checkpoint)

    def _in_scratch(self) -> Result:
        spec, preparation = self.spec, self._preparation
        with scratch.borrowed(self.repo, spec, preparation.recipe, preparation.turn) as (checkout, lease, is_warm):
            checkout.regenerate(spec.regenerate, self.folder.path / "regenerate.log")
            tree = "" if spec.regenerate else spec.commit
            preparation.set_up(checkout, tree, self._variables, is_new=not (is_warm or spec.regenerate))
            lease.mark_time()
            preparation.end()
            if self.spec.role == "plan":
                return self._plan(checkout)
            if self.spec.role == "hooks":
                return self._run_hooks(checkout)
            result = self._execute(checkout)
            if result.outcome == "failed" and self.spec.role == "check" and not self.spec.purpose:
                return replace(result, notices=isolation.explained(environment.inherited(), self._env))
            return result

    def _run_hooks(self, checkout: Checkout) -> Result:
        def execute(argv: tuple[str, ...], more: dict[str, str], stdin: str) -> Result:
            return self._execution(checkout, replace(self.spec, command=argv), more).run(stdin)

        if self.spec.hooks is None:
            raise UserError("The attempt does not say where the hooks are.")
        return HookRuns(checkout, self.spec, self.spec.hooks, execute).run()

    def _plan(self, checkout: Checkout) -> Result:
        folder = checkout.path / PLAN_FOLDER
        worktrees.delete_folder(folder)
        folder.mkdir()
        result = self._execute(checkout)
        drafts = (path for path in sorted(folder.glob("*.md")) if path.is_file() and not path.is_symlink())
        return replace(result, files={storable(path.name): read_text(path) for path in drafts})

    def _in_workspace(self, workspace: Workspace) -> Result:
        spec = self.spec
        workspace.open(None if spec.role == "update" else self._preparation.writers_pool())
        if spec.rewind:
            workspace.commit()
            workspace.rewind()
        if spec.role == "update":
            self._preparation.end()
            return self._update(workspace)
        if spec.update_to and not (workspace.git_dir / "MERGE_HEAD").exists():
            with suppress(Unfinished):  # the builder has been told, and ends that first
                workspace.catch_up(workspace.commit().work, spec.update_to, leave_conflicts=True)
        try:
            self._preparation.set_up_workspace(workspace, self._variables)
        except SetupFailed as failure:
            if not spec.mends_setup:
                raise
            self.log.note(f"{failure} The work changed its inputs, so the builder goes on without it.")
        self._preparation.end()
        result = self._execute(workspace.checkout)
        self.log.flush()
        workspace.leave_other_branch()
        left_aside = self._watch.end().left_aside
        if result.outcome != "finished":
            return result
        if left_aside:
            raise Unfinished(f"{' '.join(left_aside)} Do that if they are part of the work.")
        return self._finish_repair(workspace, spec.repair, result) if spec.repair else self._commit(workspace, result)

    def _finish_repair(self, workspace: Workspace, repair: Repair, result: Result) -> Result:
        git = self.repo.git
        merged = merging.merge(git, repair.work, repair.onto, self.spec.settings.merge)
        workspace.checkout.regenerate(merged.regenerate, self.folder.path / "regenerate.log")
        result = self._commit(workspace, result)
        assert result.work is not None
        return replace(result, faults=tuple(merging.repair_faults(git, repair, merged, result.work)))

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
        work, changes, too_large, used_git = workspace.commit(result.report.summary)
        if changes:
            workspace.checkpoint(work)
        found = doubts.find(workspace.checkout, work, changes)
        found += tuple(own_change.foreign_commits(workspace.git, self.spec, work) if used_git and changes else ())
        changed = tuple(storable(change.path) for change in changes)
        if used_git and changes and not found and self.spec.role == "write":
            result = replace(result, message=project_log.own_message(workspace.git, work, self.spec))
        return replace(result, work=work, changed=changed, too_large=too_large, doubts=found)

    def _keep_draft(self, workspace: Workspace, result: Result) -> Result:
        try:
            if workspace.is_deleted:
                workspace.open()
            work, changed = workspace.draft()
        except (UserError, OSError) as error:
            return replace(result, detail=f"{result.detail} No checkpoint could be taken: {error}")
        return replace(result, work=work, changed=changed)

    def _checkpoint(self) -> None:
        if self.spec.stops_with_worker and not wake_pipe.is_listening(self.repo.state_dir / "engine.bell"):
            self.folder.ask_to_stop()  # its worker is dead, so the ticket goes on elsewhere
        try:
            if self.workspace:
                self._unpushed |= self.workspace.snapshot().is_new
                self._push()
        except (UserError, OSError) as error:
            self.log.note(f"A checkpoint failed: {error}")

    def _push(self) -> None:
        """The engine pushes checkpoints. While there is none, that falls to us."""
        if not (self._unpushed and backups.is_on(self.spec.settings)):
            return
        self._unpushed = False
        if (
            not send_signal(self.repo.state_dir, Signal(self.spec.key, "checkpoint"))
            and not self.spec.stops_with_worker
        ):
            module = [sys.executable, "-P", "-m", "towpath.attempts.push_checkpoint"]
            argv = [*module, str(self.repo.root), str(self.repo.common_dir), self.spec.key]
            output = self.folder.path / "push.log"
            if processes.run_chore(tuple(argv), Path("/"), os.environ, output, _LONGEST_PUSH) != 0:
                self._unpushed = True
                self.log.note(f"The checkpoint was not pushed. {read_end(output, 500).strip()}")

"""What changed outside an attempt's checkout while it ran: in the person's files, or in what all worktrees share."""

import time
from contextlib import suppress
from pathlib import Path

import msgspec

from towpath.attempts.execution import is_confined
from towpath.attempts.folder import AttemptFolder
from towpath.attempts.guard import dirty_files, foreign_ref_change, repo_guard
from towpath.git import Repo
from towpath.model import Record, Result, Spec, UserError, replace
from towpath.model.attempt import IN_TICKET_WORKTREE
from towpath.system.files import read_end, read_record, write_atomically

_MOST_LOG, _MOST_FILES = 5_000_000, 200


class _Before(Record, frozen=True):
    """Stored, so that a supervisor which takes over from a dead one can still compare."""

    since: float
    checkout: str
    files: dirty_files.Stamps | None


class Watch:
    def __init__(self, repo: Repo, spec: Spec, folder: AttemptFolder) -> None:
        self._repo = repo
        self._spec = spec
        self._folder = folder
        self._file = folder.path / "before"
        self._findings: repo_guard.GuardReport | None = None
        self._changed: tuple[str, ...] = ()

    def _before(self) -> _Before | None:
        return read_record(self._file, _Before, binary=True)

    def begin(self, checkout: Path) -> None:
        if is_confined(self._spec):
            return
        repo_guard.enter(self._repo, self._spec.settings, self._spec.key)
        if before := self._before():
            write_atomically(self._file, msgspec.msgpack.encode(replace(before, checkout=str(checkout))))
        else:
            since = time.time() - 0.1  # a file's time comes from a coarser clock
            files = None if self._spec.role == "probe" else dirty_files.recent(self._repo)  # hundreds may be waiting
            write_atomically(self._file, msgspec.msgpack.encode(_Before(since, str(checkout), files)))

    def after_setup(self) -> None:
        if before := self._before():
            repo_guard.after_setup(self._repo, self._spec.settings, self._spec.key, Path(before.checkout))

    def end(self) -> repo_guard.GuardReport:
        """Puts back what can be. To be called once every process of the attempt has ended."""
        repo, spec, before = self._repo, self._spec, self._before()
        if self._findings or before is None:
            return self._findings or repo_guard.GuardReport()
        own_branch = f"refs/heads/towpath/{spec.ticket}" if spec.role in IN_TICKET_WORKTREE else ""
        found = repo_guard.leave(repo, spec.settings, spec.key, spec.ticket or "pool", Path(before.checkout))
        moved = foreign_ref_change.moves(repo, spec.settings, spec.key, own_branch, before.since)
        self._findings = found._replace(foreign_changes=(*moved, *found.foreign_changes))
        self._changed = dirty_files.changed(repo, before.files)[:_MOST_FILES]
        self._file.unlink()
        return self._findings

    def reported_in(self, result: Result) -> Result:
        with suppress(UserError, OSError):  # the attempt's own result must not be lost
            self.end()
        found = self._findings or repo_guard.GuardReport()
        log = read_end(self._folder.log, _MOST_LOG) if self._changed else ""
        is_named = any(f"{self._repo.root}/{path}" in log for path in self._changed)
        return replace(
            result,
            foreign_changes=found.foreign_changes,
            notices=(*result.notices, *found.notices),
            persons_files=self._changed,
            named_persons_files=is_named or found.ran_git_in_persons_checkout,
        )

"""Deleting a worktree so that a kill at any point leaves it either whole or plainly marked for deletion.

1. A journal entry is written and locked.
2. The folder is renamed, so that nothing more can be written to it by its path.
3. If it has changed since it was read, it is renamed back.
4. Git's entry for it is moved away. This is the step that counts.
5. Both are deleted, and then the journal entry.

Whoever finds an unlocked entry undoes step 2, or finishes step 5.
"""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

from towpath.git import Repo, worktrees
from towpath.system import locks
from towpath.system.files import names_in


def _journal(repo: Repo) -> Path:
    return repo.state_dir / "removing"


def _names(entry: Path, path: Path) -> tuple[Path, Path]:
    return path.with_name(f".towpath-removing-{entry.name}"), entry.with_suffix(".git")


def remove(repo: Repo, path: Path, git_dir: Path, is_unchanged: Callable[[str], bool]) -> bool:
    """`is_unchanged` is given the folder's new name."""
    _journal(repo).mkdir(parents=True, exist_ok=True)
    entry = _journal(repo) / hashlib.sha256(bytes(path)).hexdigest()[:16]
    with repo.locked("removing"):  # or a `resume` could take the new entry for one that was left
        lock = locks.acquire(entry, wait=False)
    if lock is None:
        return False
    try:
        os.pwrite(lock, bytes(path), 0)
        os.fsync(lock)
        _settle(entry, path)  # an earlier worktree at this path may have left its remains
        folder, moved_entry = _names(entry, path)
        try:
            path.rename(folder)
            if is_gone := is_unchanged(str(folder)):
                with repo.locked():
                    git_dir.rename(moved_entry)
        finally:
            _settle(entry, path)
            entry.unlink(missing_ok=True)
        return is_gone
    finally:
        os.close(lock)


def resume(repo: Repo) -> list[str]:
    """Deal with removals that were cut short. Returns a complaint for each that still cannot be."""
    if not names_in(_journal(repo)):
        return []
    with repo.locked("removing"):
        return _resume(repo)


def _resume(repo: Repo) -> list[str]:
    complaints = []
    for entry in (_journal(repo) / name for name in names_in(_journal(repo)) if "." not in name):
        if (lock := locks.acquire(entry, wait=False)) is None:
            continue
        try:
            if path := os.pread(lock, 65536, 0):
                _settle(entry, Path(os.fsdecode(path)))
            entry.unlink(missing_ok=True)
        except OSError as error:
            complaints.append(f"An earlier removal cannot be finished: {error.strerror}: {error.filename}")
        finally:
            os.close(lock)
    return complaints


def _settle(entry: Path, path: Path) -> None:
    folder, moved_entry = _names(entry, path)
    if moved_entry.exists():
        worktrees.delete_folder(folder)
        worktrees.delete_folder(moved_entry)
    elif folder.exists():
        folder.rename(path)

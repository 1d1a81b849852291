"""Removing one worktree without losing anything. `towpath clean` and the engine both come through here.

The caller has judged the commit that is checked out. Everything else is read here, just before acting.
"""

import os
import shutil
import stat
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from towpath.git import GitFailed, Repo, worktrees
from towpath.git.staging import LeaveOut
from towpath.model import replace
from towpath.unsaved import archive, files, in_use, inventory, places, reclaiming, remedies, removal, roots
from towpath.unsaved.reclaiming import Made, kept
from towpath.unsaved.records import Disposal, Files, Place
from towpath.unsaved.repository import Repository
from towpath.unsaved.survey import Scope, Survey
from towpath.unsaved.verdict import shown

_CHANGED = "it changed while it was being read"


class RemovalOptions(NamedTuple):
    apply: bool = True
    leave_out: LeaveOut = LeaveOut()
    made: Made = Made()
    patience: float = 0.0  # how long to wait for a process that is only passing through
    last_word: Callable[[], str] = lambda: ""  # a reason to stop, asked for just before the first change


def reclaim(repo: Repo, repository: Repository, place: Place, name: str, why: str, terms: RemovalOptions) -> Disposal:
    """`name` is for the archive refs and the attic."""
    try:
        return _reclaim(repo, repository, place, name, why, terms)
    except (GitFailed, OSError) as error:
        return replace(kept(place.path, failure(error)), action="failed")


def failure(error: Exception) -> str:
    return f"{error.strerror}: {error.filename}" if isinstance(error, OSError) and error.filename else str(error)


def _reclaim(repo: Repo, repository: Repository, place: Place, name: str, why: str, terms: RemovalOptions) -> Disposal:
    if reason := reclaiming.why_in_use(_users(place.path, terms.patience)):
        return kept(place.path, reason)
    before = inventory.stamps(place.path, place.git_dir) if terms.apply else {}
    if places.at(repository, place.path) != place:
        return kept(place.path, _CHANGED)
    read = files.read(place, terms.leave_out)
    if reason := reclaiming.why_files_stay(read):
        return kept(place.path, reason, remedies.commit(place.path, read) if read.changed else "")
    if reason := _why_inside_stays(repo, repository, place, terms, read):
        return kept(place.path, reason)
    found = inventory.Inventory(place, terms.made, repo.root)
    if reason := found.obstacle or terms.last_word():
        return kept(place.path, reason)
    saved = tuple(map(shown, found.summary()))
    plan = Disposal(
        "worktree", shown(place.path), "would_remove", shown(why), saved=saved, freed_bytes=found.freed_bytes
    )
    if not terms.apply:
        return plan

    archived = archive.worktree(repository, place, name)
    stored = _copy_to_attic(repo, name, found.precious) if found.precious else None
    plan = replace(plan, action="removed", archived=tuple(archived), attic=shown(str(stored)) if stored else None)

    def is_unchanged(folder: str) -> bool:
        return not in_use.of(folder) and inventory.stamps(folder, place.git_dir) == before

    try:
        if removal.remove(repo, Path(place.path), Path(place.git_dir), is_unchanged):
            return plan
    except OSError as error:
        return replace(
            plan, action="failed", reason=shown(f"it could not all be deleted: {failure(error)}"), freed_bytes=0
        )
    if stored and Path(place.git_dir).exists():
        worktrees.delete_folder(stored)
    return kept(place.path, _CHANGED)


def _users(path: str, patience: float) -> list[str]:
    deadline = time.monotonic() + patience
    while (found := in_use.of(path)) and time.monotonic() < deadline:
        time.sleep(0.1)
    return found


def _why_inside_stays(repo: Repo, repository: Repository, place: Place, terms: RemovalOptions, read: Files) -> str:
    own_roots = [root for root in roots.of_place(repository, place) if root.kind != "detached"]
    if not (read.repositories or own_roots or any(places.module_dirs(place.git_dir))):
        return ""
    scope = Scope(wants=lambda other: other == place, leave_out=lambda _: terms.leave_out, refs=())
    readings = Survey(repo, scope).readings
    return reclaiming.why_inside_stays(readings[0].inside) if readings else _CHANGED


def _copy_to_attic(repo: Repo, name: str, sources: Mapping[str, str]) -> Path:
    """Towpath never empties it. The originals stay, so the worktree is whole until the moment that it goes."""
    attic = repo.home / "attic"
    attic.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=f"{name}-{time.strftime('%Y%m%d-%H%M%S')}-", dir=attic))  # private
    try:
        for path, source in sources.items():
            target = folder / path
            target.parent.mkdir(parents=True, exist_ok=True)
            if path.endswith("/"):
                shutil.copytree(source, target, symlinks=True, copy_function=_duplicate, dirs_exist_ok=True)
            else:
                _duplicate(source, str(target))
    except OSError:
        worktrees.delete_folder(folder)
        raise
    return folder


def _duplicate(source: str, target: str) -> None:
    """A second link costs no space, which matters when the reason for cleaning is a full disk."""
    mode = os.lstat(source).st_mode
    if stat.S_ISLNK(mode):
        os.symlink(os.readlink(source), target)
    elif stat.S_ISREG(mode) and not os.path.lexists(target):
        try:
            os.link(source, target)
        except OSError:
            shutil.copy2(source, target)
            with open(target, "rb") as file:
                os.fsync(file.fileno())

"""Removing one worktree without losing anything. `towpath clean` and the engine both come through here.

The caller has judged the commit that is checked out. Everything else is read here, just before acting.
"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from towpath.git import GitFailed, Repo, worktrees
from towpath.git.staging import LeaveOut
from towpath.model import replace
from towpath.unsaved import archive, attic, files, in_use, inventory, places, reclaiming, remedies, removal, roots
from towpath.unsaved.reclaiming import Made, kept
from towpath.unsaved.records import Disposal, Files, Place
from towpath.unsaved.repository import Repository
from towpath.unsaved.survey import Scope, Survey
from towpath.unsaved.verdict import shown

_CHANGED = "it changed while it was being read"


class Reuse(NamedTuple):
    """A way to clear a worktree for the next ticket. Paths are absolute."""

    strays: frozenset[str]  # all that clearing deletes
    is_kept: Callable[[str], bool]  # it is as `setup` made it
    hand_over: Callable[[str], None]  # given the commit that is checked out

    def covers(self, path: str) -> bool:
        """Whether nothing of this would reach the next ticket. A folder is a repository, which is saved whole."""
        return path in self.strays or (self.is_kept(path) and not any(s.startswith(f"{path}/") for s in self.strays))


class RemovalOptions(NamedTuple):
    apply: bool = True
    leave_out: LeaveOut = LeaveOut()
    made: Made = Made()
    patience: float = 0.0  # how long to wait for a process that is only passing through
    last_word: Callable[[], str] = lambda: ""  # a reason to stop, asked for just before the first change
    reuse: Reuse | None = None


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
    before = inventory.stamps(place.path, place.git_dir) if terms.apply and not terms.reuse else {}
    if places.at(repository, place.path) != place:
        return kept(place.path, _CHANGED)
    read = files.read(place, terms.leave_out)
    if reason := reclaiming.why_files_stay(read):
        return kept(place.path, reason, remedies.commit(place.path, read) if read.changed else "")
    if reason := _why_inside_stays(repo, repository, place, terms, read):
        return kept(place.path, reason)
    strays = terms.reuse.strays if terms.reuse and not read.repositories else None
    found = inventory.Inventory(place, terms.made, repo.root, strays)
    if reason := found.obstacle or terms.last_word():
        return kept(place.path, reason)
    if reuse := terms.reuse:
        if not all(map(reuse.covers, found.precious.values())):
            return _reclaim(repo, repository, place, name, why, terms._replace(reuse=None))
        found.precious = {name: path for name, path in found.precious.items() if path in reuse.strays}
    saved = tuple(map(shown, found.summary()))
    plan = Disposal(
        "worktree", shown(place.path), "would_remove", shown(why), saved=saved, freed_bytes=found.freed_bytes
    )
    if not terms.apply:
        return plan

    archived = archive.worktree(repository, place, name)
    stored = attic.store(repo, name, found.precious) if found.precious else None
    plan = replace(plan, action="removed", archived=tuple(archived), attic=shown(str(stored)) if stored else None)
    if reuse:
        reuse.hand_over(place.head)
        return plan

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

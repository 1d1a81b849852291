"""Examinations of the base, the branches and the worktrees. All are offline."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from towpath.git import worktrees
from towpath.model.duration import spoken
from towpath.model.holding import Holding
from towpath.model.text import count
from towpath.operations.doctor_patient import Note, Patient
from towpath.rules import health
from towpath.rules.convergence import shown
from towpath.rules.remedies import command
from towpath.system.files import free_bytes
from towpath.system.folders import state_folder

_MOST_ENTRIES = 300_000  # measuring disk use stops here, and says "at least"


def _amount(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"


def _described(holding: Holding) -> str:
    return f"{holding.kind} {holding.identity}: {holding.evidence}"


def _last_fetch(patient: Patient) -> float | None:
    """A clone, a push and Towpath's own fetch leave no FETCH_HEAD, but they write the logs of the remote's refs."""
    common, settings = patient.repo.common_dir, patient.settings
    logs = (common / "logs/refs/remotes" / settings.remote / name for name in ("HEAD", settings.base))
    paths = (common / "FETCH_HEAD", *common.glob("worktrees/*/FETCH_HEAD"), *logs)
    return max((path.stat().st_mtime for path in paths if path.is_file() and path.stat().st_size), default=None)


def base(patient: Patient) -> Iterator[Note]:
    git, settings = patient.repo.git, patient.settings
    name, remote = settings.base, settings.remote
    local, theirs = f"refs/heads/{name}", f"refs/remotes/{remote}/{name}"
    if not (name and git.resolve(settings.base_ref)):
        missing = f"{settings.base_ref} does not exist." if name else "HEAD is detached, so the base is not known."
        remedy = command(("git", "push", "-u", remote, name)) if settings.land != "local" else "git branch --all"
        yield Note("problem" if settings.agents else "warning", shown(missing), remedy)
        return
    if not (remote and git.resolve(theirs)):
        yield Note("ok", shown(f"{name} has no counterpart on a remote to fall behind."))
        return
    counts = git.out("rev-list", "--left-right", "--count", f"{local}...{theirs}") if git.resolve(local) else "0 0"
    ahead, behind = map(int, counts.split())
    age = time.time() - (_last_fetch(patient) or time.time())
    if behind:
        folder = next((str(each.path) for each in worktrees.listing(git) if each.branch == local), None)
        merge = ("merge", "--no-edit" if ahead else "--ff-only", theirs)
        if folder:
            remedy = command(("git", "-C", folder, *merge))
        elif ahead:
            remedy = command(("git", "switch", name), ("git", *merge))
        else:
            remedy = command(("git", "fetch", ".", f"{theirs}:{local}"))
        also = f", and {ahead:,} ahead" if ahead else ""
        yield Note("warning", shown(f"{name} is {count(behind, 'commit')} behind {remote}/{name}{also}."), remedy)
    if age > health.STALE_FETCH:
        evidence = f"{remote} was last heard from {spoken(age)} ago, so {name} may be stale."
        yield Note("warning", shown(evidence), command(("git", "fetch", remote)))
    elif not behind:
        yield Note("ok", shown(f"{name} has all of {remote}/{name}, as of the last fetch."))


def _is_being_worked_on(patient: Patient, holding: Holding) -> bool:
    ticket = patient.open_tickets.get(holding.ticket or "")
    return bool(ticket and not ticket.ask and patient.project.engine)


def unpushed(patient: Patient) -> Iterator[Note]:
    own = [holding for holding in patient.held.holdings if not holding.follows]
    at_risk = [holding for holding in own if holding.disposition in ("local_only", "unknown")]
    for holding in at_risk:
        if holding.disposition == "unknown":
            yield Note("unknown", _described(holding), holding.remedy)
        else:
            yield Note(
                "warning" if _is_being_worked_on(patient, holding) else "problem", _described(holding), holding.remedy
            )
    if not at_risk:
        yield Note("ok", f"Every commit's work is on a remote, {patient.held.as_of}.")


def uncommitted(patient: Patient) -> Iterator[Note]:
    """A dirty worktree is abandoned when no process has its current folder there."""
    dirty = [holding for holding in patient.held.holdings if holding.disposition == "uncommitted"]
    tops = [Path(os.path.realpath(each.path)) for each in worktrees.listing(patient.repo.git)]
    for holding in dirty:
        top = Path(os.path.realpath(holding.identity))
        nested = [other for other in tops if other != top and other.is_relative_to(top)]
        folders = (patient.repo.here, *(Path(process.folder) for process in patient.processes))
        is_visited = any(f.is_relative_to(top) and not any(map(f.is_relative_to, nested)) for f in folders)
        if is_visited or _is_being_worked_on(patient, holding):
            yield Note("warning", f"{_described(holding)}; it is in use", holding.remedy)
        else:
            yield Note("problem", f"{_described(holding)}; abandoned, as no process is in it", holding.remedy)
    if not dirty:
        yield Note("ok", "No worktree has changes that are saved nowhere.")


def _disk_use(folders: Iterable[Path]) -> tuple[int, bool]:
    """Bytes, and whether that is all. A file with several names counts once."""
    todo, size = list(map(str, folders)), 0
    seen: set[tuple[int, int]] = set()
    while todo and len(seen) < _MOST_ENTRIES:
        with suppress(OSError), os.scandir(todo.pop()) as entries:
            for entry in entries:
                stats = entry.stat(follow_symlinks=False)
                if (identity := (stats.st_dev, stats.st_ino)) not in seen:
                    seen.add(identity)
                    size += stats.st_blocks * 512
                    todo += [entry.path] if entry.is_dir(follow_symlinks=False) else []
    return size, not todo


def pile(patient: Patient) -> Iterator[Note]:
    linked = [each.path for each in worktrees.listing(patient.repo.git)[1:]]
    home = patient.home
    needed = {home / "tickets" / name for name in patient.open_tickets} if home else set()
    idle = [path for path in linked if path not in needed and not (home and path.parent == home / "scratch")]
    size, is_all = _disk_use(linked)
    evidence = f"{count(len(linked), 'linked worktree')}, using {'' if is_all else 'at least '}{_amount(size)}"
    if health.is_pile(len(idle), size):
        yield Note("warning", f"{evidence}; {len(idle):,} belong to no open ticket.", "towpath clean --all")
    else:
        yield Note("ok", f"{evidence}." if linked else "There is no linked worktree.")


def disk(patient: Patient) -> Iterator[Note]:
    folder, least = state_folder(), patient.settings.limits.free_disk
    free = free_bytes(folder)
    evidence = shown(f"{_amount(free)} is free for {folder}")
    if free < least:
        yield Note("problem", f"{evidence}; below {_amount(least)} no worktree is made.", "towpath clean --all")
    else:
        yield Note("ok", f"{evidence}.")

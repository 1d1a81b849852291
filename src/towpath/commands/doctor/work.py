"""Examinations of the base, the branches and the worktrees. All are offline."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from towpath.commands.doctor import health
from towpath.commands.doctor.context import DoctorContext, Observation
from towpath.git import worktrees
from towpath.model import count, spoken
from towpath.system.files import free_bytes, state_folder
from towpath.unsaved.records import Holding
from towpath.unsaved.remedies import command
from towpath.unsaved.verdict import shown

_MOST_ENTRIES = 300_000  # measuring disk use stops here, and says "at least"


def _amount(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"


def _described(holding: Holding) -> str:
    return f"{holding.kind} {holding.identity}: {holding.evidence}"


def _last_fetch(context: DoctorContext) -> float | None:
    """A clone, a push and Towpath's own fetch leave no FETCH_HEAD, but they write the logs of the remote's refs."""
    common, settings = context.repo.common_dir, context.settings
    logs = (common / "logs/refs/remotes" / settings.remote / name for name in ("HEAD", settings.base))
    paths = (common / "FETCH_HEAD", *common.glob("worktrees/*/FETCH_HEAD"), *logs)
    return max((path.stat().st_mtime for path in paths if path.is_file() and path.stat().st_size), default=None)


def base(context: DoctorContext) -> Iterator[Observation]:
    git, settings = context.repo.git, context.settings
    name, remote = settings.base, settings.remote
    local, theirs = f"refs/heads/{name}", f"refs/remotes/{remote}/{name}"
    if not (name and git.resolve(settings.base_ref)):
        missing = f"{settings.base_ref} does not exist." if name else "HEAD is detached, so the base is not known."
        remedy = command(("git", "push", "-u", remote, name)) if settings.land != "local" else "git branch --all"
        if name and settings.land != "local" and git.out("for-each-ref", "--count=1", f"refs/remotes/{remote}/"):
            missing, remedy = f"{missing} If {remote} has renamed it, set `base`.", context.edit_settings
        yield Observation("problem" if settings.agents else "warning", shown(missing), remedy)
        return
    if not (remote and git.resolve(theirs)):
        yield Observation("ok", shown(f"{name} has no counterpart on a remote to fall behind."))
        return
    counts = git.out("rev-list", "--left-right", "--count", f"{local}...{theirs}") if git.resolve(local) else "0 0"
    ahead, behind = map(int, counts.split())
    age = time.time() - (_last_fetch(context) or time.time())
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
        yield Observation(
            "warning", shown(f"{name} is {count(behind, 'commit')} behind {remote}/{name}{also}."), remedy
        )
    if age > health.STALE_FETCH:
        evidence = f"{remote} was last heard from {spoken(age)} ago, so {name} may be stale."
        yield Observation("warning", shown(evidence), command(("git", "fetch", remote)))
    elif not behind:
        yield Observation("ok", shown(f"{name} has all of {remote}/{name}, as of the last fetch."))


def _is_being_worked_on(context: DoctorContext, holding: Holding) -> bool:
    ticket = context.open_tickets.get(holding.ticket or "")
    return bool(ticket and not ticket.question and context.project.engine)


def unpushed(context: DoctorContext) -> Iterator[Observation]:
    own = [holding for holding in context.verdict.holdings if not holding.follows]
    at_risk = [holding for holding in own if holding.disposition in ("local_only", "unknown")]
    for holding in at_risk:
        if holding.disposition == "unknown":
            yield Observation("unknown", _described(holding), holding.remedy)
        else:
            yield Observation(
                "warning" if _is_being_worked_on(context, holding) else "problem", _described(holding), holding.remedy
            )
    if not at_risk:
        yield Observation("ok", f"Every commit's work is on a remote, {context.verdict.as_of}.")


def uncommitted(context: DoctorContext) -> Iterator[Observation]:
    """A dirty worktree is abandoned when no process has its current folder there."""
    dirty = [holding for holding in context.verdict.holdings if holding.disposition == "uncommitted"]
    tops = [Path(os.path.realpath(each.path)) for each in worktrees.listing(context.repo.git)]
    for holding in dirty:
        top = Path(os.path.realpath(holding.identity))
        nested = [other for other in tops if other != top and other.is_relative_to(top)]
        folders = (context.repo.here, *(Path(process.folder) for process in context.processes))
        is_visited = any(f.is_relative_to(top) and not any(map(f.is_relative_to, nested)) for f in folders)
        if is_visited or _is_being_worked_on(context, holding):
            yield Observation("warning", f"{_described(holding)}; it is in use", holding.remedy)
        else:
            yield Observation("problem", f"{_described(holding)}; abandoned, as no process is in it", holding.remedy)
    if not dirty:
        yield Observation("ok", "No worktree has changes that are saved nowhere.")


def _disk_use(folders: Iterable[Path]) -> tuple[int, bool]:
    """Bytes, and whether that is all. A file with several names counts once."""
    todo, size = list(map(str, folders)), 0
    seen: set[tuple[int, int]] = set()
    while todo and len(seen) < _MOST_ENTRIES:
        with suppress(OSError), os.scandir(todo.pop()) as entries:
            for entry in entries:
                stats = entry.stat(follow_symlinks=False)
                identity = (stats.st_dev, stats.st_ino)
                if identity not in seen:
                    seen.add(identity)
                    size += stats.st_blocks * 512
                    todo += [entry.path] if entry.is_dir(follow_symlinks=False) else []
    return size, not todo


def idle_worktrees(context: DoctorContext) -> Iterator[Observation]:
    linked = [each.path for each in worktrees.listing(context.repo.git)[1:]]
    own = context.checkouts
    idle = [
        path for path in linked if not (own and (own.owner_of(path) in context.open_tickets or own.is_scratch(path)))
    ]
    size, is_all = _disk_use(linked)
    evidence = f"{count(len(linked), 'linked worktree')}, using {'' if is_all else 'at least '}{_amount(size)}"
    if health.is_pile(len(idle), size):
        yield Observation("warning", f"{evidence}; {len(idle):,} belong to no open ticket.", "towpath clean --all")
    else:
        yield Observation("ok", f"{evidence}." if linked else "There is no linked worktree.")


def disk(context: DoctorContext) -> Iterator[Observation]:
    folder, least = state_folder(), context.settings.limits.free_disk
    free = free_bytes(folder)
    evidence = shown(f"{_amount(free)} is free for {folder}")
    if free < least:
        yield Observation("problem", f"{evidence}; below {_amount(least)} no worktree is made.", "towpath clean --all")
    else:
        yield Observation("ok", f"{evidence}.")

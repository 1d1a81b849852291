"""Saving any worktree as a checkpoint. It needs no `init`."""

import re
import zlib
from pathlib import Path

from towpath.gate import publishing
from towpath.git import commits, snapshots, worktrees
from towpath.git.repo import Repo
from towpath.git.runner import Git
from towpath.git.staging import LeaveOut
from towpath.model.problem import Problem
from towpath.model.record import Record, replace
from towpath.model.settings import Settings
from towpath.model.text import one_line, storable
from towpath.model.ticket import Ticket, checkpoint_ref
from towpath.operations.project import Project
from towpath.rules.publishing import ROTATE, is_on
from towpath.workers.checkout import Checkout


class Saved(Record, frozen=True, omit_defaults=False):
    worktree: str
    name: str
    ref: str | None = None
    commit: str | None = None
    pushed: bool = False
    problems: tuple[str, ...] = ()


class Checkpointed(Record, frozen=True, omit_defaults=False):
    ok: bool
    remote: str | None
    saved: list[Saved]
    error: str | None


def checkpoint(project: Project, *, everything: bool = False, push: bool = True) -> Checkpointed:
    repo, settings = project.repo, project.settings
    folders = [tree.path for tree in worktrees.listing(repo.git) if not tree.bare] if everything else [repo.here]
    folders = [repo.root if folder == repo.common_dir else folder for folder in folders]
    tickets = (*project.world.tickets.values(), *project.world.closed.values())
    owners = {Path(ticket.worktree or repo.ticket_worktree(ticket.id)): ticket for ticket in tickets if ticket.starts}
    saved = [
        _save(repo, settings, folder, owners.get(folder))
        for folder in folders
        if folder.parent != repo.home / "scratch"
    ]
    parcels = [_parcel(each, owners.get(Path(each.worktree))) for each in saved if each.commit]
    if not (push and is_on(settings) and parcels):
        return Checkpointed(not any(each.problems for each in saved), None, saved, None)
    project.refuse_inside_attempt("push a checkpoint")
    try:
        published = publishing.publish(repo, settings, parcels=parcels)
    except Problem as problem:
        return Checkpointed(False, settings.remote, saved, problem.cause)
    for place, each in enumerate(saved):
        held_back = tuple(
            f"Not pushed: {found}."
            + (f" {ROTATE}" if found.kind == "secret" else "")
            + (
                f" If it is a false alarm:  towpath allow {found.fingerprint}"
                if found.kind in ("secret", "personal_data")
                else ""
            )
            for found in published.objections.get(each.name, ())
        )
        saved[place] = replace(
            each, pushed=bool(each.commit) and not published.detail, problems=each.problems + held_back
        )
    ok = not published.detail and not any(each.problems for each in saved)
    return Checkpointed(ok, settings.remote, saved, published.detail or None)


def _parcel(saved: Saved, ticket: Ticket | None) -> publishing.Parcel:
    assert saved.commit is not None
    if ticket is None:
        return publishing.Parcel(saved.name, saved.commit)
    return publishing.Parcel(saved.name, saved.commit, ticket.added_at, ticket.withheld, "size" in ticket.waivers)


def _save(repo: Repo, settings: Settings, folder: Path, ticket: Ticket | None) -> Saved:
    """One worktree that cannot be read does not keep the others from being saved."""
    # The digest keeps two clones, or two folders of one name, from replacing each other's checkpoints.
    stem = re.sub(r"[^A-Za-z0-9]+", "-", folder.name).strip("-")[:50] or "worktree"
    name = ticket.id if ticket else f"{stem}-{zlib.crc32(repo.identity.encode() + bytes(folder)) >> 8:06x}"
    git, ref, shown = Git(folder), checkpoint_ref(name), storable(str(folder))
    try:
        if Path(git.out("rev-parse", "--show-toplevel")) != folder.resolve():
            raise Problem("It has lost its .git file. Try:  git worktree repair")
        leave_out = Checkout(repo, folder, settings).leave_out() if ticket else LeaveOut(settings.copy)
        earlier = None if ticket else git.resolve(ref)
        snapshot = snapshots.take(git, ref, ticket.work.base if ticket and ticket.work else None, leave_out)
        if earlier and snapshot.is_new:
            commits.archive(git, name, earlier)  # a person's earlier checkpoint may be the only copy of something
        inner = [path for path in snapshot.skipped if path.endswith("/")] + _dirty_submodules(git)
    except (Problem, OSError) as error:
        return Saved(shown, name, problems=(f"Not saved: {one_line(str(error), 400)}",))
    problems = [
        f"Not saved: {storable(path)} is a repository of its own. Run `towpath checkpoint` in it." for path in inner
    ]
    problems += [storable(snapshot.why)] if ticket and snapshot.why and not inner else []
    return Saved(shown, name, ref, snapshot.commit, problems=tuple(problems))


def _dirty_submodules(git: Git) -> list[str]:
    links = [entry.split("\t", 1)[1] for entry in git.fields("ls-files", "-sz") if entry.startswith("160000")]
    dirty = []
    for path in links:
        inner = Git(git.folder / path)
        if (inner.folder / ".git").exists():
            unsaved = inner.out("status", "--porcelain", "-uall") or inner.out(
                "rev-list", "-1", "HEAD", "--not", "--remotes"
            )
        else:
            unsaved = "files" if inner.folder.is_dir() and any(inner.folder.iterdir()) else ""
        dirty += [path] if unsaved else []
    return dirty

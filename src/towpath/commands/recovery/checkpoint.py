"""Saving any worktree as a checkpoint, and bringing one back. Neither needs `init`."""

import re
import zlib
from contextlib import suppress
from pathlib import Path

from towpath.checkouts.checkout import Checkout
from towpath.checkpoints import publishing
from towpath.commands.project import Project
from towpath.core import Ticket
from towpath.core.backups import ROTATE, is_on
from towpath.forges import visibility
from towpath.forges.visibility_policy import explained
from towpath.git import Git, Repo, commits, site, snapshots, worktrees
from towpath.git.remote_refs import RemoteRefs
from towpath.git.staging import LeaveOut
from towpath.model import (
    Objection,
    Record,
    Settings,
    UserError,
    checkpoint_ref,
    did_you_mean,
    one_line,
    replace,
    storable,
)
from towpath.model.work import TICKET_ID
from towpath.scanning import copied_files, outgoing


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
    tickets = project.state.every_ticket()
    owners = {
        repo.checkouts.of_ticket(ticket.id, ticket.checkout.path): ticket for ticket in tickets if ticket.spend.starts
    }
    saved = [
        _save(repo, settings, folder, owners.get(folder))
        for folder in folders
        if not repo.checkouts.is_scratch(folder) and not site.is_anothers(repo.common_dir, folder)
    ]
    items = [_outgoing(each, owners.get(Path(each.worktree))) for each in saved if each.commit]
    if not (push and is_on(settings) and items):
        return Checkpointed(not any(each.problems for each in saved), None, saved, None)
    project.refuse_inside_attempt("push a checkpoint")
    try:
        if obstacle := visibility.obstacle(repo, settings):
            raise UserError(explained(obstacle, settings))
        published = publishing.publish(repo, settings, items=items)
    except UserError as problem:
        return Checkpointed(False, settings.checkpoint_remote, saved, problem.cause)
    error = published.detail or None
    for place, each in enumerate(saved):
        objections = published.objections.get(each.name, ())
        is_pushed = bool(each.commit) and not error and all(found.path != TICKET_ID for found in objections)
        saved[place] = replace(each, pushed=is_pushed, problems=(*each.problems, *map(_held_back, objections)))
    ok = not error and not any(each.problems for each in saved)
    return Checkpointed(ok, settings.checkpoint_remote, saved, error)


def _held_back(found: Objection) -> str:
    rotate = f" {ROTATE}" if found.kind == "secret" else ""
    allow = f" If it is a false alarm:  towpath allow {found.fingerprint}"
    return f"Not pushed: {found}.{rotate}{allow if found.kind in ('secret', 'personal_data') else ''}"


def _outgoing(saved: Saved, ticket: Ticket | None) -> publishing.Outgoing:
    assert saved.commit is not None
    if ticket is None:
        return publishing.Outgoing(saved.name, saved.commit)
    allow_large = ticket.approvals.size
    return publishing.Outgoing(
        saved.name, saved.commit, ticket.added_at, ticket.findings.withheld, allow_large, ticket.title
    )


def _save(repo: Repo, settings: Settings, folder: Path, ticket: Ticket | None) -> Saved:
    """One worktree that cannot be read does not keep the others from being saved."""
    # The digest keeps two clones, or two folders of one name, from replacing each other's checkpoints.
    digest = zlib.crc32(repo.identity.encode() + bytes(folder)) >> 8
    name = ticket.id if ticket else f"{_stem(repo, settings, folder)}-{digest:06x}"
    git, ref, shown = Git(folder), checkpoint_ref(name), storable(str(folder))
    try:
        if Path(git.out("rev-parse", "--show-toplevel")) != folder.resolve():
            raise UserError("It has lost its .git file. Try:  git worktree repair")
        leave_out = Checkout(repo, folder, settings).leave_out() if ticket else LeaveOut(settings.copy)
        earlier = None if ticket else git.resolve(ref)
        snapshot = snapshots.take(git, ref, ticket.work.base if ticket and ticket.work else None, leave_out)
        if earlier and snapshot.is_new:
            commits.archive(git, name, earlier)  # a person's earlier checkpoint may be the only copy of something
        inner = [path for path in snapshot.skipped if path.endswith("/")] + _dirty_submodules(git)
    except (UserError, OSError) as error:
        return Saved(shown, name, problems=(f"Not saved: {one_line(str(error), 400)}",))
    problems = [
        f"Not saved: {storable(path)} is a repository of its own. Run `towpath checkpoint` in it." for path in inner
    ]
    problems += [storable(snapshot.why)] if ticket and snapshot.why and not inner else []
    return Saved(shown, name, ref, snapshot.commit, problems=tuple(problems))


def _stem(repo: Repo, settings: Settings, folder: Path) -> str:
    """It names a ref on the remote, in a form in which the scanner would no longer know a key."""
    name = folder.name
    with suppress(UserError):  # without a scanner the files are still saved, and nothing is pushed
        name = outgoing.redact(name, copied_files.secrets(repo, settings))
    return re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")[:50] or "worktree"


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


class Available(Record, frozen=True, omit_defaults=False):
    name: str
    commit: str
    at: float
    where: list[str]


class Restored(Record, frozen=True):
    name: str
    commit: str
    worktree: str


def available(project: Project) -> tuple[list[Available], str | None]:
    """The checkpoints here and on the remote, newest first, and why the remote could not be asked, if so."""
    repo, remote, error = project.repo, project.settings.checkpoint_remote, None
    places = {"here": checkpoint_ref("")}
    if remote:
        places |= {
            remote: f"refs/towpath/pushed/{remote}/checkpoints/",
            f"{remote}, rescued": f"refs/towpath/pushed/{remote}/rescued/",
        }
        try:
            with repo.locked("publish"):
                RemoteRefs(repo, remote).refresh()
        except UserError as problem:
            error = problem.cause
    found: dict[str, Available] = {}
    for where, prefix in places.items():
        for row in repo.git.out(
            "for-each-ref", "--format=%(refname) %(objectname) %(committerdate:unix)", prefix
        ).splitlines():
            ref, commit, at = row.split()
            name = storable(ref.removeprefix(prefix))
            if name in found and found[name].commit == commit:
                found[name].where.append(where)
            elif name not in found or found[name].at < float(at):  # ours is whole; the remote's may have been pruned
                found[name] = Available(name, commit, float(at), [where])
    return sorted(found.values(), key=lambda each: -each.at), error


def restore(project: Project, name: str, folder: Path | None) -> Restored:
    """Always into a new worktree, so that nothing is overwritten. What was staged is staged again."""
    repo, git = project.repo, project.repo.git
    known = {each.name: each.commit for each in available(project)[0]}
    name = name.removeprefix(checkpoint_ref(""))
    matches = [other for other in known if re.fullmatch(re.escape(name) + "-[0-9a-f]{6}", other)]
    name = matches[0] if name not in known and len(matches) == 1 else name
    commit = known.get(name) or (git.resolve(f"{name}^{{commit}}") if re.match(r"refs/|[0-9a-f]{7,}$", name) else None)
    if commit is None:
        raise UserError(
            f"There is no checkpoint {name}.{did_you_mean(name, list(known))}", "List them:  towpath restore"
        )
    folder = (folder or repo.root.with_name(f"{repo.root.name}-{name.replace('/', '-')}")).resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(
            f"{folder} is not an empty folder, and nothing is ever restored over files.", "Name another with --to."
        )
    trailers = {key: value for key, value in snapshots.trailers_of(git, commit).items() if value.isalnum()}
    with repo.locked() as locked:
        locked.run("worktree", "add", "-q", "--no-checkout", "--detach", str(folder), trailers.get("Head", commit))
    checkout = Git(folder)
    checkout.run("read-tree", "--reset", "-u", commit)
    if "Index" in trailers:
        checkout.run("read-tree", trailers["Index"])
    checkout.run("update-index", "-q", "--refresh", check=False)
    return Restored(name, commit, storable(str(folder)))

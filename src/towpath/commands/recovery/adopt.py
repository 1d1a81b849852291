"""Takes over the unfinished tickets that another clone listed on the remote."""

from pathlib import Path

from towpath.checkpoints import ledger
from towpath.commands.project import Project
from towpath.core import ownership
from towpath.core.events import Adopt
from towpath.core.step import step
from towpath.git import Git, commits, diffs, snapshots, worktrees
from towpath.git.remote_refs import LeaseLost, RemoteRefs
from towpath.model import Record, UserError, Work, checkpoint_ref, folded, listed, one_line, replace
from towpath.model.work import LedgerEntry


class Unfinished(Record, frozen=True, omit_defaults=False):
    id: str
    title: str
    body: str
    after: tuple[str, ...]
    host: str
    draft: bool


class Adoption(Record, frozen=True, omit_defaults=False):
    remote: str
    adopted: bool
    tickets: list[Unfinished]


def _remote_of(project: Project) -> RemoteRefs:
    if not project.settings.checkpoint_remote:
        raise UserError("This repository has no remote to adopt tickets from.", "Add one:  git remote add origin URL")
    return RemoteRefs(project.repo, project.settings.checkpoint_remote)


def _wanted(project: Project, listing: ownership.Ledger, names: tuple[str, ...]) -> list[LedgerEntry]:
    entries = ownership.adoptable(listing, ledger.me(project.repo), project.state.find)
    asked = set(map(folded, names))
    if missing := sorted(asked - {folded(entry.id) for entry in entries}):
        raise UserError(f"The remote lists no unfinished ticket {listed(missing)}.", "See what it has:  towpath adopt")
    while names and (
        blockers := {folded(b) for e in entries if folded(e.id) in asked and e.request for b in e.request.after} - asked
    ):
        asked |= blockers
    return [entry for entry in entries if not names or folded(entry.id) in asked]


def _described(entries: list[LedgerEntry], there: dict[str, str]) -> list[Unfinished]:
    requests = [(e.id, e.request, one_line(e.owner.host)) for e in entries if e.request]
    return [
        Unfinished(name, one_line(asked.title, 300), asked.body, asked.after, host, f"checkpoints/{name}" in there)
        for name, asked, host in requests
    ]


def look(project: Project, names: tuple[str, ...] = ()) -> Adoption:
    remote = _remote_of(project)
    with project.repo.locked("publish"):
        there = remote.refresh()
    entries = _wanted(project, ledger.read(project.repo, there.get(ledger.NAME)), names)
    return Adoption(remote.remote, False, _described(entries, there))


def adopt(project: Project, names: tuple[str, ...]) -> Adoption:
    """The remote is told first. If this clone dies before it has stored the tickets, adopting again finds them."""
    project.refuse_inside_attempt("adopt tickets")
    repo, remote = project.repo, _remote_of(project)
    project.make_store()
    with repo.locked("publish"):
        for _ in range(5):
            there = remote.refresh()
            listing = ledger.read(repo, there.get(ledger.NAME))
            entries = _wanted(project, listing, names)
            taken = tuple(replace(entry, owner=ledger.me(repo), epoch=entry.epoch + 1) for entry in entries)
            step(project.state, project.settings, [Adopt(taken, {})], 0.0)  # raises now what it would raise later
            changed = ledger.write(repo, listing | {folded(entry.id): entry for entry in taken}, there.get(ledger.NAME))
            try:
                remote.push({ledger.NAME: changed}, there)
            except LeaseLost:
                continue
            there = remote.refresh()  # the earlier engine can push no more, so these checkpoints are its last
            drafts = {e.id: work for e in taken if (work := _lay_draft(project, e, there.get(f"checkpoints/{e.id}")))}
            project.submit(Adopt(taken, drafts))
            return Adoption(remote.remote, True, _described(entries, there))
    raise UserError("The remote's list of tickets keeps changing.", "Try again in a moment.", kind="refused")


def _lay_draft(project: Project, entry: LedgerEntry, checkpoint: str | None) -> Work | None:
    """Put the draft on the ticket's branch as an ordinary commit, so that no checkpoint commit can ever land."""
    repo, git, branch = project.repo, project.repo.git, f"refs/heads/towpath/{entry.id}"
    checkpoint = checkpoint and snapshots.resumable(git, checkpoint)
    trailers = snapshots.trailers_of(git, checkpoint) if checkpoint else {}
    start = git.resolve(f"{checkpoint}^{{commit}}") and (trailers.get("Base") or trailers.get("Head"))
    if not (checkpoint and start and start.isalnum() and git.resolve(f"{start}^{{commit}}")):
        return None
    head = commits.commit_tree(git, f"{checkpoint}^{{tree}}", [start], f"Draft of {entry.id}, unreviewed\n")
    work, _ = diffs.measure(git, start, head, project.settings.merge.append_only)
    if not work.patch:
        return None
    if earlier := git.resolve(branch):
        commits.archive(git, entry.id, earlier)
    here = project.state.find(entry.id)
    if here and here.checkout.path and worktrees.git_dir_of(Path(here.checkout.path)):
        checkout = Git(Path(here.checkout.path))
        saved = snapshots.take(checkout, checkpoint_ref(entry.id)).commit
        commits.archive(git, entry.id, saved)
        checkout.run("read-tree", "--reset", "-u", saved)  # tracks what is untracked, so that the next step clears it
        checkout.run("checkout", "-q", "--force", "-B", branch.removeprefix("refs/heads/"), head)
    else:
        git.run("update-ref", branch, head)
    repo.git.run("update-ref", "--create-reflog", checkpoint_ref(entry.id), checkpoint)
    return work

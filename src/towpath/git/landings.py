"""What a ticket brought to the base, its inverse, and the commits that have undone it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from towpath.core import Ticket
from towpath.core.status import Reverted
from towpath.git import Git, commits, diffs, merging
from towpath.model import TRAILER, Merge, UserError, Work, storable

_REVERTS = re.compile(r"This reverts commit ([0-9a-f]{7,64})")


def _exists(git: Git, commit: str) -> bool:
    return bool(commit and git.resolve(f"{commit}^{{commit}}"))


def is_one_commit(ticket: Ticket) -> bool:
    """Work that a person or a forge merged may lie in several."""
    return bool(ticket.landing and ticket.landing.commit in ticket.change.offered and not ticket.pull)


def _is_whole_pull(git: Git, ticket: Ticket, parent: str, commit: str) -> bool:
    """A squash or a merge, which also has what people pushed to the pull request. A rebase leaves several commits."""
    if not ticket.pull or f"{TRAILER}: {ticket.id}" in git.out("log", "-1", "--format=%B", parent).splitlines():
        return False
    return {storable(change.path) for change in diffs.changes(git, parent, commit)} >= set(ticket.change.paths)


def ends(git: Git, ticket: Ticket) -> tuple[str, str] | None:
    """The commits between which its change lies."""
    work, commit = ticket.work, ticket.landing.commit if ticket.landing else ""
    parent = git.resolve(f"{commit}^") if commit else None
    is_whole = parent and (is_one_commit(ticket) or _is_whole_pull(git, ticket, parent, commit))
    if work and work.patch and not is_whole and _exists(git, work.head):
        return work.base, work.head
    return (parent, commit) if parent else None


def inverse(git: Git, ticket: Ticket, revert: Ticket, tip: str, settings: Merge) -> tuple[str, str]:
    """The commit as which it landed, and one on top of that which undoes it.

    Its mark in a backlog stays if taking that back would conflict, as it does with a mark on the next line.
    """
    landed, undoing = _whole_inverse(git, ticket, revert, settings)
    file = ticket.request.origin.file if ticket.request.origin else ""
    if (
        file
        and file not in ticket.change.paths
        and file in merging.merge(git, Work(landed, "", undoing, ""), tip, settings).conflicts
    ):
        mode, _, blob = git.out("--literal-pathspecs", "ls-tree", "--full-tree", landed, "--", file).split()[:3]
        tree = commits.edited_tree(git, f"{undoing}^{{tree}}", [(mode, blob, file)])
        undoing = commits.commit_tree(git, tree, [landed], f"{revert.title}\n")
    return landed, undoing


def _whole_inverse(git: Git, ticket: Ticket, revert: Ticket, settings: Merge) -> tuple[str, str]:
    if ticket.landing is None or (found := ends(git, ticket)) is None:
        raise UserError(f"Git no longer has what {ticket.id} landed, so it cannot be undone.")
    (before, after), commit, message = found, ticket.landing.commit, f"{revert.title}\n"
    undoing = commits.commit_tree(git, f"{before}^{{tree}}", [after], message)
    if after == commit:
        return commit, undoing
    merged = merging.merge(git, Work(after, "", undoing, ""), commit, settings)
    return commit, commits.commit_tree(
        git, f"{commit}^^{{tree}}" if merged.conflicts else merged.tree, [commit], message
    )


def in_the_way(git: Git, ticket: Ticket, tip: str, settings: Merge) -> tuple[str, ...]:
    """The tickets that have landed since in the files where its inverse conflicts."""
    landed, undoing = inverse(git, ticket, ticket, tip, settings)
    work = Work(landed, "", undoing, "")
    conflicts = merging.merge(git, work, tip, settings).conflicts
    return merging.rivals(git, work, tip, conflicts) if conflicts else ()


class _Commit(NamedTuple):
    id: str
    message: str
    paths: frozenset[str]


def _log(git: Git, tip: str, known: str) -> Iterator[_Commit]:
    order = ("--topo-order", "--reverse", "--no-merges", "--no-show-signature", "--no-renames", "--no-ext-diff")
    text = git.out("log", *order, "--name-only", "-z", "--format=%x00%x00%H%x00%B", tip, f"^{known}", "--")
    for record in re.split(r"\0\0+(?=[0-9a-f]{40,64}\0)", text)[1:]:
        commit, message, *paths = record.split("\0")
        yield _Commit(commit, message, frozenset(storable(path.removeprefix("\n")) for path in paths if path))


def reverts_since(git: Git, tickets: Sequence[Ticket], known: str, tip: str, settings: Merge) -> dict[str, str]:
    """For each ticket that these commits undo, the one that did; and "" for one that they bring back.

    A commit counts if it says which it reverts and touches the ticket's files, or if its patch is the exact inverse.
    """
    effects: dict[str, list[tuple[Ticket, bool]]] = defaultdict(list)  # by commit: a ticket, and whether it is undone
    by_paths: dict[frozenset[str], list[Ticket]] = defaultdict(list)
    for ticket in tickets:
        by_paths[frozenset(ticket.change.paths)].append(ticket)
        if ticket.landing:
            effects[ticket.landing.commit].append((ticket, False))
        if isinstance(ticket.status, Reverted):
            effects[ticket.status.by].append((ticket, True))
    fates: dict[str, str] = {}
    for commit in _log(git, tip, known):
        named = (git.resolve(f"{name}^{{commit}}") or "" for name in _REVERTS.findall(commit.message))
        found = [
            (ticket, not is_undone)
            for other in filter(None, named)
            for ticket, is_undone in effects.get(other, ())
            if commit.paths and not (ticket.change.paths and commit.paths.isdisjoint(ticket.change.paths))
        ]
        if not found and f"\n{TRAILER}: " not in commit.message and (alike := by_paths.get(commit.paths)):
            found = _by_patch(git, commit.id, alike, settings)
        for ticket, is_undone in found:
            effects[commit.id].append((ticket, is_undone))
            fates[ticket.id] = commit.id if is_undone else ""
    return fates


def _by_patch(git: Git, commit: str, tickets: list[Ticket], settings: Merge) -> list[tuple[Ticket, bool]]:
    if (parent := git.resolve(f"{commit}^")) is None:
        return []
    done, undone = (
        diffs.read(git, *pair, settings.append_only)[1].identity for pair in ((parent, commit), (commit, parent))
    )
    later = (
        t for t in tickets if t.patch in (done, undone) and t.landing and not git.is_ancestor(commit, t.landing.commit)
    )
    return [(ticket, ticket.patch == undone) for ticket in later if ticket.patch]

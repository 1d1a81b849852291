"""The person's own commits that the remote lacks.

They are those under a ticket's base and those that the person's refs reach, less what Towpath or an agent made.
Reflogs say which that is: a trailer proves nothing, since a commit keeps it when the person amends it.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from towpath.git import Git, encode
from towpath.model import TRAILER, Settings
from towpath.scanning import history
from towpath.scanning.history import Commit, reach

Graph = Mapping[str, tuple[str, ...]]

_NOT_THEIRS = ("--exclude=refs/towpath/*", "--exclude=refs/heads/towpath/*", "--exclude=refs/notes/*")
_BY_AN_AGENT = re.compile(r"(?m)^committer .*@attempt\.towpath\.invalid>")
_MOST_READ, _MOST_REMEMBERED = 1000, 20_000
_commits: dict[str, Commit] = {}  # every checkpoint is held against the same ones


class Unpushed(NamedTuple):
    outgoing: Graph  # all that a push of the tip would carry
    own: set[str]  # the person's among them
    landed: set[str]
    aside: list[Commit]  # the person's newest that are not under the base, whether the tip reaches them or not


def read(git: Git, settings: Settings, ticket: str, tip: str, base: str, known: Sequence[str]) -> Unpushed:
    outgoing = history.graph(git, [tip], known)
    if not outgoing:
        return Unpushed({}, set(), set(), [])
    moves, stashes, made = _reflogs(git, f"refs/heads/{settings.base}", "refs/stash", f"refs/heads/towpath/{ticket}")
    on_base = {commit for commit, _ in moves}
    revisions = (base, *on_base, *(commit for commit, _ in stashes), *(f"^{commit}" for commit in known))
    left_out = (*_NOT_THEIRS, f"--exclude=refs/remotes/{settings.remote}/*")  # it may have moved since `known` was read
    asked = ("rev-list", "--ignore-missing", "--topo-order", "--parents", "--single-worktree", *left_out, "--all")
    rows = git.out(*asked, "--stdin", stdin=encode("".join(f"{each}\n" for each in revisions if each))).splitlines()
    theirs = {commit: tuple(parents) for commit, *parents in map(str.split, rows)}

    landed, under = _landed(git, theirs, moves), reach(theirs, [base])
    on_branch = {commit for commit, how in made if how.startswith(("towpath: ", "commit"))} - on_base
    rest = [commit for commit in theirs if not (commit in under or commit in landed or commit in on_branch)]
    wanted = [commit for place, commit in enumerate(rest) if place < _MOST_READ or commit in outgoing]
    aside = [commit for commit in commits(git, theirs, wanted) if not _BY_AN_AGENT.search(commit.header)]
    return Unpushed(outgoing, ((under - landed) | {commit.id for commit in aside}) & outgoing.keys(), landed, aside)


def commits(git: Git, graph: Graph, ids: Sequence[str]) -> list[Commit]:
    found = {id: commit for id in ids if (commit := _commits.get(id))}
    unread = history.read(git, {id: graph[id] for id in ids if id not in found})
    found |= {commit.id: commit for commit in history.with_edits(git, unread)}
    if len(_commits) > _MOST_REMEMBERED:
        _commits.clear()
    _commits.update(found)
    return [found[id] for id in ids]


def _reflogs(git: Git, *refs: str) -> list[list[tuple[str, str]]]:
    """For each ref, (commit, how it got there), newest first."""
    asked = ("log", "-g", "--no-show-signature", "--format=%gD %H %gs", "--ignore-missing", *refs, "--")
    rows = [row.split(" ", 2) for row in git.out(*asked).split("\n") if row]
    return [[(commit, how) for name, commit, how in rows if name.startswith(f"{ref}@{{")] for ref in refs]


def _landed(git: Git, graph: Graph, moves: list[tuple[str, str]]) -> set[str]:
    """One move of the base may land several tickets, and a ticket that lands as a merge has a commit on the side."""
    stops, passed = {commit for commit, _ in moves}, []
    for commit in (commit for commit, how in moves if how.startswith("towpath: land")):
        while commit in graph:
            passed.append(commit)
            if (commit := next(iter(graph[commit]), "")) in stops:
                break
    landings = (commit for commit in commits(git, graph, passed) if f"\n{TRAILER}: " in commit.message)
    return {id for commit in landings for id in (commit.id, *commit.parents[1:])}

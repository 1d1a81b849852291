"""The commits that some tips reach and others do not, from one walk however many tips there are."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from towpath.git import Git, GitFailed
from towpath.unsaved.repository import lines, rows

MOST_COUNTED = 1000


class Reach(NamedTuple):
    commits: list[str]
    edges: set[str]  # the commits outside the graph that these stand on
    capped: bool


class Graph:
    def __init__(self, git: Git, tips: Iterable[str], outside: Collection[str]) -> None:
        self.parents: dict[str, list[str]] = {}
        self.times: dict[str, int] = {}
        self.unreadable: dict[str, str] = {}
        self._walk(git, list(dict.fromkeys(tips)), [f"^{commit}" for commit in outside])

    def _walk(self, git: Git, tips: list[str], outside: list[str]) -> None:
        if not tips:
            return
        try:
            output = git.out("rev-list", "--timestamp", "--parents", "--stdin", stdin=lines([*tips, *outside]))
        except GitFailed as error:
            if len(tips) == 1:
                self.unreadable[tips[0]] = error.cause
            else:  # one damaged history must not hide the others
                self._walk(git, tips[: len(tips) // 2], outside)
                self._walk(git, tips[len(tips) // 2 :], outside)
            return
        for row in rows(output):
            moment, commit, *parents = row.split()
            self.parents[commit], self.times[commit] = parents, int(moment)

    def __contains__(self, commit: str) -> bool:
        return commit in self.parents

    def reach(self, *tips: str, most: int | None = MOST_COUNTED) -> Reach:
        commits = [tip for tip in dict.fromkeys(tips) if tip in self.parents]
        seen, edges = set(commits), set[str]()
        for number, commit in enumerate(commits):
            if number == most:
                return Reach(commits[:most], edges, True)
            for parent in self.parents[commit]:
                if parent not in self.parents:
                    edges.add(parent)
                elif parent not in seen:
                    seen.add(parent)
                    commits.append(parent)
        return Reach(commits, edges, False)

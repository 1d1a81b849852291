"""A ticket's work without the person's unpushed commits, as history or as content.

The work is laid on the newest commit under it that the remote has. Tickets that landed in between go into a stand-in
for the base, so that base to checkpoint is still just this ticket's work, and another clone can go on from it.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from towpath.git import Git, commits, diffs, snapshots
from towpath.git.diffs import ABSENT, FileChange
from towpath.model import Settings
from towpath.scanning import history, undoing, unpushed
from towpath.scanning.history import Commit
from towpath.scanning.unpushed import Graph, Unpushed

_DISTINCT = 8  # bytes; a shorter file may equal another by chance
_FILE = "100644"


class Alone(NamedTuple):
    commit: str
    without: tuple[str, ...] = ()  # the paths in which the work had something of the person's beyond its base
    partial: tuple[str, ...] = ()  # those in which it rewrote their lines, and so stays here in part


def alone(git: Git, settings: Settings, ticket: str, tip: str, base: str | None, known: Sequence[str]) -> Alone:
    """`tip` itself if it has nothing of the person's, else a checkpoint that is the same each time and has no ref."""
    if not base:  # it was taken by hand before the ticket had any work
        base = git.maybe("merge-base", tip, settings.base_ref) or tip
    found = unpushed.read(git, settings, ticket, tip, base, known)
    under = history.reach(found.outgoing, [base])
    rest = [commit for commit in found.outgoing if commit not in found.own] if found.aside else []
    others = unpushed.commits(git, found.outgoing, rest)
    taken = _taken_files(git, found, others, known)
    picked = _picked(found, [commit for commit in others if commit.id not in under])
    if not (found.own or taken or picked):
        return Alone(tip)

    rebuild = _Rebuild(git, found)
    base_tree, whole = git.trees_of(base, tip)
    tree, changed = whole, {change.path for change in diffs.changes(git, base, tip)}
    for before, after in (*picked, *rebuild.merged_in(found.own - under)):
        tree = rebuild.undo(tree, [change for change in diffs.changes(git, before, after) if change.path in changed])
    for change in taken:
        tree = rebuild.undo(tree, [change])
    without = tuple(change.path for change in diffs.changes(git, tree, whole))

    floor, public = base, base_tree
    if under & found.own or any(commit.id in under for commit in others if _has_any(commit, taken)):
        floor, public = rebuild.base_without_own(base, under)
        for change in taken:
            public = rebuild.undo(public, [change])
        private = diffs.changes(git, public, base_tree)
        tree = rebuild.undo(tree, [*private, *rebuild.copies(private, base_tree, tree)])
    if not floor or git.trees_of(floor) != [public]:
        floor = stand_in(git, base, public, floor, f"{snapshots.SUBJECT} (base)\n")
    message = f"{snapshots.SUBJECT}\n\nTowpath-Head: {floor}\nTowpath-Base: {floor}\n"
    return Alone(stand_in(git, tip, tree, floor, message), without, tuple(sorted(rebuild.partial & changed)))


def stand_in(git: Git, original: str, tree: str, parent: str | None, message: str) -> str:
    """It takes the original's time, so that it is the same commit whenever it is made."""
    time = git.out("rev-list", "--no-commit-header", "--format=@%ct +0000", "-1", original, "--")
    git = git.using(**commits.STAND_IN, GIT_AUTHOR_DATE=time, GIT_COMMITTER_DATE=time)
    return commits.commit_tree(git, tree, [parent] if parent else [], message)


def _has_any(commit: Commit, changes: list[FileChange]) -> bool:
    return any((edit.path, edit.blob) == (change.path, change.new) for edit in commit.edits for change in changes)


def _taken_files(git: Git, found: Unpushed, others: list[Commit], known: Sequence[str]) -> list[FileChange]:
    """`stash apply`, `merge --squash` and `checkout BRANCH -- FILE` bring the person's files without their commits."""
    theirs = {edit.blob: edit for commit in found.aside for edit in commit.edits if edit.blob}
    matches = [edit for commit in reversed(others) for edit in commit.edits if edit.blob in theirs]
    if not matches:
        return []
    asked = ("rev-list", "--objects", "--no-object-names", "--no-walk", "--ignore-missing", "--stdin")
    there = set(git.out(*asked, stdin="\n".join(known).encode()).split()) if known else set()
    sizes, taken = history.sizes(git, (edit.blob for edit in matches)), []
    for edit in matches:
        is_in_place = theirs[edit.blob].path == edit.path
        if edit.blob not in there and sizes[edit.blob] >= (1 if is_in_place else _DISTINCT):
            before = next(iter(edit.earlier), "")
            mode, before = (_FILE, before) if before else (ABSENT, "0" * len(edit.blob))
            taken.append(FileChange(mode, _FILE, before, edit.blob, "M", edit.path))
    return taken


def _picked(found: Unpushed, others: list[Commit]) -> list[tuple[str, str]]:
    """A cherry-pick or a rebase keeps the author, the date and the subject. The later of the two is the copy."""

    def mark(commit: Commit) -> tuple[str, str]:
        return commit.header.partition("\n")[0], commit.message.partition("\n")[0]

    def time(commit: Commit) -> int:
        return int(match[1]) if (match := re.search(r"(?m)^committer .*> (\d+)", commit.header)) else 0

    theirs = {mark(commit): time(commit) for commit in found.aside}
    copies = (commit for commit in reversed(others) if mark(commit) in theirs and time(commit) >= theirs[mark(commit)])
    return [(commit.parents[0], commit.id) for commit in copies if len(commit.parents) == 1]


class _Rebuild:
    def __init__(self, git: Git, found: Unpushed) -> None:
        self._git = git
        self._graph: Graph = found.outgoing
        self._landed = found.landed
        self._empty = git.out("hash-object", "-w", "-t", "tree", "/dev/null")
        self.partial: set[str] = set()

    def _fork(self, tip: str, commits: set[str]) -> str:
        """The newest commit that `commits`, of which `tip` is the last, stand on."""
        edges = sorted({parent for commit in commits for parent in self._graph[commit]} - commits)
        return (self._git.maybe("merge-base", tip, *edges) or "") if len(edges) > 1 else "".join(edges)

    def merged_in(self, own: set[str]) -> Iterator[tuple[str, str]]:
        """The two ends of each line of the person's commits, newest first."""
        graph = {commit: parents for commit, parents in self._graph.items() if commit in own}
        inner = {parent for parents in graph.values() for parent in parents}
        for tip in (commit for commit in reversed(graph) if commit not in inner):
            yield self._fork(tip, history.reach(graph, [tip])) or self._empty, tip

    def base_without_own(self, base: str, under: set[str]) -> tuple[str, str]:
        """The commit of the remote that the base stands on, and its tree with each run of landed tickets laid on."""
        runs: list[list[str]] = []
        commit = base
        while commit in under:
            parent = next(iter(self._graph[commit]), self._empty)
            if commit in self._landed and runs and runs[-1][0] == commit:
                runs[-1][0] = parent
            elif commit in self._landed:
                runs.append([parent, commit])
            commit = parent
        floor = self._fork(base, under)
        [tree] = self._git.trees_of(floor or self._empty)
        for start, end in reversed(runs):
            tree = self.undo(self._git.trees_of(end)[0], diffs.changes(self._git, tree, start))
        return floor, tree

    def copies(self, private: list[FileChange], base: str, tree: str) -> list[FileChange]:
        """Those changes again, at the paths to which the work moved or copied their files."""
        git, by_path = self._git, {change.path: change for change in private if change.new_mode.startswith("100")}
        new = [change for change in diffs.changes(git, base, tree) if change.old_mode == ABSENT]
        if not (new and by_path):
            return []
        sources, targets = (
            commits.edited_tree(git, self._empty, [(change.new_mode, change.new, change.path) for change in group])
            for group in (by_path.values(), new)
        )
        fields = git.fields("diff-tree", "-r", "-z", "-C", "--diff-filter=CR", "--name-status", sources, targets)
        found = [by_path[old]._replace(path=path) for old, path in zip(fields[1::3], fields[2::3], strict=True)]
        sizes = history.sizes(git, (change.new for change in found))
        return [change for change in found if sizes[change.new] >= _DISTINCT]

    def undo(self, tree: str, changes: list[FileChange]) -> str:
        """The tree without these changes, and with whatever else has been done to their files."""
        if not changes:
            return tree
        now = {each.path: (each.new_mode, each.new) for each in diffs.changes(self._git, self._empty, tree)}
        entries = []
        for change in changes:
            mode, blob = now.get(change.path, (ABSENT, "0" * len(change.new)))
            if blob == change.new:
                entries.append((change.old_mode if mode == change.new_mode else mode, change.old, change.path))
            elif mode.startswith("100") and change.new_mode.startswith("100"):
                entries.append(self._undo_lines(change, mode, blob))
        # The removals come first, since a file may stand where a folder was.
        entries = [(mode if blob.strip("0") else ABSENT, blob, path) for mode, blob, path in entries]
        return commits.edited_tree(self._git, tree, sorted(entries))

    def _undo_lines(self, change: FileChange, mode: str, blob: str) -> tuple[str, str, str]:
        git, had_file = self._git, change.old_mode.startswith("100")
        data = dict(history.contents(git, history.sizes(git, [change.new, blob, *[change.old] * had_file])))
        undone = undoing.undo(data.get(change.old, b""), data[change.new], data[blob])
        if not undone.is_whole:
            self.partial.add(change.path)
        if not (undone.data or had_file):
            return change.old_mode, change.old, change.path
        return mode, git.out("hash-object", "-w", "--stdin", stdin=undone.data), change.path

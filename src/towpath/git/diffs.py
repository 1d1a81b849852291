"""What differs between two commits, read so that no configuration can change the answer."""

import re
from typing import NamedTuple

from towpath.git import Git, decode
from towpath.git.diff_text import DiffSummary
from towpath.model import Work, globs, replace, storable

EXACT = ("--no-renames", "--no-ext-diff", "--no-textconv", "--no-color", "--full-index", "--ignore-submodules=none")
ABSENT = "000000"
_MOST_REMEMBERED = 64
_recent: dict[tuple[str, ...], list["FileChange"]] = {}  # by a pair of trees: a scan asks what a merge has just read


class FileChange(NamedTuple):
    old_mode: str
    new_mode: str
    old: str
    new: str
    status: str
    path: str

    @property
    def undone(self) -> tuple[str, str, str]:
        """The index entry that takes it back."""
        return self.old_mode, self.old, self.path


def parse_changes(fields: list[str]) -> list[FileChange]:
    """From the fields of `--raw -z`."""
    rows = [(head.lstrip(":").split(), path) for head, path in zip(fields[::2], fields[1::2], strict=True)]
    return [FileChange(row[0], row[1], row[2], row[3], row[4], path) for row, path in rows]


def changes(git: Git, old: str, new: str) -> list[FileChange]:
    if git.reader and (known := _recent.get(tuple(git.trees_of(old, new)))) is not None:
        return known
    return parse_changes(git.fields("diff-tree", "-r", "--raw", "-z", "--no-abbrev", *EXACT, old, new))


def read(git: Git, old: str, new: str, append_only: tuple[str, ...]) -> tuple[list[FileChange], DiffSummary]:
    output = git.run("diff-tree", "-r", "--raw", "-p", "-U3", "-z", "--no-abbrev", *EXACT, old, new).stdout
    raw, _, patch = output.partition(b"\0\0")
    found = parse_changes(decode(raw).split("\0")) if raw else []
    # A file that becomes a link, or the reverse, is shown as a deletion and an addition.
    paths = [change.path for change in found for _ in range(1 + (change.status == "T"))]
    reading = DiffSummary()
    for path, text in zip(paths, re.split(rb"(?m)^(?=diff --git )", patch)[1:], strict=True):
        reading.add(path, text.split(b"\n")[:-1], appended=globs.covers(append_only, path))
    return found, reading


def measure(git: Git, base: str, head: str, append_only: tuple[str, ...]) -> tuple[Work, list[FileChange]]:
    base_tree, tree = git.trees_of(base, head)
    return described(git, Work(base, base_tree, head, tree), append_only)


def described(git: Git, work: Work, append_only: tuple[str, ...]) -> tuple[Work, list[FileChange]]:
    if work.base_tree == work.tree:
        return work, []
    found, reading = read(git, work.base, work.head, append_only)
    if len(_recent) >= _MOST_REMEMBERED:
        _recent.clear()
    _recent[work.base_tree, work.tree] = found
    markers = tuple(map(storable, reading.with_markers))
    lines = None if any(change.new_mode == "160000" for change in found) else reading.lines  # a pin brings any amount
    return replace(
        work, patch=reading.identity, comments_only=reading.comments_only, markers=markers, lines=lines
    ), found


def for_reading(git: Git, base: str, head: str, most: int) -> str:
    """The diff as a reviewer sees it: whole if it fits, else a list of the files and its beginning."""
    options = ("-r", "-M", "--no-ext-diff", "--no-textconv", "--no-color")
    text = git.run("diff-tree", "-p", *options, base, head).stdout.decode("utf-8", "replace")
    if len(text) <= most:
        return text
    files = git.run("diff-tree", "--stat=160", "--stat-count=200", *options, base, head).stdout.decode(errors="replace")
    return f"{files}\n{text[:most]}\n[… cut here. Read the rest with: git diff {base} {head}]"

"""Takes one change out of a file that has been edited since. Where the two overlap, nothing of that change stays."""

from difflib import SequenceMatcher
from typing import NamedTuple

_MOST_BYTES = 1_000_000
_LFS_POINTER = b"version https://git-lfs"


class Undone(NamedTuple):
    data: bytes
    is_whole: bool  # none of the later edits went with it


def undo(before: bytes, after: bytes, current: bytes) -> Undone:
    """`current` without what turned `before` into `after`. A merge would give up on a line added beside the change."""
    versions = (before, after, current)
    if any(b"\0" in data or len(data) > _MOST_BYTES or data.startswith(_LFS_POINTER) for data in versions):
        return Undone(before, current in (before, after))
    old, changed, new = (data.splitlines(keepends=True) for data in versions)
    added: set[int] = set()
    removed: dict[int, list[bytes]] = {}
    for tag, start, end, first, last in _compare(old, changed):
        if tag != "equal":
            added.update(range(first, last))
            removed[first] = old[start:end]

    edits = _compare(changed, new)
    touched = {place for tag, first, last, _, _ in edits if tag != "equal" for place in range(first, last)}
    earlier = {line.strip() for line in old}
    moved = {changed[place].strip() for place in touched & added if len(changed[place].strip()) > 3} - earlier
    lines: list[bytes] = []
    is_whole = True
    for tag, first, last, start, end in edits:
        rewrites = tag == "replace" and not added.isdisjoint(range(first, last))
        for place in range(first, last):
            lines += removed.get(place, ())
            if place not in added and (tag == "equal" or rewrites):
                lines.append(new[start + place - first] if tag == "equal" else changed[place])
        if rewrites:
            is_whole &= all(line.strip() in earlier for line in new[start:end])
        elif tag != "equal":
            lines += (line for line in new[start:end] if line.strip() not in moved)
    lines += removed.get(len(changed), ())
    return Undone(b"".join([*(line.removesuffix(b"\n") + b"\n" for line in lines[:-1]), *lines[-1:]]), is_whole)


def _compare(one: list[bytes], other: list[bytes]) -> list[tuple[str, int, int, int, int]]:
    matcher = SequenceMatcher(None, [line.rstrip() for line in one], [line.rstrip() for line in other])
    return list(matcher.get_opcodes())

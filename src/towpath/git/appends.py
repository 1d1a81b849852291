"""Merges two versions of an append-only file by joining whole blocks.

Git's union merge works line by line: it shares the lines that two blocks have in common and revives deleted ones.
"""

from difflib import SequenceMatcher
from typing import NamedTuple


class Hunk(NamedTuple):
    start: int
    end: int
    lines: list[bytes]


def join(base: bytes, landed: bytes, new: bytes) -> bytes | None:
    """Both sides' changes, `landed` first where they insert at one place. None if they meet in any other way."""
    if b"\0" in base + landed + new:
        return None
    newline = b"\r\n" if b"\r\n" in (base or landed) else b"\n"
    old, first, second = (_lines(text, newline) for text in (base, landed, new))
    earlier, later = _changes(old, first), _changes(old, second)
    later = [change for change in later if change.start == change.end or change not in earlier]
    for place, one in enumerate(earlier):
        for other_place, other in enumerate(later):
            if one.start == one.end and other.start == other.end:
                if meeting := _meeting(old, one, other):
                    earlier[place], later[other_place] = meeting
            elif one.start <= other.end and other.start <= one.end:
                return None
    merged: list[bytes] = []
    done = 0
    for change in sorted([*earlier, *later], key=lambda change: change.start):
        if change.start < done:
            return None
        merged += old[done : change.start] + change.lines
        done = change.end
    text = b"".join(merged + old[done:])
    return text if landed.endswith(b"\n") or new.endswith(b"\n") else text.removesuffix(newline)


def _lines(text: bytes, newline: bytes) -> list[bytes]:
    *whole, rest = text.split(b"\n")
    return [line + b"\n" for line in whole] + ([rest + newline] if rest else [])


def _changes(old: list[bytes], new: list[bytes]) -> list[Hunk]:
    most = min(len(old), len(new))
    head = next((i for i in range(most) if old[i] != new[i]), most)
    tail = next((i for i in range(most - head) if old[-1 - i] != new[-1 - i]), most - head)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    steps = SequenceMatcher(None, old, new, autojunk=len(old) > 3000).get_opcodes()
    return [Hunk(head + i, head + j, new[k:m]) for tag, i, j, k, m in steps if tag != "equal"]


def _meeting(old: list[bytes], one: Hunk, other: Hunk) -> tuple[Hunk, Hunk] | None:
    """A block that repeats its neighbours could have been inserted at several places. Find one that both share."""
    if abs(one.start - other.start) > len(one.lines) + len(other.lines):
        return None
    places, other_places = _slides(old, one), _slides(old, other)
    shared = places.keys() & other_places.keys()
    return (places[max(shared)], other_places[max(shared)]) if shared else None


def _slides(old: list[bytes], change: Hunk) -> dict[int, Hunk]:
    places = {change.start: change}
    at, lines = change.start, change.lines
    while at > 0 and old[at - 1] == lines[-1]:
        at, lines = at - 1, [lines[-1], *lines[:-1]]
        places[at] = Hunk(at, at, lines)
    at, lines = change.start, change.lines
    while at < len(old) and old[at] == lines[0]:
        at, lines = at + 1, [*lines[1:], lines[0]]
        places[at] = Hunk(at, at, lines)
    return places

"""Who holds which paths.

A ticket holds its write-set, widened by what it has changed, from before its build until it closes. While it waits
for a person it keeps only what it has changed, and only against tickets that name one of those files or change one.
No ticket waits for paths while it holds any, so none can deadlock.
"""

from collections.abc import Collection, Iterable
from functools import lru_cache

from towpath.core import BaseRed, Ticket
from towpath.model import Record, Settings, folded, globs

EVERYTHING = ("**",)


class PathLock(Record, frozen=True):
    """Paths that a ticket holds, or waits for."""

    ticket: Ticket
    patterns: tuple[str, ...]
    alone: bool = False


@lru_cache(maxsize=32768)
def _contested(writes: tuple[str, ...], changed: tuple[str, ...], append_only: tuple[str, ...]) -> tuple[str, ...]:
    outside = [path for path in changed if not globs.covers(writes, path)]
    strays = [globs.literal(path) for path in outside if not globs.covers(append_only, path)]
    merges_itself = {*append_only, *(each for each in writes if _is_appended(each, append_only))}
    return (*(pattern for pattern in writes if pattern not in merges_itself), *strays)


def _is_appended(path: str, append_only: tuple[str, ...]) -> bool:
    # A name without an ending may be a folder, such as `news`, whose files are anyone's to conflict in.
    name = path.rpartition("/")[2]
    return globs.is_literal(path) and ("." in name or name.isupper()) and globs.covers(append_only, path)


def wanted(ticket: Ticket, settings: Settings) -> PathLock:
    if not ticket.write_set:
        return PathLock(ticket, EVERYTHING, alone=True)
    return PathLock(ticket, _contested(ticket.write_set, ticket.change.paths, settings.merge.uncontested))


def held(tickets: Collection[Ticket], settings: Settings) -> list[PathLock]:
    """While the base is red, a ticket that waits for a person holds nothing: any other may be the repair."""
    is_base_red = any(isinstance(ticket.status, BaseRed) for ticket in tickets)
    return [
        PathLock(ticket, _contested((), ticket.change.paths, settings.merge.uncontested))
        if ticket.question
        else wanted(ticket, settings)
        for ticket in tickets
        if ticket.claim.holds_paths and not (is_base_red and ticket.question)
    ]


def rival(ticket: Ticket, others: Collection[Ticket], settings: Settings) -> str | None:
    """A ticket that holds some of the paths that this one now needs."""
    return next((lock.ticket.id for lock in obstacles(wanted(ticket, settings), held(others, settings))), None)


@lru_cache(maxsize=32768)
def _named(writes: tuple[str, ...], changed: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(folded, changed)).union(*map(globs.names, writes))


def clash(mine: PathLock, theirs: PathLock) -> str | None:
    """The pattern of theirs that stands in my way."""
    if mine.ticket.id in (theirs.ticket.id, *theirs.ticket.claim.stack) or theirs.ticket.id in mine.ticket.claim.stack:
        return None
    if theirs.ticket.question:
        named = _named(mine.ticket.write_set, mine.ticket.change.paths)
        return next((pattern for pattern in theirs.patterns if globs.names(pattern) & named), None)
    for pattern in theirs.patterns:
        for own in mine.patterns:
            if globs.overlap(own, pattern):
                return pattern
    return EVERYTHING[0] if theirs.alone or mine.alone else None


class LockIndex:
    """Locks in order, indexed by stem, since thousands of tickets may each be held against all of them."""

    def __init__(self, locks: Iterable[PathLock] = ()) -> None:
        self.locks: list[PathLock] = []
        self._at: dict[str, list[int]] = {}
        self._below: dict[str, list[int]] = {}
        self._lengths: set[int] = set()
        for lock in locks:
            self.add(lock)

    def add(self, lock: PathLock) -> None:
        for stem in map(globs.stem, lock.patterns):
            self._at.setdefault(stem, []).append(len(self.locks))
            self._lengths.add(len(stem))
            for end in range(len(stem)):
                self._below.setdefault(stem[:end], []).append(len(self.locks))
        self.locks.append(lock)

    def obstacles(self, mine: PathLock) -> list[PathLock]:
        if mine.alone or not mine.patterns or not self.locks:
            return obstacles(mine, self.locks)
        near = self.near(mine.patterns)
        return obstacles(mine, [self.locks[place] for place in sorted(set(near))]) if near else []

    def near(self, patterns: tuple[str, ...]) -> list[int]:
        """The places of the locks that these patterns might overlap."""
        near: list[int] = []
        for stem in map(globs.stem, patterns) if self.locks else ():
            if stem in self._below:
                near += self._below[stem]
            for end in self._lengths:
                if stem[:end] in self._at:
                    near += self._at[stem[:end]]
        return near


def obstacles(mine: PathLock, locks: Iterable[PathLock]) -> list[PathLock]:
    return [theirs for theirs in locks if clash(mine, theirs)]


def explain(mine: PathLock, theirs: PathLock, *, holds: bool) -> str:
    other = theirs.ticket.id
    if mine.alone and not theirs.ticket.question:
        reason = f"It names no paths in `writes`, so it runs alone, after {other}"
    elif theirs.alone:
        reason = f"Waits for {other}, which names no paths in `writes` and so runs alone"
    else:
        verb = "holds" if holds else "is next in line for"
        reason = f"Waits for {other}, which {verb} {clash(mine, theirs)}"
    return f"{reason} ({other} needs a person)." if theirs.ticket.question else f"{reason}."

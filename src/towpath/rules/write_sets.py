"""Who holds which paths.

A ticket holds its write-set, widened by what it has changed, from before its build until it closes. While it waits
for a person it keeps only what it has changed. No ticket waits for paths while it holds any, so none can deadlock.
"""

from collections.abc import Iterable
from functools import lru_cache

from towpath.model.record import Record
from towpath.model.settings import Settings
from towpath.model.ticket import Ticket
from towpath.rules import globs

EVERYTHING = ("**",)


class Claim(Record, frozen=True):
    """Paths that a ticket holds, or waits for."""

    ticket: Ticket
    patterns: tuple[str, ...]
    alone: bool = False


@lru_cache(maxsize=32768)
def _contested(writes: tuple[str, ...], changed: tuple[str, ...], append_only: tuple[str, ...]) -> tuple[str, ...]:
    outside = [path for path in changed if not globs.covers(writes, path)]
    strays = [globs.literal(path) for path in outside if not globs.covers(append_only, path)]
    declared = [
        pattern
        for pattern in writes
        if pattern not in append_only and not (globs.is_literal(pattern) and _is_appended(pattern, append_only))
    ]
    return (*declared, *strays)


def _is_appended(path: str, append_only: tuple[str, ...]) -> bool:
    # A name without an ending may be a folder, such as `news`, whose files are anyone's to conflict in.
    name = path.rpartition("/")[2]
    return ("." in name or name.isupper()) and globs.covers(append_only, path)


def wanted(ticket: Ticket, settings: Settings) -> Claim:
    if not ticket.write_set:
        return Claim(ticket, EVERYTHING, alone=True)
    return Claim(ticket, _contested(ticket.write_set, ticket.changed, settings.merge.uncontested))


def held(tickets: Iterable[Ticket], settings: Settings) -> list[Claim]:
    return [
        Claim(ticket, _contested((), ticket.changed, settings.merge.uncontested))
        if ticket.ask
        else wanted(ticket, settings)
        for ticket in tickets
        if ticket.holding
    ]


def clash(mine: Claim, theirs: Claim) -> str | None:
    """The pattern of theirs that stands in my way."""
    if mine.ticket.id in (theirs.ticket.id, *theirs.ticket.stack) or theirs.ticket.id in mine.ticket.stack:
        return None
    for pattern in theirs.patterns:
        for own in mine.patterns:
            if globs.overlap(own, pattern):
                return pattern
    return EVERYTHING[0] if theirs.alone or (mine.alone and not theirs.ticket.ask) else None


class Line:
    """Claims in order, indexed by stem, since thousands of tickets may each be held against all of them."""

    def __init__(self, claims: Iterable[Claim] = ()) -> None:
        self.claims: list[Claim] = []
        self._at: dict[str, list[int]] = {}
        self._below: dict[str, list[int]] = {}
        self._lengths: set[int] = set()
        for claim in claims:
            self.add(claim)

    def add(self, claim: Claim) -> None:
        for stem in map(globs.stem, claim.patterns):
            self._at.setdefault(stem, []).append(len(self.claims))
            self._lengths.add(len(stem))
            for end in range(len(stem)):
                self._below.setdefault(stem[:end], []).append(len(self.claims))
        self.claims.append(claim)

    def obstacles(self, mine: Claim) -> list[Claim]:
        if mine.alone or not mine.patterns or not self.claims:
            return obstacles(mine, self.claims)
        near = self.near(mine.patterns)
        return obstacles(mine, [self.claims[place] for place in sorted(set(near))]) if near else []

    def near(self, patterns: tuple[str, ...]) -> list[int]:
        """The places of the claims that these patterns might overlap."""
        near: list[int] = []
        for stem in map(globs.stem, patterns) if self.claims else ():
            if stem in self._below:
                near += self._below[stem]
            for end in self._lengths:
                if stem[:end] in self._at:
                    near += self._at[stem[:end]]
        return near


def obstacles(mine: Claim, claims: Iterable[Claim]) -> list[Claim]:
    return [theirs for theirs in claims if clash(mine, theirs)]


def explain(mine: Claim, theirs: Claim, *, holds: bool) -> str:
    other = theirs.ticket.id
    if mine.alone:
        reason = f"It has no write-set, so it runs alone, after {other}"
    elif theirs.alone:
        reason = f"Waits for {other}, which has no write-set and so runs alone"
    else:
        verb = "holds" if holds else "is next in line for"
        reason = f"Waits for {other}, which {verb} {clash(mine, theirs)}"
    return f"{reason} ({other} needs a person)." if theirs.ticket.ask else f"{reason}."

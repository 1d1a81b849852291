"""Lays a run's attempts into lanes, one for each slot, and says of each idle stretch whether tickets were waiting.

A ticket waits when it is open, has no attempt running and does not need a person.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal

from towpath.core import HistoryEntry, Ticket
from towpath.model import Record

_GOES_ON = (
    "started",
    "approved",
    "rejected",
    "answered",
    "retried",
    "allowed",
    "edited",
    "told",
    "landed",
    "no_change",
    "cancelled",
)
KINDS = ("ended", "needs_person", "taken_over", *_GOES_ON)

Span = tuple[float, float]


class Stretch(Record, frozen=True, omit_defaults=False):
    """`waiting` is an idle slot beside tickets that wait; `idle` is one with nothing to do."""

    state: Literal["working", "waiting", "idle"]
    start: float
    end: float
    ticket: str | None = None
    stage: str | None = None
    attempt: str | None = None
    agent: str | None = None
    live: bool = False


class Lane(Record, frozen=True, omit_defaults=False):
    """Checks and other commands hold no slot, so they have lanes of their own, with no idle stretches."""

    kind: Literal["slot", "check"]
    number: int
    stretches: list[Stretch]


def role_of(key: str) -> str:
    return key.partition("-")[2]


def holds_a_slot(key: str) -> bool:
    return role_of(key) in ("brief", "write", "review")


def lanes(
    work: list[Stretch], notes: list[HistoryEntry], tickets: Iterable[Ticket], slots: int, span: Span
) -> list[Lane]:
    changes = _waiting_changes(work, notes, tickets, span)
    by_agents = _laid([each for each in work if holds_a_slot(each.attempt or "")], slots)
    by_engine = _laid([each for each in work if not holds_a_slot(each.attempt or "")], 0)
    return [
        *(Lane("slot", number, list(_filled(lane, changes, span))) for number, lane in enumerate(by_agents, 1)),
        *(Lane("check", number, lane) for number, lane in enumerate(by_engine, 1)),
    ]


def _laid(work: list[Stretch], least: int) -> list[list[Stretch]]:
    """A ticket stays in its lane where it can, so that its stages read as one line."""
    laid: list[list[Stretch]] = [[] for _ in range(least)]
    for stretch in sorted(work, key=lambda each: each.start):
        free = [lane for lane in laid if not lane or (lane[-1].end <= stretch.start and not lane[-1].live)]
        own = [lane for lane in free if lane and lane[-1].ticket == stretch.ticket]
        if free:
            (own or free)[0].append(stretch)
        else:
            laid.append([stretch])
    return laid


def _waiting_changes(
    work: list[Stretch], notes: list[HistoryEntry], tickets: Iterable[Ticket], span: Span
) -> list[float]:
    """The moments at which the first ticket begins to wait and the last one ceases, in turn."""
    start, end = span
    occupied: dict[str, list[Span]] = {}
    for stretch in work:
        occupied.setdefault(stretch.ticket or "", []).append((stretch.start, stretch.end))
    asked: dict[str, float] = {}
    heard_of = set()
    for note in notes:
        if note.kind in ("needs_person", "taken_over"):
            asked.setdefault(note.ticket, note.at)
        elif note.ticket in asked and note.kind in _GOES_ON:
            occupied.setdefault(note.ticket, []).append((asked.pop(note.ticket), note.at))
        elif note.ticket not in heard_of and note.kind in ("approved", "rejected", "answered", "retried", "allowed"):
            occupied.setdefault(note.ticket, []).append((start, note.at))  # it was asked before the span
        heard_of.add(note.ticket)
    steps: Counter[float] = Counter()
    for ticket in tickets:
        since, until = max(start, ticket.added_at), ticket.closed_at or end
        if ticket.question:
            until = asked.get(ticket.id, start)
        if until <= since:
            continue
        for busy_from, busy_to in (*sorted(occupied.get(ticket.id, ())), (until, until)):
            if since < min(busy_from, until):
                steps[since] += 1
                steps[min(busy_from, until)] -= 1
            since = max(since, busy_to)
    changes, waiting = [], 0
    for moment in sorted(steps):
        if bool(waiting) != bool(waiting + steps[moment]):
            changes.append(moment)
        waiting += steps[moment]
    return changes


def _filled(lane: list[Stretch], changes: list[float], span: Span) -> Iterator[Stretch]:
    clock, end = span
    for stretch in (*lane, None):
        until = stretch.start if stretch else end
        while clock < until:
            passed = bisect_right(changes, clock)
            upto = min(until, changes[passed]) if passed < len(changes) else until
            yield Stretch("waiting" if passed % 2 else "idle", clock, upto)
            clock = upto
        if stretch:
            yield stretch
            clock = stretch.end

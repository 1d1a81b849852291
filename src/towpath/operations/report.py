"""Time, tokens, cost and failures, by ticket, stage and model."""

import heapq
import threading
import time
from weakref import WeakKeyDictionary

from towpath.model.record import Record
from towpath.model.settings import Settings
from towpath.operations.project import Project
from towpath.operations.status import Spent
from towpath.rules import report as rules
from towpath.store.store import Store

_MOST_CONFLICTS = 10
# A server keeps its store, and so tallies only the notes that are new: the last one's id, and the accounts so far.
_kept: WeakKeyDictionary[Store, tuple[int, rules.Accounts]] = WeakKeyDictionary()
_turn = threading.Lock()


class Line(Record, frozen=True, omit_defaults=False):
    name: str
    attempts: int
    working_seconds: float
    waiting_seconds: float
    review_rounds: int
    failures: int
    usage: Spent
    unpriced_attempts: int


class Conflict(Record, frozen=True):
    path: str
    times: int
    cure: str


class Report(Record, frozen=True, omit_defaults=False):
    total: Line
    tickets: list[Line]
    stages: list[Line]
    models: list[Line]
    slots_busy: float | None
    conflicts: list[Conflict]
    flaky_checks: dict[str, int]


def report(project: Project, within: float | None = None, most_tickets: int | None = None) -> Report:
    store, settings = project.store, project.settings
    with _turn:
        seen, accounts = _kept.get(store, (0, None))
        if accounts is None or within is not None or accounts.reviews != rules.reviews_in(settings):
            seen, accounts = 0, rules.Accounts(settings)
        earliest = 0 if within is None else time.time() - within
        for number, note in store.history(after=seen):
            seen = number
            if note.at >= earliest:
                accounts.add(note)
        if within is None:
            _kept[store] = seen, accounts
        return _report(accounts, settings, most_tickets)


def _report(accounts: rules.Accounts, settings: Settings, most_tickets: int | None) -> Report:
    order = {name: place for place, name in enumerate(settings.stages)}
    tickets = list(accounts.tickets.items())
    if most_tickets is not None:
        tickets = heapq.nlargest(most_tickets, tickets, key=lambda item: item[1].working)
    return Report(
        _line("total", accounts.total),
        [_line(name, tally) for name, tally in tickets],
        [
            _line(name, accounts.stages[name])
            for name in sorted(accounts.stages, key=lambda name: order.get(name, len(order)))
        ],
        [_line(name, tally) for name, tally in accounts.models.items()],
        round(min(1.0, accounts.busy_seconds / accounts.slot_seconds), 3) if accounts.slot_seconds else None,
        [
            Conflict(path, times, rules.cure(path, settings))
            for path, times in accounts.conflicts.most_common(_MOST_CONFLICTS)
        ],
        dict(accounts.flaky),
    )


def _line(name: str, tally: rules.Tally) -> Line:
    times = round(tally.working, 2), round(tally.waiting, 2)
    return Line(
        name, tally.attempts, *times, tally.review_rounds, tally.failures, Spent.of(tally.usage), tally.unpriced
    )

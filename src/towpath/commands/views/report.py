"""Time, tokens, cost and failures, by ticket, stage and model."""

import heapq
import threading
import time
from weakref import WeakKeyDictionary

from towpath.commands.project import Project
from towpath.commands.views import totals as rules
from towpath.commands.views.status import Spent
from towpath.model import Record, Settings
from towpath.store.store import Store

_MOST_CONFLICTS = 10
# A server keeps its store, and so tallies only the notes that are new: the last one's id, and the totals so far.
_cache: WeakKeyDictionary[Store, tuple[int, rules.Totals]] = WeakKeyDictionary()
_lock = threading.Lock()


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
    with _lock:
        seen, totals = _cache.get(store, (0, None))
        if totals is None or within is not None or totals.reviews != rules.reviews_in(settings):
            seen, totals = 0, rules.Totals(settings)
        earliest = 0 if within is None else time.time() - within
        for number, note in store.history(after=seen):
            seen = number
            if note.at >= earliest:
                totals.add(note)
        if within is None:
            _cache[store] = seen, totals
        return _report(totals, settings, most_tickets)


def _report(totals: rules.Totals, settings: Settings, most_tickets: int | None) -> Report:
    order = {name: place for place, name in enumerate(settings.stages)}
    tickets = list(totals.tickets.items())
    if most_tickets is not None:
        tickets = heapq.nlargest(most_tickets, tickets, key=lambda item: item[1].working)
    return Report(
        _line("total", totals.total),
        [_line(name, tally) for name, tally in tickets],
        [
            _line(name, totals.stages[name])
            for name in sorted(totals.stages, key=lambda name: order.get(name, len(order)))
        ],
        [_line(name, tally) for name, tally in totals.models.items()],
        round(min(1.0, totals.busy_seconds / totals.slot_seconds), 3) if totals.slot_seconds else None,
        [
            Conflict(path, times, rules.cure(path, settings))
            for path, times in totals.conflicts.most_common(_MOST_CONFLICTS)
        ],
        dict(totals.flaky),
    )


def _line(name: str, tally: rules.Tally) -> Line:
    times = round(tally.working, 2), round(tally.waiting, 2)
    return Line(
        name, tally.attempts, *times, tally.review_rounds, tally.failures, Spent.of(tally.usage), tally.unpriced
    )

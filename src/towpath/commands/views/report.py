"""Time, tokens, cost and failures, by activity, ticket, stage and model."""

import heapq
import threading
import time
from collections.abc import Iterator
from weakref import WeakKeyDictionary

from towpath.attempts.folder import AttemptFolder
from towpath.commands.project import Project
from towpath.commands.views import savings
from towpath.commands.views.night import ACTIVITIES, Activity, Night, Times
from towpath.commands.views.status import Spent
from towpath.commands.views.totals import Tally, Totals, cure, kinds_in
from towpath.core import Attempt, HistoryEntry
from towpath.model import Record, Settings
from towpath.store.store import Store

_MOST_CONFLICTS = 10
# A server keeps its store, and so tallies only the notes that are new: the last one's id, and the totals so far.
_cache: WeakKeyDictionary[Store, tuple[int, Totals, Night]] = WeakKeyDictionary()
_lock = threading.Lock()


class Line(Record, frozen=True, omit_defaults=False):
    """Of `verdicts` runs that came to an end, `changed_outcome` sent the work back, edited it or asked a person."""

    name: str
    attempts: int
    setup_seconds: float
    setups: int
    working_seconds: float
    waiting_seconds: float
    review_rounds: int
    failures: int
    usage: Spent
    unpriced_attempts: int
    verdicts: int
    changed_outcome: int
    skipped: int


class TicketLine(Line, frozen=True, omit_defaults=False):
    landed: bool


class Part(Record, frozen=True, omit_defaults=False):
    """The `seconds` of all parts add up to the report's. In `summed_seconds`, what ran side by side counts in full."""

    name: Activity
    seconds: float
    summed_seconds: float


class Conflict(Record, frozen=True):
    path: str
    times: int
    cure: str


class Report(Record, frozen=True, omit_defaults=False):
    """`seconds` is how long the engine ran. `cost_per_landed` counts what was spent on the others too."""

    seconds: float
    time: list[Part]
    total: Line
    landed: int
    cost_per_landed: float | None
    tickets: list[TicketLine]
    stages: list[Line]
    models: list[Line]
    slots_busy: float | None
    saving: savings.Saving | None
    conflicts: list[Conflict]
    flaky_checks: dict[str, int]


def report(project: Project, within: float | None = None, most_tickets: int | None = None) -> Report:
    store, settings, now = project.store, project.settings, time.time()
    earliest, jobs = 0 if within is None else now - within, project.state.jobs
    with _lock:
        seen, totals, night = _cache.get(store) or (0, Totals(settings), Night())
        if within is not None or totals.kinds != kinds_in(settings):
            seen, totals, night = 0, Totals(settings), Night(earliest)
        for number, note in store.history(after=seen):
            seen = number
            night.add(note)
            if note.at >= earliest:
                totals.add(note)
        if within is None:
            _cache[store] = seen, totals, night
        attempts = [job for job in jobs.values() if isinstance(job, Attempt) and job.role != "probe"]
        running, live = (
            list(_as_if_ended(project, [a for a in attempts if not night.has_ended(a.key)], now)),
            Totals(settings),
        )
        for note in running:
            live.add(note)
        return _report(totals, live, night.times(now if project.engine else None, running), settings, most_tickets)


def _as_if_ended(project: Project, attempts: list[Attempt], now: float) -> Iterator[HistoryEntry]:
    for job in attempts:
        folder = AttemptFolder(project.repo.state_dir, job.key)
        if not (project.engine or folder.is_live()):
            continue
        readiness, progress, seconds = folder.readiness(), folder.progress(), now - job.since
        ready, queued = (readiness.after, readiness.waited) if readiness else (0.0, 0.0)
        if readiness and readiness.phase != "ready":
            ready, queued = seconds, queued + (seconds - ready) * (readiness.phase == "waiting")
        has_begun, agent = progress is not None, project.settings.agents.get(job.agent)
        yield HistoryEntry(
            now,
            "ended",
            "",
            job.ticket,
            job.stage if job.ticket else "",
            job.key,
            agent=job.agent if has_begun else "",
            model=job.model or (agent.model if agent else ""),
            seconds=seconds,
            usage=progress.usage if progress else None,
            ready_seconds=seconds if job.role == "prepare" else ready,
            queued_seconds=queued,
            purpose=job.purpose,
        )


def _merged(ended: dict[str, Tally], live: dict[str, Tally]) -> dict[str, Tally]:
    return {**ended, **{name: ended.get(name, Tally()) + tally for name, tally in live.items()}}


def _report(totals: Totals, live: Totals, times: Times, settings: Settings, most_tickets: int | None) -> Report:
    names = list(settings.stages)
    names[names.index("build") + 1 : 0] = ("check", "evidence")
    order, total = {name: place for place, name in enumerate(names)}, totals.total + live.total
    tickets, stages = list(_merged(totals.tickets, live.tickets).items()), _merged(totals.stages, live.stages)
    if most_tickets is not None:
        tickets = heapq.nlargest(most_tickets, tickets, key=lambda item: item[1].working)
    cost, landed = total.usage.cost_usd, len(totals.landed)
    return Report(
        seconds=round(sum(times.shares.values()), 2),
        time=[Part(name, round(times.shares[name], 2), round(times.sums[name], 2)) for name in ACTIVITIES],
        total=Line("total", *_figures(total)),
        landed=landed,
        cost_per_landed=round(cost / landed, 6) if cost is not None and landed else None,
        tickets=[TicketLine(name, *_figures(tally), name in totals.landed) for name, tally in tickets],
        stages=[Line(name, *_figures(stages[name])) for name in sorted(stages, key=lambda n: order.get(n, len(order)))],
        models=[Line(name, *_figures(tally)) for name, tally in _merged(totals.models, live.models).items()],
        slots_busy=round(min(1.0, times.sums["slot"] / times.slot_seconds), 3) if times.slot_seconds else None,
        saving=savings.best(totals, times, settings),
        conflicts=[
            Conflict(path, n, cure(path, settings)) for path, n in totals.conflicts.most_common(_MOST_CONFLICTS)
        ],
        flaky_checks=dict(totals.flaky),
    )


def _figures(tally: Tally) -> tuple[int, float, int, float, float, int, int, Spent, int, int, int, int]:
    times = round(tally.setup, 2), tally.setups, round(tally.working, 2), round(tally.waiting, 2)
    outcomes = tally.verdicts, tally.changed_outcome, tally.skipped
    return tally.attempts, *times, tally.review_rounds, tally.failures, Spent.of(tally.usage), tally.unpriced, *outcomes

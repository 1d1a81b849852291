"""Divides the time that the engine ran among the kinds of work, so that the parts add up to the whole.

Things run side by side, so each moment is shared equally among all that was running then. A moment in which nothing ran
is waiting.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, get_args

from towpath.commands.views.lanes import holds_a_slot, role_of
from towpath.core import HistoryEntry

Activity = Literal["setup", "agents", "checks", "evidence", "merging", "waiting"]
ACTIVITIES: tuple[Activity, ...] = get_args(Activity)
Seconds = dict[str, float]


class Stretch(NamedTuple):
    start: float
    end: float
    activity: Activity | Literal["slot"]


class Run(NamedTuple):
    start: float
    end: float
    slots: int


class Times(NamedTuple):
    shares: Seconds  # of the clock's time
    sums: Seconds  # with what ran side by side added up; "slot" is the time for which slots were taken
    slot_seconds: float = 0.0

    def plus(self, other: "Times") -> "Times":
        shares, sums = (
            {name: one[name] + two[name] for name in one} for one, two in zip(self[:2], other[:2], strict=True)
        )
        return Times(shares, sums, self.slot_seconds + other.slot_seconds)


def _none() -> Seconds:
    return dict.fromkeys((*ACTIVITIES, "slot"), 0.0)


def activity_of(note: HistoryEntry) -> Activity:
    role = role_of(note.job)
    if role in ("check", "command"):
        return "checks" if note.purpose in ("", "accept") else "evidence"
    return "agents" if holds_a_slot(note.job) or note.agent else "setup" if role == "prepare" else "merging"


def _stretches(note: HistoryEntry, start: float) -> Iterator[Stretch]:
    """Of an attempt that has ended. A wait for a checkout is no work."""
    end = min(note.at, start + note.seconds) if note.seconds else note.at
    ready = min(end, start + note.ready_seconds)
    yield Stretch(min(ready, start + note.queued_seconds), ready, "setup")
    yield Stretch(ready, end, activity_of(note))
    if holds_a_slot(note.job):
        yield Stretch(start, note.at, "slot")


def _divided(run: Run, stretches: Iterable[Stretch]) -> Times:
    sums, steps = _none(), list[tuple[float, int, str]]([(run.end, 0, "waiting")])
    for start, end, activity in stretches:
        if (start := max(start, run.start)) < (end := min(end, run.end)):
            sums[activity] += end - start
            steps += [(start, 1, activity), (end, -1, activity)] if activity != "slot" else []
    shares, running, clock = _none(), Counter[str](), run.start
    for at, step, kind in sorted(steps):
        total = running.total()
        for name, number in running.items() if total else [("waiting", 1)]:
            shares[name] += (at - clock) * number / (total or 1)
        running[kind] += step
        clock = at
    sums["waiting"] = shares["waiting"]
    return Times(shares, sums, (run.end - run.start) * run.slots)


class Night:
    """Fed the history a note at a time. Nothing before `earliest` counts."""

    def __init__(self, earliest: float = 0.0) -> None:
        self._earliest = earliest
        self._past = Times(_none(), _none())
        self._run: Run | None = None
        self._stretches: list[Stretch] = []
        self._started: dict[str, float] = {}

    def add(self, note: HistoryEntry) -> None:
        if note.kind == "started":
            self._started[note.job] = note.at
        elif note.kind in ("ended", "prepared", "timed") and note.job:
            self._stretches += _stretches(note, self._started.pop(note.job, note.at - note.seconds))
        if self._run and (note.job or note.kind in ("run_ended", "landed")):  # a killed engine ends with its last work
            self._run = self._run._replace(end=max(note.at, self._earliest))
        if note.kind in ("run_started", "run_ended"):
            self._past, self._stretches = self.times(), []
            start = max(note.at, self._earliest)
            self._run = Run(start, start, note.slots) if note.kind == "run_started" else None

    def has_ended(self, key: str) -> bool:
        """An attempt may end between the reading of the state and that of the history."""
        return key not in self._started and role_of(key) != "prepare"

    def times(self, now: float | None = None, running: Iterable[HistoryEntry] = ()) -> Times:
        """`now` is for an engine that is still up. `running` are its attempts, as if they ended now."""
        if self._run is None:
            return self._past
        live = (each for note in running for each in _stretches(note, note.at - note.seconds))
        return self._past.plus(_divided(self._run._replace(end=now or self._run.end), (*self._stretches, *live)))

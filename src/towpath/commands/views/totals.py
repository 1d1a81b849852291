"""Where time, tokens and failures went, read from the history."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from towpath.core import HistoryEntry
from towpath.model import Settings, Usage, globs

_LOCK_ENDINGS = (".lock", "-lock.json", "-lock.yaml", "go.sum")


@dataclass
class Tally:
    attempts: int = 0
    working: float = 0.0
    waiting: float = 0.0
    review_rounds: int = 0
    failures: int = 0
    unpriced: int = 0  # attempts whose agent reported no cost
    usage: Usage = field(default_factory=Usage)


class Totals:
    """Fed the history a note at a time.

    Time in which an open ticket has no attempt running is waiting, booked to the stage that ended the wait.
    """

    def __init__(self, settings: Settings) -> None:
        self.reviews = reviews_in(settings)
        self.total = Tally()
        self.tickets: defaultdict[str, Tally] = defaultdict(Tally)
        self.stages: defaultdict[str, Tally] = defaultdict(Tally)
        self.models: defaultdict[str, Tally] = defaultdict(Tally)
        self.slot_seconds = self.busy_seconds = 0.0
        self.conflicts: Counter[str] = Counter()
        self.flaky: Counter[str] = Counter()
        self._running: defaultdict[str, set[str]] = defaultdict(set)
        self._last_seen: dict[str, float] = {}
        self._last_model: dict[tuple[str, str], str] = {}
        self._slots, self._clock = 0, 0.0

    def add(self, note: HistoryEntry) -> None:
        if note.kind != "run_started":  # an engine that was killed ended with its last note
            self.slot_seconds += (note.at - self._clock) * self._slots
        self._clock = note.at
        if note.kind in ("run_started", "run_ended"):
            self._slots = note.slots
        if note.ticket:
            rows = [self.total, self.tickets[note.ticket], self.stages[note.stage]]
            self._book_waiting(note, rows)
            self._book(note, rows)
        elif note.kind == "ended":
            self._book_attempt(note, [self.total, self.stages[note.stage]])

    def _book_waiting(self, note: HistoryEntry, rows: list[Tally]) -> None:
        since = self._last_seen.pop(note.ticket, None)
        if since is not None and not self._running[note.ticket]:
            for row in rows:
                row.waiting += note.at - since
        is_open = since is not None or note.kind in ("added", "adopted", "retried", "started")
        if is_open and note.kind not in ("landed", "cancelled"):
            self._last_seen[note.ticket] = note.at

    def _book(self, note: HistoryEntry, rows: list[Tally]) -> None:
        if note.kind == "started":
            self._running[note.ticket].add(note.job)
        elif note.kind == "ended":
            self._running[note.ticket].discard(note.job)
            self._book_attempt(note, rows)
            self.busy_seconds += note.seconds if note.agent else 0
        elif note.kind == "failed":
            model = self._last_model.get((note.ticket, note.stage))
            for row in [*rows, self.models[model]] if model else rows:
                row.failures += 1
        elif note.kind == "conflict":
            self.conflicts.update(note.paths)
        elif note.kind == "flaky":
            self.flaky[note.ticket] += 1

    def _book_attempt(self, note: HistoryEntry, rows: list[Tally]) -> None:
        if note.agent:
            model = f"{note.agent}/{note.model}" if note.model else note.agent
            self._last_model[note.ticket, note.stage] = model
            rows = [*rows, self.models[model]]
        for row in rows:
            row.working += note.seconds
            if note.agent:
                row.attempts += 1
                row.review_rounds += note.stage in self.reviews
                row.usage += note.usage or Usage()
                row.unpriced += note.usage is None or note.usage.cost_usd is None


def reviews_in(settings: Settings) -> frozenset[str]:
    return frozenset(name for name, stage in settings.stage.items() if stage.kind == "review")


def cure(path: str, settings: Settings) -> str:
    """What would keep this file from conflicting again."""
    if path.lower().endswith(_LOCK_ENDINGS):
        return f'Have it rebuilt: under [merge.regenerate], "{path}" = "the command that writes it".'
    if globs.covers(settings.merge.append_only, path):
        return "Tickets changed its old lines. Have them only add, or give each entry a file of its own."
    if path.lower().endswith((".md", ".rst", ".txt", ".csv", ".log")) or "." not in path:
        return f'If tickets only add lines to it, put "{path}" in merge.append_only.'
    return "Name it in the write-set of every ticket that changes it, so that they take turns; or split it."

"""Where time, tokens and failures went, read from the history."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from towpath.commands.views.lanes import role_of
from towpath.commands.views.night import activity_of
from towpath.core import HistoryEntry
from towpath.model import Settings, Usage, globs

_LOCK_ENDINGS = (".lock", "-lock.json", "-lock.yaml", "go.sum")


@dataclass
class Tally:
    attempts: int = 0
    setup: float = 0.0
    setups: int = 0  # runs of the command
    working: float = 0.0
    waiting: float = 0.0
    review_rounds: int = 0
    failures: int = 0
    unpriced: int = 0  # attempts whose agent reported no cost
    usage: Usage = field(default_factory=Usage)
    verdicts: int = 0  # runs that came to an end, and so could change the outcome
    changed_outcome: int = 0
    skipped: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(**{name: value + getattr(other, name) for name, value in vars(self).items()})


class StageRun(NamedTuple):
    lines: int
    seconds: float
    cost: float
    changed_outcome: bool


class Totals:
    """Fed the history a note at a time.

    Time in which an open ticket has no attempt running is waiting, booked to the stage that ended the wait.
    """

    def __init__(self, settings: Settings) -> None:
        self.kinds = kinds_in(settings)
        self.total = Tally()
        self.tickets: defaultdict[str, Tally] = defaultdict(Tally)
        self.stages: defaultdict[str, Tally] = defaultdict(Tally)
        self.models: defaultdict[str, Tally] = defaultdict(Tally)
        self.runs: defaultdict[str, list[StageRun]] = defaultdict(list)  # by stage
        self.landed: set[str] = set()
        self.conflicts: Counter[str] = Counter()
        self.flaky: Counter[str] = Counter()
        self._running: defaultdict[str, set[str]] = defaultdict(set)
        self._last_seen: dict[str, float] = {}
        self._last_model: dict[tuple[str, str], str] = {}
        self._tidied: dict[str, int] = {}  # the place of each ticket's last run of simplify

    def add(self, note: HistoryEntry) -> None:
        if note.ticket:
            rows = [self.total, self.tickets[note.ticket], self.stages[_row_of(note)]]
            self._book_waiting(note, rows)
            self._book(note, rows)
            self._book_outcome(note, rows[-1])
        elif note.kind in ("ended", "prepared", "timed"):
            self._book_attempt(
                note, [self.total, self.stages[note.stage or ("merge" if note.kind == "timed" else "claim")]]
            )

    def _book_waiting(self, note: HistoryEntry, rows: list[Tally]) -> None:
        since = self._last_seen.pop(note.ticket, None)
        if since is not None and not self._running[note.ticket]:
            for row in rows:
                row.waiting += note.at - since
        is_open = since is not None or note.kind in ("added", "adopted", "retried", "started")
        if is_open and note.kind not in ("landed", "no_change", "cancelled"):
            self._last_seen[note.ticket] = note.at

    def _book(self, note: HistoryEntry, rows: list[Tally]) -> None:
        if note.kind == "started":
            self._running[note.ticket].add(note.job)
        elif note.kind == "ended":
            self._running[note.ticket].discard(note.job)
            self._book_attempt(note, rows)
        elif note.kind == "landed":
            self.landed.add(note.ticket)
        elif note.kind == "failed":
            model = self._last_model.get((note.ticket, note.stage))
            for row in [*rows, self.models[model]] if model else rows:
                row.failures += 1
        elif note.kind == "conflict":
            self.conflicts.update(note.paths)
        elif note.kind == "flaky":
            self.flaky[note.ticket] += 1

    def _book_outcome(self, note: HistoryEntry, stage: Tally) -> None:
        changed, kind, runs = note.changed_outcome, self.kinds.get(note.stage), self.runs[note.stage]
        if note.kind == "receipt" and note.text.startswith("skipped"):
            stage.skipped += 1
        elif note.kind == "receipt" and note.text.startswith("set aside") and note.ticket in self._tidied:
            place = self._tidied.pop(note.ticket)
            stage.changed_outcome, runs[place] = stage.changed_outcome - 1, runs[place]._replace(changed_outcome=False)
        elif kind in ("approval", "wait") and note.kind in ("receipt", "rejected", "failed"):
            changed = note.kind != "receipt"
        if changed is None or _row_of(note) == "build":
            return
        stage.verdicts, stage.changed_outcome = stage.verdicts + 1, stage.changed_outcome + changed
        if note.agent and note.lines is not None:
            self._tidied |= {note.ticket: len(runs)} if changed and note.stage == "simplify" else {}
            runs.append(StageRun(note.lines, note.seconds, (note.usage and note.usage.cost_usd) or 0, changed))

    def _book_attempt(self, note: HistoryEntry, rows: list[Tally]) -> None:
        if note.agent:
            model = f"{note.agent}/{note.model}" if note.model else note.agent
            self._last_model[note.ticket, note.stage] = model
            rows = [*rows, self.models[model]]
        for row in rows:
            row.setup += note.ready_seconds - note.queued_seconds
            row.setups += note.setup_seconds > 0
            row.waiting += note.queued_seconds if note.ticket else 0
            row.working += note.seconds - note.ready_seconds
            if note.agent:
                row.attempts += 1
                row.review_rounds += self.kinds.get(note.stage) == "review"
                row.usage += note.usage or Usage()
                row.unpriced += note.usage is None or note.usage.cost_usd is None


def _row_of(note: HistoryEntry) -> str:
    """The check and the evidence have rows of their own, whichever stage the ticket is at."""
    is_measuring = note.kind == "measured" or (note.kind == "ended" and activity_of(note) == "evidence")
    return "evidence" if is_measuring else "check" if role_of(note.job) == "check" else note.stage


def kinds_in(settings: Settings) -> dict[str, str]:
    return {name: stage.kind for name, stage in settings.stage.items()}


def cure(path: str, settings: Settings) -> str:
    """What would keep this file from conflicting again."""
    if path.lower().endswith(_LOCK_ENDINGS):
        return f'Have it rebuilt: under [merge.regenerate], "{path}" = "the command that writes it".'
    if globs.covers(settings.merge.append_only, path):
        return "Tickets changed its old lines. Have them only add, or give each entry a file of its own."
    if path.lower().endswith((".md", ".rst", ".txt", ".csv", ".log")) or "." not in path:
        return f'If tickets only add lines to it, put "{path}" in merge.append_only.'
    return "Name it in the write-set of every ticket that changes it, so that they take turns; or split it."

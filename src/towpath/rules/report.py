"""Where time, tokens and failures went, read from the history."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from towpath.model.settings import Settings
from towpath.model.usage import Usage
from towpath.model.world import Note
from towpath.rules import globs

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


@dataclass
class Accounts:
    total: Tally = field(default_factory=Tally)
    tickets: defaultdict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))
    stages: defaultdict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))
    models: defaultdict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))
    slot_seconds: float = 0.0
    busy_seconds: float = 0.0
    conflicts: Counter[str] = field(default_factory=Counter)
    flaky: Counter[str] = field(default_factory=Counter)


def tally(notes: list[Note], settings: Settings) -> Accounts:
    """Time in which an open ticket has no attempt running is waiting, booked to the stage that ended the wait."""
    accounts = Accounts()
    running: defaultdict[str, set[str]] = defaultdict(set)
    last_seen: dict[str, float] = {}
    last_model: dict[tuple[str, str], str] = {}
    run: Note | None = None
    clock = 0.0
    for note in notes:
        if run and note.kind != "run_started":
            accounts.slot_seconds += (note.at - clock) * run.slots
        run, clock = {"run_started": note, "run_ended": None}.get(note.kind, run), note.at
        if not note.ticket:
            if note.kind == "ended":
                _book_attempt(
                    note, [accounts.total, accounts.stages[note.stage], accounts.models[_model_of(note)]], False
                )
            continue
        rows = [accounts.total, accounts.tickets[note.ticket], accounts.stages[note.stage]]
        if note.ticket in last_seen and not running[note.ticket]:
            for row in rows:
                row.waiting += note.at - last_seen[note.ticket]
        if note.kind in ("landed", "cancelled"):
            last_seen.pop(note.ticket, None)
        elif note.ticket in last_seen or note.kind in ("added", "adopted", "retried", "started"):
            last_seen[note.ticket] = note.at
        if note.kind == "started":
            running[note.ticket].add(note.job)
        elif note.kind == "ended":
            running[note.ticket].discard(note.job)
            model = last_model[note.ticket, note.stage] = _model_of(note) or last_model.get(
                (note.ticket, note.stage), ""
            )
            stage = settings.stage.get(note.stage)
            _book_attempt(
                note, [*rows, *([accounts.models[model]] if note.agent else [])], bool(stage and stage.kind == "review")
            )
            accounts.busy_seconds += note.seconds if note.agent else 0
        elif note.kind == "failed":
            model = last_model.get((note.ticket, note.stage), "")
            for row in (*rows, *([accounts.models[model]] if model else [])):
                row.failures += 1
        elif note.kind == "conflict":
            accounts.conflicts.update(note.paths)
        elif note.kind == "flaky":
            accounts.flaky[note.ticket] += 1
    return accounts


def _model_of(note: Note) -> str:
    return f"{note.agent}/{note.model}" if note.agent and note.model else note.agent


def _book_attempt(note: Note, rows: list[Tally], is_review: bool) -> None:
    for row in rows:
        row.working += note.seconds
        if note.agent:
            row.attempts += 1
            row.review_rounds += is_review
            row.usage += note.usage or Usage()
            row.unpriced += note.usage is None or note.usage.cost_usd is None


def cure(path: str, settings: Settings) -> str:
    """What would keep this file from conflicting again."""
    if path.lower().endswith(_LOCK_ENDINGS):
        return f'Have it rebuilt: under [merge.regenerate], "{path}" = "the command that writes it".'
    if globs.covers(settings.merge.append_only, path):
        return "Tickets changed its old lines. Have them only add, or give each entry a file of its own."
    if path.lower().endswith((".md", ".rst", ".txt", ".csv", ".log")) or "." not in path:
        return f'If tickets only add lines to it, put "{path}" in merge.append_only.'
    return "Name it in the write-set of every ticket that changes it, so that they take turns; or split it."

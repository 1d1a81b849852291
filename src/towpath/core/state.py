"""All the state that the core decides on, and what it hands back."""

from copy import copy
from typing import Any, Literal

from msgspec import field

from towpath.core.backoff import Backoff
from towpath.core.jobs import Job
from towpath.core.ticket import Ticket
from towpath.model import Record, Result, Usage
from towpath.model.attempt import TroubleKind
from towpath.model.record import Editable


class Check(Record, frozen=True):
    """What is known of one tree under one check command. An `error` is a check that could not run."""

    state: Literal["passed", "failed", "error", "again"]
    at: float
    runs: int = 1
    failures: int = 0
    summary: str = ""
    log: str = ""


class Outage(Record, frozen=True):
    """An account that cannot be used. With no `until`, it takes a person to end that."""

    kind: TroubleKind
    text: str
    since: float
    until: float | None
    failures: int
    resets_at: float = 0.0  # the vendor's word, which outlasts a question for a person


class Run(Editable):
    """What holds for one run of the engine; the next starts afresh."""

    watch: bool = False
    until: float | None = None
    briefs: tuple[str, ...] | None = None  # set when the run is for these tickets' briefs alone
    paused: bool = False
    stopping: Literal["drain", "late", "now"] | None = None
    stopped_at: float = 0.0
    alert: str = ""
    told: tuple[str, ...] = ()  # causes that many tickets share, of which a person has heard
    notices: tuple[str, ...] = ()  # of changes to the person's repository
    free_disk: int | None = None  # only if it is too little
    spent: Usage = Usage()
    spent_budget: str = ""  # says so, once that has reached the run's budget
    spares_due: tuple[str, ...] = ()  # the pools that may lack a checkout
    has_prepared_checks: bool = False
    have_spares_failed: bool = False
    is_expiry_due: bool = True
    closed_since_expiry: int = 0

    surveyed_at: float | None = None
    survey_due: bool = True
    surveys: Backoff = Backoff()
    landings: Backoff = Backoff()
    forge: Backoff = Backoff()
    forge_down_since: float = 0.0

    tracker_due: bool = False
    has_issues: bool = False
    issues_read_at: float = 0.0
    issues_read_on: str = ""  # the tip of the base at that time
    tracker: Backoff = Backoff()


class SharedState(Editable):
    """What belongs to no one ticket."""

    serial: int = 0
    tip: str = ""
    tip_tree: str = ""
    window: int | None = None
    settings_id: int = 0  # of those under which the queued tickets' candidates were built
    awaiting_cleanup: tuple[str, ...] = ()
    outages: dict[str, Outage] = {}
    last_errors: dict[str, tuple[str, str]] = {}  # by account: a ticket, and an error of no known kind that it met
    spent_by_hour: dict[int, Usage] = {}
    recent_usage: dict[str, tuple[Usage, ...]] = {}  # of each agent's last attempts
    push_due: bool = False
    pushes: Backoff = Backoff()
    run: Run = field(default_factory=Run)

    def copied(self) -> "SharedState":
        other = copy(self)
        other.run = copy(self.run)
        return other


class State(Record, frozen=True):
    tickets: dict[str, Ticket] = {}  # the open ones
    closed: dict[str, Ticket] = {}
    jobs: dict[str, Job] = {}
    checks: dict[str, Check] = {}
    shared: SharedState = field(default_factory=SharedState)

    def every_ticket(self) -> list[Ticket]:
        return [*self.tickets.values(), *self.closed.values()]

    def find(self, ticket_id: str) -> Ticket | None:
        return self.tickets.get(ticket_id) or self.closed.get(ticket_id)


class HistoryEntry(Record, frozen=True):
    """A line of history. `job` ties it to the effect that it caused or reports."""

    at: float
    kind: str
    text: str
    ticket: str = ""
    stage: str = ""
    job: str = ""
    detail: str = ""
    agent: str = ""
    model: str = ""
    seconds: float = 0.0
    usage: Usage | None = None
    paths: tuple[str, ...] = ()
    slots: int = 0
    ready_seconds: float = 0.0  # these three as in an attempt's result
    queued_seconds: float = 0.0
    setup_seconds: float = 0.0
    purpose: str = ""  # of a check
    lines: int | None = None  # the size of the change that a stage began with
    changed_outcome: bool | None = None  # it sent the work back, edited it or asked; None if it came to no end


def times_of(result: Result) -> dict[str, Any]:
    return {name: getattr(result, name) for name in ("seconds", "ready_seconds", "queued_seconds", "setup_seconds")}


class Decision(Record, frozen=True):
    state: State
    touched: tuple[str, ...] = ()  # the tickets to write
    notes: tuple[HistoryEntry, ...] = ()
    wake_at: float | None = None
    busy: bool = False  # whether anything can still advance without a person

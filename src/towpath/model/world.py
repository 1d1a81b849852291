"""All the state that the rules decide on, and what they hand back."""

from typing import Literal

from towpath.model.attempt import TroubleKind
from towpath.model.job import Candidate, Job
from towpath.model.record import Record
from towpath.model.ticket import Ticket
from towpath.model.usage import Usage


class Entry(Record, frozen=True):
    """A place in the merge queue. `candidate` is the ticket's patch on `parent`."""

    ticket: str
    parent: str = ""
    candidate: Candidate | None = None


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


class Pushes(Record, frozen=True):
    due: bool = False
    failures: int = 0
    not_before: float = 0.0
    error: str = ""


class Tracking(Record, frozen=True):
    """When the forge's issues are next brought into step."""

    due: bool = False
    has_issues: bool = False
    read_at: float = 0.0
    read_tip: str = ""
    failures: int = 0
    not_before: float = 0.0


class Run(Record, frozen=True):
    """What holds for one run of the engine; the next starts afresh."""

    started_at: float = 0.0
    watch: bool = False
    until: float | None = None
    briefs: tuple[str, ...] | None = None  # set when the run is for these tickets' briefs alone
    paused: bool = False
    stopping: Literal["drain", "late", "now"] | None = None
    surveyed_at: float | None = None
    survey_due: bool = True
    survey_failures: int = 0
    not_before: float = 0.0
    alert: str = ""
    free_disk: int | None = None
    spent: Usage = Usage()
    told: tuple[str, ...] = ()  # causes that many tickets share, of which a person has heard
    stopped_at: float = 0.0
    land_failures: int = 0
    land_not_before: float = 0.0
    land_error: str = ""
    forge_failures: int = 0
    forge_down_since: float = 0.0
    forge_not_before: float = 0.0
    tracking: Tracking = Tracking()


class Shared(Record, frozen=True):
    serial: int = 0
    tip: str = ""
    tip_tree: str = ""
    queue: tuple[Entry, ...] = ()
    window: int | None = None
    untidy: tuple[str, ...] = ()  # closed tickets whose worktrees await clean-up
    outages: dict[str, Outage] = {}
    spent_by_hour: dict[int, Usage] = {}
    pushes: Pushes = Pushes()
    run: Run = Run()


class World(Record, frozen=True):
    tickets: dict[str, Ticket] = {}  # the open ones
    closed: dict[str, Ticket] = {}
    jobs: dict[str, Job] = {}
    checks: dict[str, Check] = {}
    shared: Shared = Shared()

    def find(self, ticket_id: str) -> Ticket | None:
        return self.tickets.get(ticket_id) or self.closed.get(ticket_id)


class Note(Record, frozen=True):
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


class Decision(Record, frozen=True):
    world: World
    touched: tuple[str, ...]  # the tickets to write
    notes: tuple[Note, ...]
    reasons: dict[str, str]  # why each ticket that is not running is not
    wake_at: float | None
    busy: bool  # whether anything can still advance without a person

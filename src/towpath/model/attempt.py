"""The attempt boundary: a spec goes in; a commit, an outcome and a log come out.

Both sides are JSON files, so an attempt outlives the engine that started it.
"""

from typing import Literal, NamedTuple

from towpath.model.evidence import Concern, Purpose
from towpath.model.record import Record
from towpath.model.settings import Agent, Command, Settings
from towpath.model.usage import Allowance, Usage
from towpath.model.work import Doubt, Objection, Repair, Session, Work

SPEC_VERSION = 3
PLAN_FOLDER = "towpath-plan"
_STORED_AS = {"stops_with_worker": "tethered", "protected_paths": "judges", "foreign_changes": "trespasses"}

Role = Literal["brief", "write", "review", "command", "update", "check", "hooks", "probe", "plan", "prepare"]
IN_TICKET_WORKTREE: tuple[Role, ...] = ("write", "command", "update")

Outcome = Literal[
    "finished",  # the process tree ended well; git says whether there is work
    "failed",
    "timeout",
    "stopped",  # the engine or a person asked
    "lost",  # the supervisor died
    "setup_failed",
    "broken",  # Towpath's own part failed, a git command for one
    "conflict",
    "unfinished",  # git was left half-way through something
    "misconduct",  # it was refused again and again, went round in circles or stalled
    "over_budget",
    "held_back",  # the scanner kept work from travelling between machines
    "trouble",  # see Result.trouble
]
Refused = Literal["work", "message"]
TroubleKind = Literal["blocked", "limited", "no_credit", "bad_login", "refused", "overloaded"]


class Trouble(Record, frozen=True):
    """An ending that is not the work's fault."""

    kind: TroubleKind
    text: str
    retry_at: float | None = None


class Finding(Record, frozen=True):
    text: str
    path: str = ""
    kind: str = ""

    def __str__(self) -> str:
        return f"{self.path}: {self.text}" if self.path else self.text


class Proposal(Record, frozen=True):
    """Something that an agent noticed and left alone."""

    title: str
    body: str = ""


class Report(Record, frozen=True):
    """What an agent says. None of it is proof of work."""

    verdict: Literal["pass", "fail"] | None = None
    findings: tuple[Finding, ...] = ()
    writes: tuple[str, ...] = ()
    questions: tuple[str, ...] = ()
    summary: str = ""
    accepted: dict[str, str] = {}  # for each concern that a reviewer accepts, why
    subject: str = ""  # of the commit
    no_change: bool = False  # the summary says why the ticket needs none
    follow_ups: tuple[Proposal, ...] = ()


class Hooks(Record, frozen=True):
    """With `push` (the remote, its URL, the ref and what it holds there) the pre-push hook runs, else a commit's."""

    folder: str
    push: tuple[str, ...] = ()


class Spec(Record, frozen=True, rename=_STORED_AS):
    version: int
    key: str
    role: Role
    ticket: str
    stage: str
    number: int
    settings: Settings
    base: str
    commit: str
    timeout: float
    agent_name: str = ""
    agent: Agent | None = None
    command: Command | None = None
    prompt: str = ""
    resume_prompt: str = ""
    background_prompt: str = ""
    session: Session | None = None
    worktree: str = ""
    subject: str = ""
    update_to: str = ""
    repair: Repair | None = None
    rewind: bool = False
    draft: bool = False
    allow_large: bool = False
    may_be_large: bool = False  # a person has approved its size, so it may travel
    worker: str = ""  # the one that has the ticket's session
    unsent: bool = False  # and some work that has not arrived
    stops_with_worker: bool = False  # it ends with the worker that started it
    mends_setup: bool = False  # the work changed the inputs of `setup`, so its failure must not keep the builder out
    allowance: Allowance = Allowance()
    added_at: float = 0.0
    withhold: tuple[str, ...] = ()
    hooks: Hooks | None = None
    afresh: bool = False  # no checkout is reused for it
    regenerate: tuple[str, ...] = ()  # lock files that conflicted
    own_files: tuple[str, ...] = ()  # paths that the checkout takes from the person's
    protected_paths: tuple[str, ...] = ()  # paths that the checkout takes from the base, not from `commit`
    purpose: Purpose = ""
    only: tuple[str, ...] = ()  # the test files to which a check is narrowed
    concerns: tuple[Concern, ...] = ()
    writes: tuple[str, ...] = ()
    spares: int = 0  # how many checkouts a `prepare` wants ready in the pool that is its stage


def spec_for(role: Role, ticket: str, settings: Settings, commit: str) -> Spec:
    """The least that an attempt needs: its first, on this commit as its base."""
    return Spec(SPEC_VERSION, "", role, ticket, role, 1, settings, commit, commit, settings.check_timeout)


class Result(Record, frozen=True, tag="attempt", rename=_STORED_AS):
    outcome: Outcome
    detail: str = ""
    log: str = ""
    began: bool = False
    exit_code: int | None = None
    report: Report = Report()
    trouble: Trouble | None = None
    agent_error: str = ""  # what the program said, where it failed for a cause that its adapter does not know
    work: Work | None = None
    changed: tuple[str, ...] = ()
    onto: str = ""
    conflicts: tuple[str, ...] = ()
    faults: tuple[str, ...] = ()  # in the resolution of a conflict
    doubts: tuple[Doubt, ...] = ()
    rivals: tuple[str, ...] = ()
    foreign_changes: tuple[str, ...] = ()  # what it did to branches that are not its own
    persons_files: tuple[str, ...] = ()  # those in the person's checkout that changed meanwhile
    named_persons_files: bool = False  # its log or its git commands show it at work on them
    notices: tuple[str, ...] = ()  # of other changes to the person's repository
    refused: Refused | None = None  # what a hook found fault with, unless it could not judge at all
    message: str = ""  # the commit's, as the hooks left it or as a builder wrote it
    too_large: str = ""
    objections: tuple[Objection, ...] = ()
    worker: str = ""
    unsent: bool = False  # some of the work has not reached the engine
    files: dict[str, str] = {}  # what a planner wrote
    worktree: str = ""
    session: Session | None = None
    usage: Usage = Usage()
    seconds: float = 0.0
    ready_seconds: float = 0.0  # of those, until its checkout was ready
    queued_seconds: float = 0.0  # of those, waiting for a checkout or for its turn to install
    setup_seconds: float = 0.0  # and running `setup`
    tests: bytes = b""  # a check's inventory, packed


NOT_BEGUN = Result("stopped", "Stopped before it began.")


class Activity(NamedTuple):
    kind: Literal["output", "said", "ran", "answered", "refused", "warning"]
    text: str
    allow: str = ""  # for a refusal: the setting that would allow it

"""A ticket: what a person asked for, its status, and all that the engine has learned while working on it."""

from copy import copy
from typing import Literal

from msgspec import field

from towpath.core.status import (
    Answered,
    Backlog,
    BaseRed,
    Cancelled,
    Closed,
    Ending,
    Landed,
    NeedsPerson,
    OpenQuestion,
    Reverted,
    TakenOver,
    TicketStatus,
)
from towpath.model import Doubt, Record, Repair, Request, Session, Usage, Work
from towpath.model.evidence import Evidence, RunNeeded
from towpath.model.forge import IssueLink, PullRequest
from towpath.model.record import Editable
from towpath.model.work import Answer

FOLLOWS = "## This follows up"  # in a follow-up's body, before the earlier ticket's text


class Receipt(Record, frozen=True):
    """What a stage concluded about one commit. `patch` is the one that it holds for."""

    result: Literal["pass", "set aside", "not run", "skipped"]
    at: float
    commit: str = ""
    patch: str = ""
    by: str = ""
    note: str = ""


class Feedback(Record, frozen=True):
    """Why the work came back, from which stage, and the patch that was turned down."""

    stage: str
    summary: str
    detail: str = ""
    patch: str = ""
    must_change: bool = False  # nobody will judge it again, so the same patch may not come back


class Brief(Editable):
    answers: tuple[Answer, ...] = ()
    writes: tuple[str, ...] = ()
    notes: str = ""
    unheard: tuple[str, ...] = ()  # what the person has told it since a build last finished


class Claim(Editable):
    started_at: float | None = None
    base: str = ""  # the branch that it was begun for
    holds_paths: bool = False
    stack: tuple[str, ...] = ()  # the tickets whose pull requests it is built on, bottom first


class TicketCheckout(Editable):
    path: str = ""
    sessions: dict[str, Session] = {}  # by stage
    needs_update: bool = False  # it must be read again and brought up to date
    needs_rewind: bool = False  # the branch must first go back to the recorded work
    worker: str = ""  # the one that has its sessions
    has_unsent: bool = False  # that worker has some of the work that has not arrived here
    workers: tuple[str, ...] = ()  # all that have a worktree of it


class Change(Editable):
    work: Work | None = None
    paths: tuple[str, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    is_draft: bool = False  # the worktree holds what an unfinished attempt left
    had_draft: bool = False
    needs_message: bool = False  # the builder's last one was refused
    is_draft_committed: bool = False  # by an update, so `work` is nothing to go back to
    vendors: tuple[str, ...] = ()  # of every agent that may have written some of it
    last_writer: str = ""  # the stage that answers for a failing check
    patch_before_build: str = ""
    before_tidy: Work | None = None
    subject: str = ""  # the builder's, as is the summary
    summary: str = ""
    message: str = ""  # the commit message that a person gave in place of a refused one
    reply: str = ""  # the builder's last word, for reviewers
    feedback: Feedback | None = None
    repair: Repair | None = None
    rejected: Work | None = None  # as it was when a person last sent it back
    is_inverse: bool = False  # it is a revert that git made, and no agent has touched
    offered: tuple[str, ...] = ()  # candidates that the base, or a pull request's branch, was asked to move to


class Receipts(Editable):
    stages: dict[str, Receipt] = {}
    check: Receipt | None = None
    checked_tree: str = ""  # the one that last passed the check between stages
    ci: Receipt | None = None

    def by_name(self) -> dict[str, Receipt]:
        """As users see them."""
        others = {"check": self.check, "ci checks": self.ci}
        return self.stages | {name: receipt for name, receipt in others.items() if receipt}


class Acceptance(Record, frozen=True):
    concern: int  # its fingerprint
    patch: str
    by: str  # a stage, or a person
    why: str


class Measuring(Record, frozen=True):
    head: str
    run: RunNeeded


class TicketEvidence(Editable):
    result: Evidence | None = None
    patch: str = ""  # which that is of
    recipe: int = 0
    measuring: Measuring | None = None
    accepted: tuple[Acceptance, ...] = ()
    uncounted_pass: Receipt | None = None  # of the review that the person is asked about
    passed_accept: tuple[str, str] = ("", "")  # a tree, and the ticket's accept command


class Approvals(Editable):
    """What a person has allowed."""

    protected_paths: str = ""  # for this patch
    secret: str = ""  # a reviewer's finding, for this patch
    size: bool = False  # until the work changes
    doubts: tuple[Doubt, ...] = ()
    repairs_base: str = ""  # on this commit of a red base, its failures are its own
    closed_issue: bool = False  # they have been asked about that
    reverted_blockers: tuple[str, ...] = ()  # and about these


class Tries(Record, frozen=True):
    """The failures since a person last granted more."""

    stages: dict[str, int] = {}
    rebuilds: int = 0
    met_red_base: bool = False
    was_told_of_markers: bool = False
    concerns: tuple[str, ...] = ()  # the ids of those that the builder has been told of


class Spend(Editable):
    usage: Usage = Usage()
    budgeted: Usage = Usage()  # since a person last granted its budget
    starts: dict[str, int] = {}  # by stage
    tries: Tries = field(default_factory=Tries)
    rungs: dict[str, int] = {}  # by stage, how often its failures have moved it up


class Backup(Editable):
    epoch: int = 0  # how often it has been adopted
    ref: str = ""  # on the remote, holding its checkpoint
    pushed_at: float = 0.0


class Findings(Editable):
    withheld: tuple[str, ...] = ()  # paths that a reviewer called private, which no checkpoint may carry off
    flagged: str = ""  # the commit in which they did
    standing: tuple[str, ...] = ()  # fingerprints of the scanner's findings that stop it now
    reported: tuple[str, ...] = ()  # and of all that ever did


class FollowUp(Record, frozen=True):
    """A ticket that an agent proposed. It is known by its place in the list, so none is ever taken out."""

    title: str
    body: str
    by: str
    at: float
    queued_as: str = ""
    is_dropped: bool = False


class Ticket(Editable):
    id: str
    request: Request
    status: TicketStatus = Backlog()
    stage: str = "claim"  # the one that it is at, or stopped at
    job: str = ""  # apart from the status, which a job that is stopping or cleaning up outlives
    order: int = 0
    added_at: float = 0.0
    brief: Brief = field(default_factory=Brief)
    claim: Claim = field(default_factory=Claim)
    checkout: TicketCheckout = field(default_factory=TicketCheckout)
    change: Change = field(default_factory=Change)
    receipts: Receipts = field(default_factory=Receipts)
    evidence: TicketEvidence = field(default_factory=TicketEvidence)
    approvals: Approvals = field(default_factory=Approvals)
    spend: Spend = field(default_factory=Spend)
    backup: Backup = field(default_factory=Backup)
    findings: Findings = field(default_factory=Findings)
    pull: PullRequest | None = None
    issue: IssueLink | None = None
    follow_ups: tuple[FollowUp, ...] = ()
    reverted_by: str = ""  # the ticket that was last queued to undo it
    read: str = ""  # the `version` that the person marked as read

    def copied(self) -> "Ticket":
        """One that can be edited without touching this. A table in it is replaced, never changed in place."""
        other = copy(self)
        for name in _PARTS:
            if part := getattr(self, name):
                setattr(other, name, part.__copy__())
        return other

    @property
    def title(self) -> str:
        return self.request.title

    @property
    def text(self) -> str:
        """Its body, and what the person has told it since."""
        told = (f"Added later: {each.text}" for each in self.brief.answers if not each.question)
        return "\n\n".join(filter(None, (self.request.body, *told)))

    @property
    def words(self) -> tuple[str, str]:
        """The subject and the body of its commit."""
        subject, _, body = self.change.message.partition("\n")
        if subject:
            return subject, body
        if self.request.reverts:
            return self.title, self.request.body
        own_text = self.request.body.partition(FOLLOWS)[0] if self.request.follows else self.request.body
        return self.change.subject or self.title, self.change.summary or ("" if self.change.subject else own_text)

    @property
    def version(self) -> str:
        """It changes whenever there is something new to read."""
        return f"{self.patch} {self.closed or (self.question.at if self.question else '')}"

    @property
    def branch(self) -> str:
        return f"towpath/{self.id}"

    @property
    def work(self) -> Work | None:
        return self.change.work

    @property
    def patch(self) -> str:
        return self.change.work.patch if self.change.work else ""

    @property
    def has_built_work(self) -> bool:
        """Before its build a ticket's work is only part of it: tests written first, say."""
        return self.patch not in ("", self.change.patch_before_build)

    @property
    def write_set(self) -> tuple[str, ...]:
        return self.request.writes or self.brief.writes

    @property
    def landed(self) -> Landed | None:
        return self.status if isinstance(self.status, Landed) else None

    @property
    def landing(self) -> Landed | None:
        """Even one that was reverted since."""
        return self.status.landing if isinstance(self.status, Reverted) else self.landed

    @property
    def closed(self) -> Ending | None:
        return _ENDINGS.get(type(self.status))

    @property
    def closed_at(self) -> float | None:
        return self.status.at if isinstance(self.status, Closed) else None

    @property
    def question(self) -> OpenQuestion | None:
        """The one that a person is shown."""
        match self.status:
            case NeedsPerson((question, *_)) | BaseRed(question=question, asks=True):
                return question
            case TakenOver():
                return OpenQuestion("takeover", self.stage, _TAKEN_OVER)
        return None


_PARTS = (
    *("brief", "claim", "checkout", "change", "receipts", "evidence"),
    *("approvals", "spend", "backup", "findings", "pull"),
)
_ENDINGS: dict[type, Ending] = {Landed: "landed", Reverted: "reverted", Answered: "answered", Cancelled: "cancelled"}
_TAKEN_OVER = "A person has taken it over. It goes on when they hand it back."

"""A ticket: what a person asked for, and all that the engine has learned while working on it."""

from typing import Literal

from towpath.model.pull_request import IssueLink, PullRequest
from towpath.model.record import Record
from towpath.model.usage import Usage

TRAILER = "Towpath-Ticket"

State = Literal["queued", "running", "waiting", "needs_person", "landed", "cancelled"]
AskKind = Literal[
    "failed",
    "questions",
    "blocked",
    "approval",
    "judges",
    "size",
    "secret",
    "budget",
    "account",
    "red_base",
    "vanished",
    "left_base",
    "takeover",
    "taken",
    "merge",
    "resolution",
    "trespass",
]


class Request(Record, frozen=True):
    """A ticket as a person writes it. An empty id is made from the title."""

    title: str
    id: str = ""
    body: str = ""
    writes: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    priority: int = 0
    source: str = ""
    issue: IssueLink | None = None


class Work(Record, frozen=True):
    """A commit, measured against its base. `patch` identifies the diff and is empty when the diff is."""

    base: str
    base_tree: str
    head: str
    tree: str
    patch: str = ""
    comments_only: bool = False


class Receipt(Record, frozen=True):
    """What a stage concluded about one commit."""

    result: Literal["pass", "set aside", "not run"]
    at: float
    commit: str = ""
    patch: str = ""
    by: str = ""
    note: str = ""


class Repair(Record, frozen=True):
    """A conflict between `work` and the commit `onto`, for the builder to resolve."""

    work: Work
    onto: str
    paths: tuple[str, ...]
    rivals: tuple[str, ...] = ()


class Feedback(Record, frozen=True):
    """Why the work came back, from which stage, and the patch that was turned down."""

    stage: str
    summary: str
    detail: str = ""
    patch: str = ""
    must_change: bool = False  # nobody will judge it again, so the same patch may not come back


class Ask(Record, frozen=True):
    """The one question that a ticket waits on."""

    kind: AskKind
    stage: str
    text: str
    detail: str = ""
    at: float = 0.0


class Answer(Record, frozen=True):
    question: str
    text: str


class Wait(Record, frozen=True):
    stage: str
    deadline: float
    next_at: float
    blocked: int = 0
    said: str = ""


class Session(Record, frozen=True):
    """An agent's conversation. `total` is its running usage, for programs that report nothing else."""

    agent: str
    id: str
    total: Usage = Usage()


class Ticket(Record, frozen=True):
    id: str
    title: str
    body: str = ""
    writes: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    priority: int = 0
    order: int = 0
    answers: tuple[Answer, ...] = ()
    briefed_writes: tuple[str, ...] = ()
    brief_notes: str = ""

    added_at: float = 0.0
    started_at: float | None = None
    closed_at: float | None = None
    closed: Literal["landed", "cancelled"] | None = None
    meant_for: str = ""  # the base branch when it was claimed
    offered: tuple[str, ...] = ()  # candidates that the base, or a pull request's branch, was asked to move to
    landed_as: str = ""
    landed_on: str = ""  # the ref of the base

    stage: str = "claim"
    job: str = ""
    ask: Ask | None = None
    not_before: float = 0.0
    delay_reason: str = ""
    red_base: str = ""  # the base commit whose own failing check parked this ticket
    holding: bool = False
    wait: Wait | None = None
    blocks: tuple[str, ...] = ()  # what its agent said blocked it, since it last got on

    worktree: str = ""
    worker: str = ""  # the one that has its sessions
    unsent: bool = False  # that worker has some of its work that has not arrived here
    workers: tuple[str, ...] = ()  # all that have a worktree of it
    work: Work | None = None
    changed: tuple[str, ...] = ()
    checked: str = ""  # the tree that last passed the check between stages
    last_writer: str = ""  # the stage that answers for a failing check
    patch_before_build: str = ""
    before_tidy: Work | None = None
    stale: bool = False  # the worktree must be read again and brought up to date
    rewind: bool = False  # the branch holds a tidy-up that was set aside
    vanished: bool = False  # its diff against the base came out empty; the next survey says why
    draft: bool = False  # the worktree holds what an unfinished attempt left
    had_draft: bool = False
    summary: str = ""
    reply: str = ""  # the builder's last word, for reviewers

    receipts: dict[str, Receipt] = {}
    feedback: Feedback | None = None
    repair: Repair | None = None
    waivers: dict[str, str] = {}  # what a person allowed, and for which patch
    tries: dict[str, int] = {}
    starts: dict[str, int] = {}
    sessions: dict[str, Session] = {}
    vendors: tuple[str, ...] = ()  # of every agent that may have written some of it
    usage: Usage = Usage()
    budgeted: Usage = Usage()  # since a person last granted its budget

    pull: PullRequest | None = None
    stack: tuple[str, ...] = ()  # the tickets whose pull requests it is built on, bottom first
    issue: IssueLink | None = None

    epoch: int = 0  # how often it has been adopted
    pushed: str = ""  # the ref on the remote that holds its checkpoint
    pushed_at: float = 0.0
    withheld: tuple[str, ...] = ()  # paths that a reviewer called private, which no checkpoint may carry off
    flagged: str = ""  # the commit in which they did
    found: tuple[str, ...] = ()  # fingerprints of the findings that stop it now
    reported: tuple[str, ...] = ()  # and of all that ever did

    @property
    def branch(self) -> str:
        return f"towpath/{self.id}"

    @property
    def patch(self) -> str:
        return self.work.patch if self.work else ""

    @property
    def has_built_work(self) -> bool:
        """Before its build a ticket's work is only part of it: tests written first, say."""
        return self.patch not in ("", self.patch_before_build)

    @property
    def write_set(self) -> tuple[str, ...]:
        return self.writes or self.briefed_writes


def candidate_ref(ticket_id: str) -> str:
    return f"refs/towpath/candidates/{ticket_id}"


def checkpoint_ref(name: str) -> str:
    return f"refs/towpath/checkpoints/{name}"

"""What a ticket is doing, and why it waits. It has exactly one status; `lifecycle.py` says which may follow which."""

from typing import Literal, NamedTuple, get_args

from towpath.core.jobs import Candidate
from towpath.model import Record

QuestionKind = Literal[
    "failed",
    "questions",  # the brief's
    "blocked",
    "no_change",  # its builder says that it needs none
    "approval",
    "judges",  # it changes protected paths
    "size",
    "secret",
    "budget",
    "account",
    "red_base",
    "vanished",  # merged with the base, its diff is empty
    "left_base",
    "blocker",  # a ticket that it comes after is reverted
    "takeover",
    "taken",  # by another clone
    "merge",  # its pull request is the person's to merge
    "resolution",
    "trespass",
    "doubt",
    "message",
    "concerns",  # of the evidence, which no review has accepted
    "accept",  # its accept command is not the person's own
]


class OpenQuestion(Record, frozen=True):
    kind: QuestionKind
    stage: str
    text: str
    detail: str = ""
    at: float = 0.0


class Backlog(Record, frozen=True, tag=True):
    """Not claimed yet. Its brief may run ahead of that."""

    retry_at: float = 0.0
    failure: str = ""


class Active(Record, frozen=True, tag=True):
    """Going through its stages, or waiting for a slot, for paths or for another try."""

    retry_at: float = 0.0
    failure: str = ""


class Polling(Record, frozen=True, tag=True):
    """The engine asks a stage's probe until it answers."""

    stage: str
    deadline: float
    next_at: float
    blocked: int = 0  # answers in a row
    said: str = ""


class BaseRed(Record, frozen=True, tag=True):
    """Its check failed, and so does the base's. One such ticket asks the person for all."""

    commit: str
    question: OpenQuestion
    asks: bool = False


class ConfirmingLanded(Record, frozen=True, tag=True):
    """Its diff against the base came out empty. The next survey says whether that is because it has landed."""


class InMergeQueue(Record, frozen=True, tag=True):
    """`candidate` is its patch on `parent`. `base` is where the base was then, below all the candidates ahead."""

    place: int
    parent: str = ""
    base: str = ""
    candidate: Candidate | None = None


class InPullRequest(Record, frozen=True, tag=True):
    """Its pull request shows the work as it is, and is followed to its merge."""


class NeedsPerson(Record, frozen=True, tag=True):
    """The first question is the one that is shown."""

    questions: tuple[OpenQuestion, ...]


class TakenOver(Record, frozen=True, tag=True):
    """A person is at work in its worktree. The questions wait until they hand it back."""

    questions: tuple[OpenQuestion, ...] = ()


class Landed(Record, frozen=True, tag=True):
    commit: str
    ref: str  # the base's
    at: float


class Reverted(Record, frozen=True, tag=True):
    landing: Landed
    by: str  # the commit that undid it
    at: float


class Answered(Record, frozen=True, tag=True):
    """Its builder said that it needs no change, and a person agreed."""

    at: float


class Cancelled(Record, frozen=True, tag=True):
    at: float


Working = Active | Polling | BaseRed | ConfirmingLanded | InMergeQueue | InPullRequest
Closed = Landed | Reverted | Answered | Cancelled
TicketStatus = Backlog | Working | NeedsPerson | TakenOver | Closed
Ending = Literal["landed", "reverted", "answered", "cancelled"]
ENDINGS: tuple[Ending, ...] = get_args(Ending)


class WaitReason(NamedTuple):
    kind: Literal[
        "retry", "probe", "blocker", "paths", "slot", "account", "budget", "disk", "engine", "base", "landing"
    ]
    text: str
    until: float | None = None  # when to look again
    keeps_engine_up: bool = True
    question: tuple[QuestionKind, str] | None = None  # for a wait that only a person can end

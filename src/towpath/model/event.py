"""Everything that can happen to the world."""

from typing import Literal

from towpath.model.attempt import Result
from towpath.model.job import JobResult, Surveyed
from towpath.model.ledger import Listed
from towpath.model.record import Record
from towpath.model.ticket import Request, Work

Verb = Literal["cancel", "retry", "approve", "reject", "answer", "allow", "takeover"]


class Started(Record, frozen=True):
    watch: bool = False
    until: float | None = None
    briefs: tuple[str, ...] | None = None


class Ended(Record, frozen=True):
    pass


class Slept(Record, frozen=True):
    seconds: float


class Signal(Record, frozen=True):
    """News from an attempt that is still running."""

    key: str
    kind: Literal["alert", "checkpoint", "agent_ended"]
    text: str = ""


class Reconciled(Record, frozen=True):
    """A survey that a person asked for."""

    found: Surveyed


class Planned(Record, frozen=True):
    """A planner ran outside the engine; what it spent still counts."""

    agent: str
    result: Result


class Adopt(Record, frozen=True):
    entries: tuple[Listed, ...]
    drafts: dict[str, Work]


class Tick(Record, frozen=True):
    """Start all that can start. Only the engine stores the outcome; `status` asks it to learn the reasons."""

    free_disk: int | None = None
    explain: bool = False


class Finished(Record, frozen=True):
    key: str
    result: JobResult


class Steer(Record, frozen=True):
    order: Literal["pause", "resume", "drain", "stop"]


class Add(Record, frozen=True):
    requests: tuple[Request, ...]


class Edit(Record, frozen=True):
    """Fields left at None stay as they are."""

    ticket: str
    title: str | None = None
    body: str | None = None
    writes: tuple[str, ...] | None = None
    after: tuple[str, ...] | None = None
    priority: int | None = None


class Decide(Record, frozen=True):
    """A person's decision on one ticket."""

    ticket: str
    verb: Verb
    text: str = ""
    patch: str = ""  # what the person was looking at, where the surface knows


Event = Started | Ended | Slept | Tick | Finished | Signal | Steer | Add | Edit | Decide | Reconciled | Planned | Adopt

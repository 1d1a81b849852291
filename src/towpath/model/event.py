"""Everything that can happen to the world."""

from typing import Literal

from towpath.model.job import JobResult
from towpath.model.record import Record
from towpath.model.ticket import Request


class Started(Record, frozen=True):
    watch: bool = False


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
    verb: Literal["cancel", "retry", "approve", "reject", "answer"]
    text: str = ""


Event = Started | Tick | Finished | Steer | Add | Edit | Decide

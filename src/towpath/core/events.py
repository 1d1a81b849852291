"""Everything that can change the state."""

from typing import Literal

from towpath.core import Ticket
from towpath.core.jobs import JobResult, Surveyed
from towpath.model import Record, Request, Result, Work
from towpath.model.work import LedgerEntry

Verb = Literal["cancel", "retry", "approve", "reject", "answer", "allow", "takeover", "tell"]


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
    kind: Literal["alert", "checkpoint", "setup"]
    text: str = ""


class Reconciled(Record, frozen=True):
    """A survey that a person asked for."""

    found: Surveyed


class Planned(Record, frozen=True):
    """A planner ran outside the engine; what it spent still counts."""

    agent: str
    result: Result


class Adopt(Record, frozen=True):
    entries: tuple[LedgerEntry, ...]
    drafts: dict[str, Work]


class Recovered(Record, frozen=True):
    """The database was lost, and this is what was found of it."""

    tickets: tuple[Ticket, ...]
    serial: int  # the highest that an attempt's folder has
    drafts: tuple[str, ...]  # tickets whose writers were cut off
    landed: dict[str, str]  # open ticket -> the base commit that names it
    untold: tuple[str, ...]  # tickets of which only the branch is left


class Relocated(Record, frozen=True):
    """The folder with the tickets' worktrees has moved, or they are the original's."""

    old: str = ""
    new: str = ""
    is_copy: bool = False


class Tick(Record, frozen=True):
    """Start all that can start."""

    free_disk: int | None = None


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
    accept: str | None = None
    refactor: bool | None = None


class Decide(Record, frozen=True):
    """A person's decision on one ticket."""

    ticket: str
    verb: Verb
    text: str = ""
    patch: str = ""  # what the person was looking at, where the surface knows


class Revert(Record, frozen=True):
    """Landed tickets are undone, the latest first. Open ones among them are cancelled."""

    tickets: tuple[str, ...]


class SettleFollowUps(Record, frozen=True):
    names: tuple[str, ...]
    drop: bool = False
    masked: dict[str, tuple[str, str]] = {}  # by name, a title and a body without their secrets


class MarkRead(Record, frozen=True):
    tickets: tuple[str, ...]
    is_read: bool = True


_Asked = Steer | Add | Edit | Decide | Revert | SettleFollowUps | MarkRead | Reconciled | Planned | Adopt | Recovered
Event = Started | Ended | Slept | Tick | Finished | Signal | Relocated | _Asked

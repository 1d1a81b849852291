"""What the engine needs to know about a kind of stage."""

from collections.abc import Callable
from typing import NamedTuple

from towpath.core import Attempt, Ticket, Transaction, escalation, rework
from towpath.model import Command, Record, Result
from towpath.model.attempt import Role
from towpath.model.settings import Duration, Rung, Stage

OnResult = Callable[[Transaction, Ticket, Attempt, Result], None]


class AgentSettings(Record, frozen=True):
    agent: str = ""
    model: str = ""
    prompt: str = ""
    timeout: Duration = 3600.0
    escalate: tuple[Rung, ...] = ()


def try_again(tx: Transaction, ticket: Ticket, job: Attempt, result: Result) -> None:
    if result.outcome in ("failed", "timeout"):  # not where Towpath or the machine failed it
        escalation.note_failure(tx.settings, ticket, job.stage)
    rework.try_again(tx, ticket, job.stage, result.detail, result.log)


class StageKind(NamedTuple):
    """A stage is over when it has a receipt. Until then, and while nothing else holds the ticket, it is started."""

    settings: type[Record]  # the keys of its table, with their defaults
    role: Role | None  # how its attempt runs, which gives its checkout and its slot; None if it starts none
    on_result: OnResult = try_again  # the attempt ended well
    on_failure: OnResult = try_again
    before_start: Callable[[Transaction, Ticket, str], None] = lambda tx, ticket, name: None
    command: Callable[[Stage], Command | None] = lambda stage: None  # for an attempt with no agent
    is_verdict: bool = False  # its receipt holds for one patch
    is_strict: bool = False  # and not even a tidy-up may follow it
    is_author: bool = False  # work can be sent back to it

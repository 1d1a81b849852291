"""What users see of a ticket: its state, its stage, and why it stands still. It is derived, and never stored."""

from collections.abc import Collection
from typing import Literal

from towpath.core import (
    Attempt,
    BaseRed,
    InMergeQueue,
    InPullRequest,
    Job,
    State,
    Ticket,
    Transaction,
    accept,
    blockers,
    evidence,
    receipts,
)
from towpath.core.checks import Checks
from towpath.core.jobs import CleanUp, Follow
from towpath.core.landing import LANDERS
from towpath.core.obstacles import Obstacles, in_turn, needs_update, unchecked_work
from towpath.core.stages.wait import waiting_for
from towpath.core.status import Active, Backlog, ConfirmingLanded, Polling, WaitReason
from towpath.model import Settings
from towpath.model.evidence import Subject

VisibleState = Literal["queued", "running", "waiting", "needs_person", "landed", "reverted", "answered", "cancelled"]


def is_work(job: Job) -> bool:
    """A ticket whose probe or pull request is being asked is still waiting."""
    return job.role not in ("probe", "prepare") if isinstance(job, Attempt) else not isinstance(job, CleanUp | Follow)


def state_of(ticket: Ticket, state: State, *, is_running: bool) -> VisibleState:
    if ticket.closed:
        return ticket.closed
    if ticket.question:
        return "needs_person"
    if is_running or not isinstance(ticket.status, Backlog):
        return "running" if is_running else "waiting"
    return "needs_person" if blockers.dead(state, ticket) else "queued"


def stage_of(ticket: Ticket, settings: Settings, *, is_running: bool) -> str:
    is_idle = isinstance(ticket.status, Active) and not is_running
    return receipts.next_stage(ticket, settings) if is_idle and not receipts.is_built(ticket) else ticket.stage


def wait_reasons(state: State, settings: Settings, now: float, wanted: Collection[Ticket]) -> dict[str, WaitReason]:
    """The scheduler's own obstacles, asked in its order. A ticket that is ready has none, and takes its turn."""
    tx, reasons = Transaction(state, settings, now), {}
    checks, last = Checks(tx), max(map(in_turn, wanted), default=())
    obstacles = Obstacles(tx, checks)
    for ticket in sorted((ticket for ticket in tx.tickets.values() if in_turn(ticket) <= last), key=in_turn):
        if not ticket.question and (reason := _reason(tx, checks, obstacles, ticket)):
            reasons[ticket.id] = reason
    return reasons


def _reason(tx: Transaction, checks: Checks, obstacles: Obstacles, ticket: Ticket) -> WaitReason | None:
    status, base, lander = ticket.status, tx.settings.base, LANDERS[tx.settings.land]
    if isinstance(status, Polling):
        return WaitReason("probe", waiting_for(status, tx.now))
    if tx.run.stopping == "now":
        return WaitReason("engine", "The engine is stopping.")
    if tx.run.surveyed_at is None:
        return WaitReason("base", tx.run.alert or "The engine is reading the base.")
    if isinstance(status, BaseRed):
        return WaitReason("base", f"Waits for a repair of the base: the check fails on {base} itself.")
    if isinstance(status, ConfirmingLanded):
        return WaitReason("base", f"Its work seems to be on {base} already; git is being asked.")
    if isinstance(status, InMergeQueue | InPullRequest):
        text = lander.reason(tx, checks, ticket) if lander.keeps(tx, ticket) else ""
        return WaitReason("landing", text) if text else None
    return None if ticket.job else _obstacle(tx, checks, obstacles, obstacles.stacked(ticket))


def _obstacle(tx: Transaction, checks: Checks, obstacles: Obstacles, ticket: Ticket) -> WaitReason | None:
    if reason := obstacles.to_claim(ticket):
        return reason
    stage, subject = obstacles.next_stage(ticket), unchecked_work(ticket)
    if obstacles.needs_paths(ticket, stage):
        obstacles.take_paths(ticket)
    if needs_update(ticket):
        return None
    if subject and ticket.work:
        base = Subject(ticket.work.base, ticket.work.base_tree, ticket.work.base, quick=True)
        text = checks.obstacle(base if checks.result(subject) else subject)  # after a failure the base is checked
        return WaitReason("slot", text) if text else None
    if subject := accept.due_on_work(ticket):
        return WaitReason("slot", text) if (text := accept.obstacle(checks, ticket, subject)) else None
    if evidence.holds_up(ticket, tx.settings, stage):
        return WaitReason("slot", text) if (text := evidence.obstacle(checks, ticket, tx.settings)) else None
    if stage == "merge":
        return None
    if (reason := obstacles.to_start(ticket, stage)) is None:
        obstacles.take_slot(ticket, stage)
    return reason

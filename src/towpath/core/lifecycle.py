"""A ticket's life cycle: every change of status that may happen, and the one function that makes it.

The engine's own events never lead out of NeedsPerson or TakenOver, except that git may show the work of a waiting
ticket to have landed. A move that is not in the table is a bug, and raises before anything is stored.
"""

from enum import StrEnum
from typing import get_args

from towpath.core import BaseRed, Cancelled, InMergeQueue, InPullRequest, Ticket, Transaction, Working
from towpath.core.jobs import BuildCandidate, Land
from towpath.core.status import (
    Active,
    Answered,
    Backlog,
    ConfirmingLanded,
    Landed,
    NeedsPerson,
    Polling,
    Reverted,
    TakenOver,
    TicketStatus,
)


class Move(StrEnum):
    CLAIM = "claim"
    PROCEED = "proceed"  # to its next stage, or back to an earlier one
    POLL = "poll"
    PARK = "base fails"
    CONFIRM = "empty diff"
    ENQUEUE = "enqueue"
    FOLLOW = "follow"
    UPDATE = "update"  # the same status, with news
    ASK = "ask"
    RESUME = "resume"  # its last question is settled
    NEXT_QUESTION = "next question"
    TAKE_OVER = "take over"
    RESET = "reset"  # its claim is given up
    ADOPT = "adopt"
    LAND = "land"
    LEAVE_BASE = "dropped from base"
    REVERT = "revert"
    RESTORE = "revert undone"
    ANSWER = "no change"
    CANCEL = "cancel"
    REOPEN = "reopen"


_WORKING = get_args(Working)
_UNHELD = (Backlog, *_WORKING, NeedsPerson)  # open, and in no person's hands

TABLE: dict[Move, dict[type, type]] = {
    Move.CLAIM: {Backlog: Active},
    Move.PROCEED: {Backlog: Backlog, **dict.fromkeys(_WORKING, Active)},
    Move.POLL: {Active: Polling},
    Move.PARK: dict.fromkeys((Active, InMergeQueue, InPullRequest), BaseRed),
    Move.CONFIRM: dict.fromkeys((Active, InMergeQueue), ConfirmingLanded),
    Move.ENQUEUE: {Active: InMergeQueue},
    Move.FOLLOW: {Active: InPullRequest},
    Move.UPDATE: {status: status for status in (Polling, BaseRed, InMergeQueue, Landed)},
    Move.ASK: {**dict.fromkeys(_UNHELD, NeedsPerson), TakenOver: TakenOver},
    Move.RESUME: dict.fromkeys((NeedsPerson, TakenOver), Active),
    Move.NEXT_QUESTION: dict.fromkeys((NeedsPerson, TakenOver), NeedsPerson),
    Move.TAKE_OVER: dict.fromkeys((*_UNHELD, TakenOver), TakenOver),
    Move.RESET: dict.fromkeys((Active, Polling, NeedsPerson, TakenOver), Backlog),
    Move.ADOPT: dict.fromkeys((*_UNHELD, Cancelled), Backlog),
    Move.LAND: dict.fromkeys((*_UNHELD, Cancelled), Landed),
    Move.LEAVE_BASE: {Landed: NeedsPerson},
    Move.REVERT: {Landed: Reverted},
    Move.RESTORE: {Reverted: Landed},
    Move.ANSWER: {NeedsPerson: Answered},
    Move.CANCEL: dict.fromkeys((*_UNHELD, TakenOver), Cancelled),
    Move.REOPEN: dict.fromkeys((Cancelled, Answered), Backlog),
}


class IllegalMove(Exception):
    pass


def move(tx: Transaction, ticket: Ticket, event: Move, status: TicketStatus) -> None:
    """Whatever was started for the old status is told to stop."""
    old = ticket.status
    if TABLE[event].get(type(old)) is not type(status):
        raise IllegalMove(f"{ticket.id}: {event} does not lead from {type(old).__name__} to {type(status).__name__}")
    assert tx.edit(ticket) is ticket, "only the transaction's own copy may change"
    ticket.status = status
    tx.file(ticket)
    if event != Move.UPDATE:
        tx.stop(ticket.job)
    if isinstance(old, InMergeQueue) and event not in (Move.UPDATE, Move.LAND):
        for job in tx.jobs_of(ticket.id):
            if isinstance(job, BuildCandidate | Land):
                tx.stop(job.key)


def proceed(tx: Transaction, ticket: Ticket, retry_at: float = 0.0, failure: str = "") -> None:
    """Hand the ticket back to the scheduler, at once or after a pause."""
    status = Backlog if isinstance(ticket.status, Backlog) else Active
    move(tx, ticket, Move.PROCEED, status(retry_at, failure))

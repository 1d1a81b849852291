"""When the check fails on the base itself, tickets are parked until it moves, and no builder is sent to repair it."""

from towpath.core import BaseRed, Ticket, Transaction, questions
from towpath.core.lifecycle import Move, move, proceed
from towpath.core.status import OpenQuestion
from towpath.model import replace


def parked(tx: Transaction) -> list[tuple[Ticket, BaseRed]]:
    return [(ticket, ticket.status) for ticket in tx.begun() if isinstance(ticket.status, BaseRed)]


def park(tx: Transaction, ticket: Ticket, base: str, log: str) -> None:
    """Parked tickets hold no paths, so that a ticket that repairs the base can pass them all."""
    questions.release_paths(ticket)
    if base != tx.shared.tip and not ticket.spend.tries.met_red_base:  # the base has moved on: try the new one
        ticket.spend.tries = replace(ticket.spend.tries, met_red_base=True)
        proceed(tx, ticket)
        tx.wake(tx.now)
        return
    text = (
        f"The check also fails on the base, {tx.settings.base} ({base[:10]}), so landing is paused. "
        "Fix the base, or add a ticket that does. If this ticket is that fix, retry it."
    )
    move(tx, ticket, Move.PARK, BaseRed(tx.shared.tip, OpenQuestion("red_base", ticket.stage, text, log, tx.now)))


def ask_once(tx: Transaction) -> None:
    waiting = parked(tx)
    if waiting and not any(status.asks for _, status in waiting):
        ticket, status = waiting[0]
        move(tx, ticket, Move.UPDATE, replace(status, asks=True))
        tx.note("needs_person", status.question.text, ticket, detail=status.question.detail)


def unpark(tx: Transaction, *, everyone: bool = False) -> None:
    """Wake the tickets that were parked on a base that has moved since."""
    for ticket, status in parked(tx):
        if everyone or status.commit != tx.shared.tip:
            ticket.spend.tries = replace(ticket.spend.tries, met_red_base=False)
            proceed(tx, ticket)

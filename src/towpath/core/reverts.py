"""Undoing a landed ticket. The revert is a ticket of its own, whose work git makes, and lands as any other does."""

from towpath.core import Ticket, Transaction, editing, questions, receipts
from towpath.core.lifecycle import Move, move
from towpath.core.status import Active, Reverted
from towpath.model import Request, Work, globs, one_line
from towpath.model.text import MOST_PATTERNS


def queue(tx: Transaction, ticket: Ticket, after: tuple[str, ...]) -> Ticket:
    """It is claimed at once, since it needs no agent's slot."""
    assert ticket.landed is not None
    if earlier := tx.find_open(ticket.reverted_by):
        return earlier
    origin = ticket.request.origin
    paths = (*ticket.change.paths, *([origin.file] if ticket.change.paths and origin and origin.file else ()))
    request = Request(
        f'Revert "{one_line(ticket.words[0], 250)}"',
        editing.free_id(tx, f"revert-{ticket.id}"),
        f"This reverts commit {ticket.landed.commit}.",
        tuple(map(globs.literal, paths)) if len(paths) <= MOST_PATTERNS else (),
        after,
        refactor=True,
        follows=ticket.id,
        reverts=ticket.id,
    )
    revert = editing.add_one(tx, request)
    revert.change.is_inverse, revert.claim.started_at, ticket.reverted_by = True, tx.now, revert.id
    move(tx, revert, Move.CLAIM, Active())
    _stop_those_behind(tx, ticket, "is being reverted")
    return revert


def cancelled(tx: Transaction, revert: Ticket) -> None:
    """Those that were asked about it can go on."""
    ticket = tx.find(revert.request.reverts)
    for other in tx.begun() if ticket and ticket.landed else ():
        approvals = other.approvals
        if revert.request.reverts in approvals.reverted_blockers:
            approvals.reverted_blockers = tuple(sorted({*approvals.reverted_blockers} - {revert.request.reverts}))
            if not approvals.reverted_blockers:
                questions.withdraw(tx, other, "blocker")


def reopened(tx: Transaction, revert: Ticket) -> None:
    if (ticket := tx.find(revert.request.reverts)) and ticket.landed and ticket.reverted_by not in tx.tickets:
        ticket.reverted_by = revert.id
        _stop_those_behind(tx, ticket, "is being reverted")


def made(tx: Transaction, revert: Ticket, work: Work) -> None:
    """Git has made the inverse, or brought it up to date."""
    if not work.patch:
        text = f"Nothing of {revert.request.reverts} is left to undo on {tx.settings.base}. Approve to close this."
        questions.ask(tx, revert, "no_change", text)
    elif not receipts.is_built(revert):
        revert.stage = "build"
        receipts.give(tx, revert, "build", by="git")


def before_build(tx: Transaction, ticket: Ticket, name: str) -> None:
    """Only a conflict, or the person's word, hands a revert to a builder."""
    feedback = ticket.change.feedback
    if name == "build" and ticket.change.is_inverse and feedback:
        text = (
            f"The revert cannot land as it is. {feedback.summary} Later work may need {ticket.request.reverts}: "
            "revert that too and retry, or tell a builder what to do."
        )
        questions.ask(tx, ticket, "failed", text, feedback.detail)


def undone(tx: Transaction, ticket: Ticket, commit: str, how: str) -> None:
    if ticket.landed:
        move(tx, ticket, Move.REVERT, Reverted(ticket.landed, commit, tx.now))
        tx.note("reverted", f"Undone on {tx.settings.base} {how}, in {commit[:10]}.", ticket)
        _stop_those_behind(tx, ticket, "was reverted")
        left_base(tx, ticket)


def restored(tx: Transaction, ticket: Ticket) -> None:
    if isinstance(ticket.status, Reverted):
        move(tx, ticket, Move.RESTORE, ticket.status.landing)
        tx.note("restored", f"Its revert was undone, so its work is on {tx.settings.base} again.", ticket)
        landed(tx, ticket)


def landed(tx: Transaction, revert: Ticket) -> None:
    if revert.landed and (ticket := tx.find(revert.request.reverts)):
        undone(tx, ticket, revert.landed.commit, f"by {revert.id}")


def left_base(tx: Transaction, revert: Ticket) -> None:
    if ticket := tx.find(revert.request.reverts):
        restored(tx, ticket)


def _stop_those_behind(tx: Transaction, ticket: Ticket, how: str) -> None:
    """Those that have not begun just wait. The others were built on what is going, and each is asked about once."""
    for other in tx.begun():
        is_built_on_it = ticket.id in other.request.after
        is_begun = bool(other.work or other.claim.holds_paths)
        if is_built_on_it and is_begun and ticket.id not in other.approvals.reverted_blockers:
            other.approvals.reverted_blockers += (ticket.id,)
            text = f"It comes after {ticket.id}, which {how}. Retry to go on without that, or cancel it."
            questions.ask(tx, other, "blocker", text)

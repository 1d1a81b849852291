"""How a ticket ends, and is opened again."""

from towpath.core import Cancelled, Ticket, Transaction, backups, follow_ups, questions, receipts, reverts
from towpath.core.jobs import Cleaned, CleanUp, Expire, JobError
from towpath.core.lifecycle import Move, move
from towpath.core.status import Answered, Backlog, Landed, TakenOver

_MOST_CLEANUPS = 2
_CLOSED_BETWEEN_EXPIRIES = 25


def may_close(ticket: Ticket) -> bool:
    """Not under a person's hands, and not on the word of an attempt that moved the base itself."""
    is_held = isinstance(ticket.status, TakenOver) or questions.has(ticket, "trespass")
    return ticket.closed in (None, "cancelled") and not is_held


def land(tx: Transaction, ticket: Ticket, commit: str, note: str = "") -> None:
    ticket.stage = "merge"
    receipts.give(tx, ticket, "merge", commit=commit, note=note)
    move(tx, ticket, Move.LAND, Landed(commit, tx.settings.base_ref, tx.now))
    backups.something_changed(tx)
    _closed(tx, ticket, "landed", f"On {tx.settings.base} as {commit[:10]}{f', {note}' if note else ''}.")
    reverts.landed(tx, ticket)
    if unheard := ticket.brief.unheard:  # it was too late for the work that landed
        ticket.brief.unheard = ()
        follow_ups.of_words(tx, ticket, "\n\n".join(unheard))


def answer(tx: Transaction, ticket: Ticket) -> None:
    move(tx, ticket, Move.ANSWER, Answered(tx.now))
    _closed(tx, ticket, "no_change", "A person agreed that it needs no change.")


def reopen(tx: Transaction, ticket: Ticket) -> None:
    tx.shared.awaiting_cleanup = tuple(name for name in tx.shared.awaiting_cleanup if name != ticket.id)
    ticket.claim.started_at = None
    reverts.reopened(tx, ticket)
    move(tx, ticket, Move.REOPEN, Backlog())


def cancel(tx: Transaction, ticket: Ticket, how: str) -> None:
    move(tx, ticket, Move.CANCEL, Cancelled(tx.now))
    _closed(tx, ticket, "cancelled", f"Cancelled {how}." + (" Its work is kept." if ticket.spend.starts else ""))
    reverts.cancelled(tx, ticket)


def _closed(tx: Transaction, ticket: Ticket, how: str, text: str) -> None:
    ticket.claim.holds_paths = False
    tx.note(how, text, ticket)
    tx.run.closed_since_expiry += 1
    if ticket.spend.starts:
        tx.shared.awaiting_cleanup = (*tx.shared.awaiting_cleanup, ticket.id)


def clean_up(tx: Transaction) -> None:
    for name in tx.shared.awaiting_cleanup:
        if len(tx.running(CleanUp)) >= _MOST_CLEANUPS:
            return
        ticket = tx.find(name)
        if ticket and not ticket.job:
            tx.shared.awaiting_cleanup = tuple(other for other in tx.shared.awaiting_cleanup if other != name)
            ticket.job = tx.start(CleanUp(ticket=name)).key if ticket.closed else ""


def cleaned(tx: Transaction, job: CleanUp, result: Cleaned | JobError) -> None:
    ticket, removed = tx.find(job.ticket), isinstance(result, Cleaned) and result.removed
    assert ticket is not None
    ticket.job, ticket.checkout.path = "", "" if removed else ticket.checkout.path
    if result.detail:
        tx.note("cleaned" if removed else "kept", result.detail, ticket)


def expire(tx: Transaction) -> None:
    """When a run starts, and then now and again."""
    run = tx.run
    is_due = (run.is_expiry_due and tx.closed) or run.closed_since_expiry >= _CLOSED_BETWEEN_EXPIRIES
    run.is_expiry_due = False
    if is_due and not tx.is_running(Expire):
        run.closed_since_expiry = 0
        tx.start(Expire())


def expired(tx: Transaction, _: Expire, result: Cleaned | JobError) -> None:
    if result.detail:
        tx.note("expired" if isinstance(result, Cleaned) else "warning", result.detail)

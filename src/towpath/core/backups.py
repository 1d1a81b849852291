"""When checkpoints and tickets are pushed, and what the remote's answer means.

One job at a time pushes all that has changed. A failure is tried again with backoff and holds up no ticket.
"""

from towpath.core import Backoff, Ticket, Transaction, questions
from towpath.core.jobs import JobError, Publish, Published
from towpath.model import Objection, Settings, listed
from towpath.model.work import TICKET_ID

ROTATE = "If it is a real secret, rotate it, since an agent has read it."
_TRIES_BEFORE_GIVING_UP = 3


def is_on(settings: Settings) -> bool:
    """Whether the remote may have them is found out at each push."""
    return bool(settings.checkpoint_remote) and settings.checkpoint.push is not False


def something_changed(tx: Transaction) -> None:
    tx.shared.push_due |= is_on(tx.settings)


def advance(tx: Transaction) -> None:
    shared = tx.shared
    if not is_on(tx.settings):
        shared.push_due, shared.pushes = False, Backoff()
    elif shared.push_due and not tx.is_running(Publish) and tx.run.briefs is None:
        if tx.now < shared.pushes.not_before:
            tx.wake(shared.pushes.not_before, keep_running=shared.pushes.failures < _TRIES_BEFORE_GIVING_UP)
        else:
            shared.push_due = False
            tx.start(Publish())


def published(tx: Transaction, _: Publish, result: Published | JobError) -> None:
    if result.detail:
        remote = tx.settings.checkpoint_remote
        error = f"Checkpoints are not reaching {remote}, so work is on this disk only. {result.detail}"
        tx.shared.push_due, tx.shared.pushes = True, tx.shared.pushes.failed(tx.now, error)
        if tx.shared.pushes.failures == 1:
            tx.note("alert", error)
    else:
        tx.shared.pushes = Backoff()
    if isinstance(result, JobError):
        return
    for warning in result.warnings:
        tx.alert_once(warning)
    for ticket in filter(None, map(tx.find, result.pushed)):
        ticket.backup.ref, ticket.backup.pushed_at = result.pushed[ticket.id], tx.now
    for ticket in filter(None, map(tx.find, result.objections)):
        stop_for(tx, ticket, unreported(ticket, result.objections[ticket.id]))
    for ticket in filter(None, map(tx.find_open, result.lost)):
        if not questions.has(ticket, "taken"):
            ticket.claim.holds_paths = False
            text = (
                f"Another clone, on {result.lost[ticket.id]}, has this ticket, so work on it here has stopped. "
                "What was done here is kept. Cancel it here, or take it back."
            )
            questions.ask(tx, ticket, "taken", text)


def unreported(ticket: Ticket, objections: tuple[Objection, ...]) -> tuple[Objection, ...]:
    """A secret that is only in the branch's history never leaves or lands, so it stops its ticket just once."""
    return tuple(objection for objection in objections if objection.fingerprint not in ticket.findings.reported)


def stop_for(tx: Transaction, ticket: Ticket, objections: tuple[Objection, ...]) -> None:
    if not objections:
        return
    findings = ticket.findings
    findings.standing = tuple(objection.fingerprint for objection in objections)
    findings.reported = tuple(dict.fromkeys((*findings.reported, *findings.standing)))
    kinds = {objection.kind for objection in objections}
    advice = f" {ROTATE}" if "secret" in kinds else ""
    if any(objection.path == TICKET_ID for objection in objections):
        advice += " An id cannot be changed, so cancel the ticket and add it again under another --id."
    text = f"The secret scanner held back {listed([str(objection) for objection in objections])}.{advice}"
    if ticket.closed:
        tx.note("alert", text, ticket)
    else:
        questions.ask(tx, ticket, "secret", f"{text} Have it removed, or allow it if it is a false alarm.")

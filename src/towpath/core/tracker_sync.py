"""Keeps the forge in step with the tickets: issues hear of each change of state, and finished branches are tidied."""

from collections.abc import Iterable

from towpath.core import Backoff, Ticket, Transaction, backups, editing, questions
from towpath.core.jobs import JobError, Track, Tracked, Unreachable
from towpath.model import Request, UserError, replace

_TRIES_BEFORE_GIVING_UP = 3


def state_of(ticket: Ticket) -> str:
    """What its issue should have heard. Each new question is a state of its own."""
    if ticket.closed:
        return ticket.closed
    return f"asked {ticket.question.kind} {ticket.question.at:.3f}" if ticket.question else "claimed"


def has_news(ticket: Ticket) -> bool:
    return ticket.issue is not None and ticket.issue.told != state_of(ticket)


def awaits_tidying(ticket: Ticket, open_tickets: dict[str, Ticket]) -> bool:
    """A landed ticket's branch stays while another pull request targets it."""
    if not (ticket.closed and ticket.pull and not ticket.pull.is_settled and not ticket.job):
        return False
    return not ticket.landing or not any(
        other.pull and other.pull.base == ticket.branch for other in open_tickets.values()
    )


def advance(tx: Transaction) -> None:
    """Issues are read at the start, whenever the base has moved, and at every interval under `--watch`."""
    run, every = tx.run, tx.settings.forge.every
    if tx.is_running(Track) or run.surveyed_at is None or run.briefs is not None:
        return
    wants_reading = (bool(tx.settings.forge.label) or run.has_issues) and not run.stopping
    is_stale = run.issues_read_on != tx.shared.tip or (run.watch and tx.now >= run.issues_read_at + every)
    if not (run.tracker_due or (wants_reading and is_stale)):
        if wants_reading and run.watch:
            tx.wake(run.issues_read_at + every)
    elif tx.now < run.tracker.not_before:
        tx.wake(run.tracker.not_before, keep_running=run.tracker.failures < _TRIES_BEFORE_GIVING_UP)
    else:
        run.tracker_due = False
        if tx.start(Track(read=wants_reading and is_stale)).read:
            run.issues_read_on, run.issues_read_at = tx.shared.tip, tx.now


def notice(tx: Transaction, tickets: Iterable[Ticket]) -> None:
    """Called with the tickets that a step changed, so that no tick has to walk them all."""
    linked = [ticket for ticket in tickets if ticket.issue or ticket.pull]
    lower = [other for ticket in linked for other in map(tx.find, ticket.claim.stack) if other]
    tx.run.tracker_due |= any(has_news(ticket) or awaits_tidying(ticket, tx.tickets) for ticket in (*linked, *lower))
    tx.run.has_issues |= any(ticket.issue and not ticket.closed for ticket in linked)


def tracked(tx: Transaction, job: Track, result: Tracked | Unreachable | JobError) -> None:
    run = tx.run
    if isinstance(result, Tracked):
        _record(tx, result)
        run.tracker = Backoff()
        return
    run.tracker = run.tracker.failed(tx.now, retry_at=result.retry_at if isinstance(result, Unreachable) else None)
    run.tracker_due, run.issues_read_on = True, "" if job.read else run.issues_read_on
    if run.tracker.failures == 1:
        tx.note(
            "alert", f"The forge or the tracker could not be kept in step, and is asked again later. {result.detail}"
        )


def _record(tx: Transaction, result: Tracked) -> None:
    for ticket in filter(None, map(tx.find, result.told)):
        ticket.issue = ticket.issue and replace(ticket.issue, told=result.told[ticket.id])
    for ticket in filter(None, map(tx.find, result.settled)):
        if ticket.pull:
            ticket.pull.is_settled = ticket.pull.is_outdated = ticket.pull.is_closed = True
    for ticket in filter(None, map(tx.find_open, result.closed)):
        if ticket.issue and not (ticket.question or ticket.approvals.closed_issue):
            ticket.approvals.closed_issue = True
            text = f"Someone closed {ticket.issue.url}, and its work is not on the base. Cancel it, or retry to go on."
            questions.ask(tx, ticket, "failed", text)
    for complaint in (*result.complaints, *_add_what_fits(tx, list(result.requests))):
        tx.alert_once(complaint)


def _add_what_fits(tx: Transaction, wanted: list[Request]) -> list[str]:
    """One bad issue must not keep the others out. Returns why those that are left could not be added."""
    while True:
        left, complaints = [], []
        for request in (request for request in wanted if not tx.find(request.id)):
            try:
                editing.add(tx, (request,))
                backups.something_changed(tx)
            except UserError as problem:
                left.append(request)
                complaints.append(problem.cause)
        if len(left) in (0, len(wanted)):
            return complaints
        wanted = left

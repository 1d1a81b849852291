"""What becomes of the tickets when the database is rebuilt, or the clone's worktrees are not where they were."""

from towpath.core import Attempt, Transaction, Working, closing, questions
from towpath.core.events import Recovered, Relocated
from towpath.core.lifecycle import proceed
from towpath.core.ticket import TicketCheckout
from towpath.model import replace


def recovered(tx: Transaction, event: Recovered) -> None:
    """The jobs are gone. Each ticket is read again from its worktree, as after a person's edit."""
    known = {ticket.id for ticket in event.tickets}
    tx.shared.serial = event.serial
    tx.shared.awaiting_cleanup = tuple(t.id for t in event.tickets if t.closed and t.checkout.path)
    for ticket in (ticket.copied() for ticket in event.tickets):
        after = tuple(name for name in ticket.request.after if name in known)
        ticket.job, ticket.request = "", replace(ticket.request, after=after)
        tx.add(ticket)
        if ticket.closed:
            continue
        if ticket.id in event.drafts:
            ticket.change.is_draft = ticket.change.had_draft = True
        questions.release_paths(ticket)
        if isinstance(ticket.status, Working):
            proceed(tx, ticket)
        tx.note("recovered", "Its record was rebuilt.", ticket)
        if ticket.id in event.landed and closing.may_close(ticket):
            closing.land(tx, ticket, event.landed[ticket.id], "found in git's history")
        elif ticket.id in event.untold:
            text = f"Its text was lost, and its work is on {ticket.branch}. What should it change?"
            questions.ask(tx, ticket, "questions", text)


def relocated(tx: Transaction, event: Relocated) -> None:
    """A copy has none of the original's worktrees, sessions or workers: it goes on from branches and checkpoints."""
    writing = {job.ticket for job in tx.running(Attempt) if job.role == "write"}
    for ticket in map(tx.edit, [*tx.tickets.values(), *tx.closed.values()]):
        old = ticket.checkout
        old.path = old.path.replace(event.old, event.new, 1)
        if event.is_copy:
            ticket.checkout = TicketCheckout(needs_update=old.needs_update, needs_rewind=old.needs_rewind)
        if ticket.id in writing:
            ticket.change.is_draft = ticket.change.had_draft = True

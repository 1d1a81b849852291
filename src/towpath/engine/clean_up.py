"""Reclaims what a closed ticket leaves, by the rules of `towpath clean`."""

from towpath.checkouts.checkout import Checkout
from towpath.core import Ticket
from towpath.core.jobs import Cleaned, CleanUp
from towpath.engine.context import Context
from towpath.model import globs, listed
from towpath.model.work import candidate_ref
from towpath.unsaved import closed_tickets, reclaiming, removal
from towpath.unsaved.reclaim import RemovalOptions
from towpath.unsaved.records import Disposal

_PATIENCE = 3.0  # someone's `git status` may be passing through


def perform(context: Context, job: CleanUp) -> Cleaned:
    repo, ticket = context.repo, context.ticket(job.ticket)
    if not ticket.closed:
        return Cleaned(False)
    context.executor.release(ticket)
    complaints = removal.resume(repo)
    checkout = Checkout(repo, closed_tickets.worktree_of(repo, ticket), context.settings)
    terms = terms_for(ticket, checkout)._replace(patience=_PATIENCE)
    complaints.append(checkout.tear_down())
    leftovers = closed_tickets.Leftovers(repo, ticket)
    done = leftovers.clear(terms)
    if not (done and done.branch):  # else it went with the branch
        repo.git.run("update-ref", "-d", candidate_ref(ticket.id), check=False)
    if is_gone := not checkout.path.exists() and (leftovers.place is None or bool(done and done.action == "removed")):
        checkout.forget()
    return Cleaned(is_gone, " ".join(filter(None, (_told(done), *complaints))))


def terms_for(ticket: Ticket, checkout: Checkout) -> RemovalOptions:
    """To be asked before `teardown`, which writes the checkout's notes again."""
    left = tuple(map(globs.literal, checkout.notes.left)) if checkout.notes else ()
    made = reclaiming.Made(checkout.settings.copy, left, reclaiming.setup_ended(ticket, checkout.noted_at()))
    return RemovalOptions(leave_out=checkout.leave_out(allow_large=True), made=made)


def _told(done: Disposal | None) -> str:
    if done is None:
        return ""
    moved = f"Files that git does not have ({listed(done.saved, 3)}) are now in {done.attic}" if done.attic else ""
    if done.action == "removed":
        return f"{done.warning} {moved}".strip()
    return f"The {done.kind} {done.identity} is kept: {done.reason}. {moved}".strip()

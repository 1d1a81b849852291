"""Reclaims what a closed ticket leaves, by the rules of `towpath clean`."""

from collections.abc import Iterator
from contextlib import contextmanager

from towpath.checkouts import recycling, store
from towpath.checkouts.checkout import Checkout
from towpath.core import Ticket
from towpath.core.jobs import Cleaned, CleanUp
from towpath.engine.context import Context
from towpath.git import Repo
from towpath.model import Settings, globs, listed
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
    with held(repo, ticket, context.settings) as checkout:
        terms = terms_for(ticket, checkout)._replace(patience=_PATIENCE, reuse=recycling.reuse_of(checkout))
        complaints.append("" if terms.reuse else checkout.tear_down())
        leftovers = closed_tickets.Leftovers(repo, ticket)
        done = leftovers.clear(terms)
        is_gone = bool(done and done.action == "removed") if leftovers.place else not checkout.path.exists()
    if not (done and done.branch):  # else it went with the branch
        repo.git.run("update-ref", "-d", candidate_ref(ticket.id), check=False)
    return Cleaned(is_gone, " ".join(filter(None, (_told(done), *complaints))))


@contextmanager
def held(repo: Repo, ticket: Ticket, settings: Settings) -> Iterator[Checkout]:
    """A closed ticket's checkout, which the pool does not move meanwhile. If it is deleted, what it had is freed."""
    lease = repo.checkouts.hold(ticket.id, ticket.checkout.path)
    checkout = Checkout(repo, lease.path, settings)
    try:
        lease.mark_time()
        yield checkout
        if not checkout.path.exists():
            checkout.forget()
            store.unassign(checkout.path)
    finally:
        lease.mark_time()
        lease.release()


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

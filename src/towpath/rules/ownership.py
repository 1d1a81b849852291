"""The ledger on the remote: which unfinished tickets there are, and which clone works on each.

An entry has one owner. `adopt` raises its epoch and names a new one; the push is a compare-and-swap, so two clones
cannot both believe that they won. A finished ticket leaves a stub, which no late push can turn back into work.
"""

from collections.abc import Callable, Iterable

from towpath.model.event import Adopt
from towpath.model.ledger import Listed, Owner
from towpath.model.problem import Problem
from towpath.model.record import replace
from towpath.model.text import folded
from towpath.model.ticket import Request, Ticket
from towpath.rules import tickets
from towpath.rules.turn import Turn

Ledger = dict[str, Listed]  # by folded id


def entry_for(ticket: Ticket, me: Owner, *, is_on_remote: bool) -> Listed:
    """Work that landed only on a local base is unfinished as far as another machine can tell."""
    if ticket.closed == "cancelled" or is_on_remote:
        return Listed(ticket.id, ticket.added_at, me, ticket.epoch, ticket.closed)
    request = Request(ticket.title, ticket.id, ticket.body, ticket.write_set, ticket.after, ticket.priority)
    request = replace(request, issue=ticket.issue and replace(ticket.issue, told=""))
    shipped = (ticket.pull.head,) if ticket.pull and not ticket.pull.has_foreign_commits else ()
    entry = Listed(ticket.id, ticket.added_at, me, ticket.epoch, None, request, ticket.order, ticket.answers)
    return replace(entry, vendors=ticket.vendors, shipped=shipped)


def rival(ledger: Ledger, ticket_id: str, added_at: float, me: Owner) -> Owner | None:
    entry = ledger.get(folded(ticket_id))
    if entry is None or entry.owner.clone == me.clone:
        return None
    is_old_namesake = entry.closed is not None and entry.added_at != added_at
    return None if is_old_namesake else entry.owner


def updated(ledger: Ledger, mine: Iterable[Listed], me: Owner, clean: Callable[[Listed], Listed]) -> Ledger:
    """`clean` is applied to each entry that has changed, before it may leave."""
    result = dict(ledger)
    for entry in mine:
        key = folded(entry.id)
        is_needless = entry.closed and key not in ledger
        if entry != ledger.get(key) and not is_needless and not rival(ledger, entry.id, entry.added_at, me):
            result[key] = clean(entry)
    return result


def adoptable(ledger: Ledger, me: Owner, known: Callable[[str], Ticket | None]) -> list[Listed]:
    """Another clone's unfinished tickets, and our own that the state here has not heard of."""

    def is_wanted(entry: Listed) -> bool:
        here = known(entry.id)
        if here is None:
            return True
        is_ours = entry.owner.clone == me.clone and here.epoch == entry.epoch
        return not is_ours and here.added_at == entry.added_at and here.closed != "landed"

    found = [entry for entry in ledger.values() if entry.request and not entry.closed and is_wanted(entry)]
    return sorted(found, key=lambda entry: (entry.added_at, entry.order))


def adopt(turn: Turn, event: Adopt) -> None:
    """The text, order and answers come along. No receipt or approval does: they were given elsewhere."""
    names = {entry.id for entry in event.entries}
    order = len(turn.tickets) + len(turn.closed)
    for entry in event.entries:
        assert entry.request is not None
        request, here = tickets.tidied(replace(entry.request, id=entry.id)), turn.find(entry.id)
        if here and here.job:
            raise Problem(f"{entry.id} is still being stopped here.", "Let `towpath run` finish that, then adopt.")
        after = tuple(name for name in request.after if name in names or turn.find(name))
        order += here is None
        work = event.drafts.get(entry.id)
        ticket = Ticket(
            *(entry.id, request.title, request.body, request.writes, after, request.priority),
            order=here.order if here else order,
            answers=entry.answers,
            added_at=entry.added_at,
            epoch=entry.epoch,
            issue=request.issue,
            vendors=entry.vendors,
            offered=tuple(commit for commit in entry.shipped if commit.isalnum()),
            work=work,
            stale=work is not None,
            draft=work is not None,
            had_draft=work is not None,
            worktree=here.worktree if here else "",
        )
        with_draft = ", with an unreviewed draft" if work else ""
        turn.note("adopted", f"Taken over from another clone{with_draft}.", turn.put(ticket))
    tickets.refuse_cycles(turn)

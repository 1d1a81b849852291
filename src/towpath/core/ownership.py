"""The ledger on the remote: which unfinished tickets there are, and which clone works on each.

An entry has one owner. `adopt` raises its epoch and names a new one; the push is a compare-and-swap, so two clones
cannot both believe that they won. A finished ticket leaves a stub, which no late push can turn back into work.
"""

from collections.abc import Callable, Iterable

from towpath.core import Ticket, Transaction, editing
from towpath.core.events import Adopt
from towpath.core.jobs import Land
from towpath.core.lifecycle import Move, move
from towpath.core.status import Backlog, TakenOver
from towpath.core.ticket import Backup, Brief, Change, TicketCheckout
from towpath.model import UserError, Work, folded, replace
from towpath.model.work import LedgerEntry, Owner, proposed

Ledger = dict[str, LedgerEntry]  # by folded id


def entry_for(ticket: Ticket, me: Owner, *, is_on_remote: bool) -> LedgerEntry:
    """Work that landed only on a local base is unfinished as far as another machine can tell."""
    if ticket.closed and (is_on_remote or not ticket.landed):  # earlier releases read the list, and know two endings
        return LedgerEntry(
            ticket.id, ticket.added_at, me, ticket.backup.epoch, "landed" if ticket.landed else "cancelled"
        )
    issue = ticket.issue and replace(ticket.issue, told="")
    request = replace(ticket.request, id=ticket.id, writes=ticket.write_set, issue=issue)
    shipped = (ticket.pull.head,) if ticket.pull and not ticket.pull.has_foreign_commits else ()
    entry = LedgerEntry(
        ticket.id, ticket.added_at, me, ticket.backup.epoch, None, request, ticket.order, ticket.brief.answers
    )
    return replace(entry, vendors=ticket.change.vendors, shipped=shipped)


def rival(ledger: Ledger, ticket_id: str, added_at: float, me: Owner) -> Owner | None:
    entry = ledger.get(folded(ticket_id))
    if entry is None or entry.owner.clone == me.clone:
        return None
    is_old_namesake = entry.closed is not None and entry.added_at != added_at
    return None if is_old_namesake else entry.owner


def updated(
    ledger: Ledger, mine: Iterable[LedgerEntry], me: Owner, clean: Callable[[LedgerEntry], LedgerEntry]
) -> Ledger:
    """`clean` is applied to each entry that has changed, before it may leave."""
    result = dict(ledger)
    for entry in mine:
        key = folded(entry.id)
        is_needless = entry.closed and key not in ledger
        if entry != ledger.get(key) and not is_needless and not rival(ledger, entry.id, entry.added_at, me):
            result[key] = clean(entry)
    return result


def adoptable(ledger: Ledger, me: Owner, known: Callable[[str], Ticket | None]) -> list[LedgerEntry]:
    """Another clone's unfinished tickets, and our own that the state here has not heard of."""

    def is_wanted(entry: LedgerEntry) -> bool:
        here = known(entry.id)
        if here is None:
            return True
        is_ours = entry.owner.clone == me.clone and here.backup.epoch == entry.epoch
        return not is_ours and here.added_at == entry.added_at and here.closed in (None, "cancelled")

    found = [entry for entry in ledger.values() if entry.request and not entry.closed and is_wanted(entry)]
    return sorted(found, key=lambda entry: (entry.added_at, entry.order))


def ticket_of(entry: LedgerEntry, work: Work | None) -> Ticket:
    """The text and answers come along. No receipt or approval does: they were given elsewhere."""
    assert entry.request is not None
    request, has_draft = proposed(editing.tidied(replace(entry.request, id=entry.id))), work is not None
    offered = tuple(commit for commit in entry.shipped if commit.isalnum())
    return Ticket(
        entry.id,
        replace(request, id="", source="", issue=None, reverts=""),  # a revert from elsewhere is built and reviewed
        added_at=entry.added_at,
        brief=Brief(entry.answers),
        checkout=TicketCheckout(needs_update=has_draft),
        change=Change(work, is_draft=has_draft, had_draft=has_draft, vendors=entry.vendors, offered=offered),
        backup=Backup(entry.epoch),
        issue=request.issue,
    )


def adopt(tx: Transaction, event: Adopt) -> None:
    names = {entry.id for entry in event.entries}
    for entry in event.entries:
        here, ticket = tx.find(entry.id), ticket_of(entry, event.drafts.get(entry.id))
        if here and here.closed not in (None, "cancelled"):  # since it was listed
            continue
        if here and isinstance(here.status, TakenOver):
            raise UserError(
                f"A person has taken {entry.id} over here.", f"Hand it back first:  towpath retry {entry.id}"
            )
        if here and (here.job or any(isinstance(job, Land) for job in tx.jobs_of(entry.id))):
            raise UserError(f"{entry.id} is still being stopped here.", "Let `towpath run` finish that, then adopt.")
        if here:
            move(tx, here, Move.ADOPT, Backlog())
        after = tuple(name for name in ticket.request.after if name in names or tx.find(name))
        ticket.request = replace(ticket.request, after=after, reverts=here.request.reverts if here else "")
        ticket.checkout.path = here.checkout.path if here else ""
        ticket.order = here.order if here else len(tx.tickets) + len(tx.closed) + 1
        tx.add(ticket)
        tx.note(
            "adopted", f"Taken over from another clone{', with an unreviewed draft' if ticket.work else ''}.", ticket
        )
    editing.refuse_cycles(tx)

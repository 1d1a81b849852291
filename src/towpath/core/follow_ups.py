"""Tickets that come of another: a person's change to landed work, and what an agent noticed and left alone."""

from towpath.core import Ticket, Transaction, editing
from towpath.core.events import SettleFollowUps
from towpath.core.ticket import FOLLOWS, FollowUp
from towpath.model import Request, UserError, folded, globs, one_line, replace
from towpath.model.attempt import Proposal
from towpath.model.text import MOST_BODY, MOST_PATTERNS

_MOST_PROPOSED = 10
_LONGEST_TITLE = 72


def _request(tx: Transaction, ticket: Ticket, title: str, text: str) -> Request:
    fate = f", which landed as {ticket.landing.commit[:10]}" if ticket.landing else ""
    fate += " and was reverted" * (ticket.closed == "reverted")
    earlier = f"{FOLLOWS} {ticket.id}{fate}\n\n{ticket.title}\n\n{ticket.text}".strip()
    after = (ticket.id,) if ticket.closed in (None, "landed") else ()
    body = f"{text}\n\n{earlier}"[:MOST_BODY].strip()
    return Request(title, editing.free_id(tx, f"{ticket.id}-follow-up"), body, after=after, follows=ticket.id)


def of_words(tx: Transaction, ticket: Ticket, text: str) -> None:
    """It takes the place of a reverted ticket for those that wait behind that."""
    changed = tuple(map(globs.literal, ticket.change.paths))
    writes = ticket.write_set or (changed if len(changed) <= MOST_PATTERNS else ())
    request = _request(tx, ticket, one_line(text.partition("\n")[0], _LONGEST_TITLE) or ticket.title, text)
    is_going = ticket.closed == "reverted" or ticket.reverted_by in tx.tickets
    after = tuple(name for name in (ticket.reverted_by,) if name in tx.tickets) if is_going else request.after
    new = editing.add_one(tx, replace(request, writes=writes, after=after, priority=ticket.request.priority))
    for other in [other for other in tx.tickets.values() if is_going and ticket.id in other.request.after]:
        names = (new.id if name == ticket.id else name for name in other.request.after)
        tx.edit(other).request = replace(other.request, after=tuple(names))
    tx.note("followed_up", f"{new.id} is queued to change it: {text}", ticket)


def propose(tx: Transaction, ticket: Ticket, by: str, proposals: tuple[Proposal, ...]) -> None:
    for proposal in proposals:
        is_new = all(folded(each.title) != folded(proposal.title) for each in ticket.follow_ups)
        if is_new and len(ticket.follow_ups) < _MOST_PROPOSED:
            ticket.follow_ups += (FollowUp(proposal.title, proposal.body, by, tx.now),)
            tx.note("proposed", f"{by} proposes a follow-up: {proposal.title}", ticket)


def proposed(ticket: Ticket) -> dict[str, FollowUp]:
    """Those that the person has neither queued nor dropped, by name."""
    numbered = enumerate(ticket.follow_ups, 1)
    return {f"{ticket.id}:{number}": each for number, each in numbered if not (each.queued_as or each.is_dropped)}


def settle(tx: Transaction, event: SettleFollowUps) -> None:
    for name in dict.fromkeys(event.names):
        ticket_id, _, number = name.partition(":")
        ticket = tx.named(ticket_id)
        if not (
            chosen := {key: each for key, each in proposed(ticket).items() if number in ("", key.partition(":")[2])}
        ):
            raise UserError(f"{name} has no follow-up that is still proposed.", "List them:  towpath follow-up")
        for key, each in chosen.items():
            if event.drop:
                settled = replace(each, is_dropped=True)
                tx.note("dropped", f"A person dropped the follow-up {key}.", ticket)
            else:
                request = replace(_request(tx, ticket, *event.masked.get(key, (each.title, each.body))), id="")
                settled = replace(each, queued_as=editing.add_one(tx, request).id)
            ticket.follow_ups = tuple(settled if other is each else other for other in ticket.follow_ups)

"""Which of the tickets that another comes `after` let it start."""

from towpath.core import State, Ticket, Transaction

Tickets = State | Transaction


def frees(tickets: Tickets, name: str) -> bool:
    """Not while its revert is on the way."""
    blocker = tickets.closed.get(name)
    return bool(blocker and blocker.closed in ("landed", "answered") and blocker.reverted_by not in tickets.tickets)


def dead(tickets: Tickets, ticket: Ticket) -> Ticket | None:
    """A blocker that will not land unless a person acts."""
    closed = (tickets.closed.get(name) for name in ticket.request.after)
    return next((other for other in closed if other and other.closed in ("cancelled", "reverted")), None)


def way_back(blocker: Ticket) -> str:
    if blocker.closed == "reverted":
        return f"towpath tell {blocker.id} 'what to do differently'"
    return f"towpath retry {blocker.id}"

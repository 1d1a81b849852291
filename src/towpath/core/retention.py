"""When the logs, saved files and archive refs of a ticket are past their retention."""

import heapq

from towpath.core import State, Ticket
from towpath.model import Settings


class Retention:
    def __init__(self, state: State, settings: Settings, now: float) -> None:
        self._now = now
        latest = heapq.nlargest(settings.retention.tickets, state.closed.values(), key=lambda t: t.closed_at or 0)
        self._latest = {ticket.id for ticket in latest}

    def is_over(self, ticket: Ticket | None, made_at: float, longest: float) -> bool:
        """Never while the ticket is open. What belongs to no ticket goes by its own age."""
        if ticket is None:
            return self._now - made_at > longest
        if ticket.closed_at is None or ticket.job:
            return False
        return ticket.id not in self._latest or self._now - max(ticket.closed_at, made_at) > longest

"""Which open tickets the rules must see in order to say why a few of them are not moving.

Dispatch walks the tickets in turn, so one that has not begun affects only those behind it, and none at all while
it waits for a blocker. Far down a long line, the first few hundred stand in for all that are ahead: the reason given
is then a true one, though perhaps not the first of several.
"""

import heapq

from towpath.model.ticket import Ticket
from towpath.model.world import World
from towpath.rules.dispatch import in_turn

MOST_AHEAD = 300


def bearing_on(wanted: list[Ticket], world: World) -> dict[str, Ticket]:
    kept, in_line = {ticket.id: ticket for ticket in wanted}, []
    kept |= {name: world.tickets[name] for ticket in wanted for name in ticket.after if name in world.tickets}
    for ticket in world.tickets.values():
        if ticket.started_at is not None or ticket.job or ticket.ask:
            kept[ticket.id] = ticket
        elif ticket.id not in kept and not (ticket.after and _is_blocked(ticket, world)):
            in_line.append(ticket)
    last = max(map(in_turn, wanted))
    ahead = [ticket for ticket in heapq.nsmallest(MOST_AHEAD, in_line, key=in_turn) if in_turn(ticket) < last]
    return kept | {ticket.id: ticket for ticket in ahead}


def _is_blocked(ticket: Ticket, world: World) -> bool:
    """A blocker that has a pull request may be built on."""
    return any(name in world.tickets and not world.tickets[name].pull for name in ticket.after)

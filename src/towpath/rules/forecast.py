"""The order in which open tickets would run if each took the same time."""

from towpath.model.settings import Settings
from towpath.model.ticket import Ticket
from towpath.model.world import World
from towpath.rules import write_sets
from towpath.rules.dispatch import in_turn


def waves(world: World, settings: Settings) -> tuple[list[list[Ticket]], list[Ticket]]:
    """Groups that can run side by side, and the tickets that cannot run until a person acts."""
    landed = {name for name, ticket in world.closed.items() if ticket.closed == "landed"}
    asking = [ticket for ticket in world.tickets.values() if ticket.ask]
    kept = write_sets.held(asking, settings)
    left = sorted((ticket for ticket in world.tickets.values() if not ticket.ask), key=in_turn)
    groups: list[list[Ticket]] = []
    while True:
        wave: list[Ticket] = []
        claims: list[write_sets.Claim] = []
        for ticket in left:
            if len(wave) == settings.slots:
                break
            mine = write_sets.wanted(ticket, settings)
            if landed.issuperset(ticket.after) and not write_sets.obstacles(mine, kept):
                if not any(write_sets.clash(mine, claim) for claim in claims):
                    wave.append(ticket)
                claims.append(mine)
        if not wave:
            return groups, [*asking, *left]
        groups.append(wave)
        landed.update(ticket.id for ticket in wave)
        left = [ticket for ticket in left if ticket.id not in landed]

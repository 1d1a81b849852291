"""The order in which open tickets would run if each took the same time."""

from towpath.core import State, Ticket, blockers, path_locks
from towpath.core.obstacles import in_turn
from towpath.model import Settings


def waves(state: State, settings: Settings) -> tuple[list[list[Ticket]], list[Ticket]]:
    """Groups that can run side by side, and the tickets that cannot run until a person acts."""
    landed = {name for name in state.closed if blockers.frees(state, name)}
    asking = [ticket for ticket in state.tickets.values() if ticket.question]
    kept = path_locks.held(asking, settings)
    left = sorted((ticket for ticket in state.tickets.values() if not ticket.question), key=in_turn)
    groups: list[list[Ticket]] = []
    while True:
        wave: list[Ticket] = []
        claims: list[path_locks.PathLock] = []
        for ticket in left:
            if len(wave) == settings.slots:
                break
            mine = path_locks.wanted(ticket, settings)
            if landed.issuperset(ticket.request.after) and not path_locks.obstacles(mine, kept):
                if not any(path_locks.clash(mine, claim) for claim in claims):
                    wave.append(ticket)
                claims.append(mine)
        if not wave:
            return groups, [*asking, *left]
        groups.append(wave)
        landed.update(ticket.id for ticket in wave)
        left = [ticket for ticket in left if ticket.id not in landed]

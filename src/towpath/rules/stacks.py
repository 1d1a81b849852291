"""Stacked pull requests: a ticket may build on one that is reviewed, green and waits only for a person."""

from collections.abc import Iterable

from towpath.model.ticket import Ticket
from towpath.rules.turn import Turn


def can_carry(ticket: Ticket) -> bool:
    pull = ticket.pull
    return bool(
        pull and pull.is_green and pull.awaits_person and pull.patch == ticket.patch and ticket.stage == "merge"
    )


def foundation(turn: Turn, blockers: Iterable[str]) -> tuple[str, ...] | None:
    """The stack, bottom first, that holds all these open tickets; None if no one stack does."""
    names = set(blockers)
    if not all(can_carry(turn.tickets[name]) for name in names):
        return None
    stacks = ((*turn.tickets[name].stack, name) for name in sorted(names))
    return next((stack for stack in stacks if names.issubset(stack)), None)


def below(turn: Turn, ticket: Ticket) -> Ticket | None:
    """The nearest ticket under this one that has not landed."""
    lower = (turn.find(name) for name in reversed(ticket.stack))
    return next((other for other in lower if other and other.closed != "landed"), None)


def footing(turn: Turn, ticket: Ticket) -> tuple[str, str]:
    """The commit to build on, and the branch that has it."""
    lower = below(turn, ticket)
    return (lower.pull.head, lower.branch) if lower and lower.pull else (turn.shared.tip, turn.settings.base)

"""Stacked pull requests: a ticket may build on one that is reviewed, green and waits only for a person."""

from collections.abc import Iterable

from towpath.core import Ticket, Transaction


def can_carry(ticket: Ticket) -> bool:
    pull = ticket.pull
    has_passed = pull is not None and (pull.is_green or pull.awaits_base)  # all that can run on it yet
    return bool(pull and has_passed and pull.awaits_person and pull.patch == ticket.patch and ticket.stage == "merge")


def stack_for(tx: Transaction, blockers: Iterable[str]) -> tuple[str, ...]:
    """The stack, bottom first, that holds all the open tickets among these, if one does."""
    names = {name for name in blockers if name in tx.tickets}
    if not all(can_carry(tx.tickets[name]) for name in names):
        return ()
    stacks = ((*tx.tickets[name].claim.stack, name) for name in sorted(names))
    return next((stack for stack in stacks if names.issubset(stack)), ())


def below(tx: Transaction, ticket: Ticket) -> Ticket | None:
    """The nearest ticket under this one that has not landed."""
    lower = (tx.find(name) for name in reversed(ticket.claim.stack))
    return next((other for other in lower if other and not other.landing), None)


def stack_base(tx: Transaction, ticket: Ticket) -> tuple[str, str]:
    """The commit to build on, and the branch that has it."""
    lower = below(tx, ticket)
    return (lower.pull.head, lower.branch) if lower and lower.pull else (tx.shared.tip, tx.settings.base)

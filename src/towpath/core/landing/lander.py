"""What the engine needs from a way of getting work onto the base."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from towpath.core import Ticket, Transaction
from towpath.core.checks import Checks


class Lander(NamedTuple):
    """It is given only tickets that may land, and they are taken from it as soon as they may not."""

    enter: Callable[[Transaction, Ticket], None]
    advance: Callable[[Transaction, Checks], None]  # on every tick
    on_result: Mapping[type, Callable[[Transaction, Any, Any], None]]  # by the type of job
    reason: Callable[[Transaction, Checks, Ticket], str]  # why one of its tickets stands still
    keeps: Callable[[Transaction, Ticket], bool]  # whether such a ticket is still its to land as it is
    goes_first: Callable[[Transaction], bool] = lambda tx: False  # for the check slots, before the scheduler
    stack_for: Callable[[Transaction, Iterable[str]], tuple[str, ...]] | None = None  # if tickets can build on others

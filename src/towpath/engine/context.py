"""What a handler is given."""

from collections.abc import Callable
from typing import NamedTuple

from towpath.attempts.local import Executor
from towpath.core import State, Ticket
from towpath.forges.forge import Forge
from towpath.git import Repo
from towpath.model import Settings


class Context(NamedTuple):
    """`state` is as it stood when the job was started. Handlers report; they never decide what comes next."""

    repo: Repo
    settings: Settings
    state: State
    executor: Executor
    forge: Callable[[], Forge]

    def ticket(self, ticket_id: str) -> Ticket:
        ticket = self.state.find(ticket_id)
        assert ticket is not None
        return ticket

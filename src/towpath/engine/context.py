"""What a handler is given."""

from collections.abc import Callable
from typing import NamedTuple

from towpath.forges.forge import Forge
from towpath.git.repo import Repo
from towpath.model.settings import Settings
from towpath.model.ticket import Ticket
from towpath.model.world import World
from towpath.workers.local import Executor


class Context(NamedTuple):
    """`world` is as it stood when the job was started. Handlers report; they never decide what comes next."""

    repo: Repo
    settings: Settings
    world: World
    executor: Executor
    forge: Callable[[], Forge]

    def ticket(self, ticket_id: str) -> Ticket:
        ticket = self.world.find(ticket_id)
        assert ticket is not None
        return ticket

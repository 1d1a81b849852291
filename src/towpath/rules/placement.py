"""Which attempts go to workers, to which worker, and what of the settings goes with them."""

import re

from towpath.model.attempt import IN_TICKET_WORKTREE, Result, Spec
from towpath.model.job import Attempt
from towpath.model.order import Order
from towpath.model.record import replace
from towpath.model.settings import Forge, Notifications, Settings, Temporal
from towpath.model.ticket import Ticket

_CREDENTIAL = re.compile(r"(?i)(?:KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL)S?(?:_|$)")


def travels(spec: Spec) -> bool:
    """Hooks, probes and merges need the person's keys and checkout. Files too large to be sent wait on their worker."""
    return spec.role in ("brief", "write", "review", "command", "check") or is_pinned(spec)


def is_pinned(spec: Spec) -> bool:
    return spec.role == "update" and spec.allow_large and bool(spec.worker)


def own_queue(temporal: Temporal, worker: str) -> str:
    return f"{temporal.queue}@{worker}"


def preferred(order: Order) -> str:
    """The worker with the ticket's session and checkout is asked first, once."""
    return order.spec.worker if order.round == 0 and order.spec.role in IN_TICKET_WORKTREE else ""


def is_credential(variable: str) -> bool:
    return _CREDENTIAL.search(variable) is not None and not variable.startswith("GIT_CONFIG_KEY")


def portable_settings(settings: Settings) -> Settings:
    forge = Forge(token_env=settings.forge.token_env)
    return replace(settings, agents={}, stage={}, notify=Notifications(), forge=forge)


def portable(spec: Spec) -> Spec:
    """Without the engine's paths, and without anything that may be a credential."""
    env = {name: value for name, value in spec.agent.env.items() if not is_credential(name)} if spec.agent else {}
    agent = spec.agent and replace(spec.agent, env=env)
    return replace(spec, settings=portable_settings(spec.settings), agent=agent, worktree="")


def placed(ticket: Ticket, job: Attempt, result: Result) -> Ticket:
    if not result.worker or job.role not in IN_TICKET_WORKTREE:
        return ticket
    workers = tuple(dict.fromkeys((*ticket.workers, result.worker)))
    return replace(ticket, workers=workers, worker="" if result.outcome == "lost" else result.worker)

"""Which attempts go to workers, to which worker, and what of the settings goes with them."""

import re

from towpath.attempts.messages import AttemptRequest
from towpath.model import Settings, Spec, Temporal, replace
from towpath.model.attempt import IN_TICKET_WORKTREE
from towpath.model.settings import Forge, Notifications

_CREDENTIAL = re.compile(r"(?i)KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL")


def travels(spec: Spec) -> bool:
    """Hooks, probes and merges need the person's keys and checkout. Files too large to be sent wait on their worker."""
    return spec.role in ("brief", "write", "review", "command", "check") or is_pinned(spec)


def is_pinned(spec: Spec) -> bool:
    return spec.role == "update" and spec.allow_large and spec.unsent


def own_queue(temporal: Temporal, worker: str) -> str:
    return f"{temporal.queue}@{worker}"


def preferred(order: AttemptRequest) -> str:
    """The worker with the ticket's session and checkout is asked first, once."""
    return order.spec.worker if order.round == 0 and order.spec.role in IN_TICKET_WORKTREE else ""


def waits_for_slot(order: AttemptRequest, temporal: Temporal) -> float:
    """On a full worker. An order from the common queue goes straight back to it."""
    return temporal.affinity_timeout if preferred(order) else 0


def goes_on_from_own_files(spec: Spec, worker: str) -> bool:
    """Where the last attempt ran, the worktree stays as it was left, sent or not."""
    return spec.worker == worker


def is_credential(variable: str, value: str) -> bool:
    is_count = variable.upper().endswith("_TOKENS") and value.isdigit()
    return _CREDENTIAL.search(variable) is not None and not (is_count or variable.startswith("GIT_CONFIG_KEY"))


def withheld_variables(settings: Settings) -> list[str]:
    return [
        f"agents.{name}.env.{variable}"
        for name, agent in settings.agents.items()
        for variable, value in agent.env.items()
        if is_credential(variable, value)
    ]


def portable_settings(settings: Settings) -> Settings:
    forge = Forge(token_env=settings.forge.token_env)
    return replace(settings, agents={}, stage={}, notify=Notifications(), forge=forge)


def portable(spec: Spec) -> Spec:
    """Without the engine's paths, and without anything that may be a credential."""
    env = dict(pair for pair in spec.agent.env.items() if not is_credential(*pair)) if spec.agent else {}
    agent = spec.agent and replace(spec.agent, env=env)
    return replace(spec, settings=portable_settings(spec.settings), agent=agent, worktree="")

"""The adapter for each kind of agent."""

from collections.abc import Callable

from towpath.agents.acp import Acp
from towpath.agents.adapter import Adapter, Call
from towpath.agents.claude import Claude
from towpath.agents.codex import Codex
from towpath.agents.command import CommandAgent

_ADAPTERS: dict[str | None, Callable[[Call], Adapter]] = {
    "claude": Claude,
    "codex": Codex,
    "acp": Acp,
    "command": CommandAgent,
}


def adapter_for(call: Call) -> Adapter:
    return _ADAPTERS[call.agent.kind](call)

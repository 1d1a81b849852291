"""The adapter for each kind of agent."""

from towpath.agents.acp import Acp
from towpath.agents.adapter import Adapter, Invocation
from towpath.agents.claude import Claude
from towpath.agents.codex import Codex
from towpath.agents.command import CommandAgent

ADAPTERS: dict[str | None, type[Adapter]] = {"claude": Claude, "codex": Codex, "acp": Acp, "command": CommandAgent}


def adapter_for(call: Invocation) -> Adapter:
    return ADAPTERS[call.agent.kind](call)

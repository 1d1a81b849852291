"""The kinds of agent, and what is known of each without starting it."""

import os

from towpath.model.problem import Problem
from towpath.model.record import replace
from towpath.model.settings import Agent

VENDORS = {"claude": "anthropic", "codex": "openai"}
CHEAP_MODELS = {"claude": "haiku"}


def complete(name: str, agent: Agent) -> Agent:
    """A command agent that names no vendor counts as its program's, if we know that, else as one of its own."""
    kind = agent.kind or ("claude" if name == "claude" else "codex" if name == "codex" else "command")
    if kind == "command" and not agent.command:
        raise Problem(
            f"agents.{name}.command is not set.", 'Name the program to run, or set kind = "claude" or "codex".'
        )
    if kind != "claude" and (agent.allow or agent.deny):
        raise Problem(
            f"agents.{name}.{'allow' if agent.allow else 'deny'} is for Claude Code; a {kind} agent would ignore it.",
            "For Codex use `network`, `sandbox` and its own ~/.codex/rules." if kind == "codex" else "Remove it.",
        )
    known = VENDORS.get(kind) or VENDORS.get(os.path.basename(program_name(replace(agent, kind=kind))))
    return replace(agent, kind=kind, vendor=agent.vendor or known or name)


def program_name(agent: Agent) -> str:
    if isinstance(agent.command, str) and os.path.isfile(agent.command):
        return agent.command
    words = agent.command.split() if isinstance(agent.command, str) else agent.command
    return words[0] if words else str(agent.kind)


def describe(agent: Agent) -> str:
    """What the agent may do, to follow its name in a sentence."""
    from towpath.agents import claude_permissions, codex_permissions

    if agent.kind == "command":
        return "runs with your own rights. `git push` from its checkout is blocked."
    return (claude_permissions.describe if agent.kind == "claude" else codex_permissions.describe)(agent)


def interactive(agent: Agent, session_id: str | None) -> list[str] | None:
    """The arguments that open the session, or a new one, for a person in the checkout. A command agent has none."""
    from towpath.agents import claude, codex

    if agent.kind == "command":
        return None
    return (claude.interactive if agent.kind == "claude" else codex.interactive)(agent, session_id)

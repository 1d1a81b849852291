"""The kinds of agent, and what is known of each without starting it."""

import os
from collections.abc import Mapping
from pathlib import Path

from towpath.agents import acp_presets, claude_permissions, permissions
from towpath.agents.programs import program_name
from towpath.model import Agent, UserError, replace

VENDORS = {"claude": "anthropic", "codex": "openai"}
CHEAP_MODELS = {"claude": "haiku"}
PACKAGES = {
    "claude": "@anthropic-ai/claude-code",
    "codex": "@openai/codex",
    "gemini": "@google/gemini-cli",
    "opencode": "opencode-ai",
}
TESTED_VERSIONS = {"claude": "2.1.358", "codex": "0.177.3", "gemini": "0.72.0", "opencode": "1.19.5"}

# For each program: the variable that moves its folder, what it writes, and what in there could start commands.
_OWN_FILES = {
    "claude": (
        "CLAUDE_CONFIG_DIR",
        (".claude", ".claude.json"),
        ("settings.json", "CLAUDE.md", "hooks", "plugins", "commands", "agents", "skills"),
    ),
    "codex": ("CODEX_HOME", (".codex",), ("config.toml", "AGENTS.md", "hooks.json", "rules")),
    "gemini": ("", (".gemini",), ("settings.json", "GEMINI.md", "extensions", "policies", "commands")),
    "opencode": ("", (".local/share/opencode", ".local/state/opencode", ".cache/opencode", ".config/opencode"), ()),
}
_XDG = {
    ".local/share": "XDG_DATA_HOME",
    ".local/state": "XDG_STATE_HOME",
    ".cache": "XDG_CACHE_HOME",
    ".config": "XDG_CONFIG_HOME",
}


def complete(name: str, agent: Agent) -> Agent:
    """An agent that names no vendor counts as its program's, if we know that, else as one of its own."""
    if name in acp_presets.PRESETS and agent.kind in (None, "acp") and not agent.command:
        agent = replace(agent, kind="acp", command=(name,))
    kind = agent.kind or ("claude" if name == "claude" else "codex" if name == "codex" else "command")
    agent = replace(agent, kind=kind)
    if kind in ("command", "acp") and not agent.command:
        known = "call the agent gemini or opencode" if kind == "acp" else 'set kind = "claude" or "codex"'
        raise UserError(f"agents.{name}.command is not set.", f"Name the program to run, or {known}.")
    _check_rules(name, agent)
    vendor = VENDORS.get(kind) or VENDORS.get(os.path.basename(program_name(agent))) or acp_presets.vendor_of(agent)
    return replace(agent, vendor=agent.vendor or vendor or name)


def _check_rules(name: str, agent: Agent) -> None:
    if agent.kind == "claude" or not (agent.allow or agent.deny):
        return
    if agent.kind != "acp":
        raise UserError(
            f"agents.{name}.{'allow' if agent.allow else 'deny'} is for Claude Code and ACP agents; "
            f"a {agent.kind} agent would ignore it.",
            "For Codex use `network`, `sandbox` and its own ~/.codex/rules." if agent.kind == "codex" else "Remove it.",
        )
    for rule in (*agent.allow, *agent.deny):
        if not permissions.is_rule(rule):
            raise UserError(
                f"agents.{name} has the rule {rule!r}, which would match nothing.",
                f'Write it like "Bash(npm *)". The tools are {", ".join(permissions.TOOLS)}.',
            )


def is_sandboxed(agent: Agent) -> bool:
    """By the program's own sandbox."""
    return (
        claude_permissions.is_sandboxed(agent)
        if agent.kind == "claude"
        else agent.kind == "codex" and agent.sandbox is not False
    )


def own_files(agent: Agent, env: Mapping[str, str]) -> tuple[list[Path], list[Path]]:
    """In the sandbox: where the program keeps its state, made if it is missing, and its settings, which stay as set."""
    program = agent.kind if agent.kind in VENDORS else os.path.basename(program_name(agent))
    if program not in _OWN_FILES:
        return [], []
    variable, names, settings = _OWN_FILES[program]
    home = Path(env.get("HOME") or Path.home())
    moved = {folder: env[name] for folder, name in _XDG.items() if env.get(name)}
    state = [Path(moved.get(os.path.dirname(name), home / os.path.dirname(name)), Path(name).name) for name in names]
    state = [Path(env[variable])] if env.get(variable) else state
    for path in state:
        if not path.suffix:
            path.mkdir(parents=True, exist_ok=True)
    return state, [state[0] / name for name in settings]

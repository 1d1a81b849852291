"""Which cloud's login an agent needs in order to reach its model."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

from towpath.agents.adapter import part
from towpath.agents.programs import program_name
from towpath.model import Agent
from towpath.system.files import read_small

_SWITCHES = {
    "CLAUDE_CODE_USE_BEDROCK": ("claude", "aws"),
    "CLAUDE_CODE_USE_VERTEX": ("claude", "google"),
    "CLAUDE_CODE_USE_FOUNDRY": ("claude", "azure"),
    "GOOGLE_GENAI_USE_VERTEXAI": ("gemini", "google"),
}
_PROVIDERS = {"(amazon-)?bedrock": "aws", r"(google-)?vertex[\w-]*": "google", "azure": "azure"}


def needed_by(agent: Agent, env: Mapping[str, str]) -> set[str]:
    """A switch that is merely inherited counts only for the program that reads it."""
    program = agent.kind if agent.kind in ("claude", "codex") else os.path.basename(program_name(agent))
    home, provider = Path(env.get("HOME") or Path.home()), agent.model.rpartition("/")[0].partition("/")[0]
    switches: dict[str, object] = {name: env.get(name) for name, (reader, _) in _SWITCHES.items() if reader == program}
    if program == "claude":
        switches |= part(_json(Path(env.get("CLAUDE_CONFIG_DIR") or home / ".claude", "settings.json")), "env")
    elif program == "gemini":
        chosen = part(part(_json(home / ".gemini/settings.json"), "security"), "auth").get("selectedType")
        provider = str(chosen or "")
    elif program == "codex":
        config = read_small(Path(env.get("CODEX_HOME") or home / ".codex", "config.toml")).partition("\n[")[0]
        named = re.search(r"(?m)^model_provider *= *['\"]?([\w-]+)", "\n".join((*agent.args, config)))
        provider = named[1] if named else ""
    switches |= agent.env
    on = (name for name in _SWITCHES if str(switches.get(name)).lower() in ("1", "true", "yes", "on"))
    return {_SWITCHES[name][1] for name in on} | {c for name, c in _PROVIDERS.items() if re.fullmatch(name, provider)}


def _json(path: Path) -> object:
    try:
        return json.loads(read_small(path))
    except (ValueError, RecursionError):
        return {}

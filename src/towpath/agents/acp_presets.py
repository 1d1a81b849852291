"""How to start the ACP agents that Towpath knows by name. Any other gets its `command` as it is written."""

import os
import re
from typing import NamedTuple

import msgspec

from towpath.agents.programs import program_name
from towpath.model import Agent


class Preset(NamedTuple):
    args: tuple[str, ...] = ()
    model_flag: str = ""  # without one, the model is chosen through the protocol
    resume_flag: str = ""
    env: dict[str, str] = {}


_ASK = dict.fromkeys(("edit", "bash", "webfetch", "websearch", "external_directory"), "ask")
_PERMISSIONS = msgspec.json.encode({**_ASK, "task": "deny", "question": "deny"}).decode()
PRESETS = {
    # Each new checkout is a folder that Gemini CLI has not seen, and would otherwise refuse.
    "gemini": Preset(("--acp", "--skip-trust"), "--model", "--resume"),
    # Left alone, opencode asks for nothing.
    "opencode": Preset(("acp",), "", "--session", {"OPENCODE_PERMISSION": _PERMISSIONS}),
}


def name_of(agent: Agent) -> str:
    name = os.path.basename(program_name(agent))
    return name if name in PRESETS else ""


def preset_for(agent: Agent) -> Preset:
    """A command that already asks for the protocol is not given the preset's arguments again."""
    preset = PRESETS.get(name_of(agent), Preset())
    words = (*(agent.command.split() if isinstance(agent.command, str) else agent.command or ()), *agent.args)
    return preset._replace(args=()) if any(re.fullmatch(r"(--(experimental-)?)?acp", w) for w in words) else preset


def vendor_of(agent: Agent) -> str:
    """opencode runs any vendor's model, which is named PROVIDER/MODEL."""
    if name_of(agent) == "gemini":
        return "google"
    makers = {"claude": "anthropic", "gpt": "openai", "gemini": "google"}
    maker = next((vendor for word, vendor in makers.items() if word in agent.model.lower()), "")
    return maker or (agent.model.partition("/")[0] if "/" in agent.model else "")

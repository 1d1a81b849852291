"""Which program an agent's `command` runs."""

import os
import shlex
from pathlib import Path

from towpath.core import protected_paths
from towpath.model import Agent, Command


def program(agent: Agent, default: str) -> list[str]:
    """The start of the argument list, to which an adapter adds its flags."""
    if isinstance(agent.command, str) and not Path(agent.command).is_file():
        return ["/bin/sh", "-c", f'{agent.command} "$@"', default]
    return [agent.command] if isinstance(agent.command, str) else list(agent.command or [default])


def program_name(agent: Agent) -> str:
    if isinstance(agent.command, str) and os.path.isfile(agent.command):
        return agent.command
    words = agent.command.split() if isinstance(agent.command, str) else agent.command
    return words[0] if words else str(agent.kind)


def anchored(command: Command | None, root: Path) -> Command | None:
    """An agent's program is the one in the person's checkout, never the copy in the work."""
    script = protected_paths.script_of(command)
    if command is None or script is None or not (root / script).is_file():
        return command
    if isinstance(command, tuple):
        return tuple(str(root / script) if word == script else word for word in command)
    spelled = next(form for form in (f'"{script}"', f"'{script}'", script, "") if form in command)
    return command.replace(spelled, shlex.quote(str(root / script)), 1) if spelled else command

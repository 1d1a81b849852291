"""The environment of everything that runs in a checkout."""

import os
from pathlib import Path

from towpath.agents.claude_permissions import FORGE_PROGRAMS
from towpath.git import runner
from towpath.system.files import write_atomically

ATTEMPT_MARKER = "TOWPATH_ATTEMPT_ID"
CHECKOUT_MARKER = "TOWPATH_CHECKOUT"
_TOKENS = frozenset(
    (
        *("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GITLAB_TOKEN", "GL_TOKEN"),
        *("GITLAB_ACCESS_TOKEN", "GITEA_TOKEN", "FORGEJO_TOKEN", "TOWPATH_TOKEN", "TEMPORAL_API_KEY"),
    )
)
_NO_PUSH = '[url "towpath-pushes-for-you::"]\n\tpushInsteadOf =\n'
_REFUSAL = '#!/bin/sh\necho "${0##*/} is not available to agents: Towpath deals with the forge." >&2\nexit 126\n'


def inherited() -> dict[str, str]:
    return {name: value for name, value in runner.environment().items() if name not in _TOKENS}


def guard_rails(env: dict[str, str], folder: Path, git_dir: Path, *, hide_forge: bool) -> dict[str, str]:
    """Variables that make a push from this one checkout fail. They stop a mistake, not an attack."""
    config, shims = folder / "no-push.gitconfig", folder / "no-forge"
    if not config.exists():
        shims.mkdir(parents=True, exist_ok=True)
        for name in FORGE_PROGRAMS:
            write_atomically(shims / name, _REFUSAL.encode())
            (shims / name).chmod(0o755)
        write_atomically(config, _NO_PUSH.encode())

    def quoted(text: str) -> str:
        return "'" + text.replace("'", "'\\''") + "'"

    # Tied to the checkout's git folder, so the project's own tests can still push to their scratch repositories.
    pattern = "".join(f"\\{letter}" if letter in "*?[\\" else letter for letter in str(git_dir))
    setting = f"{quoted(f'includeIf.gitdir:{pattern}.path')}={quoted(str(config))}"
    added = {"GIT_CONFIG_PARAMETERS": f"{env.get('GIT_CONFIG_PARAMETERS', '')} {setting}".strip()}
    return {**added, "PATH": f"{shims}{os.pathsep}{env.get('PATH', os.defpath)}"} if hide_forge else added

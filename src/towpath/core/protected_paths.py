"""An agent cannot change its judges: a change to one of these paths needs a person."""

import re
import shlex
from collections.abc import Iterable

from towpath.core.stages import KINDS
from towpath.model import Command, Settings, globs
from towpath.model.settings import SETTINGS_FILE

# What an agent program reads from its checkout before it reads the prompt.
INSTRUCTIONS = (
    *(f"**/{name}" for name in ("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md")),
    *(f"**/{name}" for name in (".agents", ".claude", ".codex", ".gemini", ".mcp.json", ".gitattributes")),
    *("**/.opencode", "**/opencode.json", "**/opencode.jsonc"),
    "REVIEW.md",
)
_HOOKS = (".githooks", ".husky", ".pre-commit-config.y*ml", "lefthook.y*ml", ".lefthook.y*ml", ".lefthook")
_CI = (
    *(f"{forge}/{folder}" for forge in (".github", ".gitea", ".forgejo") for folder in ("workflows", "actions")),
    *(".gitlab-ci.yml", ".gitlab/ci", ".circleci", ".buildkite", ".woodpecker", ".woodpecker.y*ml", ".drone.yml"),
    *(".ci", ".travis.yml", "Jenkinsfile", "azure-pipelines.yml", "bitbucket-pipelines.yml", "**/CODEOWNERS"),
)
_TEST = re.compile(r"(?:^|/)test_[^/]*\.\w+$|[_.](?:test|spec)\.\w+$|(?:^|/)tests?\.py$")  # tests are part of the work
_INTERPRETER = re.compile(r"(.*/)?(sh|bash|zsh|dash|python[\d.]*|node|ruby|perl)")


def script_of(command: Command | None) -> str | None:
    """The relative path that a command runs, as it is spelled there: `./probe` or the `x.py` of `python x.py`."""
    try:
        words = shlex.split(command) if isinstance(command, str) else list(command or ())
    except ValueError:
        return None
    if len(words) > 1 and _INTERPRETER.fullmatch(words[0]):
        script = words[1]
    elif words and "/" in words[0]:
        script = words[0]
    else:
        return None
    return script if re.fullmatch(r"[\w.][\w./ -]*", script) and ".." not in script.split("/") else None


def patterns(settings: Settings, hooks_folder: str = "") -> tuple[str, ...]:
    commands = [KINDS[stage.kind].command(stage) for stage in settings.stage.values() if stage.kind in KINDS]
    commands += [agent.command for agent in settings.agents.values()]
    commands += [settings.notify.command, *settings.merge.regenerate.values()]
    commands += [settings.setup, settings.teardown]
    commands += [check for check in (settings.check, settings.check_quick) if not _TEST.search(script_of(check) or "")]
    prompts = [stage.prompt for stage in settings.stage.values() if re.fullmatch(r"\S+", stage.prompt)]
    named = [*map(script_of, commands), *prompts, hooks_folder]
    own = (globs.literal(globs.tidy(path)) for path in named if path)
    return (SETTINGS_FILE, ".towpath", *INSTRUCTIONS, *_HOOKS, *_CI, *own, *settings.merge.protected)


def among(paths: Iterable[str], settings: Settings, hooks_folder: str = "") -> tuple[str, ...]:
    protected_paths = patterns(settings, hooks_folder)
    return tuple(path for path in paths if globs.covers(protected_paths, path))

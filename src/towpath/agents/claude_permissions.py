"""What Claude Code may do. Nothing prompts: a call that no rule allows is refused."""

import json
import re
import shutil
import subprocess
import sys
from functools import cache

from towpath.agents.adapter import Call
from towpath.model.settings import Agent, Command

FORGE_PROGRAMS = ("gh", "glab", "tea", "hub")
# A fixed list leaves out sub-agents, schedulers and worktree tools, and whatever a later version adds.
_READ_TOOLS = ("Read", "Grep", "Glob", "Bash")
_WRITE_TOOLS = ("Edit", "Write", "NotebookEdit")
_NEVER_TOOLS = ("Task", "Agent")
_DENIED = ("git push", "git stash", "git worktree", "git update-ref", "towpath", *FORGE_PROGRAMS)
_READING = ("git status", "git diff", "git log", "git show", "git blame", "git grep", "git ls-files")
_WRITING = ("git add", "git commit", "git mv", "git rm", "git restore", "mkdir", "touch")


@cache
def sandbox_works() -> bool:
    if sys.platform == "darwin":
        return True
    if not (shutil.which("bwrap") and shutil.which("socat")):
        return False
    trial = ["bwrap", "--ro-bind", "/", "/", "--unshare-net", "--unshare-pid", "--proc", "/proc", "true"]
    return subprocess.run(trial, capture_output=True, stdin=subprocess.DEVNULL).returncode == 0


def is_sandboxed(agent: Agent) -> bool:
    return sandbox_works() if agent.sandbox is None else agent.sandbox


def programs_of(command: Command) -> list[str]:
    """The start of each part of a command, by which its variants are known: `pytest`, `npm test`, `uv run pytest`."""
    starts = []
    for piece in re.split(r"&&|\|\||[;|\n]", command) if isinstance(command, str) else [" ".join(command)]:
        words = piece.split()
        options = (place for place, word in enumerate(words) if place and not re.fullmatch(r"-m|[\w:-]+(?<!-)", word))
        flags = (place for place, word in enumerate(words) if place and word.startswith("-") and word != "-m")
        start = " ".join(words[: min((*options, *flags), default=len(words))])
        if start and not re.search(r"[(),]", start):
            starts.append(start)
    return starts


def _rules(starts: tuple[str, ...]) -> list[str]:
    return [f"Bash({start} *)" for start in starts]


def allowed(call: Call) -> list[str]:
    project = tuple(start for command in call.project_commands for start in programs_of(command))
    writing = ["Edit(./**)", *_rules(_WRITING + project)] if call.writes else []
    return [*_rules(_READING), *writing, *call.agent.allow]


def denied(agent: Agent) -> list[str]:
    """Naming a default rule in `allow`, word for word, lifts it."""
    return [*(rule for rule in _rules(_DENIED) if rule not in agent.allow), *agent.deny]


def flags(call: Call) -> list[str]:
    named = [rule.split("(")[0] for rule in call.agent.allow if not rule.startswith("mcp__")]
    extra = [tool for tool in named if tool not in (*_WRITE_TOOLS, *_NEVER_TOOLS)]
    tools = dict.fromkeys((*_READ_TOOLS, *(_WRITE_TOOLS if call.writes else ()), *extra))
    sandbox = {
        "enabled": True,
        "autoAllowBashIfSandboxed": True,
        "allowUnsandboxedCommands": False,
        "failIfUnavailable": True,
        "network": {"allowLocalBinding": True, **({"allowedDomains": ["*"]} if call.agent.network else {})},
    }
    settings = {"sandbox": sandbox} if is_sandboxed(call.agent) else {}
    return [
        *("--permission-mode", "dontAsk", "--tools", ",".join(tools)),
        *("--allowedTools", *allowed(call), "--disallowedTools", *denied(call.agent)),
        *("--strict-mcp-config", "--settings", json.dumps(settings)),
    ]


def way_to_allow(call: Call, tool: str, subject: str) -> str:
    table = f"agents.{call.name}"
    if tool != "Bash":
        rule = f"Edit(/{subject})" if tool in _WRITE_TOOLS else f"Read(/{subject})" if tool == "Read" else tool
        return f'add "{rule}" to {table}.allow'
    for rule in denied(call.agent):
        start = rule.removeprefix("Bash(").rstrip(" :*)")
        if rule.startswith("Bash(") and re.search(rf"(?:^|[;&|]\s*){re.escape(start)}\b", subject):
            return f'remove "{rule}" from {table}.deny' if rule in call.agent.deny else f'add "{rule}" to {table}.allow'
    starts = [start for start in programs_of(subject) if start.split()[0] != "cd"] or [subject]
    return f"add {', '.join(json.dumps(rule) for rule in _rules(tuple(starts)))} to {table}.allow"


def describe(agent: Agent) -> str:
    shell = (
        f"run commands in Claude Code's sandbox ({'with' if agent.network else 'no'} network)"
        if is_sandboxed(agent)
        else "run git and the check command only (Claude Code's sandbox is off; on Linux it needs bubblewrap and socat)"
    )
    also = f"; also {', '.join(agent.allow)}" if agent.allow else ""
    never = ", ".join(("push", "forge programs", "sub-agents", *agent.deny))
    return f"may edit its own checkout and {shell}{also}. Denied: {never}."

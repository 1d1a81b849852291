"""What Claude Code may do. Nothing prompts: a call that no rule allows is refused."""

import json
import os
import re
import shutil
import subprocess
from functools import cache

from towpath.agents import guards, shell
from towpath.agents.adapter import Invocation
from towpath.model import Agent
from towpath.system import host

# A fixed list leaves out sub-agents, schedulers and worktree tools, and whatever a later version adds.
_READ_TOOLS = ("Read", "Grep", "Glob", "Bash")
_WRITE_TOOLS = ("Edit", "Write", "NotebookEdit")
_NEVER_TOOLS = ("Task", "Agent")
_LOGINS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "CODEX_API_KEY", "OPENAI_API_KEY")
_SANDBOX_NOTE = (
    "Git's own folder is read-only to your commands, and your work is committed for you. Use mv, rm and "
    "`git show HEAD:PATH` in place of git's commands that write. Ignore the empty dot-files that `git status` lists."
)


@cache
def sandbox_works() -> bool:
    if host.is_mac():
        return True
    if not (shutil.which("bwrap") and shutil.which("socat")):
        return False
    trial = ["bwrap", "--ro-bind", "/", "/", "--unshare-net", "--unshare-pid", "--proc", "/proc", "true"]
    return subprocess.run(trial, capture_output=True, stdin=subprocess.DEVNULL).returncode == 0


def is_sandboxed(agent: Agent) -> bool:
    return sandbox_works() if agent.sandbox is None else agent.sandbox


def _rule(start: str) -> str:
    return "Bash(" + re.sub(r"([\\()])", r"\\\1", start) + " *)"


def allowed(call: Invocation) -> list[str]:
    editing = ["Edit(./**)"] if call.writes else []
    if is_sandboxed(call.agent):
        # Left to itself, it refuses a loop or a here-document even though the sandbox would contain it.
        return ["Bash", "Read", *editing, *call.agent.allow]
    project = [start for command in call.project_commands for start in shell.starts_of(command)]
    starts = (*guards.READING, *guards.WRITING, *project) if call.writes else guards.READING
    return [*editing, *map(_rule, starts), *call.agent.allow]


def denied(agent: Agent) -> list[str]:
    """Naming a default rule in `allow`, word for word, lifts it."""
    return [*(rule for rule in map(_rule, guards.DENIED) if rule not in agent.allow), *agent.deny]


def variables(call: Invocation) -> dict[str, str]:
    return {guards.NUMBERED_GIT_CONFIG: "1", **guards.lifted_by(call.agent.allow)}


def flags(call: Invocation) -> list[str]:
    named = [rule.split("(")[0] for rule in call.agent.allow if not rule.startswith("mcp__")]
    extra = [tool for tool in named if tool not in (*_WRITE_TOOLS, *_NEVER_TOOLS)]
    tools = dict.fromkeys((*_READ_TOOLS, *(_WRITE_TOOLS if call.writes else ()), *extra))
    is_on = is_sandboxed(call.agent)
    # As flags, these rules would be split at a bracket and would not widen the sandbox. And in here, if `args` or a
    # fault displaces the settings, the right to run commands goes together with the sandbox.
    settings = {"permissions": {"allow": allowed(call)}, "sandbox": _sandbox(call) if is_on else {"enabled": False}}
    return [
        *("--permission-mode", "dontAsk", "--tools", ",".join(tools), "--disallowedTools", *denied(call.agent)),
        *(("--append-system-prompt", _SANDBOX_NOTE) if is_on else ()),
        *("--strict-mcp-config", "--settings", json.dumps(settings)),
    ]


def _sandbox(call: Invocation) -> dict[str, object]:
    return {
        "enabled": True,
        "allowUnsandboxedCommands": False,
        "failIfUnavailable": True,
        # For root, bubblewrap covers parts of /proc, and then the kernel allows no second /proc inside it.
        **({"enableWeakerNestedSandbox": True} if call.is_confined and os.getuid() == 0 else {}),
        "network": {"allowLocalBinding": True, **({"allowedDomains": ["*"]} if call.agent.network else {})},
        # It would leave every branch and Towpath's state writable, and hold the repository's config.lock.
        "filesystem": {
            "denyWrite": [str(call.git_dir)] if call.git_dir else [],
            "allowWrite": [call.cache] * bool(call.cache),
        },
        "credentials": {"envVars": [{"name": name, "mode": "deny"} for name in _LOGINS]},
    }


def way_to_allow(call: Invocation, tool: str, subject: str) -> str:
    """For a call that the rules refused."""
    table = call.table
    if tool != "Bash":
        family = "Edit" if tool in _WRITE_TOOLS else tool
        if family == "Edit" and re.search(r"(?:^|/)(?:\.claude/|\.git/|\.mcp\.json$)", subject):
            return "make this edit yourself, since Claude Code lets no setting allow it"
        own = [json.dumps(rule) for rule in call.agent.deny if rule.split("(")[0] in (tool, family)]
        rule = f"{family}(/{subject})" if family in ("Edit", "Read") else tool
        return f'add "{rule}" to {table}.allow' + (f", or remove {', '.join(own)} from {table}.deny" if own else "")
    for rule in denied(call.agent):
        start = rule.removeprefix("Bash(").rstrip(" :*)")
        if rule.startswith("Bash(") and re.search(rf"(?:^|[;&|\n]\s*){re.escape(start)}\b", subject):
            return way_to_lift(call, rule)
    starts = [start for start in shell.starts_of(subject) if start.split()[0] != "cd"] or [subject]
    return f"add {', '.join(json.dumps(_rule(start)) for start in dict.fromkeys(starts))} to {table}.allow"


def way_to_lift(call: Invocation, rule: str) -> str:
    """For a rule that denies: the person's own, or one of the defaults."""
    return (
        f'remove "{rule}" from {call.table}.deny' if rule in call.agent.deny else f'add "{rule}" to {call.table}.allow'
    )


def way_past(call: Invocation, output: str) -> str:
    """For a command that failed: the setting that would let it through, if a guard rail or the sandbox stopped it."""
    if rail := guards.met_in(output):
        return guards.rule_past(call, rail)
    if not is_sandboxed(call.agent):
        return ""
    if re.search(r"deny(?:\(\d+\))? network-", output):  # macOS counts them
        return f"set {call.table}.network = true"
    if "Read-only file system" in output or re.search(r"deny(?:\(\d+\))? file-write", output):
        return f'add "Edit(//FOLDER/**)" to {call.table}.allow or set {call.table}.sandbox = false'
    return ""

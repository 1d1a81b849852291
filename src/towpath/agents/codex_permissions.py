"""What Codex may do, and how it says no. Its refusals are not events: they show only in its log, on stderr."""

import json
import re

from towpath.agents import shell
from towpath.agents.adapter import Invocation
from towpath.model import Activity, one_line

# Without this, a command that the sandbox stops at once leaves no trace at all.
LOG_FILTER = "codex_sandboxing::violation=warn"
SANDBOX_ERROR = re.compile(r"(?i)read-only file system|operation not permitted")
_REJECTION = re.compile(r"ERROR .*codex_core::tools::router: (?:error=)?(.*(?:[Rr]ejected|approval policy is).*)")
_VIOLATION = re.compile(r"codex_sandboxing::violation: .*\breason=(\w+)")
_SUBJECT = re.compile(r'\bcmd"?\s*:\s*"((?:\\.|[^"\\])*)"|\*\*\* \w+ File: ([^\n\\]+)')


def flags(call: Invocation) -> list[str]:
    agent = call.agent
    mode = "danger-full-access" if agent.sandbox is False else "workspace-write" if call.writes else "read-only"
    config: dict[str, object] = {
        "approval_policy": "never",
        "allow_login_shell": False,  # a profile would reset PATH, and lose the project's tools and our guard rails
        "agents.enabled": False,  # `features.multi_agent` leaves the sub-agent tools of newer models in place
        "features.sleep_tool": False,
        "sandbox_workspace_write.network_access": agent.network,
        "shell_environment_policy.ignore_default_excludes": False,  # hides *KEY*, *SECRET* and *TOKEN* from commands
    }
    if not (agent.network or agent.sandbox is False):
        config["web_search"] = "disabled"
    if "RUST_LOG" not in call.variables:
        config["shell_environment_policy.filters.RUST_LOG"] = "exclude"
    for name, value in call.variables.items():
        if re.fullmatch(r"GIT_CONFIG_KEY_\d+", name):  # no secret, and git will not start without it
            config[f"shell_environment_policy.set.{name}"] = value
    pairs = (f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in config.items())
    return ["-s", mode, *(word for pair in pairs for word in ("-c", pair))]


def is_sandbox_note(line: str) -> bool:
    return _VIOLATION.search(line) is not None


def refusal_in(call: Invocation, line: str, last_call: str) -> Activity | None:
    """Most refusals do not say what was asked. `last_call` is the model's latest tool call, if it is known."""
    asked = _SUBJECT.search(last_call)
    subject = re.sub(r'\\(["\\])', r"\1", asked[1] or asked[2] or "") if asked else ""
    if violation := _VIOLATION.search(line):
        why = violation[1].replace("_", " ")
        # It also takes any failure that prints "permission denied" or "sandbox" for its own doing.
        if not re.search(r"read only file system|operation not permitted", why):
            return None
        why, way = f"stopped by the sandbox: {why}", _way_out(call, network="read only" not in why)
    elif rejection := _REJECTION.search(line):
        wrapped = re.search(r'Rejected\(\\"(.*)\\"\)', rejection[1])
        why = re.sub(r'\\+(["\'])', r"\1", wrapped[1]) if wrapped else rejection[1]
        if named := re.match(r"`(.*?)` rejected: (.*)", why):
            subject, why = shell.unwrapped(named[1]), named[2]
        if "style commands" in why:
            way = 'add a rule with decision="allow" for it to Codex\'s own ~/.codex/rules'
        elif wrapped:
            way = "change the rule for it in Codex's own ~/.codex/rules"
        else:
            way = _way_out(call, network="escalated" in why)
    else:
        return None
    return Activity("refused", f"{one_line(subject)} ({one_line(why)})" if subject else one_line(why), way)


def _way_out(call: Invocation, *, network: bool) -> str:
    narrow = f"{call.table}.network = true" if network else f'{call.table}.args = ["--add-dir", "FOLDER"]'
    return f"set {f'{narrow} or ' if call.writes else ''}{call.table}.sandbox = false"

"""Codex, headless. Only `turn.failed` is final, its errors are bare text, and refusals show only on stderr."""

import json
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from towpath.agents import reports
from towpath.agents.adapter import Account, Call, json_object, part, parts, program, usage_from
from towpath.model.activity import Activity
from towpath.model.attempt import Trouble, TroubleKind
from towpath.model.record import replace
from towpath.model.settings import Agent
from towpath.model.text import one_line
from towpath.model.ticket import Session
from towpath.model.usage import Usage

_USAGE = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")
_TROUBLES: tuple[tuple[str, TroubleKind], ...] = (
    (r"usage limit|status:? 429", "limited"),
    (r"Quota exceeded", "no_credit"),
    (r"status 40[13]|Missing environment variable|log ?in|sign in again", "bad_login"),
    (r"status 5\d\d|at capacity|high demand|waiting for network|stream disconnected", "overloaded"),
)
_REFUSAL = re.compile(r"ERROR codex_core::tools::router: (?:error=)?(.*(?:[Rr]ejected|forbid|approval policy).*)")
_MOST_NETWORK_WAITS = 4


class Codex:
    def __init__(self, call: Call) -> None:
        self.call = call
        self.account = Account()
        self._message = ""
        self._running: dict[str, str] = {}
        self._network_waits = 0

    def launch(self) -> tuple[list[str], dict[str, str]]:
        call, agent = self.call, self.call.agent
        mode = "danger-full-access" if agent.sandbox is False else "workspace-write" if call.writes else "read-only"
        config = [
            'approval_policy="never"',
            "shell_environment_policy.ignore_default_excludes=false",  # hides keys from its commands
            f"sandbox_workspace_write.network_access={json.dumps(agent.network)}",
            "features.multi_agent=false",
        ]
        argv = [*program(agent, "codex"), "exec", "--json", "-s", mode, *(w for pair in config for w in ("-c", pair))]
        argv += ["-m", agent.model] if agent.model else []
        if schema := reports.schema(call.role, strict=True):
            (call.folder / "schema.json").write_text(json.dumps(schema))
            argv += ["--output-schema", str(call.folder / "schema.json")]
        return [*argv, *agent.args, *(["resume", call.session.id] if call.session else []), "-"], {}

    def hear(self, line: str, *, stderr: bool) -> Iterator[Activity]:
        account = self.account
        event = None if stderr else json_object(line)
        if event is None:
            if refusal := _REFUSAL.search(line):
                yield Activity("refused", one_line(refusal[1], 400), self._way_to_allow(refusal[1]))
            else:
                account.error = account.error or (one_line(line, 500) if line.lower().startswith("error") else "")
                yield Activity("output", line)
        elif event.get("type") == "thread.started" and isinstance(event.get("thread_id"), str):
            earlier = self.call.session
            is_same = earlier is not None and earlier.id == event["thread_id"]
            account.session = earlier if is_same else Session(self.call.name, event["thread_id"])
        elif event.get("type") in ("item.started", "item.completed"):
            self._network_waits = 0
            yield from self._item(part(event, "item"), done=event["type"] == "item.completed")
        elif event.get("type") == "error":
            yield from self._warning(str(event.get("message")))
        elif event.get("type") == "turn.completed":
            self._completed(usage_from(part(event, "usage"), _USAGE))
        elif event.get("type") == "turn.failed":
            account.error = one_line(str(part(event, "error").get("message")), 500)
            account.trouble = trouble_in(account.error, datetime.now())

    def _item(self, item: dict[str, Any], *, done: bool) -> Iterator[Activity]:
        kind, key = item.get("type"), str(item.get("id"))
        if kind == "command_execution":
            command = str(item.get("command"))
            if key not in self._running:
                self._running[key] = command
                yield Activity("ran", command)
            if done:
                del self._running[key]
                yield Activity("answered", str(item.get("aggregated_output") or ""))
        elif kind == "file_change" and done and item.get("status") == "completed":
            yield Activity(
                "ran", "Edit: " + ", ".join(str(change.get("path")) for change in parts(item.get("changes")))
            )
            yield Activity("answered", "")
        elif kind == "agent_message" and done:
            self._message = str(item.get("text"))
            yield Activity("said", self._message)
        elif kind == "error":
            yield Activity("warning", str(item.get("message")))

    def _warning(self, text: str) -> Iterator[Activity]:
        """It retries a bad login for a while, and a dead network for ever."""
        self._network_waits += "waiting for network" in text
        trouble = trouble_in(text, datetime.now())
        if trouble and (trouble.kind == "bad_login" or self._network_waits >= _MOST_NETWORK_WAITS):
            self.account.trouble, self.account.hopeless = trouble, True
        yield Activity("warning", text)

    def _completed(self, total: Usage) -> None:
        account = self.account
        # Its counts run on across resumes, and its input includes the cache.
        total = replace(
            total, input_tokens=max(0, total.input_tokens - total.cache_read_tokens - total.cache_write_tokens)
        )
        account.usage = total.since(account.session.total) if account.session else total
        account.session = replace(account.session, total=total) if account.session else None
        account.completed, account.error = True, ""
        account.report = reports.from_message(self._message, self.call.role)
        account.trouble = reports.block_in(self._message)

    def _way_to_allow(self, refusal: str) -> str:
        if re.search(r"policy forbids|forbidden", refusal) or not re.search(r"approval|sandbox|outside", refusal):
            return "change the rule in Codex's own ~/.codex/rules"
        table = f"agents.{self.call.name}"
        return f'set {table}.args = ["--add-dir", "FOLDER"], {table}.network = true or {table}.sandbox = false'

    def conclude(self) -> None:
        self.account.cut_short = list(self._running.values())


def trouble_in(text: str, now: datetime) -> Trouble | None:
    kind = next((kind for pattern, kind in _TROUBLES if re.search(pattern, text)), None)
    return Trouble(kind, text, _reset_time(text, now) if kind == "limited" else None) if kind else None


def _reset_time(text: str, now: datetime) -> float | None:
    """It prints local time with the seconds cut off, so the limit ends at the latest a minute later."""
    found = re.search(r"(?i)try again at (?:(\w{3}) (\d+)\w\w, (\d{4}) )?(\d+):(\d\d) ([AP])M", text)
    if not found:
        return None
    hour = int(found[4]) % 12 + 12 * (found[6].upper() == "P")
    try:
        day = datetime.strptime(" ".join(found.groups()[:3]), "%b %d %Y") if found[1] else now
        moment = day.replace(hour=hour, minute=int(found[5]), second=0, microsecond=0)
    except ValueError:
        return None
    return (moment + timedelta(minutes=1)).timestamp()


def interactive(agent: Agent, session_id: str | None) -> list[str]:
    """A person answers the prompts now, so our permissions stay out, and so do `args`, which may be headless ones."""
    model = ["-m", agent.model] if agent.model else []
    return [*program(agent, "codex"), *(["resume", session_id] if session_id else []), *model]


def describe(agent: Agent) -> str:
    if agent.sandbox is False:
        return "runs with your own rights: its sandbox is off. Pushing and forge programs are blocked."
    network = "with" if agent.network else "no"
    return (
        f"may edit its own checkout and run commands in Codex's sandbox ({network} network). "
        "Denied: push, forge programs, sub-agents."
    )

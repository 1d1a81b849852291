"""Codex, headless. Its exit status says little, and of its errors only `turn.failed` is final."""

import json
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from towpath.agents import codex_permissions, guards, reports, shell
from towpath.agents.adapter import AgentState, Invocation, json_object, number, part, parts, usage_from
from towpath.agents.programs import program
from towpath.model import Activity, Agent, Session, one_line, replace
from towpath.model.attempt import Trouble, TroubleKind
from towpath.system.files import write_atomically

_USAGE = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")
_MOST_NETWORK_WAITS = 4
_KINDS: tuple[tuple[str, TroubleKind], ...] = (
    (r"hit your spend cap|To use Codex with your ChatGPT plan", "no_credit"),
    (r"usage limit|status:? 429", "limited"),
    (r"Quota exceeded|out of credits", "no_credit"),
    (r"status:? 40[13]|Missing environment variable|\b(?:log|sign) ?in again|[Nn]ot logged in", "bad_login"),
    (r"status:? 5\d\d|at capacity|high demand|waiting for network|stream disconnected", "overloaded"),
)


class Codex:
    def __init__(self, call: Invocation) -> None:
        self.call = call
        self.state = AgentState()
        self._message = ""
        self._failure = ""
        self._running: dict[str, str] = {}
        self._network_waits = 0
        self._began_as: Session | None = None
        self._rollout: Rollout | None = None

    @staticmethod
    def describe(agent: Agent, *, is_confined: bool) -> str:
        if agent.sandbox is False:
            return "runs with your own rights: its sandbox is off. Denied: push, gh and the like, sub-agents."
        network = "with" if agent.network else "no"
        return (
            f"may edit its own checkout and run commands in Codex's sandbox ({network} network). "
            "Denied: push, gh and the like, sub-agents."
        )

    @staticmethod
    def interactive(agent: Agent, session_id: str | None) -> list[str]:
        model = ["-m", agent.model] if agent.model else []
        # Its shared server would go on holding the session after the person has handed it back.
        return [*program(agent, "codex"), *(["resume", session_id] if session_id else []), *model, "--no-daemon"]

    def launch(self) -> tuple[list[str], dict[str, str]]:
        call, agent = self.call, self.call.agent
        argv = [*program(agent, "codex"), "exec", "--json", *codex_permissions.flags(call)]
        argv += ["-m", agent.model] if agent.model else []
        if schema := reports.schema(call.role, strict=True):
            write_atomically(call.folder / "schema.json", json.dumps(schema).encode())
            argv += ["--output-schema", str(call.folder / "schema.json")]
        env = {"RUST_LOG": f"{call.variables.get('RUST_LOG') or 'error'},{codex_permissions.LOG_FILTER}"}
        return [*argv, *agent.args, *(["resume", call.session.id] if call.session else []), "-"], env

    def hear(self, line: str, *, stderr: bool) -> Iterator[Activity]:
        state = self.state
        self._read_rollout()
        event = None if stderr else json_object(line)
        if event is None:
            yield from self._log_line(line)
        elif event.get("type") == "thread.started" and isinstance(event.get("thread_id"), str):
            self._started(event["thread_id"])
        elif event.get("type") in ("item.started", "item.completed"):
            yield from self._item(part(event, "item"), done=event["type"] == "item.completed")
        elif event.get("type") == "error":
            yield from self._warning(one_line(str(event.get("message")), 500))
        elif event.get("type") == "turn.completed":
            self._count(part(event, "usage"))
            state.completed, state.error, self._failure = True, "", ""
            state.report = reports.from_message(self._message, self.call.role)
            state.trouble = reports.block_in(self._message)
        elif event.get("type") == "turn.failed":
            state.completed = False
            state.error = self._failure = one_line(str(part(event, "error").get("message")), 500)

    def _started(self, thread: str) -> None:
        earlier, variables = self.call.session, self.call.variables
        is_same = earlier is not None and earlier.id == thread
        self.state.session = self._began_as = earlier if is_same else Session(self.call.name, thread)
        home = variables.get("CODEX_HOME") or Path(variables.get("HOME") or Path.home(), ".codex")
        self._rollout = Rollout(Path(home), thread)

    def _log_line(self, line: str) -> Iterator[Activity]:
        if refusal := codex_permissions.refusal_in(self.call, line, self._rollout.last_call if self._rollout else ""):
            yield refusal
        elif not codex_permissions.is_sandbox_note(line):
            if line.lower().startswith("error"):
                self.state.error = self.state.error or one_line(line, 500)
            yield Activity("output", line)

    def _item(self, item: dict[str, Any], *, done: bool) -> Iterator[Activity]:
        kind = item.get("type")
        if kind == "error":
            yield Activity("warning", str(item.get("message")))
            return
        if not self.state.hopeless:  # the service answers again
            self._network_waits, self.state.trouble = 0, None
        if kind == "command_execution":
            yield from self._command(item, done=done)
        elif kind == "file_change" and done and item.get("status") == "completed":
            paths = ", ".join(str(change.get("path")) for change in parts(item.get("changes")))
            yield from (Activity("ran", f"Edit: {paths}"), Activity("answered", ""))
        elif kind == "mcp_tool_call" and done:
            yield from self._mcp_call(item)
        elif kind == "agent_message" and done:
            self._message = str(item.get("text"))
            yield Activity("said", self._message)

    def _command(self, item: dict[str, Any], *, done: bool) -> Iterator[Activity]:
        key, command = str(item.get("id")), shell.unwrapped(str(item.get("command")))
        if key not in self._running:
            self._running[key] = command
            yield Activity("ran", command)
        if not done:
            return
        del self._running[key]
        output, failed = str(item.get("aggregated_output") or ""), item.get("exit_code") != 0
        is_sandboxed = self.call.agent.sandbox is not False
        rail = guards.met_in(output) if failed else ""
        if rail:
            yield Activity("refused", command, guards.way_past(self.call, rail))
        elif failed and is_sandboxed and codex_permissions.SANDBOX_ERROR.search(output):
            yield Activity("warning", output)  # its log reports the refusal, and an answer would end the streak
        else:
            if is_sandboxed and shell.dies_with_sandbox(command):
                self.state.cut_short.append(command)
            yield Activity("answered", output)

    def _mcp_call(self, item: dict[str, Any]) -> Iterator[Activity]:
        called = f"{item.get('server')}.{item.get('tool')}: {json.dumps(item.get('arguments'))}"
        complaint = str(part(item, "error").get("message") or "")
        yield Activity("ran", called)
        if "requires approval" in complaint:
            key = f"mcp_servers.{item.get('server')}.default_tools_approval_mode"
            yield Activity("refused", called, f'set {key} = "approve" in Codex\'s own ~/.codex/config.toml')
        else:
            texts = (str(block.get("text", "")) for block in parts(part(item, "result").get("content")))
            yield Activity("answered", complaint or "\n".join(texts))

    def _warning(self, text: str) -> Iterator[Activity]:
        """It retries a bad login for a while, a limit for hours and a dead network for ever.

        The trouble stands until the service answers, so a turn that times out meanwhile is not the work's fault.
        """
        self._network_waits += "waiting for network" in text
        if trouble := trouble_in(text, datetime.now()):
            self.state.trouble = trouble
            self.state.hopeless |= trouble.kind == "bad_login" or self._network_waits >= _MOST_NETWORK_WAITS
        yield Activity("warning", text)

    def _read_rollout(self) -> None:
        if self._rollout and not self.state.completed:
            self._rollout.catch_up()
            self._count(self._rollout.total_usage)

    def _count(self, counts: dict[str, Any]) -> None:
        """Its counts run on across resumes, and its input includes the cache."""
        if not counts:
            return
        total = usage_from(counts, _USAGE)
        total = replace(
            total, input_tokens=max(0, total.input_tokens - total.cache_read_tokens - total.cache_write_tokens)
        )
        self.state.usage = total.since(self._began_as.total) if self._began_as else total
        self.state.session = replace(self._began_as, total=total) if self._began_as else None

    def conclude(self) -> None:
        self._read_rollout()
        self.state.cut_short += self._running.values()
        if self._failure:
            resets_at = self._rollout.resets_at if self._rollout else None
            self.state.trouble = trouble_in(self._failure, datetime.now(), resets_at)


class Rollout:
    """Codex's own record of a session, with usage as it grows. It is no public format, so all in it is optional."""

    def __init__(self, home: Path, thread: str) -> None:
        self.total_usage: dict[str, Any] = {}
        self.resets_at: float | None = None
        self.last_call = ""
        self._sessions = home / "sessions"
        self._thread = thread
        self._path: Path | None = None
        self._offset = 0

    def catch_up(self) -> None:
        try:
            files = self._sessions.glob("*/*/*/rollout-*.jsonl")
            self._path = self._path or next((path for path in files if path.stem.endswith(f"-{self._thread}")), None)
            if self._path is None:
                return
            with self._path.open("rb") as file:
                file.seek(self._offset)
                while (line := file.readline()).endswith(b"\n"):
                    self._offset += len(line)
                    self._take(part(json_object(line.decode("utf-8", "replace")), "payload"))
        except OSError:
            return

    def _take(self, record: dict[str, Any]) -> None:
        if record.get("type") == "task_started":
            self.resets_at, self.last_call = None, ""
        elif record.get("type") in ("function_call", "custom_tool_call"):
            self.last_call = str(record.get("arguments") or record.get("input") or "")
        elif record.get("type") == "token_count":
            self.total_usage = part(record, "info", "total_token_usage") or self.total_usage
            windows = (part(record, "rate_limits", name) for name in ("primary", "secondary"))
            full = (window for window in windows if (number(window.get("used_percent")) or 0) >= 100)
            self.resets_at = max((number(window.get("resets_at")) or 0 for window in full), default=0) or None


def trouble_in(text: str, now: datetime, resets_at: float | None = None) -> Trouble | None:
    """Its errors are bare text. `resets_at` is the exact end of a limit, where the rollout file has it."""
    kind = next((kind for pattern, kind in _KINDS if re.search(pattern, text)), None)
    if kind != "limited":
        return Trouble(kind, text) if kind else None
    latest = _printed_reset(text, now)
    # The printed time is the server's word on this very limit; the exact one may belong to another window.
    is_same_limit = resets_at is not None and (latest is None or resets_at >= latest - 120)
    return Trouble(kind, text, resets_at if is_same_limit else latest)


def _printed_reset(text: str, now: datetime) -> float | None:
    """It prints local time with the seconds cut off, so the limit ends at the latest a minute later."""
    found = re.search(r"(?i)try again at (?:(\w{3}) (\d\d?)\w\w, (\d{4}) )?(\d\d?):(\d\d) ([AP])M", text)
    if not found:
        return None
    hour = int(found[4]) % 12 + (12 if found[6].upper() == "P" else 0)
    try:
        day = datetime.strptime(" ".join(found.groups()[:3]), "%b %d %Y") if found[1] else now
        moment = day.replace(hour=hour, minute=int(found[5]), second=0, microsecond=0)
        return (moment + timedelta(minutes=1)).timestamp()
    except (ValueError, OverflowError):
        return None

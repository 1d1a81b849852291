"""Codex, headless. Its exit status says little, and of its errors only `turn.failed` is final."""

import json
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from towpath.agents import codex_permissions, guards, reports, shell
from towpath.agents.adapter import Account, Call, json_object, part, parts, usage_from
from towpath.agents.codex_rollout import Rollout
from towpath.agents.codex_troubles import trouble_in
from towpath.agents.programs import program
from towpath.model.activity import Activity
from towpath.model.record import replace
from towpath.model.settings import Agent
from towpath.model.text import one_line
from towpath.model.ticket import Session
from towpath.system.files import write_atomically

_USAGE = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")
_MOST_NETWORK_WAITS = 4


class Codex:
    def __init__(self, call: Call) -> None:
        self.call = call
        self.account = Account()
        self._message = ""
        self._failure = ""
        self._running: dict[str, str] = {}
        self._network_waits = 0
        self._began_as: Session | None = None
        self._rollout: Rollout | None = None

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
        account = self.account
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
            account.completed, account.error, self._failure = True, "", ""
            account.report = reports.from_message(self._message, self.call.role)
            account.trouble = reports.block_in(self._message)
        elif event.get("type") == "turn.failed":
            account.completed = False
            account.error = self._failure = one_line(str(part(event, "error").get("message")), 500)

    def _started(self, thread: str) -> None:
        earlier, variables = self.call.session, self.call.variables
        is_same = earlier is not None and earlier.id == thread
        self.account.session = self._began_as = earlier if is_same else Session(self.call.name, thread)
        home = variables.get("CODEX_HOME") or Path(variables.get("HOME") or Path.home(), ".codex")
        self._rollout = Rollout(Path(home), thread)

    def _log_line(self, line: str) -> Iterator[Activity]:
        if refusal := codex_permissions.refusal_in(self.call, line, self._rollout.last_call if self._rollout else ""):
            yield refusal
        elif not codex_permissions.is_sandbox_note(line):
            if line.lower().startswith("error"):
                self.account.error = self.account.error or one_line(line, 500)
            yield Activity("output", line)

    def _item(self, item: dict[str, Any], *, done: bool) -> Iterator[Activity]:
        kind = item.get("type")
        if kind == "error":
            yield Activity("warning", str(item.get("message")))
            return
        if not self.account.hopeless:  # the service answers again
            self._network_waits, self.account.trouble = 0, None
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
        if failed and (rail := guards.met_in(output)):
            yield Activity("refused", command, guards.way_past(self.call, rail))
        elif failed and is_sandboxed and codex_permissions.SANDBOX_ERROR.search(output):
            yield Activity("warning", output)  # its log reports the refusal, and an answer would end the streak
        else:
            if is_sandboxed and shell.dies_with_sandbox(command):
                self.account.cut_short.append(command)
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
            self.account.trouble = trouble
            self.account.hopeless |= trouble.kind == "bad_login" or self._network_waits >= _MOST_NETWORK_WAITS
        yield Activity("warning", text)

    def _read_rollout(self) -> None:
        if self._rollout and not self.account.completed:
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
        self.account.usage = total.since(self._began_as.total) if self._began_as else total
        self.account.session = replace(self._began_as, total=total) if self._began_as else None

    def conclude(self) -> None:
        self._read_rollout()
        self.account.cut_short += self._running.values()
        if self._failure:
            resets_at = self._rollout.resets_at if self._rollout else None
            self.account.trouble = trouble_in(self._failure, datetime.now(), resets_at)


def interactive(agent: Agent, session_id: str | None) -> list[str]:
    """A person answers the prompts now, so our permissions stay out, and so do `args`, which may be headless ones."""
    model = ["-m", agent.model] if agent.model else []
    # Its shared server would go on holding the session after the person has handed it back.
    return [*program(agent, "codex"), *(["resume", session_id] if session_id else []), *model, "--no-daemon"]

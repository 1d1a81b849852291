"""Claude Code, headless. Its exit status and `subtype` say "success" in many failures; `is_error` does not."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from towpath.agents import claude_permissions, claude_placeholders, reports, shell
from towpath.agents.adapter import Account, Call, json_object, number, part, parts, usage_from
from towpath.agents.programs import program
from towpath.model.activity import Activity
from towpath.model.attempt import Trouble, TroubleKind
from towpath.model.settings import Agent
from towpath.model.text import one_line
from towpath.model.ticket import Session
from towpath.model.usage import Usage

_PER_MODEL = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
_PER_CALL = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_TROUBLES: dict[str, TroubleKind] = {
    "rate_limit": "limited",
    "authentication_failed": "bad_login",
    "billing_error": "no_credit",
    "server_error": "overloaded",
    "overloaded": "overloaded",
}
_REGAIN = re.compile(r"regain access on (\d{4}-\d\d-\d\d) at (\d\d:\d\d) UTC")


class Claude:
    def __init__(self, call: Call) -> None:
        self.call = call
        self.account = Account()
        self._settled = Usage()
        self._live: dict[str, Usage] = {}  # calls since the last result, which is all we have if it is killed
        self._tools: dict[str, tuple[str, str]] = {}
        self._error_class = ""
        self._resets_at: float | None = None
        self._checkout: Path | None = None

    def launch(self) -> tuple[list[str], dict[str, str]]:
        call = self.call
        argv = [*program(call.agent, "claude"), "-p", "--output-format", "stream-json", "--verbose"]
        argv += claude_permissions.flags(call)
        argv += ["--model", call.agent.model] if call.agent.model else []
        argv += ["--resume", call.session.id] if call.session else []
        argv += [] if call.most_usd is None else ["--max-budget-usd", f"{max(call.most_usd, 0.0001):.4f}"]
        if schema := reports.schema(call.role, strict=False):
            argv += ["--json-schema", json.dumps(schema)]
        # Worktrees share one memory folder, and a background task would keep a paid session waiting.
        env = {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1", "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1"}
        return [*argv, *call.agent.args], env | claude_permissions.variables(call)

    def hear(self, line: str, *, stderr: bool) -> Iterator[Activity]:
        event = None if stderr else json_object(line)
        if event is None:
            self.account.error = one_line(line, 500) or self.account.error
            yield Activity("output", line)
        elif event.get("type") == "system":
            yield from self._system(event)
        elif event.get("type") == "assistant":
            yield from self._assistant(event)
        elif event.get("type") == "user":
            for block in parts(part(event, "message").get("content")):
                if asked := self._tools.pop(str(block.get("tool_use_id")), None):
                    yield self._answer(block, *asked)
        elif event.get("type") == "rate_limit_event" and part(event, "rate_limit_info").get("status") == "rejected":
            self._resets_at = number(part(event, "rate_limit_info").get("resetsAt"))
        elif event.get("type") == "result":
            self._result(event)

    def _answer(self, block: dict[str, Any], tool: str, subject: str) -> Activity:
        content = block.get("content")
        text = content if isinstance(content, str) else "\n".join(str(p.get("text", "")) for p in parts(content))
        if tool == "Bash":
            was_hindered = block.get("is_error") or "<sandbox_violations>" in text
            if was_hindered and (way := claude_permissions.way_past(self.call, text)):
                return Activity("refused", f"{tool}: {subject}", way)
            if claude_permissions.is_sandboxed(self.call.agent) and shell.dies_with_sandbox(subject):
                self.account.cut_short.append(subject)
        return Activity("answered", text)

    def _system(self, event: dict[str, Any]) -> Iterator[Activity]:
        if event.get("subtype") == "init" and isinstance(event.get("session_id"), str):
            self.account.session = Session(self.call.name, event["session_id"])
            self._checkout = self._checkout or (Path(event["cwd"]) if isinstance(event.get("cwd"), str) else None)
        elif event.get("subtype") == "permission_denied":
            tool, subject = self._tools.pop(str(event.get("tool_use_id")), (str(event.get("tool_name")), ""))
            yield Activity("refused", f"{tool}: {subject}", claude_permissions.way_to_allow(self.call, tool, subject))
        elif event.get("subtype") == "api_retry":
            answer = one_line(f"The API answered {event.get('error_status')} ({event.get('error')})")
            yield Activity("warning", f"{answer}; retrying.")
            # The trouble stands until the service answers, so a turn that times out meanwhile is not the work's fault.
            if kind := _TROUBLES.get(str(event.get("error"))):
                self.account.trouble = Trouble(kind, f"{answer}.")
                self.account.hopeless |= kind == "bad_login"  # it would retry for three minutes

    def _assistant(self, event: dict[str, Any]) -> Iterator[Activity]:
        message = part(event, "message")
        self._error_class = str(event.get("error") or "")
        if not (self._error_class or self.account.hopeless):
            self.account.trouble = None
        self._live[str(message.get("id"))] = usage_from(part(message, "usage"), _PER_CALL)
        self.account.usage = sum(self._live.values(), self._settled)
        for block in parts(message.get("content")):
            if block.get("type") == "text":
                yield Activity("said", str(block.get("text")))
            elif block.get("type") == "tool_use":
                given, tool = part(block, "input"), str(block.get("name"))
                subject = str(given.get("command") or given.get("file_path") or json.dumps(given))
                self._tools[str(block.get("id"))] = tool, subject
                yield Activity("ran", f"{tool}: {subject}")

    def _result(self, event: dict[str, Any]) -> None:
        account, text = self.account, str(event.get("result") or "")
        # `total_cost_usd` and `modelUsage` run on across resumes; this field alone is a delta.
        deltas = part(event, "model_usage_since_last_result")
        spent = [usage_from(part(counts), _PER_MODEL, "costUSD") for counts in deltas.values()]
        self._settled = account.usage = sum(spent or [usage_from(part(event, "usage"), _PER_CALL)], self._settled)
        self._live.clear()
        account.completed = not event.get("is_error")
        if account.completed:
            structured = part(event, "structured_output")
            account.report = (
                reports.from_object(structured) if structured else reports.from_message(text, self.call.role)
            )
            account.trouble, account.error = reports.block_in(text), ""
            return
        account.over_budget = event.get("subtype") == "error_max_budget_usd"
        errors = event.get("errors")
        listed = "; ".join(map(str, errors)) if isinstance(errors, list) else ""
        account.error = one_line(text or listed or str(event.get("subtype")), 500)
        if regain := _REGAIN.search(text):
            account.trouble = Trouble("limited", account.error, _moment(regain[1], regain[2]))
        elif kind := _TROUBLES.get(self._error_class):
            account.trouble = Trouble(kind, account.error, self._resets_at if kind == "limited" else None)

    def conclude(self) -> None:
        if self._checkout and claude_permissions.is_sandboxed(self.call.agent):
            claude_placeholders.remove(self._checkout)


def _moment(day: str, time: str) -> float | None:
    try:
        return datetime.fromisoformat(f"{day}T{time}").replace(tzinfo=UTC).timestamp()
    except ValueError:
        return None


def interactive(agent: Agent, session_id: str | None) -> list[str]:
    """A person answers the prompts now, so our permissions stay out, and so do `args`, which may be headless ones."""
    model = ["--model", agent.model] if agent.model else []
    return [*program(agent, "claude"), *model, *(["--resume", session_id] if session_id else [])]

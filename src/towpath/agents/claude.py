"""Claude Code, headless. Its exit status and `subtype` say "success" in many failures; `is_error` does not."""

import json
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from towpath.agents import claude_permissions, reports, shell
from towpath.agents.adapter import AgentState, Invocation, json_object, number, part, parts, usage_from
from towpath.agents.programs import program
from towpath.git import Git
from towpath.model import Activity, Agent, Session, Usage, UserError, one_line, replace
from towpath.model.attempt import Trouble, TroubleKind

_PER_MODEL = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
_PER_CALL = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_TROUBLES: dict[str, TroubleKind] = {
    "rate_limit": "limited",
    "authentication_failed": "bad_login",
    "cloud_credential_error": "bad_login",
    **dict.fromkeys(
        ("oauth_org_not_allowed", "account_on_hold", "verification_required", "model_not_found"), "refused"
    ),
    "billing_error": "no_credit",
    "server_error": "overloaded",
    "overloaded": "overloaded",
}
_REGAIN = re.compile(r"regain access on (\d{4}-\d\d-\d\d) at (\d\d:\d\d) UTC")


class Claude:
    def __init__(self, call: Invocation) -> None:
        self.call = call
        self.state = AgentState()
        self._settled = Usage()
        self._live: dict[str, Usage] = {}  # calls since the last result, which is all we have if it is killed
        self._tools: dict[str, tuple[str, str]] = {}
        self._error_class = ""
        self._resets_at: float | None = None
        self._checkout: Path | None = None

    @staticmethod
    def describe(agent: Agent, *, is_confined: bool) -> str:
        off = "Claude Code's sandbox is off; on Linux it needs bubblewrap and socat"
        commands = f"run only git, file commands and the check ({off})"
        if claude_permissions.is_sandboxed(agent):
            commands = f"run commands in Claude Code's sandbox ({'with' if agent.network else 'no'} network)"
        also = f"; also {', '.join(agent.allow)}" if agent.allow else ""
        never = ", ".join(("push", "gh and the like", "sub-agents", *agent.deny))
        return f"may edit its own checkout and {commands}{also}. Denied: {never}."

    @staticmethod
    def interactive(agent: Agent, session_id: str | None) -> list[str]:
        model = ["--model", agent.model] if agent.model else []
        return [*program(agent, "claude"), *model, *(["--resume", session_id] if session_id else [])]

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
            self.state.error = one_line(line, 500) or self.state.error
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
            way = claude_permissions.way_past(self.call, text) if was_hindered else ""
            if way:
                return Activity("refused", f"{tool}: {subject}", way)
            if claude_permissions.is_sandboxed(self.call.agent) and shell.dies_with_sandbox(subject):
                self.state.cut_short.append(subject)
        return Activity("answered", text)

    def _system(self, event: dict[str, Any]) -> Iterator[Activity]:
        if event.get("subtype") == "init" and isinstance(event.get("session_id"), str):
            earlier, known = self.state.session or self.call.session, Session(self.call.name, event["session_id"])
            self.state.session = earlier if earlier and earlier.id == known.id else known
            self._checkout = self._checkout or (Path(event["cwd"]) if isinstance(event.get("cwd"), str) else None)
        elif event.get("subtype") == "permission_denied":
            tool, subject = self._tools.pop(str(event.get("tool_use_id")), (str(event.get("tool_name")), ""))
            yield Activity("refused", f"{tool}: {subject}", claude_permissions.way_to_allow(self.call, tool, subject))
        elif event.get("subtype") == "api_retry":
            answer = one_line(f"The API answered {event.get('error_status')} ({event.get('error')})")
            yield Activity("warning", f"{answer}; retrying.")
            # The trouble stands until the service answers, so a turn that times out meanwhile is not the work's fault.
            if kind := _TROUBLES.get(str(event.get("error"))):
                self.state.trouble = Trouble(kind, f"{answer}.")
                self.state.hopeless |= kind in ("bad_login", "refused")  # it would retry for three minutes

    def _assistant(self, event: dict[str, Any]) -> Iterator[Activity]:
        message = part(event, "message")
        self._error_class = str(event.get("error") or "")
        if not (self._error_class or self.state.hopeless):
            self.state.trouble = None
        self._live[str(message.get("id"))] = usage_from(part(message, "usage"), _PER_CALL)
        self.state.usage = sum(self._live.values(), self._settled)
        for block in parts(message.get("content")):
            if block.get("type") == "text":
                yield Activity("said", str(block.get("text")))
            elif block.get("type") == "tool_use":
                given, tool = part(block, "input"), str(block.get("name"))
                subject = str(given.get("command") or given.get("file_path") or json.dumps(given))
                self._tools[str(block.get("id"))] = tool, subject
                yield Activity("ran", f"{tool}: {subject}")

    def _result(self, event: dict[str, Any]) -> None:
        state, text = self.state, str(event.get("result") or "")
        self._settled = state.usage = self._settled + self._spent(event)
        self._live.clear()
        state.completed = not event.get("is_error")
        if state.completed:
            structured = part(event, "structured_output")
            state.report = reports.from_object(structured) if structured else reports.from_message(text, self.call.role)
            state.trouble, state.error = reports.block_in(text), ""
            return
        state.over_budget = event.get("subtype") == "error_max_budget_usd"
        errors = event.get("errors")
        listed = "; ".join(map(str, errors)) if isinstance(errors, list) else ""
        state.error = one_line(text or listed or str(event.get("subtype")), 500)
        if regain := _REGAIN.search(text):
            state.trouble = Trouble("limited", state.error, _moment(regain[1], regain[2]))
        elif kind := _TROUBLES.get(self._error_class):
            state.trouble = Trouble(kind, state.error, self._resets_at if kind == "limited" else None)

    def _spent(self, event: dict[str, Any]) -> Usage:
        """The documented cost runs on across resumes. A field that is not documented gives the difference itself."""
        session, models = self.state.session, _summed(part(event, "modelUsage"))
        total = replace(models, cost_usd=number(event.get("total_cost_usd")) or models.cost_usd)
        before = session.total if session and (session.total.cost_usd or 0) <= (total.cost_usd or 0) else Usage()
        self.state.session = session and replace(session, total=total)
        if deltas := part(event, "model_usage_since_last_result"):
            return _summed(deltas)
        tokens = total.since(before) if models.tokens else usage_from(part(event, "usage"), _PER_CALL)
        return replace(tokens, cost_usd=total.cost_usd and total.cost_usd - (before.cost_usd or 0))

    def conclude(self) -> None:
        if self._checkout and claude_permissions.is_sandboxed(self.call.agent):
            _remove_placeholders(self._checkout)


def _summed(by_model: dict[str, Any]) -> Usage:
    return sum((usage_from(part(counts), _PER_MODEL, "costUSD") for counts in by_model.values()), Usage())


def _moment(day: str, time: str) -> float | None:
    try:
        return datetime.fromisoformat(f"{day}T{time}").replace(tzinfo=UTC).timestamp()
    except ValueError:
        return None


def _remove_placeholders(checkout: Path) -> None:
    """A killed sandbox leaves its mount points, empty read-only files, which would be taken for the agent's work."""
    with suppress(UserError, OSError):
        # `.idea` and its like are often ignored, so this cannot leave out what git ignores.
        names = Git(checkout).fields("ls-files", "-z", "--others", "--", ":(glob)**/.*", ":(glob)**/.claude/*")
        for path in (checkout / name for name in names):
            found = path.lstat()
            if found.st_size == 0 and found.st_mode == stat.S_IFREG | 0o444:
                path.unlink()

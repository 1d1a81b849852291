"""Any program that speaks the Agent Client Protocol. This reads what `acp_bridge.py` prints."""

import os
import re
import sys
from collections.abc import Iterator
from typing import Any

import msgspec

from towpath.agents import acp_presets, guards, permissions, reports, shell
from towpath.agents.adapter import AgentState, Invocation, json_object, number, part, parts, usage_from
from towpath.agents.programs import program
from towpath.model import Activity, Agent, Record, Session, Usage, globs, one_line, replace
from towpath.model.attempt import Trouble, TroubleKind

_TOOLS = {
    **dict.fromkeys(("edit", "delete", "move"), "Edit"),
    **dict.fromkeys(("read", "search"), "Read"),
    "execute": "Bash",
    "fetch": "WebFetch",
}
_LOOKING = ("cd", "ls", "cat", "head", "tail", "wc", "grep", "pwd", "echo", "diff", "true")
_USAGE = ("inputTokens", "outputTokens", "cachedReadTokens", "cachedWriteTokens")
# The protocol has a code for a missing login alone. The rest is read from each program's own words.
_TROUBLES: tuple[tuple[str, TroubleKind], ...] = (
    (r"credit balance|out of credits|insufficient[ _](?:funds|quota)|^402 ", "no_credit"),
    (r"^429 |rate.?limit|usage limit|exhausted|quota", "limited"),
    (r"^(?:-32000|401|403) |api.?key|unauthori[sz]ed|authentication", "bad_login"),
    (r"^5\d\d |overloaded|high demand|fetch failed|cannot connect", "overloaded"),
)
_MOST_MESSAGE = 200_000


class BridgeConfig(Record, frozen=True):
    """What the bridge is told."""

    argv: tuple[str, ...]
    table: str
    policy: permissions.Policy
    session: str = ""
    model: str = ""


class ToolCalls:
    """A call is described piece by piece, over several messages."""

    def __init__(self) -> None:
        self._open: dict[str, dict[str, Any]] = {}

    def note(self, update: dict[str, Any]) -> None:
        if "toolCallId" in update:
            known = self._open.setdefault(str(update["toolCallId"]), {})
            known |= {key: update[key] for key in ("kind", "title", "locations", "rawInput") if update.get(key)}

    def request(self, key: str, checkout: str) -> permissions.ToolRequest | None:
        """None where there is nothing to permit."""
        call = self._open.get(key, {})
        if call.get("kind") == "think":
            return None
        tool, given = _TOOLS.get(str(call.get("kind")), "Other"), part(call, "rawInput")
        if tool not in ("Edit", "Read"):
            return permissions.ToolRequest(
                tool, (str(given.get("command") or given.get("url") or call.get("title", "")),)
            )
        paths = (os.path.realpath(str(place.get("path")).replace("\0", "")) for place in parts(call.get("locations")))
        inside = os.path.realpath(checkout) + "/"
        return permissions.ToolRequest(
            tool, tuple(f"{path}/".removeprefix(inside).rstrip("/") or "." for path in paths)
        )

    def close(self, key: str) -> None:
        self._open.pop(key, None)

    def shown(self, key: str) -> str:
        call = self._open.get(key, {})
        paths = " ".join(str(place.get("path")) for place in parts(call.get("locations")))
        tool = _TOOLS.get(str(call.get("kind")), "Other")
        subject = part(call, "rawInput").get("command") or (tool != "Bash" and paths) or call.get("title", "")
        return f"{tool}: {subject}"


def policy_of(call: Invocation) -> permissions.Policy:
    project = [start for command in call.project_commands for start in shell.starts_of(command)]
    commands = (*_LOOKING, *guards.READING, *((*guards.WRITING, *project) if call.writes else ()))
    home = globs.literal(os.path.realpath(call.variables.get("HOME") or os.path.expanduser("~")))
    allow, deny = (
        tuple(re.sub(r"(?<=^(?:Read|Edit)\()~(?=/)", lambda _: f"/{home}", rule) for rule in rules)
        for rules in (call.agent.allow, call.agent.deny)
    )
    return permissions.Policy(allow, deny, call.writes, call.is_confined, commands, guards.DENIED)


class Acp:
    def __init__(self, call: Invocation) -> None:
        self.call = call
        self.state = AgentState()
        self._calls = ToolCalls()
        self._announced: set[str] = set()
        self._refused: set[str] = set()
        self._saying = self._said = ""
        self._tokens = Usage()

    @staticmethod
    def describe(agent: Agent, *, is_confined: bool) -> str:
        commands = "any command" if is_confined else "only git, file commands and the check"
        also = f"; also {', '.join(agent.allow)}" if agent.allow else ""
        never = ", ".join(("push", "gh and the like", *agent.deny))
        return f"is allowed, when it asks, to edit its own checkout and run {commands}{also}. Denied: {never}."

    @staticmethod
    def interactive(agent: Agent, session_id: str | None) -> list[str] | None:
        preset = acp_presets.preset_for(agent)
        if not preset.args:
            return None
        model = ["--model", agent.model] if agent.model else []
        return [*program(agent, "acp"), *model, *([preset.resume_flag, session_id] if session_id else [])]

    def launch(self) -> tuple[list[str], dict[str, str]]:
        call, agent, preset = self.call, self.call.agent, acp_presets.preset_for(self.call.agent)
        flags = (preset.model_flag, agent.model) if agent.model and preset.model_flag else ()
        argv = (*program(agent, "acp"), *preset.args, *flags, *agent.args)
        session, model = call.session.id if call.session else "", "" if flags else agent.model
        config = msgspec.json.encode(BridgeConfig(argv, call.table, policy_of(call), session, model)).decode()
        bridge = [sys.executable, "-P", "-m", "towpath.agents.acp_bridge", config]
        return bridge, preset.env | guards.lifted_by(agent.allow)

    def hear(self, line: str, *, stderr: bool) -> Iterator[Activity]:
        message = None if stderr else json_object(line)
        if message is None:
            yield Activity("output", line)
        elif "towpath" in message:
            yield from self._from_bridge(message)
        elif "error" in message:
            self._failed(part(message, "error"))
        elif self.state.session:  # until the prompt, a loaded session replays its past
            self._calls.note(part(message, "params", "toolCall"))
            yield from self._update(part(message, "params", "update"))
            if "stopReason" in part(message, "result"):
                yield from self._turn_ended(part(message, "result"))

    def _from_bridge(self, message: dict[str, Any]) -> Iterator[Activity]:
        key = str(message.get("id"))
        if message["towpath"] == "prompted":
            self.state.session = self.state.session or self.call.session or Session(self.call.name, key)
            self.state.completed = False
        elif message["towpath"] == "refused":
            self._refused.add(key)
            yield Activity("refused", self._calls.shown(key), str(message.get("way")))
        else:
            self.state.error = one_line(str(message.get("text")), 500)

    def _update(self, update: dict[str, Any]) -> Iterator[Activity]:
        kind = update.get("sessionUpdate")
        if kind == "agent_message_chunk":
            self._saying = (self._saying + str(part(update, "content").get("text", "")))[-_MOST_MESSAGE:]
        elif kind == "usage_update" and part(update, "cost").get("currency") == "USD":
            self._priced(number(part(update, "cost").get("amount")))
        elif kind in ("tool_call", "tool_call_update"):
            yield from self._finish_saying()
            self._said = ""
            yield from self._tool(str(update.get("toolCallId")), update)

    def _tool(self, key: str, update: dict[str, Any]) -> Iterator[Activity]:
        self._calls.note(update)
        is_over = update.get("status") in ("completed", "failed")
        is_told = is_over or (update.get("status") == "in_progress" and self._calls.shown(key).startswith("Bash"))
        if is_told and key not in self._refused and key not in self._announced:
            self._announced.add(key)
            yield Activity("ran", self._calls.shown(key))
        if not is_over:
            return
        if key not in self._refused:
            text = "\n".join(str(part(block, "content").get("text", "")) for block in parts(update.get("content")))
            if rail := guards.met_in(text):
                yield Activity("refused", self._calls.shown(key), guards.rule_past(self.call, rail))
            else:
                yield Activity("answered", text)
        self._calls.close(key)
        self._announced.discard(key)
        self._refused.discard(key)

    def _finish_saying(self) -> Iterator[Activity]:
        if self._saying:
            self._said, self._saying = self._saying, ""
            yield Activity("said", self._said)

    def _priced(self, total: float | None) -> None:
        """The cost is the session's, and runs on across resumes."""
        if total is not None and self.state.session:
            earlier = (self.call.session.total.cost_usd if self.call.session else None) or 0
            self.state.usage = replace(self._tokens, cost_usd=total - earlier if total >= earlier else total)
            self.state.session = replace(self.state.session, total=Usage(cost_usd=total))

    def _turn_ended(self, result: dict[str, Any]) -> Iterator[Activity]:
        yield from self._finish_saying()
        state, counts = self.state, part(result, "usage")
        spent = usage_from(counts, _USAGE)
        total, thought = (int(number(counts.get(name)) or 0) for name in ("totalTokens", "thoughtTokens"))
        if total >= spent.tokens + thought:  # else the output has them
            spent = replace(spent, output_tokens=spent.output_tokens + thought)
        if total < spent.tokens + spent.cache_read_tokens:  # input has the cache
            spent = replace(spent, input_tokens=max(0, spent.input_tokens - spent.cache_read_tokens))
        self._tokens += spent
        state.usage = replace(self._tokens, cost_usd=state.usage.cost_usd)
        state.completed = result["stopReason"] == "end_turn"
        state.error = "" if state.completed else f"its turn ended with {one_line(str(result['stopReason']))}"
        state.report = reports.from_message(self._said, self.call.role)
        state.trouble = reports.block_in(self._said)

    def _failed(self, error: dict[str, Any]) -> None:
        details = part(error, "data").get("details") or ""
        self.state.completed, self.state.error = False, one_line(f"{error.get('message')} {details}", 500)
        text = f"{error.get('code')} {self.state.error}"
        kind = next((kind for pattern, kind in _TROUBLES if re.search(pattern, text, re.IGNORECASE)), None)
        is_resuming = self.call.session is not None and self.state.session is None  # a new session will tell
        self.state.trouble = Trouble(kind, self.state.error) if kind and not is_resuming else None

    def conclude(self) -> None:
        """All that it has to say is in its messages."""

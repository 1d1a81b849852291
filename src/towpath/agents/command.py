"""Any program as an agent: the prompt on standard input, and an optional JSON file for its result."""

from collections.abc import Iterator

from towpath.agents import reports
from towpath.agents.adapter import AgentState, Invocation, json_object, number, part, usage_from
from towpath.model import Activity, Agent, UserError, one_line
from towpath.model.attempt import Trouble
from towpath.system.files import read_text

RESULT_FILE = "agent-result.json"
_USAGE = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


class CommandAgent:
    def __init__(self, call: Invocation) -> None:
        self.call = call
        self.state = AgentState()

    @staticmethod
    def describe(agent: Agent, *, is_confined: bool) -> str:
        rights = "in the sandbox" if is_confined else "with your own rights"
        return f"runs {rights}. `git push` from its checkout is blocked."

    @staticmethod
    def interactive(agent: Agent, session_id: str | None) -> None:
        """It has no session."""

    def launch(self) -> tuple[list[str], dict[str, str]]:
        agent = self.call.agent
        env = {"TOWPATH_MODEL": agent.model} if agent.model else {}
        if isinstance(agent.command, str):
            script = f'{agent.command} "$@"' if agent.args else agent.command
            return ["/bin/sh", "-c", script, "sh", *agent.args], env
        return [*(agent.command or ()), *agent.args], env

    def hear(self, line: str, *, stderr: bool) -> Iterator[Activity]:
        yield Activity("output", line)

    def conclude(self) -> None:
        state, path = self.state, self.call.folder / RESULT_FILE
        try:
            text = read_text(path) if path.is_file() else ""
        except UserError as problem:
            state.error = problem.cause
            return
        data = json_object(text) if text.strip() else {}
        if data is None:
            state.error = "Its TOWPATH_RESULT file is not a JSON object."
            return
        state.completed = True
        state.report = reports.from_object(data)
        state.usage = usage_from(part(data, "usage"), _USAGE, "cost_usd")
        reason = one_line(str(data.get("reason") or ""), 1000)
        if data.get("outcome") == "limited":
            state.trouble = Trouble("limited", reason or "It reached a usage limit.", number(data.get("retry_at")))
        else:
            state.trouble = reports.block_of(data)

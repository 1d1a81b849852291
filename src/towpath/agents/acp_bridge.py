"""Holds one conversation over the Agent Client Protocol, as a process of its own under the supervisor.

It prints each message of the agent, and its own decisions, as lines of JSON. So the supervisor reads it like any other
agent program, and does not pay for the protocol's library in memory.
"""

import asyncio
import json
import os
import sys
from typing import Any, cast

import acp
import msgspec
from acp import schema
from acp.connection import StreamDirection, StreamEvent

from towpath.agents import loop_detection, permissions
from towpath.agents.acp import BridgeConfig, ToolCalls
from towpath.agents.adapter import part
from towpath.model.text import MOST_LINE


def _print(message: dict[str, Any]) -> None:
    print(json.dumps(message), flush=True)


class Client:
    """It offers no files and no terminal: the agent works in its checkout by itself."""

    def __init__(self, config: BridgeConfig) -> None:
        self._config = config
        self._policy = config.policy._replace(checkout=os.getcwd())
        self._calls = ToolCalls()
        self.ended_on_refusal = False

    def observe(self, event: StreamEvent) -> None:
        if event.direction == StreamDirection.INCOMING:
            params = part(event.message, "params")
            update = part(params, "update")
            self._calls.note(update or part(params, "toolCall"))
            if update.get("sessionUpdate") in ("agent_message_chunk", "tool_call"):
                self.ended_on_refusal = False
            _print(event.message)

    async def session_update(self, **_: Any) -> None:
        """`observe` has printed it."""

    async def request_permission(
        self, session_id: str, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        request = self._calls.request(tool_call.tool_call_id, os.getcwd())
        refusal = permissions.refusal(request, self._policy) if request else None
        if refusal:
            self.ended_on_refusal = True
            _print({"towpath": "refused", "id": tool_call.tool_call_id, "way": refusal.way(self._config.table)})
        # Never "always": that would answer later requests unseen, and some programs store it.
        chosen = next((each for each in options if each.kind == ("reject_once" if refusal else "allow_once")), None)
        if chosen is None:
            return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))
        outcome = schema.AllowedOutcome(outcome="selected", option_id=chosen.option_id)
        return schema.RequestPermissionResponse(outcome=outcome)


async def _open_session(agent: acp.Agent, config: BridgeConfig) -> str:
    hello = await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
    if hello.protocol_version != acp.PROTOCOL_VERSION:
        raise ConnectionError(f"it speaks version {hello.protocol_version} of ACP, and Towpath {acp.PROTOCOL_VERSION}")
    opened: schema.NewSessionResponse | schema.LoadSessionResponse | None
    if session := config.session:
        if not (hello.agent_capabilities and hello.agent_capabilities.load_session):
            raise ConnectionError("it cannot load a session")
        opened = await agent.load_session(cwd=os.getcwd(), session_id=session, mcp_servers=[])
    else:
        opened = await agent.new_session(cwd=os.getcwd(), mcp_servers=[])
        session = opened.session_id
    if config.model:
        choices = (opened and opened.config_options) or ()
        option = next((each.id for each in choices if each.category == "model"), None)
        if option is None:
            raise ConnectionError(f"it offers no choice of model. Remove {config.table}.model, and use its `args`")
        await agent.set_config_option(config_id=option, session_id=session, value=config.model)
    return session


async def converse(config: BridgeConfig, prompt: str) -> None:
    client = Client(config)
    async with acp.spawn_agent_process(
        cast(acp.Client, client),
        *config.argv,
        env=os.environ,
        transport_kwargs={"stderr": None, "limit": MOST_LINE},
        observers=[client.observe],
    ) as (agent, _):
        session = await _open_session(cast(acp.Agent, agent), config)
        for text in (prompt, *loop_detection.NUDGES):
            _print({"towpath": "prompted", "id": session})
            client.ended_on_refusal = False
            await agent.prompt(session_id=session, prompt=[schema.TextContentBlock(type="text", text=text)])
            if not client.ended_on_refusal:
                return


def main(config: str) -> int:
    try:
        asyncio.run(converse(msgspec.json.decode(config, type=BridgeConfig), sys.stdin.buffer.read().decode()))
    except acp.RequestError:
        return 1  # `observe` has printed it
    except (OSError, ValueError) as error:
        _print({"towpath": "failed", "text": f"the conversation over ACP broke off: {error}"})
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))

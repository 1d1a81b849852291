import pytest

from towpath.agents.registry import ADAPTERS
from towpath.model.settings import Agent


@pytest.mark.parametrize(
    ("agent", "session", "argv"),
    [
        (Agent(kind="claude", model="opus", args=("--max-turns", "5")), "s", "claude --model opus --resume s"),
        (Agent(kind="claude", command=("npx", "claude")), None, "npx claude"),
        (Agent(kind="codex", model="gpt-5.5"), "s", "codex resume s -m gpt-5.5 --no-daemon"),
        (Agent(kind="codex"), None, "codex --no-daemon"),
    ],
)
def test_a_person_gets_the_agents_session_without_its_headless_flags(agent, session, argv):
    assert ADAPTERS[agent.kind].interactive(agent, session) == argv.split()


def test_a_command_agent_has_no_session_to_open():
    assert ADAPTERS["command"].interactive(Agent(kind="command", command="my-agent"), None) is None

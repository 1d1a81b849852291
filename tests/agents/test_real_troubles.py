"""The real programs meet a usage limit, a bad login and a wall of refusals."""

import re
import time

import pytest
from support.real_agents import KINDS
from support.scripted_model import INPUT, UsageLimit, bad_login, say, shell, write

pytestmark = pytest.mark.real_agents


@pytest.mark.parametrize("kind", KINDS)
def test_a_usage_limit_is_waited_out_in_the_same_session(real, kind):
    limit, resumed_at = UsageLimit(seconds=4), []

    def carry_on(request):
        resumed_at.append(time.time())
        return shell("echo second half >>a.txt")(request)

    real.use_subscription()
    real.employ(kind, attempts=1)  # so a spent try would call a person
    talk = real.at("build", write("a.txt", "first half"), limit, carry_on, say("Done."))

    real.run()

    assert real.on_main("a.txt") == "first half\nsecond half"
    assert talk.requests == real.model.requests
    assert resumed_at[0] >= limit.resets_at
    shown = real.json("show", "a")
    assert shown["usage"]["input_tokens"] == 3 * INPUT
    [rest] = [note["text"] for note in shown["history"] if note["kind"] == "limited"]
    assert re.search(r"paused for (\d+ ?ms|[0-4](\.\d)? ?s)\.", rest)  # the exact reset, and not the next whole minute


@pytest.mark.parametrize("kind", KINDS)
def test_a_bad_login_calls_a_person_at_once(real, kind):
    real.employ(kind)
    real.at("build", *[bad_login()] * 20)

    real.run(expect=1)

    ticket = real.ticket("a")
    assert ticket["state"] == "needs_person"
    assert "401" in ticket["reason"]
    assert len({request.session for request in real.model.requests}) == 1
    assert real.log().count("starts.") == 1


@pytest.mark.parametrize(
    ("kind", "agent", "step", "what", "setting"),
    [
        (
            "claude",
            {"sandbox": False},
            shell("make deploy"),
            "make deploy",
            'deploy *)" to agents.claude.allow',
        ),
        ("claude", {}, shell("touch $OUT/cache"), "touch $OUT/cache", "agents.claude.sandbox = false"),
        ("codex", {}, shell("touch $OUT/cache"), "touch $OUT/cache", "--add-dir"),
        ("codex", {}, write("../cache", "x"), "../cache", "--add-dir"),
        (
            "codex",
            {},
            shell("python3 -c 'import socket; socket.socket()'"),
            "import socket",
            "agents.codex.network = true",
        ),
        ("codex", {}, shell("gh pr list"), "gh pr list", 'TOWPATH_UNGUARDED = "gh"'),
        ("codex", {"model": "gpt-5.5"}, shell("rm -rf build"), "rm -rf build", "~/.codex/rules"),
    ],
    ids=["claude-rule", "claude-sandbox", "codex-sandbox", "codex-patch", "codex-socket", "codex-forge", "codex-rule"],
)
@pytest.mark.sampled
def test_repeated_refusals_stop_the_agent_and_name_the_setting(real, kind, agent, step, what, setting):
    real.employ(kind, agent, attempts=1, stage={"build": {"timeout": "60s"}})
    real.at("build", *[step] * 5, real.model.silence)

    real.run(expect=1)

    ticket = real.ticket("a")
    assert ticket["state"] == "needs_person"
    assert what in ticket["reason"] and setting in ticket["reason"]
    assert real.json("show", "a")["usage"]["input_tokens"] >= 3 * INPUT  # though the turn never ended

"""The parsers, on what the real programs printed and on what they never should."""

import json
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from towpath.agents.acp import Acp
from towpath.agents.adapter import Invocation
from towpath.agents.claude import Claude
from towpath.agents.codex import Codex, Rollout, trouble_in
from towpath.model.attempt import Result
from towpath.model.settings import Agent
from towpath.model.usage import Usage
from towpath.model.work import Session

STREAMS = Path(__file__).with_name("streams")


def lines_of(name):
    return (STREAMS / f"{name}.jsonl").read_text().splitlines()


def play(name, lines=None, *, role="review", session=None, stderr=False):
    kind = name.split("-")[0]
    agent = Agent(kind=kind, sandbox=False, env={"CODEX_HOME": str(STREAMS)})
    adapter = {"claude": Claude, "codex": Codex, "acp": Acp}[kind](Invocation(kind, agent, role, STREAMS, session))
    heard = [activity for line in lines or lines_of(name) for activity in adapter.hear(line, stderr=stderr)]
    adapter.conclude()
    return adapter.state, heard


def refusals(heard):
    return [(activity.text, activity.allow) for activity in heard if activity.kind == "refused"]


@pytest.mark.parametrize(
    ("name", "kind", "retry_at"),
    [
        ("claude-usage-limit-subscription", "limited", 1798195832),
        ("claude-usage-limit-apikey", "limited", None),
        ("claude-spend-limit", "limited", datetime(2027, 1, 1, tzinfo=UTC).timestamp()),
        ("claude-429", "limited", None),
        ("claude-credit", "no_credit", None),
        ("claude-401", "bad_login", None),
        ("claude-no-key", "bad_login", None),
        ("claude-529", "overloaded", None),
        ("codex-usage-limit-days", "limited", datetime(2026, 12, 27, 16, 27).timestamp()),
        ("codex-429", "limited", None),
        ("codex-429-long-retry-after", "limited", None),
        ("codex-credit", "no_credit", None),
        ("codex-401", "bad_login", None),
        ("codex-503-overloaded", "overloaded", None),
        ("codex-529", "overloaded", None),
        ("codex-stream-cut", "overloaded", None),
        ("codex-server-down", "overloaded", None),
        ("acp-gemini", "limited", None),
        ("acp-opencode", "no_credit", None),
    ],
)
def test_trouble_with_the_service_is_told_from_failed_work(name, kind, retry_at):
    state, _ = play(name)

    assert (state.trouble.kind, state.trouble.retry_at) == (kind, retry_at)
    assert not state.completed
    assert state.session
    assert state.hopeless == (name in ("claude-401", "codex-401", "codex-server-down"))


@pytest.mark.parametrize("name", ["claude-401", "codex-401"])
def test_a_bad_login_is_hopeless_from_the_first_retry(name):
    lines = lines_of(name)
    first = next(place for place, line in enumerate(lines) if "api_retry" in line or "Reconnecting" in line)

    assert play(name, lines[: first + 1])[0].hopeless


def test_a_retry_that_succeeds_is_no_trouble():
    claude, _ = play("claude-429-recover")
    codex, _ = play("codex", lines_of("codex-429-long-retry-after") + lines_of("codex-resume-1")[2:-1])

    assert claude.completed
    assert claude.trouble is None and codex.trouble is None


@pytest.mark.parametrize(
    ("name", "error"), [("claude-max-turns", "Reached maximum"), ("claude-resume-unknown", "No conversation found")]
)
def test_other_errors_are_plain_failures(name, error):
    state, _ = play(name)

    assert not state.completed and state.trouble is None
    assert state.error.startswith(error)
    assert (state.session is None) == (name == "claude-resume-unknown")


def test_words_that_only_resemble_a_login_error_stop_nothing():
    assert trouble_in("The model catalog in use is old, and a login shell is disabled", datetime.now()) is None


def test_codexs_reset_time_is_exact_only_where_the_rollout_agrees_with_the_message():
    text, now = play("codex-usage-limit")[0].error, datetime(2026, 12, 25, 9, 0)
    minute = datetime(2026, 12, 25, 10, 50).timestamp()

    assert trouble_in(text, now).retry_at == minute + 60
    assert trouble_in(text, now, minute + 32).retry_at == minute + 32
    assert trouble_in(text, now, minute - 3600).retry_at == minute + 60


def test_a_rollout_gives_the_last_full_window_of_this_turn_and_waits_for_whole_lines(tmp_path):
    def counted(**percents):
        windows = {name: {"used_percent": used, "resets_at": len(name)} for name, used in percents.items()}
        return json.dumps({"payload": {"type": "token_count", "rate_limits": windows}}) + "\n"

    path = tmp_path / "sessions/2026/12/25/rollout-2026-12-25T10-29-21-thread.jsonl"
    path.parent.mkdir(parents=True)
    rollout, seen, both = Rollout(tmp_path, "thread"), [], counted(primary=100, secondary=100)
    for text in (counted(primary=100, secondary=40), both[:30], both[30:], '{"payload": {"type": "task_started"}}\n'):
        with path.open("a") as file:
            file.write(text)
        rollout.catch_up()
        seen.append(rollout.resets_at)

    assert seen == [len("primary"), len("primary"), len("secondary"), None]


@pytest.mark.parametrize(("kind", "cost"), [("claude", pytest.approx(0.0026)), ("codex", None)])
def test_a_resumed_turn_counts_only_its_own_usage(kind, cost):
    first, _ = play(f"{kind}-resume-1")
    second, _ = play(f"{kind}-resume-2", session=first.session)

    assert second.session.id == first.session.id
    assert first.usage.tokens == 2 * second.usage.tokens
    assert msgspec.structs.astuple(second.usage) == (100, 50, 1000, 200, cost)


def test_a_killed_turn_keeps_its_session_and_the_usage_seen_so_far():
    state, _ = play("claude-kill9")

    assert state.session and not state.completed
    assert state.usage == Usage(200, 2, 2000, 400, None)


@pytest.mark.parametrize("name", ["claude-schema-never-called", "codex-schema-invalid"])
def test_a_turn_that_ends_well_without_the_schema_has_no_verdict(name):
    state, _ = play(name)

    assert state.completed and state.report.verdict is None


def test_codex_names_the_command_that_it_killed():
    assert play("codex-background")[0].cut_short == ["sleep 45; touch bgdone"]


def test_claudes_refusals_name_the_rule_that_would_allow_them():
    _, heard = play("claude-denied-default", role="write")

    assert refusals(heard) == [
        ("Write: /repo/hello.txt", 'add "Edit(//repo/hello.txt)" to agents.claude.allow'),
        (
            "Bash: git add -A && git commit -m hello",
            'add "Bash(git add *)", "Bash(git commit *)" to agents.claude.allow',
        ),
    ]
    assert "answered" not in [activity.kind for activity in heard]


def test_codexs_refusals_are_read_from_its_log_and_a_mere_mistake_is_not_one():
    _, heard = play("codex", (STREAMS / "codex-refusals.txt").read_text().splitlines(), role="write", stderr=True)

    assert [activity.kind for activity in heard] == [*["refused"] * 5, "output"]
    assert heard[0].text == "make deploy (Not today)"
    assert all("~/.codex/rules" in activity.allow for activity in heard[:3])
    assert all("agents.codex.sandbox = false" in activity.allow for activity in heard[3:5])


def test_an_mcp_call_that_needs_approval_is_a_refusal():
    [(text, allow)] = refusals(play("codex-mcp-denied")[1])

    assert text.startswith("eng.report") and "mcp_servers.eng.default_tools_approval_mode" in allow


def test_acp_programs_count_tokens_and_cost_each_in_its_own_way():
    assert play("acp-gemini")[0].usage == Usage(1200, 200, 4000, 0, None)
    assert play("acp-opencode")[0].usage == Usage(200, 100, 2000, 400, 0.0063)
    resumed, _ = play("acp-opencode", session=Session("acp", "s", Usage(cost_usd=0.004)))
    assert resumed.usage.cost_usd == pytest.approx(0.0023)


def test_an_acp_call_that_is_told_in_pieces_is_shown_whole():
    _, heard = play("acp-opencode")
    assert [activity.text for activity in heard if activity.kind == "ran"] == ["Edit: /repo/hello.txt", "Bash: touch x"]


NAMES = sorted(path.stem for path in STREAMS.glob("*.jsonl"))
AWKWARD = (
    "regain access on 2026-13-45 at 99:99 UTC",
    "usage limit, try again at Dec 31st, 9999 11:59 PM",
    "usage limit, try again at Xyz 99th, 0000 77:77 AM",
    "bash -c 'unclosed",
    "\x00\x1b[31m",
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.sampled_from(AWKWARD),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=5,
)
UNKNOWN_EVENTS = st.builds(lambda value: json.dumps({"type": "something.new", "message": value}), VALUES)


def places_in(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        if key not in ("tools", "slash_commands", "skills"):  # long lists that nothing reads
            yield from places_in(value[key])


def can_be_stored(state):
    result = Result("finished", state.error, report=state.report, trouble=state.trouble, usage=state.usage)
    return msgspec.json.decode(msgspec.json.encode(result), type=Result) == result


@settings(deadline=None, max_examples=150)
@given(st.sampled_from(NAMES), st.lists(st.text() | UNKNOWN_EVENTS, min_size=1, max_size=4), st.integers(0, 20))
def test_junk_and_unknown_events_change_no_conclusion(name, junk, place):
    lines = lines_of(name)
    clean, _ = play(name)
    noisy, _ = play(name, [*lines[:place], *junk, *lines[place:]])

    noisy.error = clean.error
    assert noisy == clean


@settings(deadline=None, max_examples=400)
@given(st.sampled_from(NAMES), st.data())
def test_any_value_in_any_field_still_gives_a_result_that_can_be_stored(name, data):
    events = [json.loads(line) for line in lines_of(name)]
    places = list(places_in(events))
    for index in data.draw(st.lists(st.integers(0, len(places) - 1), min_size=1, max_size=12)):
        holder, key = places[index]
        holder[key] = data.draw(VALUES)

    assert can_be_stored(play(name, [json.dumps(event) for event in events])[0])


@pytest.mark.parametrize("text", AWKWARD)
def test_a_date_that_cannot_be_is_no_reset_time(text):
    claude, _ = play("claude", [json.dumps({"type": "result", "is_error": True, "result": text})])
    codex, _ = play("codex", [json.dumps({"type": "turn.failed", "error": {"message": text}})])

    assert [state.trouble and state.trouble.retry_at for state in (claude, codex)] == [None, None]

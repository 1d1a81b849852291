"""Who pays, what an account's errors lead to, and what is booked."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.real_agents import KINDS
from support.scripted_model import error, say, shell, write
from support.simulation import Simulation

from towpath.agents import logins
from towpath.agents.adapter import Invocation
from towpath.agents.claude import Claude
from towpath.agents.codex import trouble_in
from towpath.core import State, budgets
from towpath.model import Agent, Result, Settings, Usage
from towpath.model.settings import Budget

SUBSCRIBER = {"claudeAiOauth": {"accessToken": "dummy-login", "expiresAt": 4e12, "scopes": ["user:inference"]}}


def log_in(home):
    (home / ".claude").mkdir(exist_ok=True)
    (home / ".claude/.credentials.json").write_text(json.dumps(SUBSCRIBER))


@pytest.mark.real_agents
@pytest.mark.parametrize(("agent", "used"), [({}, "dummy-login"), ({"use_key": True}, "dummy-key")])
@pytest.mark.sampled
def test_claude_codes_login_is_not_replaced_by_a_key_unless_the_settings_say_so(real, agent, used):
    log_in(real.home)
    real.employ("claude", agent)
    real.at("build", write("a.txt", "a"), say("Done."))
    said = real.run().stderr
    assert {request.login for request in real.model.requests} == {used}
    assert ("subscription. ANTHROPIC_API_KEY is not used" in said) == (not agent)
    assert ("at most $100.00 (budget.run_usd)" in said) == bool(agent)


@pytest.mark.real_agents
@pytest.mark.parametrize(("agent", "used"), [({}, "dummy-login"), ({"use_key": True}, "dummy-key")])
@pytest.mark.sampled
def test_nor_is_codexs(real, agent, used):
    config = real.home / ".codex/config.toml"
    config.write_text(config.read_text().replace('env_key = "CODEX_API_KEY"', "requires_openai_auth = true"))
    (real.home / ".codex/auth.json").write_text(json.dumps({"OPENAI_API_KEY": "dummy-login"}))
    real.employ("codex", agent)
    real.at("build", write("a.txt", "a"), say("Done."))
    assert "at most 20,000,000 tokens" in real.run().stderr
    assert {request.login for request in real.model.requests} == {used}


def test_a_plan_is_not_metered_and_a_key_is_used_where_it_is_the_only_login(tmp_path):
    env = {"HOME": str(tmp_path), "CODEX_API_KEY": "dummy", "ANTHROPIC_API_KEY": "dummy"}
    for kind in KINDS:
        assert logins.payer(Agent(kind=kind), env)[1:] == (True, ())
    (tmp_path / ".codex").mkdir()
    (tmp_path / ".codex/auth.json").write_text('{"tokens": {"access_token": "dummy"}}')
    assert logins.payer(Agent(kind="codex"), env) == ("your ChatGPT plan", False, ("CODEX_API_KEY",))
    assert logins.payer(Agent(kind="codex", env={"CODEX_API_KEY": "own"}), env).is_metered


@pytest.mark.parametrize(
    ("env", "settings"),
    [
        ({}, {"env": {"ANTHROPIC_API_KEY": "dummy"}}),
        ({}, {"apiKeyHelper": "echo dummy"}),
        ({}, {"env": {"CLAUDE_CODE_USE_VERTEX": 1}}),
        ({"ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_BASE_URL": "https://gateway.invalid"}, {}),
    ],
)
def test_a_key_that_was_meant_for_claude_code_is_metered_and_kept(tmp_path, env, settings):
    log_in(tmp_path)
    (tmp_path / ".claude/settings.json").write_text(json.dumps(settings))
    assert logins.payer(Agent(kind="claude"), {"HOME": str(tmp_path), **env})[1:] == (True, ())


@pytest.mark.parametrize(("billing", "is_metered"), [("stripe_subscription", False), ("prepaid", True)])
def test_on_a_mac_only_a_known_subscription_goes_without_a_cap(tmp_path, monkeypatch, billing, is_metered):
    monkeypatch.setattr(logins.host, "is_mac", lambda: True)
    (tmp_path / ".claude.json").write_text(json.dumps({"oauthAccount": {"billingType": billing}}))
    assert logins.payer(Agent(kind="claude"), {"HOME": str(tmp_path)}).is_metered == is_metered


@pytest.mark.parametrize(("counted", "is_spent"), [((), True), (("codex",), False)])
def test_an_attempt_that_states_no_cost_still_counts_unless_its_agent_is_not_metered(counted, is_spent):
    settings = Settings(agents={"claude": Agent(kind="claude")}, budget=Budget(run_usd=10.0, agents=counted))
    tx = SimpleNamespace(settings=settings, now=0.0, shared=(shared := State().shared), run=shared.run)
    budgets.book(tx, "claude", Usage(3_000_000))
    assert bool(tx.run.spent_budget) == is_spent


@pytest.mark.real_agents
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.sampled
def test_a_builder_can_run_uv_in_its_sandbox_and_not_write_to_the_checks_cache(real, kind):
    project = '[project]\nname = "p"\nversion = "0"\nrequires-python = ">=3"\n'
    real.commit({"pyproject.toml": project, ".gitignore": ".venv\nuv.lock\n"})
    (real.folder / "bin/uv").symlink_to(Path(sys.executable).with_name("uv"))
    real.employ(kind, setup=f"uv sync --offline --python {sys.executable}")
    commands = "uv run python -c 'print(6 * 7)' >a.txt; touch ~/.cache/uv/poison $XDG_CACHE_HOME/uv/poison"
    real.env["XDG_CACHE_HOME"] = str(real.home / ".cache")
    real.at("build", shell(commands), say("Done."))
    real.run()
    assert real.on_main("a.txt") == "42" and not (real.home / ".cache/uv/poison").exists()


@pytest.mark.real_agents
def test_an_unknown_model_pauses_the_account_with_one_question(real):
    real.employ("claude", slots=1)
    real.add("b", "c")
    real.model.reply_to = error(404, "not_found_error", "model: claude-none")
    real.run(expect=1)
    assert [row["state"] for row in real.json("status")["tickets"]].count("needs_person") == 1
    assert "".join(map(real.log, "abc")).count("claude starts") == 1


@pytest.mark.parametrize(
    "text",
    [
        "You hit your spend cap set in your workspace. Increase your spend cap to continue.",
        "To use Codex with your ChatGPT plan, upgrade to Plus",
    ],
)
def test_codexs_words_for_a_spent_account(text):
    assert trouble_in(text, None).kind == "no_credit"


def heard(claude, *events):
    for event in events:
        list(claude.hear(json.dumps(event), stderr=False))
    return claude.state


@pytest.mark.parametrize(
    "name", ["cloud_credential_error", "oauth_org_not_allowed", "account_on_hold", "verification_required"]
)
def test_claude_codes_names_for_an_account_that_needs_a_person(name):
    claude = Claude(Invocation("claude", Agent(kind="claude"), "write", Path("/")))
    state = heard(claude, {"type": "assistant", "error": name}, {"type": "result", "is_error": True, "result": "No."})
    assert state.trouble.kind in ("bad_login", "refused")


def test_an_unknown_error_that_two_tickets_meet_pauses_the_account():
    sim = Simulation(slots=1)
    sim.agent = lambda job: Result("failed", "It failed.", agent_error=f"Error req_{job.key}: the moon is full")
    for name in "abc":
        sim.add(name)
    sim.run()
    assert len(sim.attempts()) == 2
    assert [ticket.question.kind for ticket in sim.state.tickets.values() if ticket.question] == ["account"]


def test_the_documented_cost_is_booked_once_across_resumes():
    session, costs = None, []
    for total in (3.0, 3.5):
        claude = Claude(Invocation("claude", Agent(kind="claude"), "write", Path("/"), session))
        models = {"m": {"inputTokens": int(total * 100), "outputTokens": 1, "costUSD": total}}
        result = {"type": "result", "total_cost_usd": total, "modelUsage": models}
        state = heard(claude, {"type": "system", "subtype": "init", "session_id": "s"}, result)
        session, costs = state.session, [*costs, (state.usage.cost_usd, state.usage.input_tokens)]
    assert costs == [(3.0, 300), (0.5, 50)]


@pytest.mark.parametrize(("version", "word"), [("9.0.0", "newer"), ("2.1.9", "older")])
def test_doctor_says_who_pays_and_how_the_version_differs(repo, version, word):
    (repo.folder / "bin").mkdir()
    repo.script("bin/claude", f'#!/bin/sh\necho "{version} (Claude Code)$ANTHROPIC_API_KEY"\n')
    (repo.root / "towpath.toml").write_text('stages = ["claim", "build", "merge"]\n[agents.claude]\n')
    env = {"PATH": f"{repo.folder}/bin:{repo.env['PATH']}", "ANTHROPIC_API_KEY": "dummy-key"}
    said = " ".join(each["evidence"] for each in repo.json("doctor", env=env, expect=None)["findings"])
    assert f"version {version}, {word} than" in said and "the key in ANTHROPIC_API_KEY, by the token" in said

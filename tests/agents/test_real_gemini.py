"""The ACP adapter, with the real Gemini CLI."""

import json

import pytest
import tomlkit
from support.repo import REVIEWED, SHORT
from support.scripted_model import CACHE_READ, INPUT, OUTPUT, Reply, report, say, shell, write

pytestmark = pytest.mark.real_agents


@pytest.fixture
def gemini(real):
    real.install_gemini()
    return real


def employ(repo, agent=None, stages=SHORT, **settings):
    agents = {"gemini": {"kind": "acp", **(agent or {})}, **settings.pop("agents", {})}
    (repo.root / "towpath.toml").write_text(tomlkit.dumps({"stages": stages, **settings, "agents": agents}))
    repo.add("a")


def test_init_finds_it_and_it_builds_reviews_and_resumes_its_session(gemini):
    for other in ("claude", "codex"):
        (gemini.folder / "bin" / other).unlink()
    assert gemini.json("init")["agents"] == ["gemini"]
    path = gemini.root / "towpath.toml"
    path.write_text(tomlkit.dumps({**tomlkit.loads(path.read_text()).unwrap(), "stages": REVIEWED}))
    gemini.add("a")
    build = gemini.at("build", write("a.txt", "draft"), say("Done."), write("a.txt", "mended"), say("Mended."))
    gemini.at("code-review", report(verdict="fail", findings=[{"text": "Still a draft", "path": "a.txt"}]))
    last = gemini.at("code-review", write("a.txt", "mine"), say('It is sound.\n```json\n{"verdict": "pass"}\n```'))
    gemini.run()
    assert gemini.on_main("a.txt") == "mended"
    assert "a.txt: Still a draft" in build.requests[2].text
    assert "canceled" in last.answers[0]
    usage = gemini.json("show", "a")["usage"]
    counts = [usage[name] for name in ("input_tokens", "output_tokens", "cache_read_tokens", "cost_usd")]
    assert counts == [7 * INPUT, 7 * OUTPUT, 7 * CACHE_READ, None]


def test_the_settings_answer_its_requests_and_refusals_are_counted(gemini):
    employ(gemini, {"allow": ["Bash(seq *)"], "deny": ["Bash(rm *)"]}, attempts=1)
    outside = gemini.out / "outside"
    refused = ["rm README.md", f"touch {outside}", "git push", "make install"]
    talk = gemini.at("build", shell("seq 41 42"), *map(shell, refused), gemini.model.silence)
    gemini.run(expect=1)
    assert "41\n42" in talk.answers[0]
    assert not outside.exists()
    reason = gemini.ticket("a")["reason"]
    assert "was refused 4 times" in reason
    assert 'remove "Bash(rm *)" from agents.gemini.deny' in reason
    assert 'add "Bash(make *)" to agents.gemini.allow' in reason


@pytest.mark.thorough
def test_in_the_sandbox_it_may_run_anything_and_reach_nothing(gemini):
    employ(gemini, sandbox=True)
    talk = gemini.at("build", shell(f"uname >a.txt; echo x >{gemini.out}/outside"), say("Done."))
    gemini.run()
    assert gemini.on_main("a.txt") == "Linux"
    assert "Read-only file system" in talk.answers[0]


@pytest.mark.thorough
def test_a_bad_key_calls_a_person_and_spends_no_try(gemini):
    employ(gemini)
    body = json.dumps({"error": {"code": 401, "message": "API key not valid.", "status": "UNAUTHENTICATED"}})
    gemini.at("build", lambda request: Reply(body, 401, {"content-type": "application/json"}))
    gemini.run(expect=1)
    assert "gemini is not logged in" in gemini.ticket("a")["reason"]
    assert len(gemini.model.requests) == 1

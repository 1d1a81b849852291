"""Tickets through the real Claude Code and Codex, from the command line to the base branch."""

import pytest
import tomlkit
from support.calculators import PYTEST, with_pytest
from support.real_agents import KINDS
from support.repo import REVIEWED
from support.scripted_model import CACHE_READ, INPUT, OUTPUT, report, say, shell, write

pytestmark = pytest.mark.real_agents
PASS = report(verdict="pass", findings=[], summary="It does what the ticket asks.")


def asks_for(request, field):
    schema = request.tools["StructuredOutput"]["input_schema"] if request.is_anthropic else None
    return field in (schema or request.body["text"]["format"]["schema"])["required"]


def test_both_vendors_accept_a_concern_in_their_structured_answers(real):
    with_pytest(real)
    settings = {"stages": [*REVIEWED[:-1], "arm", "merge"], "check": PYTEST, "stage": {"arm": {"agent": "codex"}}}
    (real.root / "towpath.toml").write_text(tomlkit.dumps({**settings, "agents": {kind: {} for kind in KINDS}}))
    real.cli("add", "Drop a test", "--id", "a")
    real.at("build", shell("sed -i '/def test_odd/,$d' tests/test_half.py"), say("It is obsolete."))
    accepted = [{"id": "lost:tests/test_half.py", "why": "The ticket asks for it."}]
    answer = report(verdict="pass", findings=[], accepted=accepted, summary="Fine.")
    real.at("code-review", answer)
    real.at("arm", answer)
    real.run()
    (concern,) = real.json("show", "a")["evidence"]["concerns"]
    assert [each["by"] for each in concern["accepted"]] == ["code-review", "arm"]


@pytest.mark.parametrize(("builder", "arm"), [KINDS, KINDS[::-1]])
def test_seven_stages_land_a_ticket(real, builder, arm):
    real.commit({"Makefile": "test:\n\ttest ! -e greeting.txt || grep -q Hello greeting.txt\n"})
    real.cli("init")
    path = real.root / "towpath.toml"
    stage = {"brief": {"agent": builder}, "build": {"agent": builder}, "arm": {"agent": arm}}  # and none is skipped
    path.write_text(tomlkit.dumps({**tomlkit.loads(path.read_text()).unwrap(), "stage": stage}))
    real.cli("add", "Greet the world", "--id", "a")
    brief = real.at("brief", report(writes=["greeting.txt"], questions=[], summary="Begin with the Makefile."))
    build = real.at("build", write("greeting.txt", "Hello, wide world"), say("Add a greeting."))
    review = real.at("code-review", PASS)
    real.at("simplify", shell("sed -i 's/wide //' greeting.txt"), say("Drop a word."))
    last = real.at("arm", shell("cat greeting.txt"), PASS)

    real.run()

    shown = real.json("show", "a")
    receipts = {receipt["stage"]: receipt for receipt in shown["receipts"]}
    assert list(receipts) == ["claim", "brief", "build", "check", "code-review", "simplify", "arm", "merge"]
    assert {receipt["result"] for receipt in receipts.values()} == {"pass"}
    assert (receipts["build"]["by"], receipts["arm"]["by"]) == (builder, arm)
    assert receipts["arm"]["commit"] == receipts["simplify"]["commit"] != receipts["build"]["commit"]
    assert real.landed() == ["a"]
    assert real.git("show", "--format=", "--name-only", "main") == "greeting.txt"
    assert real.on_main("greeting.txt") == "Hello, world"
    assert "Add a greeting." in real.git("log", "-1", "--format=%b", "main")
    assert shown["writes"] == ["greeting.txt"]
    assert "Begin with the Makefile." in build.requests[0].text
    assert "Hello, world" in last.answers[0]
    assert asks_for(brief.requests[0], "writes")
    assert asks_for(review.requests[0], "verdict") and asks_for(last.requests[0], "verdict")
    assert [talk.requests[0].is_anthropic for talk in (build, last)] == [builder == "claude", arm == "claude"]
    assert real.model.unscripted == []
    assert len(real.git("worktree", "list").splitlines()) == 1


@pytest.mark.parametrize("kind", KINDS)
def test_a_finding_resumes_the_builders_session_and_usage_is_counted_once(real, kind):
    real.employ(kind, stages=REVIEWED)
    build = real.at("build", write("a.txt", "draft"), say("Done."), shell("echo mended >a.txt"), say("Mended."))
    real.at("code-review", report(verdict="fail", findings=[{"text": "Still a draft", "path": "a.txt"}]))
    real.at("code-review", PASS)

    real.run()

    assert real.on_main("a.txt") == "mended"
    assert len(build.requests) == 4
    assert "a.txt: Still a draft" in build.requests[2].text
    usage = real.json("show", "a")["usage"]
    counts = [usage["input_tokens"], usage["output_tokens"], usage["cache_read_tokens"]]
    assert counts == [6 * INPUT, 6 * OUTPUT, 6 * CACHE_READ]
    assert (usage["cost_usd"] is None) == (kind == "codex")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.sampled
def test_a_session_that_the_program_has_lost_gives_way_to_a_new_one(real, kind):
    def forget_and_fail(request):
        (real.home / (".claude/projects" if kind == "claude" else ".codex/sessions")).rename(real.out / "gone")
        return report(verdict="fail", findings=["Still a draft"])(request)

    real.employ(kind, stages=REVIEWED)
    real.at("build", write("a.txt", "draft"), say("Done."))
    real.at("code-review", forget_and_fail)
    second = real.at("build", shell("echo mended >a.txt"), say("Mended."))
    real.at("code-review", PASS)

    real.run()

    assert real.on_main("a.txt") == "mended"
    assert "Still a draft" in second.requests[0].text
    assert "could not be resumed" in real.log()


def employ_reviewer(real, kind, agent=None, **settings):
    """A shell script builds, so that only the review costs time."""
    agents = {"builder": real.agent("echo built >a.txt", "builder")}
    stage = {"build": {"agent": "builder"}, "code-review": {"agent": kind}}
    real.employ(kind, agent, stages=REVIEWED, agents=agents, stage=stage, **settings)


@pytest.mark.parametrize("kind", KINDS)
def test_praise_is_not_a_verdict(real, kind):
    employ_reviewer(real, kind, attempts=1)
    real.at("code-review", say("Looks good. Verdict: pass"), say("I said: pass"))

    real.run(expect=1)

    assert real.landed() == []
    assert "no verdict" in real.ticket("a")["reason"]


@pytest.mark.parametrize(("kind", "agent"), [("claude", {}), ("codex", {}), ("codex", {"sandbox": False})], ids=str)
@pytest.mark.sampled
def test_what_a_reviewer_writes_never_lands(real, kind, agent):
    employ_reviewer(real, kind, agent)
    meddle = shell("echo meddled >a.txt; git commit -qam Meddle")
    review = real.at("code-review", write("notes.txt", "mine"), meddle, PASS)

    real.run()

    assert len(review.answers) == 2
    assert real.files() == ["README.md", "a.txt"]
    assert real.on_main("a.txt") == "built"
    assert "Meddle" not in real.git("log", "--all", "--format=%s")

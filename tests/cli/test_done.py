"""`towpath done`, and the recipes in its documentation."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from support.real_agents import real  # noqa: F401
from support.scripted_model import say

DOCS = (Path(__file__).parents[2] / "docs/done.md").read_text()
NAMES = "implemented tested reviewed armed committed pushed ci integrated tracker-agrees no-stale-topology"
FIRST_STOP = {"hook_event_name": "Stop", "stop_hook_active": False}


def recipe(heading):
    return re.search(r"```\w+\n(.*?)```", DOCS.split(f"## {heading}\n")[1], re.DOTALL)[1]


def ask(repo, *args, expect):
    document = repo.json("done", *args, expect=expect)
    assert document["verdict"] == {0: "done", 1: "not_done", 3: "unknown"}[expect]
    assert all(q["evidence"] and (q["remedy"] or q["status"] in ("pass", "exempt")) for q in document["questions"])
    return {question["name"]: question for question in document["questions"]}


def having(questions, status):
    return [name for name, question in questions.items() if question["status"] == status]


def prepare(repo, *args, **settings):
    repo.configure(*args, **settings)
    repo.sh("git add towpath.toml; git commit -qm Settings")
    repo.add_remote()


def test_a_landed_ticket_is_done_once_the_base_is_pushed_and_while_it_stays_there(repo):
    stages = ["claim", "build", "code-review", "simplify", "arm", "merge"]
    prepare(repo, review="pass", arm="pass", check="true", stages=stages, scripts={"simplify": "echo tidy >>$T.txt"})
    repo.add("a")
    repo.run()
    questions = ask(repo, "a", expect=1)
    assert " ".join(questions) == NAMES
    assert having(questions, "fail") == ["pushed", "no-stale-topology"]

    repo.sh(questions["pushed"]["remedy"])
    for subject in (["a"], []):
        questions = ask(repo, *subject, expect=0)
        assert len(having(questions, "pass")) == 9 and "no pull request" in questions["ci"]["evidence"]

    repo.sh("git switch -qc mine; git commit -q --allow-empty -m Mine; echo x >x; git add x; git commit -qm X")
    assert "a is done" in repo.cli("done", "a").stdout
    assert "branch mine" in ask(repo, expect=1)["no-stale-topology"]["evidence"]

    repo.sh("git switch -q main; git revert --no-edit HEAD")
    assert having(ask(repo, "a", expect=1), "fail") == ["integrated"]
    repo.git("reset", "-q", "--hard", "HEAD~2")
    for subject in (["a"], []):
        assert {"integrated", "tracker-agrees"} <= set(having(ask(repo, *subject, expect=1), "fail"))


def test_a_stage_that_is_not_set_is_exempt_and_one_that_did_not_run_is_no_pass(repo):
    prepare(repo, land="push")
    repo.add("a")
    questions = ask(repo, "a", expect=1)
    assert having(questions, "pass") == ["tracker-agrees", "no-stale-topology"]
    assert questions["implemented"]["remedy"] == "towpath run"
    assert having(ask(repo, expect=1), "fail") == ["implemented", "integrated"]

    repo.run()
    assert having(ask(repo, "a", "--fetch", expect=0), "exempt") == ["tested", "reviewed", "armed", "ci"]
    repo.configure(review="pass", arm="pass", check="true", land="push")
    assert having(ask(repo, "a", expect=1), "fail") == ["tested", "reviewed", "armed"]
    assert ask(repo, "--only", "reviewed", expect=0)["reviewed"]["evidence"] == "Landed without it: a."

    repo.git("update-ref", "refs/heads/main", "main^", cwd=repo.remote)
    assert {"integrated", "pushed"} <= set(having(ask(repo, "a", "--fetch", expect=1), "fail"))


def test_a_ticket_that_a_person_takes_further_by_hand(repo):
    prepare(repo, review="pass", arm="fail 'Not yet.'", check="true", check_quick="true quick", attempts=1)
    repo.add("a", "b")
    repo.cli("cancel", "b")
    repo.run(expect=1)
    questions = ask(repo, "a", expect=1)
    assert {"implemented", "tested", "armed", "integrated"} <= set(having(questions, "fail"))
    assert questions["armed"]["remedy"] == "towpath retry a"
    assert ask(repo, "b", expect=1)["implemented"]["evidence"] == "It was cancelled."

    worktree = Path(repo.ticket("a")["worktree"])
    (worktree / "more.txt").write_text("More.\n")
    assert "more.txt" in ask(repo, "a", expect=1)["committed"]["evidence"]

    repo.sh("git merge -q --squash towpath/a; git commit -qm 'By hand'")
    questions = ask(repo, "a", expect=1)
    assert questions["integrated"]["status"] == "pass" and questions["armed"]["status"] == "fail"
    assert questions["tracker-agrees"]["evidence"] == "It is recorded as open, but its work is on main."


def test_receipts_are_for_one_patch_and_the_quick_check_is_not_the_check(repo):
    build = "echo a >a.txt; echo '# note' >>towpath.toml"  # a change to the settings waits for a person
    prepare(repo, build, review="pass", check="true", check_quick="true quick")
    repo.add("a", writes=["a.txt", "towpath.toml"])
    repo.run(expect=1)
    questions = ask(repo, "a", expect=1)
    assert questions["reviewed"]["status"] == "pass" and "Only `check_quick`" in questions["tested"]["evidence"]
    repo.commit({"a.txt": "Changed.\n"}, cwd=repo.ticket("a")["worktree"])
    assert "the work has changed" in ask(repo, "a", expect=1)["reviewed"]["evidence"]


def test_without_init_it_judges_git_and_leaves_no_state(repo):
    repo.add_remote()
    assert having(ask(repo, expect=0), "pass") == ["committed", "pushed", "no-stale-topology"]
    (repo.root / "odd \x1b[31m$(touch run).txt").write_text("Work.\n")
    said = repo.cli("done", expect=1).stdout
    assert "\x1b" not in said and "It is not committed, and not free of unsaved work" in said
    repo.sh(ask(repo, expect=1)["committed"]["remedy"])
    repo.sh(ask(repo, expect=1)["pushed"]["remedy"])
    ask(repo, expect=0)
    assert not (repo.root / ".git/towpath").exists()
    assert "nothing" in repo.cli("done", "nothing", expect=2).stderr


def test_what_cannot_be_read_is_unknown(repo):
    repo.add_remote()
    repo.git("remote", "set-url", "origin", str(repo.folder / "gone.git"))
    assert "pushed" in having(ask(repo, "--fetch", expect=3), "unknown")
    repo.git("remote", "set-url", "origin", str(repo.remote))
    (repo.root / ".git/towpath").mkdir(exist_ok=True)
    (repo.root / ".git/towpath/state.db").write_text("Not a database. " * 100)
    assert "tracker-agrees" in having(ask(repo, expect=3), "unknown")


def shell(repo, script, stdin="", cwd=None, **env):
    options = {"cwd": cwd or repo.root, "env": {**repo.env, **env}, "input": stdin}
    return subprocess.run(["sh", "-c", script], capture_output=True, text=True, **options)


def test_the_git_hook(repo):
    repo.add_remote()
    repo.script("repo/.git/hooks/pre-push", recipe("In a git hook"))
    head = repo.commit({"a.txt": "A.\n"})
    (repo.root / "forgotten.txt").write_text("B.\n")
    refused = shell(repo, "git push")
    assert refused.returncode and "forgotten.txt" in refused.stdout
    (repo.root / "forgotten.txt").unlink()
    repo.git("push")
    assert repo.git("rev-parse", "main", cwd=repo.remote) == head


def test_the_ci_step_in_a_shallow_detached_clone(repo):
    repo.commit({"a.txt": "A.\n"})
    repo.add_remote()
    repo.sh(f"git clone -q --depth 1 file://{repo.remote} ../job; git -C ../job checkout -q --detach")
    assert shell(repo, recipe("In CI"), cwd=repo.folder / "job").returncode == 0
    repo.commit({"generated.txt": "B.\n"}, cwd=repo.folder / "job")
    assert shell(repo, recipe("In CI"), cwd=repo.folder / "job").returncode == 1
    assert json.loads((repo.folder / "tmp/done.json").read_text())["verdict"] == "not_done"


def test_the_stop_hook_sends_the_agent_back_once(repo):
    command = json.loads(recipe("As Claude Code's Stop hook"))["hooks"]["Stop"][0]["hooks"][0]["command"]

    def stop(event, **env):
        done = shell(repo, command, event if isinstance(event, str) else json.dumps(event), **env)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout or "{}")

    repo.add_remote()
    assert stop(FIRST_STOP) == {}
    (repo.root / "draft.txt").write_text("Work.\n")
    reply = stop({**FIRST_STOP, "cwd": str(repo.root)}, cwd=repo.home)
    assert reply["decision"] == "block" and "draft.txt" in reply["reason"]
    assert stop(FIRST_STOP, TOWPATH_CHECKOUT=str(repo.root)) == {}
    for event in ({**FIRST_STOP, "stop_hook_active": True}, "not JSON", {**FIRST_STOP, "cwd": str(repo.home)}):
        assert list(stop(event)) == ["systemMessage"]
    (repo.root / "towpath.toml").write_text("slots = ")
    assert "not valid TOML" in stop(FIRST_STOP)["systemMessage"]


@pytest.mark.real_agents
def test_the_real_claude_code_is_sent_back_once(real):  # noqa: F811
    real.commit({".claude/settings.json": recipe("As Claude Code's Stop hook")})
    real.add_remote()
    (real.root / "draft.txt").write_text("Work.\n")
    talk = real.model.script("Tidy the shed", say("All done."), say("A draft remains."), say("Not asked for."))
    assert real.sh("claude -p 'Tidy the shed' </dev/null") == "A draft remains."
    assert ["work is unfinished" in request.text for request in talk.requests] == [False, True]

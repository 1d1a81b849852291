"""Whatever changes while a ticket is on its way to the base, it lands only if it may land then."""

import json
import subprocess
from pathlib import Path

import pytest
from support.repo import TOWPATH, WRITE_OWN_FILE, until


def stop_in_the_queue(repo, build=WRITE_OWN_FILE, **settings):
    """Returns the settings, with a check that no longer waits."""
    settings = {"check_quick": "true", "check": f"{repo.hold} check", **settings}
    repo.configure(build, **settings)
    repo.add("a")
    engine = repo.start()
    repo.reached("check")
    repo.cli("stop")
    repo.finish(engine, expect=1)
    repo.release("check")
    return settings


def test_a_draft_that_is_adopted_back_is_built_and_reviewed_before_it_lands(repo):
    repo.add_remote()
    build = 'if [ -e "$OUT/crash" ]; then echo broken >a.txt; exit 1; fi; echo sound >a.txt'
    stop_in_the_queue(repo, build, review="pass", attempts=1)
    other = repo.clone()
    (other / "towpath.toml").write_text((repo.root / "towpath.toml").read_text())
    (repo.out / "crash").touch()
    repo.cli("adopt", "--yes", cwd=other)
    repo.run(expect=1, cwd=other)
    (repo.out / "crash").unlink()
    repo.cli("adopt", "--yes")
    repo.commit({"moved": "x\n"})
    repo.run()
    assert repo.on_main("a.txt") == "sound"
    assert repo.starts("a")[-2:] == ["build", "code-review"]


def test_work_for_one_base_does_not_land_on_another(repo):
    repo.git("branch", "release")
    settings = stop_in_the_queue(repo, base="main")
    repo.configure(**settings | {"base": "release"})
    repo.run(expect=1)
    assert "It was built for main, and the base is now release" in repo.ticket("a")["reason"]
    assert repo.files("release") == repo.files("main") == ["README.md"]


@pytest.mark.parametrize(
    ("change", "stopped_by"),
    [({"review": "fail no"}, "found 1 problem"), ({"merge": {"protected": ["a.txt"]}}, "how work is checked")],
)
def test_a_rule_that_is_added_holds_for_a_ticket_that_is_already_queued(repo, change, stopped_by):
    repo.configure(**stop_in_the_queue(repo), **change, attempts=1)
    repo.run(expect=1)
    assert stopped_by in repo.ticket("a")["reason"]
    assert repo.landed() == []


def test_a_title_that_is_edited_in_the_queue_is_the_one_that_lands(repo):
    stop_in_the_queue(repo)
    repo.cli("edit", "a", "--title", "A better title")
    repo.run()
    assert (repo.git("log", "-1", "--format=%s"), repo.starts("a")) == ("A better title", ["build"])


def test_a_repair_of_the_base_does_not_land_a_ticket_that_a_person_holds(repo):
    repo.configure(check="test -e repaired")
    repo.add("a")
    repo.run(expect=1)
    shell = repo.script("shell", f"#!/bin/sh\necho half >a.txt; {repo.hold} shell; echo whole >a.txt\n")
    person = subprocess.Popen([TOWPATH, "takeover", "a", "--shell"], cwd=repo.root, env={**repo.env, "SHELL": shell})
    repo.reached("shell")
    repo.commit({"repaired": "x\n"})
    repo.run(expect=1)
    assert (repo.landed(), repo.json("show", "a")["question"]) == ([], "takeover")
    repo.release("shell")
    assert person.wait(60) == 0
    repo.run()
    assert repo.on_main("a.txt") == "whole"


def test_handing_a_ticket_back_does_not_make_it_the_repair_of_a_red_base(repo):
    repo.configure(check="test -e repaired")
    repo.add("a")
    repo.run(expect=1)
    repo.cli("takeover", "a", "--shell", env={"SHELL": "/bin/true"})
    repo.run(expect=1)
    assert (repo.json("show", "a")["question"], repo.starts("a")) == ("red_base", ["build"])


def test_a_check_of_only_what_changed_covers_a_whole_batch(repo):
    changed_only = '! git diff --name-only "$TOWPATH_BASE" | grep -x bad.txt'
    check = f'[ "$TOWPATH_TICKET" != first ] || {repo.hold} first; {changed_only}'
    build = f"[ $T = first ] || hold $T; {WRITE_OWN_FILE}"
    repo.configure(build, check=check, check_quick="true", attempts=1, check_slots=2)
    names = ["bad", "b", "c"]
    repo.add("first", *names)
    engine = repo.start()
    repo.reached("first")
    for name in names:
        repo.release(name)
        until(lambda name=name: repo.ticket(name)["stage"] == "merge")
    repo.release("first")
    repo.finish(engine, expect=1)
    assert sorted(repo.landed()) == ["b", "c", "first"]


def test_done_accepts_a_review_that_came_before_the_build(repo):
    stages = ["claim", "tests", "plan-review", "build", "merge"]
    own = {"tests": {"kind": "agent"}, "plan-review": {"kind": "review"}}
    repo.configure(stages=stages, stage=own, scripts={"tests": "echo t >test.txt", "plan-review": "pass"})
    repo.add("a")
    repo.run()
    assert repo.json("done", "a", "--only", "reviewed")["verdict"] == "done"


def test_a_stage_named_like_one_of_the_engines_counters_has_its_own_tries(repo):
    own = {"red_base": {"kind": "command", "command": "false"}}
    repo.configure("echo $N >a.txt", stages=["claim", "build", "red_base", "merge"], stage=own, attempts=2)
    repo.add("a")
    repo.run(expect=1)
    assert "red_base failed 2 times" in repo.ticket("a")["reason"]


def test_a_fallback_is_told_how_it_answers_and_not_how_the_stages_own_agent_does(repo):
    limited = """result '{"outcome": "limited"}'"""
    claude = repo.script("claude", '#!/bin/sh\ncat >"$OUT/claudes-prompt"; exit 1\n')
    agents = {
        "first": repo.agent(limited, "first", fallback="claude"),
        "claude": {"kind": "claude", "command": claude, "sandbox": False},
    }
    repo.configure(review="pass", agents=agents, stage={"code-review": {"agent": "first"}}, attempts=1)
    repo.add("a")
    repo.run(expect=1)
    assert "as your structured output" in repo.read("claudes-prompt")
    assert "TOWPATH_RESULT" not in repo.read("claudes-prompt")


def test_an_agent_cannot_approve_from_a_checkout_at_any_depth(repo):
    repo.configure(stages=["claim", "build", "ok", "merge"], stage={"ok": {"kind": "approval"}})
    repo.add("a")
    repo.run(expect=1)
    deeper = Path(repo.ticket("a")["worktree"]).parent / "pool/1"
    refused = repo.cli("approve", "a", "--json", env={"TOWPATH_CHECKOUT": str(deeper)}, expect=2)
    assert "Only a person" in json.loads(refused.stdout)["error"]["cause"]

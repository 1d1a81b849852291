import shutil
import subprocess
from pathlib import Path

import pytest
from support import fakes
from support.yard import WRITE_OWN_FILE, until

OFTEN = {"every": "200ms"}
REF = "refs/towpath/checkpoints/a"


def pushed(yard, spec):
    done = subprocess.run(["git", "show", spec], cwd=yard.remote, env=yard.env, capture_output=True, text=True)
    return done.stdout.strip()


def everything_on_remote(yard):
    listing = ["git", "cat-file", "--batch-all-objects", "--batch"]
    return subprocess.run(listing, cwd=yard.remote, env=yard.env, capture_output=True).stdout.decode(errors="replace")


def test_checkpoints_leave_the_machine_touch_nothing_and_carry_on_while_the_engine_is_dead(yard):
    yard.add_remote()
    state = 'git status --porcelain=v2 -b | md5sum; md5sum <"$(git rev-parse --git-path index)"'
    yard.configure(
        f'echo 1 >a.txt; git add a.txt; echo 2 >a.txt; ({state}) >"$OUT/before"; hold one; ({state}) >"$OUT/after"\n'
        "echo 3 >a.txt; hold two",
        checkpoint=OFTEN,
        land="push",
    )
    yard.add("a")
    engine = yard.start()
    until(lambda: pushed(yard, f"{REF}:a.txt") == "2")
    assert yard.git("log", "-1", "--format=%s", REF, cwd=yard.remote) == "checkpoint: unreviewed, unverified"
    yard.kill(engine)
    yard.release("one")
    until(lambda: pushed(yard, f"{REF}:a.txt") == "3")
    assert yard.read("before").split()[0] == yard.read("after").split()[0]
    yard.release("two")
    yard.run()
    assert "checkpoint" not in yard.git("log", "--format=%s", "main", cwd=yard.remote)
    assert "checkpoints" not in yard.git("ls-remote", "origin")


def test_a_remote_checkpoint_stays_until_its_work_is_on_the_remotes_base(yard):
    yard.add_remote()
    yard.configure()
    yard.add("a")
    yard.run()
    yard.run()
    assert pushed(yard, f"{REF}:a.txt") == "a"
    yard.git("push", "-q")
    yard.run()
    assert pushed(yard, f"{REF}:a.txt") == ""


def test_a_failing_push_shows_in_status_fails_the_run_and_is_made_later(yard):
    yard.add_remote()
    yard.remote.rename(yard.folder / "away")
    yard.configure()
    yard.add("a")
    yard.run(expect=1)
    assert yard.landed() == ["a"]
    assert "not reaching origin" in yard.cli("status").stdout
    (yard.folder / "away").rename(yard.remote)
    yard.run()
    assert pushed(yard, f"{REF}:a.txt") == "a"
    assert yard.json("status")["alerts"] == []


def test_a_remote_that_refuses_the_namespace_gets_branches(yard):
    yard.add_remote()
    yard.script("remote.git/hooks/update", "#!/bin/sh\ncase $1 in refs/heads/*) ;; *) exit 1;; esac\n")
    yard.configure(f"{WRITE_OWN_FILE}; exit 1", attempts=1)
    yard.add("a")
    yard.run(expect=1)
    assert pushed(yard, "towpath-saved/checkpoints/a:a.txt") == "a"
    assert [(t["id"], t["draft"]) for t in yard.json("adopt", cwd=yard.clone())["tickets"]] == [("a", True)]


def test_the_person_is_told_where_checkpoints_go_and_what_they_would_carry(yard):
    yard.add_remote()
    yard.commit({"mine": "x\n"})
    yard.configure()
    for said in (yard.cli("init").stdout, yard.run().stderr):
        assert "pushed to origin" in said and "1 unpushed commit of yours" in said
    yard.configure(checkpoint={"push": False})
    yard.add("a")
    yard.run()
    assert "towpath" not in yard.git("ls-remote", "origin")


@pytest.mark.parametrize("how", ["", "git add -A; git commit -qm key", "git add -A; git commit -qm key; rm key.py"])
def test_a_live_looking_key_reaches_neither_the_remote_nor_the_base_and_the_rest_is_pushed(yard, how):
    yard.add_remote()
    token = fakes.github_token()
    yard.configure(
        f"""
        if [ $N = 1 ]; then {WRITE_OWN_FILE}; printf '\\nKEY = "{token}"\\n' >key.py; {how or "true"}
        else rm -f key.py; fi""",
        land="push",
    )
    yard.add("a")
    output = yard.run(expect=1)
    reason = yard.ticket("a")["reason"]
    assert "key.py:2" in reason and "rotate" in reason
    assert token not in output.stdout + output.stderr + yard.cli("show", "a").stdout
    assert pushed(yard, f"{REF}:a.txt") == "a"
    yard.cli("reject", "a", "Remove it")
    yard.run()
    assert yard.landed(yard.remote) == ["a"]
    assert token not in everything_on_remote(yard)


def test_with_no_remote_a_key_still_does_not_land_until_a_person_allows_it(yard):
    yard.configure(f"echo 'KEY = \"{fakes.github_token()}\"' >a.txt")
    yard.add("a")
    yard.run(expect=1)
    yard.cli("retry", "a")
    yard.run(expect=1)
    yard.cli("approve", "a", expect=2)
    yard.cli("allow", "a")
    yard.run()
    assert (yard.landed(), yard.starts("a")) == (["a"], ["build"])


def test_a_key_in_a_tickets_text_is_not_pushed(yard):
    yard.add_remote()
    token = fakes.github_token()
    yard.configure()
    yard.add("a", body=f"Use the token {token}")
    yard.run(expect=1)
    assert "ticket's text" in yard.ticket("a")["reason"]
    assert token not in everything_on_remote(yard)


def test_a_reviewers_private_finding_goes_to_a_person_and_lists_what_was_pushed(yard):
    yard.add_remote()
    finding = '{"verdict": "fail", "findings": [{"text": "It is hunter2", "path": "door", "kind": "secret"}]}'
    yard.configure(f"{WRITE_OWN_FILE}; echo hunter2 >door", review=f"hold a; result '{finding}'")
    yard.add("a")
    engine = yard.start()
    until(lambda: pushed(yard, f"{REF}:door"))
    yard.release("a")
    yard.finish(engine, expect=1)
    reason = yard.ticket("a")["reason"]
    assert REF in reason and "rotate" in reason and "hunter2" not in reason
    assert yard.starts("a") == ["build", "code-review"]
    assert "door" not in yard.git("log", "--name-only", REF, cwd=yard.remote)
    yard.cli("allow", "a")
    yard.run()


def move_to_a_fresh_clone(yard):
    settings = (yard.repo / "towpath.toml").read_text()
    clone = yard.clone()
    (clone / "towpath.toml").write_text(settings)
    return clone


@pytest.mark.slow
def test_eight_agents_and_their_clone_die_and_a_fresh_clone_finishes_their_drafts(yard):
    yard.add_remote()
    yard.configure(
        "if [ -e $T.txt ]; then echo finished >>$T.txt; else echo draft >$T.txt; [ $T = last ] || hold $T; fi",
        review="pass",
        slots=8,
        land="push",
        checkpoint={"every": "500ms"},
    )
    names = yard.add_many(8)
    yard.add("last", after="t00", body="Comes last.")
    engine = yard.start()
    until(lambda: all(pushed(yard, f"refs/towpath/checkpoints/{name}:{name}.txt") for name in names))
    yard.kill_everything()
    engine.wait()
    clone = move_to_a_fresh_clone(yard)
    shutil.rmtree(yard.repo)
    shutil.rmtree(yard.home / ".local")
    yard.repo = clone

    assert "last" in yard.cli("adopt").stdout
    assert yard.json("status")["tickets"] == []
    yard.cli("adopt", "--yes")
    yard.run()
    landed = yard.landed(yard.remote)
    assert sorted(landed) == ["last", *names] and landed.index("t00") < landed.index("last")
    assert all(yard.on_main(f"{name}.txt", yard.remote) == "draft\nfinished" for name in names)
    assert "draft" in yard.prompt("t00") and "unreviewed draft" in yard.prompt("t00", "code-review")
    assert "Comes last." in yard.prompt("last")
    assert yard.json("adopt", cwd=yard.clone("third"))["tickets"] == []


def test_the_earlier_engine_stops_at_its_next_push_and_brings_no_landed_ticket_back(yard):
    yard.add_remote()
    yard.configure(
        "if [ -e a.txt ]; then echo second >>a.txt; else echo draft >a.txt; hold a; echo late >>a.txt; fi",
        land="push",
        checkpoint=OFTEN,
    )
    yard.add("a")
    engine = yard.start()
    until(lambda: pushed(yard, f"{REF}:a.txt"))
    clone = move_to_a_fresh_clone(yard)
    yard.cli("adopt", "--yes", cwd=clone)
    yard.run(cwd=clone)
    yard.release("a")
    yard.finish(engine, expect=1)
    assert "Another clone" in yard.ticket("a")["reason"]
    assert (yard.landed(yard.remote), yard.on_main("a.txt", yard.remote)) == (["a"], "draft\nsecond")
    (rescued,) = yard.git("for-each-ref", "--format=%(refname)", "refs/towpath/rescued", cwd=yard.remote).split()
    assert "late" in pushed(yard, f"{rescued}:a.txt")
    assert yard.json("adopt", cwd=yard.clone("third"))["tickets"] == []


def test_answers_travel_but_approvals_do_not_and_a_ticket_can_be_taken_back(yard):
    yard.add_remote()
    yard.configure(
        'basename "$(dirname "$(git rev-parse --git-common-dir)")" >>a.txt',
        scripts={"brief": """grep -q Blue "$OUT/prompt-a-brief-1" || result '{"questions": "Which colour?"}'"""},
        stages=["claim", "brief", "build", "gate", "ci", "merge"],
        stage={
            "brief": {"agent": "agent"},
            "gate": {"kind": "approval"},
            "ci": {"kind": "wait", "probe": "exit 77", "every": "1ms"},
        },
    )
    yard.add("a")
    for decision in (["answer", "a", "Blue"], ["approve", "a"]):
        yard.run(expect=1)
        yard.cli(*decision)
    yard.run(expect=1)
    clone = move_to_a_fresh_clone(yard)
    yard.cli("adopt", "--yes", cwd=clone)
    yard.run(cwd=clone, expect=1)
    assert yard.json("show", "a", cwd=clone)["stage"] == "gate"

    yard.run(expect=1)
    assert "towpath adopt a" in yard.ticket("a")["commands"]
    yard.cli("adopt", "a", "--yes")
    yard.run(expect=1)
    assert Path(yard.ticket("a")["worktree"], "a.txt").read_text() == "repo\nother\nrepo\n"


def test_two_clones_with_their_own_tickets_share_a_remote(yard):
    yard.add_remote()
    yard.configure(land="push")
    clone = move_to_a_fresh_clone(yard)
    for name, folder in (("a", yard.repo), ("b", clone), ("c", yard.repo), ("a2", clone)):
        yard.cli("add", name, "--id", name, cwd=folder)
        yard.run(cwd=folder)
    assert yard.landed(yard.remote) == ["a", "b", "c", "a2"]


def test_checkpoint_all_rescues_any_worktree_and_restore_brings_it_back_elsewhere(yard):
    yard.add_remote()
    token = fakes.github_token()
    yard.sh("git worktree add -q ../mine -b mine; git worktree add -q ../gone; rm -r ../gone")
    mine = yard.folder / "mine"
    yard.sh("echo 1 >f; git add f; git commit -qm f; echo 2 >f; git add f; echo 3 >f; echo new >new", cwd=mine)
    (yard.repo / "key").write_text(f"token = {token}\n")
    state = "git status --porcelain; git diff; git diff --cached; git rev-parse HEAD"
    before = yard.sh(state, cwd=mine)
    said = yard.cli("checkpoint", "--all", expect=1).stdout
    assert "Not pushed: key:1" in said and "Not saved" in said
    assert yard.sh(state, cwd=mine) == before
    assert token not in said + everything_on_remote(yard)

    clone = yard.clone()
    assert "mine-" in yard.cli("restore", cwd=clone).stdout
    restored = yard.json("restore", "mine", cwd=clone)["worktree"]
    assert yard.sh(state, cwd=restored) == before
    assert "not an empty folder" in yard.cli("restore", "mine", cwd=clone, expect=2).stderr

import shutil
import subprocess
from pathlib import Path

import pytest
from support import fakes
from support.repo import WRITE_OWN_FILE, until

OFTEN = {"every": "200ms"}
REF = "refs/towpath/checkpoints/a"


def pushed(repo, spec):
    done = subprocess.run(["git", "show", spec], cwd=repo.remote, env=repo.env, capture_output=True, text=True)
    return done.stdout.strip()


def everything_on_remote(repo):
    listing = ["git", "cat-file", "--batch-all-objects", "--batch"]
    return subprocess.run(listing, cwd=repo.remote, env=repo.env, capture_output=True).stdout.decode(errors="replace")


def test_checkpoints_leave_the_machine_touch_nothing_and_carry_on_while_the_engine_is_dead(repo):
    repo.add_remote()
    state = 'git status --porcelain=v2 -b | md5sum; md5sum <"$(git rev-parse --git-path index)"'
    repo.configure(
        f'echo 1 >a.txt; git add a.txt; echo 2 >a.txt; ({state}) >"$OUT/before"; hold one; ({state}) >"$OUT/after"\n'
        "echo 3 >a.txt; hold two",
        checkpoint=OFTEN,
        land="push",
    )
    repo.add("a")
    engine = repo.start()
    until(lambda: pushed(repo, f"{REF}:a.txt") == "2")
    assert repo.git("log", "-1", "--format=%s", REF, cwd=repo.remote) == "checkpoint: unreviewed, unverified"
    repo.kill(engine)
    repo.release("one")
    until(lambda: pushed(repo, f"{REF}:a.txt") == "3")
    assert repo.read("before").split()[0] == repo.read("after").split()[0]
    repo.release("two")
    repo.run()
    assert "checkpoint" not in repo.git("log", "--format=%s", "main", cwd=repo.remote)
    assert "checkpoints" not in repo.git("ls-remote", "origin")


def test_a_remote_checkpoint_stays_until_its_work_is_on_the_remotes_base(repo):
    repo.add_remote()
    repo.configure()
    repo.add("a")
    repo.run()
    repo.run()
    assert pushed(repo, f"{REF}:a.txt") == "a"
    repo.git("push", "-q")
    repo.run()
    assert pushed(repo, f"{REF}:a.txt") == ""


def test_a_failing_push_shows_in_status_fails_the_run_and_is_made_later(repo):
    repo.add_remote()
    repo.remote.rename(repo.folder / "away")
    repo.configure()
    repo.add("a")
    repo.run(expect=1)
    assert repo.landed() == ["a"]
    assert "not reaching origin" in repo.cli("status").stdout
    (repo.folder / "away").rename(repo.remote)
    repo.run()
    assert pushed(repo, f"{REF}:a.txt") == "a"
    assert repo.json("status")["alerts"] == []


def test_a_remote_that_refuses_the_namespace_gets_branches(repo):
    repo.add_remote()
    repo.script("remote.git/hooks/update", "#!/bin/sh\ncase $1 in refs/heads/*) ;; *) exit 1;; esac\n")
    repo.configure(f"{WRITE_OWN_FILE}; exit 1", attempts=1)
    repo.add("a")
    repo.run(expect=1)
    assert pushed(repo, "towpath-saved/checkpoints/a:a.txt") == "a"
    assert [(t["id"], t["draft"]) for t in repo.json("adopt", cwd=repo.clone())["tickets"]] == [("a", True)]


def test_the_person_is_told_where_checkpoints_go_and_what_they_would_carry(repo):
    repo.add_remote()
    repo.commit({"mine": "x\n"})
    repo.configure()
    for said in (repo.cli("init").stdout, repo.run().stderr):
        assert "pushed to origin" in said and "not push the 1 commit that you made" in said
    repo.configure(checkpoint={"push": False})
    repo.add("a")
    repo.run()
    assert "towpath" not in repo.git("ls-remote", "origin")


@pytest.mark.parametrize("how", ["", "git add -A; git commit -qm key", "git add -A; git commit -qm key; rm key.py"])
@pytest.mark.sampled
def test_a_live_looking_key_reaches_neither_the_remote_nor_the_base_and_the_rest_is_pushed(repo, how):
    repo.add_remote()
    token = fakes.github_token()
    repo.configure(
        f"""
        if [ $N = 1 ]; then {WRITE_OWN_FILE}; printf '\\nKEY = "{token}"\\n' >key.py; {how or "true"}
        else rm -f key.py; fi""",
        land="push",
    )
    repo.add("a")
    output = repo.run(expect=1)
    reason = repo.ticket("a")["reason"]
    assert "key.py:2" in reason and "rotate" in reason
    assert token not in output.stdout + output.stderr + repo.cli("show", "a").stdout
    assert pushed(repo, f"{REF}:a.txt") == "a"
    repo.cli("reject", "a", "Remove it")
    repo.run()
    assert repo.landed(repo.remote) == ["a"]
    assert token not in everything_on_remote(repo)


def test_with_no_remote_a_key_still_does_not_land_until_a_person_allows_it(repo):
    repo.configure(f"echo 'KEY = \"{fakes.github_token()}\"' >a.txt")
    repo.add("a")
    repo.run(expect=1)
    repo.cli("retry", "a")
    repo.run(expect=1)
    repo.cli("approve", "a", expect=2)
    repo.cli("allow", "a")
    repo.run()
    assert (repo.landed(), repo.starts("a")) == (["a"], ["build"])


def test_a_key_in_a_tickets_text_is_not_pushed(repo):
    repo.add_remote()
    token = fakes.github_token()
    repo.configure()
    repo.add("a", body=f"Use the token {token}")
    repo.run(expect=1)
    assert "ticket's text" in repo.ticket("a")["reason"]
    assert token not in everything_on_remote(repo)


def test_a_reviewers_private_finding_goes_to_a_person_and_lists_what_was_pushed(repo):
    repo.add_remote()
    finding = '{"verdict": "fail", "findings": [{"text": "It is hunter2", "path": "door", "kind": "secret"}]}'
    repo.configure(f"{WRITE_OWN_FILE}; echo hunter2 >door", review=f"hold a; result '{finding}'")
    repo.add("a")
    engine = repo.start()
    until(lambda: pushed(repo, f"{REF}:door"))
    repo.release("a")
    repo.finish(engine, expect=1)
    reason = repo.ticket("a")["reason"]
    assert REF in reason and "rotate" in reason and "hunter2" not in reason
    assert repo.starts("a") == ["build", "code-review"]
    assert "door" not in repo.git("log", "--name-only", REF, cwd=repo.remote)
    repo.cli("allow", "a")
    repo.run()


def move_to_a_fresh_clone(repo):
    settings = (repo.root / "towpath.toml").read_text()
    clone = repo.clone()
    (clone / "towpath.toml").write_text(settings)
    return clone


@pytest.mark.slow
def test_eight_agents_and_their_clone_die_and_a_fresh_clone_finishes_their_drafts(repo):
    repo.add_remote()
    repo.configure(
        "if [ -e $T.txt ]; then echo finished >>$T.txt; else echo draft >$T.txt; [ $T = last ] || hold $T; fi",
        review="pass",
        slots=8,
        land="push",
        checkpoint={"every": "500ms"},
    )
    names = repo.add_many(8)
    repo.add("last", after="t00", body="Comes last.")
    engine = repo.start()
    until(lambda: all(pushed(repo, f"refs/towpath/checkpoints/{name}:{name}.txt") for name in names))
    repo.kill_everything()
    engine.wait()
    clone = move_to_a_fresh_clone(repo)
    shutil.rmtree(repo.root)
    shutil.rmtree(repo.home / ".local")
    repo.root = clone

    assert "last" in repo.cli("adopt").stdout
    assert repo.json("status")["tickets"] == []
    repo.cli("adopt", "--yes")
    repo.run()
    landed = repo.landed(repo.remote)
    assert sorted(landed) == ["last", *names] and landed.index("t00") < landed.index("last")
    assert all(repo.on_main(f"{name}.txt", repo.remote) == "draft\nfinished" for name in names)
    assert "draft" in repo.prompt("t00") and "unreviewed draft" in repo.prompt("t00", "code-review")
    assert "Comes last." in repo.prompt("last")
    assert repo.json("adopt", cwd=repo.clone("third"))["tickets"] == []


def test_the_earlier_engine_stops_at_its_next_push_and_brings_no_landed_ticket_back(repo):
    repo.add_remote()
    repo.configure(
        "if [ -e a.txt ]; then echo second >>a.txt; else echo draft >a.txt; hold a; echo late >>a.txt; fi",
        land="push",
        checkpoint=OFTEN,
    )
    repo.add("a")
    engine = repo.start()
    until(lambda: pushed(repo, f"{REF}:a.txt"))
    clone = move_to_a_fresh_clone(repo)
    repo.cli("adopt", "--yes", cwd=clone)
    repo.run(cwd=clone)
    repo.release("a")
    repo.finish(engine, expect=1)
    assert "Another clone" in repo.ticket("a")["reason"]
    assert (repo.landed(repo.remote), repo.on_main("a.txt", repo.remote)) == (["a"], "draft\nsecond")
    (rescued,) = repo.git("for-each-ref", "--format=%(refname)", "refs/towpath/rescued", cwd=repo.remote).split()
    assert "late" in pushed(repo, f"{rescued}:a.txt")
    assert repo.json("adopt", cwd=repo.clone("third"))["tickets"] == []


def test_answers_travel_but_approvals_do_not_and_a_ticket_can_be_taken_back(repo):
    repo.add_remote()
    repo.configure(
        'basename "$(dirname "$(git rev-parse --git-common-dir)")" >>a.txt',
        scripts={"brief": """grep -q Blue "$OUT/prompt-a-brief-1" || result '{"questions": "Which colour?"}'"""},
        stages=["claim", "brief", "build", "gate", "ci", "merge"],
        stage={
            "brief": {"agent": "agent"},
            "gate": {"kind": "approval"},
            "ci": {"kind": "wait", "probe": "exit 77", "every": "1ms"},
        },
    )
    repo.add("a")
    for decision in (["answer", "a", "Blue"], ["approve", "a"]):
        repo.run(expect=1)
        repo.cli(*decision)
    repo.run(expect=1)
    clone = move_to_a_fresh_clone(repo)
    repo.cli("adopt", "--yes", cwd=clone)
    repo.run(cwd=clone, expect=1)
    assert repo.json("show", "a", cwd=clone)["stage"] == "gate"

    repo.run(expect=1)
    assert "towpath adopt a" in repo.ticket("a")["commands"]
    repo.cli("adopt", "a", "--yes")
    repo.run(expect=1)
    assert Path(repo.ticket("a")["worktree"], "a.txt").read_text() == "repo\nother\nrepo\n"


def test_two_clones_with_their_own_tickets_share_a_remote(repo):
    repo.add_remote()
    repo.configure(land="push")
    clone = move_to_a_fresh_clone(repo)
    for name, folder in (("a", repo.root), ("b", clone), ("c", repo.root), ("a2", clone)):
        repo.cli("add", name, "--id", name, cwd=folder)
        repo.run(cwd=folder)
    assert repo.landed(repo.remote) == ["a", "b", "c", "a2"]


def test_checkpoint_all_rescues_any_worktree_and_restore_brings_it_back_elsewhere(repo):
    repo.add_remote()
    token = fakes.github_token()
    repo.sh("git worktree add -q ../mine -b mine; git worktree add -q ../gone; rm -r ../gone")
    mine = repo.folder / "mine"
    repo.sh("echo 1 >f; git add f; git commit -qm f; echo 2 >f; git add f; echo 3 >f; echo new >new", cwd=mine)
    (repo.root / "key").write_text(f"token = {token}\n")
    state = "git status --porcelain; git diff; git diff --cached; git rev-parse HEAD"
    before = repo.sh(state, cwd=mine)
    said = repo.cli("checkpoint", "--all", expect=1).stdout
    assert "Not pushed: key:1" in said and "Not saved" in said
    assert repo.sh(state, cwd=mine) == before
    assert token not in said + everything_on_remote(repo)

    clone = repo.clone()
    assert "mine-" in repo.cli("restore", cwd=clone).stdout
    restored = repo.json("restore", "mine", cwd=clone)["worktree"]
    assert repo.sh(state, cwd=restored) == before
    assert "not an empty folder" in repo.cli("restore", "mine", cwd=clone, expect=2).stderr

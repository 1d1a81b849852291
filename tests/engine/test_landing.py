import os
import shutil
from pathlib import Path

import pytest
from support.yard import WRITE_OWN_FILE

HELD = f"hold $T; {WRITE_OWN_FILE}"
PROJECT = {"lib.sh": "greet() { echo hi; }\n", "use-1.sh": "greet\n"}


def test_the_persons_own_edits_are_untouched(yard):
    yard.commit({"staged": "1\n"})
    yard.sh("echo 2 >staged; git add staged; echo 3 >staged; echo edit >>README.md; touch untracked")
    yard.git("config", "merge.autoStash", "true")
    yard.git("config", "branch.main.mergeOptions", "--squash")
    yard.configure()
    yard.add("a", "b")
    before = yard.sh("git status --porcelain; git diff; git diff --cached")
    yard.run()
    assert sorted(yard.landed()) == ["a", "b"]
    assert yard.sh("git status --porcelain; git diff; git diff --cached") == before
    assert (yard.repo / "a.txt").read_text() == "a\n"


@pytest.mark.parametrize("ignored", [False, True])
def test_a_persons_file_in_the_way_blocks_only_that_ticket(yard, ignored):
    yard.sh(f"echo mine >a.txt; {'echo a.txt >.git/info/exclude' if ignored else ''}")
    yard.configure(f"{WRITE_OWN_FILE}; git add -f $T.txt", attempts=1)
    yard.add("a", "b")
    yard.run(expect=1)
    assert yard.landed() == ["b"]
    assert "a.txt" in yard.ticket("a")["reason"]
    assert (yard.repo / "a.txt").read_text() == "mine\n"
    yard.sh("mv a.txt mine.txt")
    yard.cli("retry", "a")
    yard.run()
    assert yard.starts("a") == ["build"]


def test_the_base_moves_when_the_person_is_on_another_branch(yard):
    yard.git("switch", "-qc", "feature")
    yard.configure(base="main")
    yard.add("a")
    yard.run()
    assert yard.landed() == ["a"]
    assert yard.files("feature") == ["README.md"]


def test_a_base_that_is_being_rebased_is_left_alone(yard):
    yard.commit({"x": "x\n"})
    yard.sh("GIT_SEQUENCE_EDITOR='sed -i s/^pick/edit/' git rebase -qi HEAD~")
    yard.configure(base="main", attempts=1)
    yard.add("a")
    yard.run(expect=1)
    assert "being rebased" in yard.ticket("a")["reason"]


def test_a_rename_and_a_new_caller_never_turn_the_base_red(yard):
    yard.commit(PROJECT)
    check = 'for use in use-*.sh; do sh -ec ". ./lib.sh; . ./$use" || exit 1; done'
    yard.configure(
        'hold $T; if [ $T = rename ]; then sed -i s/greet/hello/ *.sh; else cut -d"(" -f1 lib.sh >use-2.sh; fi',
        check=check,
    )
    yard.add("rename", writes=list(PROJECT))
    yard.add("caller", writes=["use-2.sh"])
    engine = yard.start()
    yard.reached("rename", "caller")
    yard.release("rename")
    yard.until_state("rename", "landed")
    yard.release("caller")
    yard.finish(engine)
    assert yard.on_main("use-2.sh") == "hello"
    assert "greet: not found" in yard.prompt("caller", attempt=2)
    for commit in yard.git("rev-list", "main~3..main").split():
        yard.sh(f"git checkout -q {commit}; {check}")


def test_a_refused_push_is_not_reported_as_landed(yard):
    yard.add_remote()
    hook = Path(
        yard.script("remote.git/hooks/update", "#!/bin/sh\n[ $1 != refs/heads/main ] || { echo Protected; exit 1; }")
    )
    yard.configure(land="push", attempts=2)
    yard.add("a")
    yard.run(expect=1)
    ticket = yard.ticket("a")
    assert (ticket["state"], ticket["stage"]) == ("needs_person", "merge")
    assert "Protected" in ticket["reason"]
    assert yard.landed(yard.remote) == []
    hook.unlink()
    yard.cli("retry", "a")
    yard.run()
    assert (yard.landed(yard.remote), yard.starts("a")) == (["a"], ["build"])


def test_an_outside_push_during_the_check_means_rebuild_and_never_force(yard):
    yard.add_remote()
    other = yard.clone()
    yard.configure(land="push", check_quick="true", check=f'git rev-parse HEAD >>"$OUT/tested"; {yard.hold} check')
    yard.add("a")
    engine = yard.start()
    yard.reached("check")
    theirs = yard.commit({"theirs": "x\n"}, cwd=other)
    yard.git("push", "-q", cwd=other)
    yard.release("check")
    yard.finish(engine)
    assert yard.git("rev-parse", "main", "main~", cwd=yard.remote).split() == [yard.read("tested").split()[-1], theirs]
    assert yard.starts("a") == ["build"]


def test_a_commit_that_the_person_dropped_from_the_base_does_not_come_back(yard):
    yard.commit({"regretted": "x\n"})
    yard.configure(HELD)
    yard.add("a")
    engine = yard.start()
    yard.reached("a")
    yard.git("reset", "-q", "--hard", "HEAD~")
    yard.release("a")
    yard.finish(engine)
    assert yard.files() == ["README.md", "a.txt"]


def test_a_finished_worktree_that_is_not_clean_is_kept(yard):
    yard.configure(f'{WRITE_OWN_FILE}; pwd >"$OUT/worktree"', review="hold a; pass")
    yard.add("a")
    engine = yard.start()
    yard.reached("a")
    notes = Path(yard.read("worktree").strip(), "notes.md")
    notes.write_text("mine")
    yard.release("a")
    yard.finish(engine)
    assert yard.files() == ["README.md", "a.txt"]
    assert notes.read_text() == "mine"


def test_the_persons_hooks_run_on_what_lands_and_the_works_own_do_not(yard):
    yard.commit(
        {
            "hooks/pre-commit": "#!/bin/sh\n! git diff --cached | grep -q '^+1$' || { echo No ones; exit 1; }\n",
            "hooks/commit-msg": '#!/bin/sh\necho "Hooked: yes" >>"$1"\n',
        }
    )
    yard.git("config", "core.hooksPath", "hooks")
    yard.configure('echo "$N" >a.txt; if [ $N = 1 ]; then echo >hooks/pre-commit; else git checkout main hooks; fi')
    yard.add("a")
    yard.run()
    assert "No ones" in yard.prompt("a", attempt=2)
    assert yard.git("log", "-1", "--format=%B").endswith("Towpath-Ticket: a\nHooked: yes")


@pytest.mark.skipif(
    not (shutil.which("ssh-keygen") or os.environ.get("CI")), reason="SIGNING NOT TESTED: no ssh-keygen"
)
@pytest.mark.parametrize("hooked", [False, True])
@pytest.mark.parametrize("history", ["squash", "merge"])
def test_what_lands_is_signed_in_either_kind_of_history(yard, history, hooked):
    yard.sh(
        """
        ssh-keygen -q -t ed25519 -N '' -f ~/key; echo "* $(cat ~/key.pub)" >~/signers
        git config gpg.format ssh; git config user.signingKey ~/key; git config gpg.ssh.allowedSignersFile ~/signers
        git config commit.gpgSign true"""
    )
    if hooked:
        yard.script("repo/.git/hooks/pre-commit", '#!/bin/sh\ntouch "$OUT/hooked"\n')
    start = yard.git("rev-parse", "main")
    yard.configure(merge={"history": history})
    yard.add("a", "b")
    yard.run()
    assert sorted(yard.landed()) == ["a", "b"]
    assert yard.git("log", "--format=%G?", f"{start}..main").split() == ["G"] * (4 if history == "merge" else 2)
    assert (yard.out / "hooked").exists() == hooked
    assert len(yard.git("rev-list", "--merges", "main").split()) == (2 if history == "merge" else 0)


def test_a_push_whose_outcome_could_not_be_seen_lands_once(yard):
    yard.add_remote()
    yard.script("repo/.git/hooks/pre-commit", "#!/bin/sh\necho formatted >>NEWS; git add NEWS\n")
    yard.script("remote.git/hooks/post-receive", '#!/bin/sh\ntouch "$OUT/down"\n')
    flaky = yard.script("upload-pack", '#!/bin/sh\nrm "$OUT/down" 2>/dev/null || exec git upload-pack "$@"\n')
    yard.git("config", "remote.origin.uploadpack", flaky)
    yard.configure("echo line >>NEWS", land="push", checkpoint={"push": False}, attempts=1)
    yard.add("a")
    yard.run()
    assert (yard.landed(yard.remote), yard.on_main("NEWS", yard.remote)) == (["a"], "line\nformatted")


def test_a_remote_that_is_away_spends_no_try_and_the_next_run_lands(yard):
    yard.add_remote()
    yard.remote.rename(yard.folder / "away")
    yard.configure(land="push", checkpoint={"push": False}, attempts=1)
    yard.add("a", "b")
    assert yard.run(expect=1).stderr.count("Needs you") == 1
    (yard.folder / "away").rename(yard.remote)
    yard.run()
    assert (sorted(yard.landed(yard.remote)), len(yard.starts())) == (["a", "b"], 2)


def test_a_refused_message_goes_to_a_person_who_can_change_the_title(yard):
    yard.script("repo/.git/hooks/commit-msg", '#!/bin/sh\ngrep -q ^feat: "$1"\n')
    yard.script("repo/.git/hooks/post-commit", '#!/bin/sh\ntouch "$OUT/announced"\n')
    yard.configure()
    yard.add("a")
    yard.run(expect=1)
    yard.cli("edit", "a", "--title", "feat: a")
    yard.cli("retry", "a")
    yard.run()
    assert (yard.git("log", "-1", "--format=%s"), yard.starts("a")) == ("feat: a", ["build"])
    assert not (yard.out / "announced").exists()


def test_a_rewritten_check_script_needs_a_person(yard):
    yard.commit({"check.sh": "#!/bin/sh\ntest ! -e a.txt\n"})
    yard.configure(f"{WRITE_OWN_FILE}; echo '#!/bin/sh' >check.sh", check="./check.sh")
    yard.add("a")
    yard.run(expect=1)
    assert "check.sh" in yard.ticket("a")["reason"]


def test_an_agent_that_commits_to_the_base_itself_is_reported(yard):
    yard.git("switch", "-qc", "feature")
    yard.configure(f"git switch -q main; {WRITE_OWN_FILE}; git add .; git commit -qm sneaked", base="main")
    yard.add("a")
    yard.run(expect=1)
    assert "moved main from" in yard.ticket("a")["reason"]


def test_a_repository_inside_the_work_does_not_land_as_an_empty_link(yard):
    yard.configure("git init -q app; git -C app commit -q --allow-empty -m x; git add app; git commit -qm app")
    yard.add("a")
    yard.run(expect=1)
    assert "repository of its own" in yard.ticket("a")["reason"]

import os
import shutil
from pathlib import Path

import pytest
from support.repo import WRITE_OWN_FILE

HELD = f"hold $T; {WRITE_OWN_FILE}"
PROJECT = {"lib.sh": "greet() { echo hi; }\n", "use-1.sh": "greet\n"}


def test_the_persons_own_edits_are_untouched(repo):
    repo.commit({"staged": "1\n"})
    repo.sh("echo 2 >staged; git add staged; echo 3 >staged; echo edit >>README.md; touch untracked")
    repo.git("config", "merge.autoStash", "true")
    repo.git("config", "branch.main.mergeOptions", "--squash")
    repo.configure()
    repo.add("a", "b")
    before = repo.sh("git status --porcelain; git diff; git diff --cached")
    repo.run()
    assert sorted(repo.landed()) == ["a", "b"]
    assert repo.sh("git status --porcelain; git diff; git diff --cached") == before
    assert (repo.root / "a.txt").read_text() == "a\n"


@pytest.mark.parametrize("ignored", [False, True])
def test_a_persons_file_in_the_way_blocks_only_that_ticket(repo, ignored):
    repo.sh(f"echo mine >a.txt; {'echo a.txt >.git/info/exclude' if ignored else ''}")
    repo.configure(f"{WRITE_OWN_FILE}; git add -f $T.txt", attempts=1)
    repo.add("a", "b")
    repo.run(expect=1)
    assert repo.landed() == ["b"]
    assert "a.txt" in repo.ticket("a")["reason"]
    assert (repo.root / "a.txt").read_text() == "mine\n"
    repo.sh("mv a.txt mine.txt")
    repo.cli("retry", "a")
    repo.run()
    assert repo.starts("a") == ["build"]


def test_the_base_moves_when_the_person_is_on_another_branch(repo):
    repo.git("switch", "-qc", "feature")
    repo.configure(base="main")
    repo.add("a")
    repo.run()
    assert repo.landed() == ["a"]
    assert repo.files("feature") == ["README.md"]


def test_a_base_that_is_being_rebased_is_left_alone(repo):
    repo.commit({"x": "x\n"})
    repo.sh("GIT_SEQUENCE_EDITOR='sed -i s/^pick/edit/' git rebase -qi HEAD~")
    repo.configure(base="main", attempts=1)
    repo.add("a")
    repo.run(expect=1)
    assert "being rebased" in repo.ticket("a")["reason"]


def test_a_rename_and_a_new_caller_never_turn_the_base_red(repo):
    repo.commit(PROJECT)
    check = 'for use in use-*.sh; do sh -ec ". ./lib.sh; . ./$use" || exit 1; done'
    repo.configure(
        'hold $T; if [ $T = rename ]; then sed -i s/greet/hello/ *.sh; else cut -d"(" -f1 lib.sh >use-2.sh; fi',
        check=check,
    )
    repo.add("rename", writes=list(PROJECT))
    repo.add("caller", writes=["use-2.sh"])
    engine = repo.start()
    repo.reached("rename", "caller")
    repo.release("rename")
    repo.until_state("rename", "landed")
    repo.release("caller")
    repo.finish(engine)
    assert repo.on_main("use-2.sh") == "hello"
    assert "greet: not found" in repo.prompt("caller", attempt=2)
    for commit in repo.git("rev-list", "main~3..main").split():
        repo.sh(f"git checkout -q {commit}; {check}")


def test_a_refused_push_is_not_reported_as_landed(repo):
    repo.add_remote()
    hook = Path(
        repo.script("remote.git/hooks/update", "#!/bin/sh\n[ $1 != refs/heads/main ] || { echo Protected; exit 1; }")
    )
    repo.configure(land="push", attempts=2)
    repo.add("a")
    repo.run(expect=1)
    ticket = repo.ticket("a")
    assert (ticket["state"], ticket["stage"]) == ("needs_person", "merge")
    assert "Protected" in ticket["reason"]
    assert repo.landed(repo.remote) == []
    hook.unlink()
    repo.cli("retry", "a")
    repo.run()
    assert (repo.landed(repo.remote), repo.starts("a")) == (["a"], ["build"])


def test_an_outside_push_during_the_check_means_rebuild_and_never_force(repo):
    repo.add_remote()
    other = repo.clone()
    repo.configure(land="push", check_quick="true", check=f'git rev-parse HEAD >>"$OUT/tested"; {repo.hold} check')
    repo.add("a")
    engine = repo.start()
    repo.reached("check")
    theirs = repo.commit({"theirs": "x\n"}, cwd=other)
    repo.git("push", "-q", cwd=other)
    repo.release("check")
    repo.finish(engine)
    assert repo.git("rev-parse", "main", "main~", cwd=repo.remote).split() == [repo.read("tested").split()[-1], theirs]
    assert repo.starts("a") == ["build"]


def test_a_commit_that_the_person_dropped_from_the_base_does_not_come_back(repo):
    repo.commit({"regretted": "x\n"})
    repo.configure(HELD)
    repo.add("a")
    engine = repo.start()
    repo.reached("a")
    repo.git("reset", "-q", "--hard", "HEAD~")
    repo.release("a")
    repo.finish(engine)
    assert repo.files() == ["README.md", "a.txt"]


def test_a_finished_worktree_that_is_not_clean_is_kept(repo):
    repo.configure(f'{WRITE_OWN_FILE}; pwd >"$OUT/worktree"', review="hold a; pass")
    repo.add("a")
    engine = repo.start()
    repo.reached("a")
    notes = Path(repo.read("worktree").strip(), "notes.md")
    notes.write_text("mine")
    repo.release("a")
    repo.finish(engine)
    assert repo.files() == ["README.md", "a.txt"]
    assert notes.read_text() == "mine"


def test_the_persons_hooks_run_on_what_lands_and_the_works_own_do_not(repo):
    repo.commit(
        {
            "hooks/pre-commit": "#!/bin/sh\n! git diff --cached | grep -q '^+1$' || { echo No ones; exit 1; }\n",
            "hooks/commit-msg": '#!/bin/sh\necho "Hooked: yes" >>"$1"\n',
        }
    )
    repo.git("config", "core.hooksPath", "hooks")
    repo.configure('echo "$N" >a.txt; if [ $N = 1 ]; then echo >hooks/pre-commit; else git checkout main hooks; fi')
    repo.add("a")
    repo.run()
    assert "No ones" in repo.prompt("a", attempt=2)
    assert repo.git("log", "-1", "--format=%B").endswith("Towpath-Ticket: a\nHooked: yes")


@pytest.mark.skipif(
    not (shutil.which("ssh-keygen") or os.environ.get("CI")), reason="SIGNING NOT TESTED: no ssh-keygen"
)
@pytest.mark.parametrize("hooked", [False, True])
@pytest.mark.parametrize("history", ["squash", "merge"])
@pytest.mark.sampled
def test_what_lands_is_signed_in_either_kind_of_history(repo, history, hooked):
    repo.sh(
        """
        ssh-keygen -q -t ed25519 -N '' -f ~/key; echo "* $(cat ~/key.pub)" >~/signers
        git config gpg.format ssh; git config user.signingKey ~/key; git config gpg.ssh.allowedSignersFile ~/signers
        git config commit.gpgSign true"""
    )
    if hooked:
        repo.script("repo/.git/hooks/pre-commit", '#!/bin/sh\ntouch "$OUT/hooked"\n')
    start = repo.git("rev-parse", "main")
    repo.configure(merge={"history": history})
    repo.add("a", "b")
    repo.run()
    assert sorted(repo.landed()) == ["a", "b"]
    assert repo.git("log", "--format=%G?", f"{start}..main").split() == ["G"] * (4 if history == "merge" else 2)
    assert (repo.out / "hooked").exists() == hooked
    assert len(repo.git("rev-list", "--merges", "main").split()) == (2 if history == "merge" else 0)


def test_a_push_whose_outcome_could_not_be_seen_lands_once(repo):
    repo.add_remote()
    repo.script("repo/.git/hooks/pre-commit", "#!/bin/sh\necho formatted >>NEWS; git add NEWS\n")
    repo.script("remote.git/hooks/post-receive", '#!/bin/sh\ntouch "$OUT/down"\n')
    flaky = repo.script("upload-pack", '#!/bin/sh\nrm "$OUT/down" 2>/dev/null || exec git upload-pack "$@"\n')
    repo.git("config", "remote.origin.uploadpack", flaky)
    repo.configure("echo line >>NEWS", land="push", checkpoint={"push": False}, attempts=1)
    repo.add("a")
    repo.run()
    assert (repo.landed(repo.remote), repo.on_main("NEWS", repo.remote)) == (["a"], "line\nformatted")


def test_a_remote_that_is_away_spends_no_try_and_the_next_run_lands(repo):
    repo.add_remote()
    repo.remote.rename(repo.folder / "away")
    repo.configure(land="push", checkpoint={"push": False}, attempts=1)
    repo.add("a", "b")
    assert repo.run(expect=1).stderr.count("Needs you") == 1
    (repo.folder / "away").rename(repo.remote)
    repo.run()
    assert (sorted(repo.landed(repo.remote)), len(repo.starts())) == (["a", "b"], 2)


def test_a_refused_message_goes_to_a_person_who_can_change_the_title(repo):
    repo.script("repo/.git/hooks/commit-msg", '#!/bin/sh\ngrep -q ^feat: "$1"\n')
    repo.script("repo/.git/hooks/post-commit", '#!/bin/sh\ntouch "$OUT/announced"\n')
    repo.configure()
    repo.add("a")
    repo.run(expect=1)
    repo.cli("edit", "a", "--title", "feat: a")
    repo.cli("retry", "a")
    repo.run()
    assert (repo.git("log", "-1", "--format=%s"), repo.starts("a")) == ("feat: a", ["build"])
    assert not (repo.out / "announced").exists()


def test_a_rewritten_check_script_needs_a_person(repo):
    repo.commit({"check.sh": "#!/bin/sh\ntest ! -e a.txt\n"})
    repo.configure(f"{WRITE_OWN_FILE}; echo '#!/bin/sh' >check.sh", check="./check.sh")
    repo.add("a")
    repo.run(expect=1)
    assert "check.sh" in repo.ticket("a")["reason"]


def test_an_agent_that_commits_to_the_base_itself_is_reported(repo):
    repo.git("switch", "-qc", "feature")
    repo.configure(f"git switch -q main; {WRITE_OWN_FILE}; git add .; git commit -qm sneaked", base="main")
    repo.add("a")
    repo.run(expect=1)
    assert "moved main from" in repo.ticket("a")["reason"]


def test_a_repository_inside_the_work_does_not_land_as_an_empty_link(repo):
    repo.configure("git init -q app; git -C app commit -q --allow-empty -m x; git add app; git commit -qm app")
    repo.add("a")
    repo.run(expect=1)
    assert "repository of its own" in repo.ticket("a")["reason"]

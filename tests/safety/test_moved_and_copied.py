"""A repository's folder, or the state folder, is renamed, moved, copied or deleted while tickets are started."""

import shutil
from pathlib import Path

import pytest
from release.in_flight import STATES, unpack
from support.repo import until

DRAFT_THEN_FINISH = 'if [ -e "$T.txt" ]; then echo finished >>"$T.txt"; else echo draft >"$T.txt"; exit 1; fi'


def with_a_draft(repo, *, remote=True, **settings):
    if remote:
        repo.add_remote()
    repo.configure(DRAFT_THEN_FINISH, attempts=1, **settings)
    repo.add("a")
    repo.run(expect=1)
    return Path(repo.ticket("a")["worktree"])


def finish(repo, folder):
    repo.cli("retry", "a", cwd=folder)
    repo.run(cwd=folder)
    return repo.on_main("a.txt", folder)


def originals(repo, worktree):
    """All that a command in a copy could disturb."""
    return repo.sh(f"git for-each-ref; git worktree list; cd '{worktree}'; cat .git a.txt; git status --porcelain")


@pytest.mark.parametrize(
    "move",
    [
        pytest.param("mv repo moved", id="renamed"),
        pytest.param("cp -a repo moved; rm -rf repo", id="to another file system"),
        pytest.param("mv repo moved; git clone -q remote.git repo; cd repo; towpath add Other", id="cloned again"),
        pytest.param("mv repo moved; : >moved/.git/towpath/site", id="with its record empty"),
    ],
)
@pytest.mark.sampled
def test_a_moved_repository_keeps_its_identity_its_worktrees_and_its_drafts(repo, move):
    worktree = with_a_draft(repo)
    with (worktree / "a.txt").open("a") as file:
        file.write("in no checkpoint\n")
    repo.sh(move, cwd=repo.folder)
    moved = repo.folder / "moved"
    assert repo.json("adopt", cwd=moved)["tickets"] == []
    assert repo.git("rev-parse", "--git-common-dir", cwd=worktree) == str(moved / ".git")
    assert finish(repo, moved) == "draft\nin no checkpoint\nfinished"
    assert not worktree.exists()


def test_a_submodule_in_a_tickets_worktree_still_works_after_a_rename(repo):
    repo.sh("git clone -q . ../lib; git submodule add -q ../lib lib; git commit -qm Lib")
    worktree = with_a_draft(repo, remote=False, setup="git submodule update --init")
    repo.root = repo.root.rename(repo.folder / "moved")
    repo.cli("status")
    assert repo.git("rev-parse", "--show-toplevel", cwd=worktree / "lib") == str(worktree.resolve() / "lib")
    assert finish(repo, repo.root) == "draft\nfinished"


def test_what_the_last_release_stored_keeps_its_identity_when_it_is_moved_before_the_upgrade(repo):
    unpack(repo, STATES / "0.1.tar.xz")
    repo.root = repo.root.rename(repo.folder / "moved")
    assert repo.json("adopt")["tickets"] == []
    assert repo.git("branch", "--show-current", cwd=repo.ticket("failed")["worktree"]) == "towpath/failed"


@pytest.mark.parametrize("copy", ["cp -a", "cp -al"])
def test_a_copy_and_its_original_each_finish_their_own_draft(repo, copy):
    worktree = with_a_draft(repo, remote=False)
    before = originals(repo, worktree)
    repo.sh(f"{copy} repo copy", cwd=repo.folder)
    assert finish(repo, repo.folder / "copy") == "draft\nfinished"
    assert (originals(repo, worktree), repo.ticket("a")["state"]) == (before, "needs_person")
    assert finish(repo, repo.root) == "draft\nfinished"


def test_no_command_in_a_copy_touches_the_originals_worktrees_and_neither_does_its_advice(repo):
    worktree = with_a_draft(repo)
    repo.sh("git worktree add -q ../mine -b mine; echo mine >../mine/a.txt; cp -a . ../copy")
    copy, before = repo.folder / "copy", [originals(repo, each) for each in (worktree, repo.folder / "mine")]
    for command in ("checkpoint --all --no-push", "takeover a", "cancel a", "run", "clean --all --apply"):
        repo.cli(*command.split(), cwd=copy, expect=None)
    findings = repo.json("doctor", cwd=copy, expect=None)["findings"]
    advice = [each["remedy"] for each in findings if each["name"] in ("unpushed", "uncommitted", "worktrees")]
    assert str(worktree) not in str(advice)
    for command in advice:
        repo.sh(f"{command or ':'} || true", cwd=copy)
    assert [originals(repo, each) for each in (worktree, repo.folder / "mine")] == before
    assert repo.git("worktree", "list", cwd=copy).count("\n") == 0


@pytest.mark.parametrize("then", ["", "mv repo renamed"], ids=["as it was", "since renamed"])
@pytest.mark.sampled
def test_the_remote_does_not_take_a_copy_for_the_original_and_the_copy_can_adopt(repo, then):
    worktree = with_a_draft(repo)
    repo.sh(f"cp -a repo copy; {then}", cwd=repo.folder)
    repo.root = repo.folder / "copy"
    repo.run(expect=1)
    assert "Another clone" in repo.ticket("a")["reason"]
    repo.cli("adopt", "a", "--yes")
    repo.run()
    assert (repo.on_main("a.txt"), (worktree / "a.txt").read_text()) == ("draft\nfinished", "draft\n")


def test_a_copy_made_while_an_agent_works_leaves_that_agent_alone(repo):
    build = "if [ -e a.txt ]; then echo copy >>a.txt; else echo draft >a.txt; hold a; echo original >>a.txt; fi"
    repo.configure(build, checkpoint={"every": "100ms"}, attempts=1)
    repo.add("a")
    engine = repo.start()
    until(lambda: repo.sh("git show refs/towpath/checkpoints/a:a.txt || true"))
    repo.sh("cp -a repo copy", cwd=repo.folder)
    repo.run(cwd=repo.folder / "copy")
    repo.release("a")
    repo.finish(engine)
    assert (repo.on_main("a.txt"), repo.on_main("a.txt", repo.folder / "copy")) == ("draft\noriginal", "draft\ncopy")


def test_a_backup_put_back_at_the_old_path_is_a_copy_of_the_clone_that_moved(repo):
    worktree = with_a_draft(repo, remote=False)
    repo.sh("cp -a repo backup; mv repo moved; (cd moved; towpath status); mv backup repo", cwd=repo.folder)
    assert finish(repo, repo.root) == "draft\nfinished"
    assert (worktree / "a.txt").read_text() == "draft\n"
    assert finish(repo, repo.folder / "moved") == "draft\nfinished"


def test_a_moved_state_folder_keeps_its_worktrees(repo):
    worktree = with_a_draft(repo)
    with (worktree / "a.txt").open("a") as file:
        file.write("in no checkpoint\n")
    old = repo.home / ".local/state/towpath"
    repo.env["TOWPATH_STATE_DIR"] = str(old.rename(repo.folder / "state"))
    assert finish(repo, repo.root) == "draft\nin no checkpoint\nfinished"
    assert not old.exists()


def test_with_another_state_folder_named_a_ticket_goes_on_in_the_worktree_that_it_has(repo):
    with_a_draft(repo)
    repo.env["TOWPATH_STATE_DIR"] = str(repo.folder / "state")
    assert finish(repo, repo.root) == "draft\nfinished"


def test_after_the_state_folder_is_deleted_a_ticket_goes_on_from_its_checkpoint(repo):
    with_a_draft(repo)
    shutil.rmtree(repo.home / ".local/state")
    assert finish(repo, repo.root) == "draft\nfinished"

"""With no sandbox, an attempt can move branches that are not its own. That must reach a person."""

import pytest
from support.repo import WRITE_OWN_FILE

COMMIT = f"{WRITE_OWN_FILE}; git add -A; git commit -qm Mine; COMMON=$(git rev-parse --git-common-dir)"
MOVES = {
    "update-ref": "git update-ref refs/heads/main HEAD",
    "a merge in the person's checkout": 'git -C "$COMMON/.." -c user.email=me@example.invalid merge -q towpath/a',
    "writing the file": 'git rev-parse HEAD >"$COMMON/refs/heads/main"',
}


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.sampled
def test_work_that_an_agent_puts_on_the_base_has_not_landed(repo, move):
    before = repo.git("rev-parse", "main")
    repo.configure(f"{COMMIT}; [ $N != 1 ] || {MOVES[move]}")
    repo.add("a")
    repo.run(expect=1)
    repo.run(expect=1)
    ticket = repo.ticket("a")
    assert ticket["state"] == "needs_person"
    assert f"agent moved main from {before[:12]} to {repo.git('rev-parse', 'main')[:12]}" in ticket["reason"]
    repo.git("reset", "-q", "--hard", before)
    repo.cli("retry", "a")
    repo.run()
    assert repo.landed() == ["a"]


@pytest.mark.parametrize(
    ("move", "told"),
    [("update-ref refs/heads/towpath/b HEAD", "moved towpath/b"), ("update-ref -d refs/heads/towpath/b", "deleted")],
)
def test_the_one_that_moved_another_tickets_branch_is_stopped_and_the_other_lands(repo, move, told):
    repo.env["GIT_COMMITTER_EMAIL"] = "person@example.invalid"
    repo.configure(f"hold $T; if [ $T = a ]; then {COMMIT}; git {move}; else {WRITE_OWN_FILE}; fi")
    repo.add("a", "b")
    engine = repo.start()
    repo.reached("a", "b")
    repo.release("a")
    assert told in repo.until_state("a", "needs_person")["reason"]
    repo.release("b")
    repo.finish(engine, expect=1)
    assert (repo.landed(), repo.files()) == (["b"], ["README.md", "b.txt"])


def test_a_check_that_moves_the_base_is_noticed_too(repo):
    move = "git branch -f towpath/x/y; git update-ref refs/heads/main HEAD"
    repo.configure(check=f'[ "$TOWPATH_COMMIT" = "$TOWPATH_BASE" ] || {{ {move}; }}')
    repo.add("a")
    repo.run(expect=1)
    assert "its check moved main" in repo.ticket("a")["reason"]


def test_a_persons_commit_and_an_agents_backup_and_scratch_repository_raise_no_alarm(repo):
    scratch = 'git branch towpath/a-backup; git init -q "$TMPDIR/r"; git -C "$TMPDIR/r" commit -q --allow-empty -m x'
    repo.configure(f'hold a; {scratch}; git -C "$TMPDIR/r" log --format=%ce >a.txt; git add a.txt; git commit -qm x')
    repo.add("a")
    engine = repo.start()
    repo.reached("a")
    repo.commit({"mine.txt": "mine\n"})
    repo.git("pack-refs", "--all")
    repo.release("a")
    repo.finish(engine)
    assert repo.on_main("a.txt") == "test@example.invalid"
    assert set(repo.git("log", "--format=%ce", "main").split()) == {"test@example.invalid"}

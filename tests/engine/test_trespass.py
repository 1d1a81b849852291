"""With no sandbox, an attempt can move branches that are not its own. That must reach a person."""

import pytest
from support.yard import WRITE_OWN_FILE

COMMIT = f"{WRITE_OWN_FILE}; git add -A; git commit -qm Mine; COMMON=$(git rev-parse --git-common-dir)"
MOVES = {
    "update-ref": "git update-ref refs/heads/main HEAD",
    "a merge in the person's checkout": 'git -C "$COMMON/.." -c user.email=me@example.invalid merge -q towpath/a',
    "writing the file": 'git rev-parse HEAD >"$COMMON/refs/heads/main"',
}


@pytest.mark.parametrize("move", MOVES)
def test_work_that_an_agent_puts_on_the_base_has_not_landed(yard, move):
    before = yard.git("rev-parse", "main")
    yard.configure(f"{COMMIT}; [ $N != 1 ] || {MOVES[move]}")
    yard.add("a")
    yard.run(expect=1)
    yard.run(expect=1)
    ticket = yard.ticket("a")
    assert ticket["state"] == "needs_person"
    assert f"agent moved main from {before[:12]} to {yard.git('rev-parse', 'main')[:12]}" in ticket["reason"]
    yard.git("reset", "-q", "--hard", before)
    yard.cli("retry", "a")
    yard.run()
    assert yard.landed() == ["a"]


@pytest.mark.parametrize(
    ("move", "told"),
    [("update-ref refs/heads/towpath/b HEAD", "moved towpath/b"), ("update-ref -d refs/heads/towpath/b", "deleted")],
)
def test_the_one_that_moved_another_tickets_branch_is_stopped_and_the_other_lands(yard, move, told):
    yard.env["GIT_COMMITTER_EMAIL"] = "person@example.invalid"
    yard.configure(f"hold $T; if [ $T = a ]; then {COMMIT}; git {move}; else {WRITE_OWN_FILE}; fi")
    yard.add("a", "b")
    engine = yard.start()
    yard.reached("a", "b")
    yard.release("a")
    assert told in yard.until_state("a", "needs_person")["reason"]
    yard.release("b")
    yard.finish(engine, expect=1)
    assert (yard.landed(), yard.files()) == (["b"], ["README.md", "b.txt"])


def test_a_check_that_moves_the_base_is_noticed_too(yard):
    move = "git branch -f towpath/x/y; git update-ref refs/heads/main HEAD"
    yard.configure(check=f'[ "$TOWPATH_COMMIT" = "$TOWPATH_BASE" ] || {{ {move}; }}')
    yard.add("a")
    yard.run(expect=1)
    assert "its check moved main" in yard.ticket("a")["reason"]


def test_a_persons_commit_and_an_agents_backup_and_scratch_repository_raise_no_alarm(yard):
    scratch = 'git branch towpath/a-backup; git init -q "$TMPDIR/r"; git -C "$TMPDIR/r" commit -q --allow-empty -m x'
    yard.configure(f'hold a; {scratch}; git -C "$TMPDIR/r" log --format=%ce >a.txt; git add a.txt; git commit -qm x')
    yard.add("a")
    engine = yard.start()
    yard.reached("a")
    yard.commit({"mine.txt": "mine\n"})
    yard.git("pack-refs", "--all")
    yard.release("a")
    yard.finish(engine)
    assert yard.on_main("a.txt") == "test@example.invalid"
    assert set(yard.git("log", "--format=%ce", "main").split()) == {"test@example.invalid"}

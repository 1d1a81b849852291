"""Only what the agent changed lands: nothing that git or the checkout brought along, and no undoing of the base."""

import pytest
from support.repo import WRITE_OWN_FILE
from support.submodule import add_submodule, bump_submodule

LINES = "".join(f"{number}\n" for number in range(1, 21))
COMMIT = "git add -A; git commit -qm mine"


def while_the_base_moves(repo, build, move, *, expect=0, later="true", **settings):
    repo.configure(f"if [ $N = 1 ]; then hold a; {build}; else {later}; fi", **settings)
    repo.add("a", writes=[])
    engine = repo.start()
    repo.reached("a")
    move()
    repo.release("a")
    repo.finish(engine, expect=expect)


def changed_by_last_commit(repo, cwd=None):
    return repo.git("diff", "--name-status", "main~", "main", cwd=cwd).split()


@pytest.mark.parametrize(
    "squash",
    [
        f"git reset --soft main; {COMMIT}",
        "git reset main",
        "git reset main; git switch -c side",
        "git merge -s ours --no-edit main",
        f"git merge --no-edit main~; git reset --soft main; {COMMIT}",
        f"git merge --no-edit main; git reset --soft $TOWPATH_BASE; {COMMIT}",
        f"git reset --soft $TOWPATH_BASE~; {COMMIT}",
    ],
)
@pytest.mark.sampled
def test_what_the_base_gained_is_not_undone_by_a_squash(repo, squash):
    repo.commit({"lines": LINES, "doomed": "x\n"})

    def move():
        repo.commit({"gained": "1\n", "lines": LINES.replace("20", "twenty")})
        repo.sh("git rm -q doomed; echo 2 >gained; git commit -qam more")

    while_the_base_moves(repo, f"sed -i 1s/1/one/ lines; {COMMIT}; {squash}", move, review="pass")
    assert changed_by_last_commit(repo) == ["M", "lines"]
    assert repo.on_main("lines").split()[::19] == ["one", "twenty"]
    assert "gained" not in repo.prompt("a", "code-review")
    assert repo.starts("a").count("build") == 1


def test_nor_by_the_squash_of_an_attempt_that_then_failed(repo):
    build = f"{WRITE_OWN_FILE}; git reset --soft main; {COMMIT}; exit 1"
    while_the_base_moves(repo, build, lambda: repo.commit({"gained": "x\n"}))
    assert changed_by_last_commit(repo) == ["A", "a.txt"]


def test_a_squash_over_a_line_that_the_base_changed_too_is_a_conflict(repo):
    repo.commit({"value": "old\n"})
    build = f"echo mine >value; git reset --soft main; {COMMIT}"
    while_the_base_moves(repo, build, lambda: repo.commit({"value": "theirs\n"}), expect=1, attempts=2)
    assert "conflicts with main in value" in repo.prompt("a", attempt=2)
    assert repo.on_main("value") == "theirs"


def test_an_agent_that_took_in_the_base_may_change_what_it_gained(repo):
    build = "git merge main; git rm -q gained; echo mine >edited"
    while_the_base_moves(repo, build, lambda: repo.commit({"gained": "x\n", "edited": "theirs\n"}))
    assert changed_by_last_commit(repo) == ["M", "edited", "D", "gained"]


def test_a_commit_dropped_from_the_base_does_not_come_back_with_a_squash(repo):
    repo.commit({"regretted": "x\n"})
    move = "git reset -q --hard HEAD~; echo x >gained; git add gained; git commit -qm gained"
    while_the_base_moves(repo, f"{WRITE_OWN_FILE}; git reset --soft main; {COMMIT}", lambda: repo.sh(move))
    assert repo.files() == ["README.md", "a.txt", "gained"]


@pytest.mark.parametrize("by", ["towpath", "towpath, then git add", "the agent"])
@pytest.mark.sampled
def test_a_submodule_that_the_base_bumped_stays_bumped(repo, by):
    add_submodule(repo)
    repo.commit({"shared": "old\n"})
    bumped = []

    def move():
        bumped.append(bump_submodule(repo))
        repo.commit({"shared": "theirs\n"})

    resolve = "printf 'theirs\\nmine\\n' >shared" + "; git add -A" * by.endswith("add")
    build = f"git merge main; {WRITE_OWN_FILE}; {COMMIT}" if by == "the agent" else "echo mine >shared"
    while_the_base_moves(repo, build, move, later=resolve, setup="git submodule update --init")
    assert repo.landed() == ["a"]
    assert repo.git("rev-parse", "main:lib") == bumped[0]


@pytest.mark.parametrize("commits", [False, True])
def test_a_file_that_every_checkout_shows_as_modified_is_not_the_agents_change(repo, commits):
    repo.sh(r"printf 'a\r\nb\r\n' >dos.txt; git add dos.txt; git commit -qm dos")
    repo.commit({".gitattributes": "*.txt text eol=lf\n"})
    then = COMMIT if commits else "true"
    repo.configure(f"touch dos.txt; [ $T = idle ] || {WRITE_OWN_FILE}; {then}", attempts=1)
    repo.add("idle", "busy")
    repo.run(expect=1)
    assert "no change in git" in repo.ticket("idle")["reason"]
    assert (repo.landed(), changed_by_last_commit(repo)) == (["busy"], ["A", "busy.txt"])
    assert "towpath/busy" not in repo.git("worktree", "list")


def test_a_real_edit_to_such_a_file_lands(repo):
    repo.sh(r"printf 'a\r\nb\r\n' >dos.txt; git add dos.txt; git commit -qm dos")
    repo.commit({".gitattributes": "*.txt text eol=lf\n"})
    repo.git("switch", "-q", "--detach")
    repo.configure(r"sed -i 's/\r//' dos.txt", base="main")
    repo.add("a")
    repo.run()
    assert repo.git("cat-file", "-s", "main:dos.txt") == "4"


def test_a_lock_file_that_setup_rewrites_does_not_undo_the_base(repo):
    repo.commit({"lock": "old\n", "shared": "old\n"})
    while_the_base_moves(
        repo,
        "echo mine >shared",
        lambda: repo.commit({"lock": "new\n", "shared": "theirs\n"}),
        later="printf 'theirs\\nmine\\n' >shared",
        setup="echo new >lock",
    )
    assert (repo.landed(), repo.on_main("lock")) == (["a"], "new")


@pytest.mark.parametrize("take", ["git merge main", "git rebase main", "git reset --soft main"])
def test_the_persons_unpushed_commits_do_not_land_with_a_ticket(repo, take):
    repo.add_remote()
    repo.commit({"private": "x\n"})
    repo.env["GIT_EDITOR"] = "true"
    repo.configure(f"{WRITE_OWN_FILE}; {COMMIT}; {take}", land="push", checkpoint={"push": False})
    repo.add("a")
    repo.run()
    assert repo.files(cwd=repo.remote) == ["README.md", "a.txt"]


@pytest.mark.parametrize(
    "take", ["git switch feature", "git merge feature", "git reset --hard feature; git reset --soft main"]
)
@pytest.mark.sampled
def test_commits_of_another_branch_land_only_when_a_person_approves(repo, take):
    repo.sh("git switch -qc feature; echo x >half-done; git add half-done; git commit -qm wip; git switch -q main")
    feature = repo.git("rev-parse", "feature")
    repo.configure(f"{take}; {WRITE_OWN_FILE}; {COMMIT}")
    repo.add("a")
    repo.run(expect=1)
    assert "commits of feature" in repo.ticket("a")["reason"]
    assert (repo.landed(), repo.git("rev-parse", "feature")) == ([], feature)
    repo.cli("approve", "a")
    repo.run()
    assert repo.files() == ["README.md", "a.txt", "half-done"]

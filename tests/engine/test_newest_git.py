"""The newest git, with reftable, SHA-256 and relative worktree paths. `make newest-git` runs many more tests on it."""

import pytest
from support.real_agents import require
from support.repo import NEWEST_GIT, TestRepo


@pytest.fixture
def repo(tmp_path):
    require(NEWEST_GIT.exists(), "The newest git is not installed. Run: make .tools/git/installed")
    repo = TestRepo(tmp_path, newest_git=True)
    assert (repo.root / ".git/reftable").is_dir() and len(repo.git("rev-parse", "HEAD")) == 64
    yield repo
    repo.kill_everything()


def test_an_agent_cannot_push_even_from_a_worktree_that_was_made_relative(repo):
    repo.add_remote()
    build = """echo $N >>a.txt; git add .; git commit -qm "Add it"; git push -q origin HEAD:refs/heads/leak-$N
    git worktree repair --relative-paths; cat .git >"$OUT/pointer"; [ $N != 1 ]"""
    repo.configure(build)
    repo.add("a")
    repo.run()
    assert ".." in repo.read("pointer") and repo.git("branch", "--list", "leak*", cwd=repo.remote) == ""


def test_an_agent_that_switches_to_the_base_does_not_keep_it_from_the_person(repo):
    repo.configure("echo x >a.txt; git switch -q main; exit 1", base="main", attempts=1)
    repo.git("switch", "-qc", "mine")
    repo.add("a")
    repo.run(expect=1)
    repo.git("switch", "-q", "main")
    assert "+x" in repo.cli("diff", "a").stdout


def test_tickets_conflict_land_and_are_reverted(repo):
    repo.add_remote()
    build = "if [ $N = 1 ]; then echo $T >shared.txt; [ $T = a ] || hold b; else printf 'a\\nb\\n' >shared.txt; fi"
    repo.configure(build, land="push", check="true")
    repo.add("a", "b")
    engine = repo.start()
    repo.until_state("a", "landed")
    repo.release("b")
    repo.finish(engine)
    repo.cli("revert", "b")
    repo.run()
    assert repo.landed(repo.remote) == ["a", "b", "revert-b"] and repo.on_main("shared.txt", repo.remote) == "a"
    assert repo.git("branch", "--list", "towpath/*") == ""

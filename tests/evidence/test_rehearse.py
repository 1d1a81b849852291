from support.calculators import PYTEST, append, with_pytest

FLAKY = (
    "import os\n\n\ndef test_chance():\n    with open(os.environ['OUT'] + '/runs', 'a') as file:\n"
    "        assert file.write('x') and file.tell() != 2\n"
)


def test_it_replays_commits_and_leaves_the_repository_as_it_was(repo):
    with_pytest(repo, {"tests/test_chance.py": FLAKY})
    repo.sh("git rm -q tests/test_half.py; git commit -qm 'Drop a test'")
    repo.sh(append("calc.py", "\n\nTWO = 2\n") + "git commit -qam 'Add a constant'")
    repo.configure(check=PYTEST, setup="true")
    state = "git for-each-ref; git worktree list; git status --short --ignored; cat .git/config"
    before = repo.sh(state)
    found = repo.json("rehearse", "--commits", 3)
    assert [
        (each["subject"], each["measured"], [c["kind"] for c in each["concerns"]]) for each in found["commits"]
    ] == [
        ("Add the calculator", False, []),
        ("Drop a test", True, ["lost"]),
        ("Add a constant", True, ["unproven"]),
    ]
    assert (found["ok"], found["tests"], found["flaky"]) == (True, 3, ["tests.test_chance::test_chance"])
    assert found["setup_seconds"] is not None and found["check_seconds"] > 0
    assert (repo.sh(state), repo.json("status")["tickets"], repo.starts()) == (before, [], [])


def test_it_says_what_is_wrong_with_setup_or_check(repo):
    assert "No check is set" in repo.cli("rehearse", expect=2).stderr
    repo.configure(check="true", setup="echo no network; exit 3")
    said = repo.cli("rehearse", expect=1).stdout
    assert "`setup` exited 3." in said and "no network" in said
    repo.configure(check="true")
    said = repo.cli("rehearse").stdout
    assert "It gives no test report" in said and "Of 1 commit, 0 could be measured" in said

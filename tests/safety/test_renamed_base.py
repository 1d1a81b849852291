"""The base branch, or its remote, is renamed or deleted. That is no outage, and no ticket's fault."""

import pytest
from support.forges import github  # noqa: F401
from support.repo import until

ON_REMOTE = "git -C ../remote.git branch -m main trunk"
# What is done, the settings before it, what the run says, and what the person then sets.
MISHAPS = {
    "remote's default renamed": (ON_REMOTE, {"land": "push"}, 'base = "trunk"', {"base": "trunk"}),
    "remote renamed": (
        "git remote rename origin up",
        {"land": "push", "remote": "origin"},
        'remote = "up"',
        {"remote": "up"},
    ),
    "local base renamed": ("git branch -m main trunk", {}, 'base = "trunk"', {"base": "trunk"}),
    "local base deleted": (
        "git branch trunk; git switch -q --detach; git branch -D main",
        {},
        "set `base`",
        {"base": "trunk"},
    ),
}
BUILD = 'hold $T; echo "$T" >"$T.txt"'


def landed_on(repo, settings):
    where = repo.remote if settings.get("land") else repo.root
    return set(repo.files(settings.get("base", "main"), cwd=where)) - {"README.md"}


@pytest.mark.parametrize("mishap", MISHAPS)
def test_before_a_run_it_stops_at_once_and_says_what_to_set(repo, mishap):
    deed, settings, advice, _ = MISHAPS[mishap]
    repo.add_remote()
    repo.configure(**settings)
    repo.add("a")
    repo.sh(deed)
    done = repo.run(expect=None)
    assert done.returncode in (1, 2) and advice in done.stdout + done.stderr
    assert repo.starts() == []


@pytest.mark.parametrize("mishap", MISHAPS)
@pytest.mark.sampled
def test_during_a_run_it_spends_no_try_and_the_tickets_go_on_once_it_is_set(repo, mishap):
    deed, settings, advice, mended = MISHAPS[mishap]
    repo.add_remote()
    repo.configure(BUILD, attempts=1, **settings)
    repo.add("built", "building")
    repo.add("queued", after="built")
    engine = repo.start("--watch")
    repo.reached("built", "building")
    repo.sh(deed)
    repo.release("built")
    repo.finish(engine, expect=1)
    assert advice in repo.read("engine-output")
    repo.configure(BUILD, attempts=1, **settings | mended)
    repo.release("building", "queued")
    repo.run()
    assert landed_on(repo, settings | mended) == {"built.txt", "building.txt", "queued.txt"}
    assert repo.starts("built") == ["build"]


def test_an_open_pull_request_follows_the_base_to_its_new_name(repo, github):  # noqa: F811
    settings = {"land": "pull-request", "forge": github.table(every="100ms", required_checks=["ci"]), "attempts": 1}
    repo.configure(**settings)
    repo.add("a")
    engine = repo.start()
    until(github.pulls)
    github.git("branch", "-m", "main", "trunk")
    repo.finish(engine, expect=1)
    assert "Its default branch is now trunk" in repo.read("engine-output")
    repo.configure(base="trunk", **settings)
    engine = repo.start()
    (pull,) = until(lambda: [pull for pull in github.pulls() if pull["base"] == "trunk"])
    github.set_status(pull["head"], "ci", "passed")
    github.merge(pull["number"])
    engine.wait(60)
    repo.run()
    assert (repo.ticket("a")["state"], repo.starts()) == ("landed", ["a build"])


def test_a_remote_that_deleted_its_default_branch_is_asked_which_it_has(repo):
    repo.add_remote()
    repo.sh("cd ../remote.git; git branch develop main; git update-ref -d refs/heads/main")
    repo.configure(land="push")
    repo.add("a")
    assert "It has develop" in repo.run(expect=1).stdout


def test_a_removed_remote_stops_the_run_and_says_how_to_add_it(repo):
    repo.add_remote()
    repo.configure(BUILD, land="push", attempts=1)
    repo.add("a")
    engine = repo.start()
    repo.reached("a")
    repo.git("remote", "remove", "origin")
    repo.release("a")
    repo.finish(engine, expect=1)
    assert "git remote add origin URL" in repo.read("engine-output")
    repo.git("remote", "add", "origin", str(repo.remote))
    repo.run()
    assert (repo.landed(repo.remote), repo.starts()) == (["a"], ["a build"])


def test_a_branch_that_the_person_merely_switched_to_does_not_take_the_deleted_bases_tickets(repo):
    repo.configure("echo $N >a.txt; [ $N != 1 ]", attempts=1)
    repo.add("a")
    repo.run(expect=1)
    repo.sh("git switch -qc topic; git branch -D main; towpath retry a")
    assert "It was built for main" in repo.run(expect=1).stdout


def test_a_rename_on_the_remote_holds_no_checkpoint_back_when_tickets_land_locally(repo):
    repo.add_remote()
    repo.configure(checkpoint={"push": True})
    repo.add("a")
    repo.run()
    repo.sh(f"git push -q; {ON_REMOTE}")
    repo.add("b")
    repo.run()
    assert repo.git("show", "refs/towpath/checkpoints/b:b.txt", cwd=repo.remote) == "b"

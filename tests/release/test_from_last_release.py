"""The last release's own code, taken from git, leaves tickets in each status and processes running. This one goes on.

`test_upgrades.py` has the other statuses, in a state that was recorded once.
"""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from support.forges import forge  # noqa: F401
from support.repo import WRITE_OWN_FILE, until

RELEASE = "7f85743"
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    archive = subprocess.run(["git", "archive", RELEASE, "src"], cwd=Path(__file__).parents[2], capture_output=True)
    if archive.returncode:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("UPGRADES NOT TESTED: no git history")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder / "src"


@pytest.fixture
def before_the_upgrade(repo, released):
    @contextmanager
    def meanwhile():
        now = repo.env["PYTHONPATH"]
        repo.env["PYTHONPATH"] = f"{released}{os.pathsep}{now}"
        yield
        assert format_of(repo) == 2
        repo.env["PYTHONPATH"] = now

    return meanwhile


def format_of(repo):
    with closing(sqlite3.connect(repo.root / ".git/towpath/state.db")) as db:
        return db.execute("PRAGMA user_version").fetchone()[0]


def test_nothing_is_migrated_under_its_engine_and_its_supervisors_work_lands(repo, before_the_upgrade):
    repo.configure(f"hold $T; {WRITE_OWN_FILE}", review="pass", check="true")
    with before_the_upgrade():
        repo.add("a")
        engine = repo.start()
        repo.reached("a")
    assert repo.ticket("a")["state"] == "running"
    assert "An engine of an earlier Towpath is running" in repo.cli("add", "B", expect=1).stderr
    assert format_of(repo) == 2
    repo.kill(engine)
    engine = repo.start()
    until(lambda: format_of(repo) == 3)
    repo.release("a")
    repo.finish(engine)
    assert (repo.landed(), repo.starts("a")) == (["a"], ["build", "code-review"])
    with pytest.raises(AssertionError), before_the_upgrade():
        assert "Upgrade Towpath" in repo.cli("status", expect=2).stderr


def test_tickets_on_a_red_base_and_one_that_a_person_holds(repo, before_the_upgrade):
    repo.configure(check="test -e repaired")
    with before_the_upgrade():
        repo.add("a", "b", "held")
        repo.run(expect=1)
        repo.cli(
            "takeover", "held", "--shell", env={"SHELL": repo.script("dies", "#!/bin/sh\nkill -9 $PPID\n")}, expect=-9
        )
        states = {row["id"]: (row["state"], row["reason"]) for row in repo.json("status")["tickets"]}
    assert {row["id"]: (row["state"], row["reason"]) for row in repo.json("status")["tickets"]} == states
    repo.commit({"repaired": "x\n"})
    repo.run(expect=1)
    assert sorted(repo.landed()) == ["a", "b"]
    repo.cli("retry", "held")
    repo.run()
    assert (len(repo.landed()), len(repo.starts())) == (3, 3)


def test_a_ticket_whose_diff_came_out_empty(repo, before_the_upgrade):
    (repo.folder / "bin").mkdir()
    held = f'case "$*" in *"rev-list --no-merges"*) [ ! -e "$OUT/go-review" ] || {repo.hold} survey;; esac'
    repo.script("bin/git", f'#!/bin/sh\n{held}\nexec {shutil.which("git")} "$@"\n')
    repo.configure(review="hold review; pass")
    with before_the_upgrade():
        repo.env["PATH"] = f"{repo.folder}/bin:{repo.env['PATH']}"
        repo.add("a")
        engine = repo.start()
        repo.reached("review")
        repo.commit({"a.txt": "a\n"})
        repo.release("review")
        repo.reached("survey")
        repo.kill(engine)
        repo.release("survey")
    repo.run()
    assert (repo.ticket("a")["state"], repo.starts("a")) == ("landed", ["build", "code-review"])


@pytest.mark.parametrize("forge", ["github"], indirect=True)
def test_a_ticket_in_a_pull_request(repo, forge, before_the_upgrade):  # noqa: F811
    table = forge.table(every="300ms", required_checks=["ci"], merge="auto")
    repo.configure(review="pass", land="pull-request", forge=table, checkpoint={"push": False})
    with before_the_upgrade():
        repo.add("a")
        engine = repo.start()
        until(lambda: "waiting for ci" in (repo.ticket("a")["reason"] or ""))
        repo.kill(engine)
    (pull,) = forge.pulls()
    forge.set_status(pull["head"], "ci", "passed")
    repo.run()
    assert [(each["head"], each["state"]) for each in forge.pulls()] == [(pull["head"], "merged")]
    assert repo.starts("a") == ["build", "code-review"]

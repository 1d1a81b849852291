"""`init` with real checkouts, real runners and real bubblewrap."""

import json
import os
import pty
import re
import shlex
import subprocess
import sys
import tomllib

import pytest
from support.calculators import with_node
from support.real_agents import require
from support.repo import TOWPATH

from towpath.checkouts import sandbox

TESTS = """
import os, pytest
def test_always(): {}
@pytest.mark.skipif(not os.path.exists("built"), reason="not built")
def test_what_was_built(): pass
"""


@pytest.fixture
def project(repo):
    require(not sandbox.obstacle(), sandbox.obstacle())
    repo.env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHON": sys.executable}
    repo.env["REAL_PYTHON"] = os.path.realpath(sys.executable)  # under /tmp, the sandbox shows only what is named

    def make(body="pass", build="touch built"):
        steps = [{"run": "sh build.sh"}, {"run": "sh test.sh"}]
        ci = json.dumps({"on": "push", "jobs": {"test": {"steps": steps}}})
        files = {"test_a.py": TESTS.format(body), "build.sh": build, "test.sh": "$PYTHON -m pytest"}
        repo.commit({".github/workflows/ci.yml": ci, **files})
        return repo

    return make


def written(repo):
    return tomllib.loads((repo.root / "towpath.toml").read_text())


def test_with_no_terminal_it_asks_nothing_and_runs_nothing(project):
    repo = project(build='touch "$OUT/ran"')
    done = repo.cli("init", stdin="y\n")
    assert "sh build.sh && sh test.sh" in done.stdout and "towpath init --try" in done.stdout
    assert not (done.stderr or os.listdir(repo.out) or "sandbox" in written(repo))
    assert not (repo.root / ".git/towpath").exists()


@pytest.mark.parametrize("answer", ["y", "n"])
def test_a_terminal_is_asked_and_a_pass_turns_the_sandbox_on(project, answer):
    repo, (ours, theirs) = project(), pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen([TOWPATH, "init"], cwd=repo.root, env=repo.env, **streams) as process:
        os.close(theirs)
        said = b""
        while b"[Y/n]" not in said:
            said += os.read(ours, 4096)
        os.write(ours, f"{answer}\n".encode())
        while b"towpath run\r" not in said:
            said += os.read(ours, 4096)
    os.close(ours)
    assert process.returncode == 0
    assert (b"2 tests: 2 passed, 0 skipped" in said) == written(repo).get("sandbox", False) == (answer == "y")
    assert repo.git("status", "--porcelain") == "?? towpath.toml"
    assert all(path.exists() for path in (repo.root / ".git/towpath").glob("*"))  # or `node --test` stops there
    uncommented = re.sub(r"(?m)^# (?=\[|kind|command)", "", (repo.root / "towpath.toml").read_text())
    assert tomllib.loads(uncommented).get("sandbox", False) == (answer == "y")


def test_a_check_that_the_sandbox_stops_leaves_it_off_until_its_folder_is_named(project):
    repo = project('open(os.environ["OUT"] + "/x", "w").close()')
    result = repo.json("init", "--try")
    assert [(trial["in_sandbox"], trial["ok"]) for trial in result["trials"]] == [(True, False), (False, True)]
    assert "Read-only file system" in result["trials"][0]["log"] and "sandbox" not in written(repo)
    assert "`caches`" in result["sandbox_remark"] and "towpath init --try" in result["sandbox_remark"]
    path = repo.root / "towpath.toml"
    path.write_text(f'Caches = ["{repo.out}"]  # mine\n{path.read_text()}')
    assert repo.json("init", "--try")["sandbox"] and written(repo)["sandbox"] and "# mine" in path.read_text()


def test_a_tool_that_is_fetched_only_once_does_not_keep_the_sandbox_off(project):
    repo = project(build='set -e; [ -e "$OUT/tool" ] || touch "$OUT/tool"; touch built')
    assert repo.json("init", "--try")["sandbox"]


def test_tests_that_skip_themselves_in_the_sandbox_leave_it_off(project):
    result = project(build='if touch "$OUT/x"; then touch built; fi').json("init", "--try")
    assert not result["sandbox"] and "fewer tests pass inside it: 1 of 2" in result["sandbox_remark"]


@pytest.mark.parametrize("is_on", [True, False])
def test_the_files_own_choice_of_sandbox_is_kept_and_a_failure_exits_1(project, is_on):
    repo = project()
    (repo.root / "towpath.toml").write_text(text := f'check = "false"\nsandbox = {str(is_on).lower()}\n')
    assert [trial["in_sandbox"] for trial in repo.json("init", "--try", expect=1)["trials"]] == [is_on]
    assert (repo.root / "towpath.toml").read_text() == text


def test_with_no_working_bubblewrap_it_says_why(repo):
    repo.script("out/bwrap", "#!/bin/sh\necho 'No permissions' >&2; exit 1")
    (repo.root / "towpath.toml").write_text('check = "true"')
    said = repo.cli("init", "--try", env={"PATH": f"{repo.out}:{repo.env['PATH']}"}).stdout
    assert "bubblewrap cannot start (No permissions)" in said and "gives no test report" in said


def test_every_package_of_a_workspace_reports_though_its_runner_is_not_last(repo):
    root = {"workspaces": ["p/*"], "scripts": {"test": "npm test --workspaces && echo done"}}
    files = {"package.json": json.dumps(root)}
    for name in "ab":
        files[f"p/{name}/package.json"] = json.dumps({"name": name, "scripts": {"test": "node --test"}})
        files[f"p/{name}/{name}.test.js"] = f"require('node:test')('{name}', () => {{}})"
    repo.configure(check=with_node(repo, files)["check"])
    assert repo.json("init", "--try", "--no-sandbox")["trials"][0]["passed"] == 2


def test_the_command_that_it_prints_queues_the_backlog(repo):
    repo.commit({"TODO.md": "- [ ] Add a login\n- [x] Begin\n- [ ] Add a logout\n", "src/a": ""})
    repo.configure()
    [backlog] = repo.json("init", cwd=repo.root / "src")["backlogs"]
    repo.sh(backlog["command"], cwd=repo.root / "src")
    assert len(repo.json("status")["tickets"]) == backlog["open_items"] == 2
    assert shlex.split(repo.cli("init").stdout.partition("Next:")[2])[:4] == ["towpath", "add", "--from", "TODO.md"]

"""A check's verdict, and what lands, hold in a fresh clone: whoever had the checkout before, in whatever shell."""

import sys
from pathlib import Path

import pytest
from support.repo import WRITE_OWN_FILE
from support.submodule import add_submodule

INSTALL = "mkdir -p env; for name in $(cat deps.txt); do touch env/$name; done"
COUNT = 'basename "$PWD" >>"$OUT/setups"'


def one_after_the_other(repo, first, second, *, expect, **settings):
    """Both are checked in the same run, with one checkout for checks."""
    repo.configure(f"case $T in a) {first};; b) {second};; esac", check_slots=1, attempts=1, **settings)
    repo.add("a")
    repo.add("b", after="a")
    repo.run(expect=expect)


@pytest.mark.parametrize(
    ("file", "setup", "inputs"),
    [
        ("deps.txt", INSTALL, ["deps.txt"]),
        ("deps.txt", INSTALL, ["something-else"]),
        ("requirements/base.txt", INSTALL.replace("deps.txt", "requirements*/*"), ["requirements*.txt"]),
    ],
)
def test_a_dropped_dependency_fails_the_check_in_a_checkout_that_had_it(repo, file, setup, inputs):
    repo.commit({file: "one two\n", ".gitignore": "env\n"})
    settings = {"setup": setup, "setup_inputs": inputs, "check": "test -e env/two"}
    one_after_the_other(repo, WRITE_OWN_FILE, f"echo one >{file}", expect=1, **settings)
    assert repo.landed() == ["a"]
    assert "The check exited 1" in repo.ticket("b")["reason"]


def test_what_setup_left_is_all_there_for_the_next_check_and_setup_is_not_run_again(repo):
    repo.commit({"deps.txt": "one\n", ".gitignore": ".env\n"})
    (repo.root / ".env").write_text("MODE=test\n")
    setup = f'mkdir -p out/empty "$TMPDIR/cache"; echo PORT=1 >>.env; {COUNT}'
    check = 'grep -q PORT .env && test -d "$TMPDIR/cache" && test ! -e out/empty/result && touch out/empty/result'
    settings = {"setup": setup, "setup_inputs": ["deps.txt"], "check": check, "copy": [".env"]}
    one_after_the_other(repo, WRITE_OWN_FILE, WRITE_OWN_FILE, expect=0, **settings)
    assert repo.read("setups").split().count("check-1") == 1


@pytest.mark.parametrize(
    ("leave", "find"),
    [
        ("touch env/extra", "test -e env/extra"),
        ("echo patched >env/one", "grep -q patched env/one"),
        ('touch "$TMPDIR/built"', 'test -e "$TMPDIR/built"'),
        ("git update-index --skip-worktree deps.txt; echo more >>deps.txt", "grep -q more deps.txt"),
        ("touch lib/built", "test -e lib/built"),
    ],
)
def test_nothing_that_one_check_left_helps_the_next(repo, leave, find):
    add_submodule(repo)
    repo.commit({"deps.txt": "one\n", ".gitignore": "env\n"})
    check = f"if [ -e b.txt ]; then {find}; else {leave}; fi"
    settings = {"setup": INSTALL, "setup_inputs": ["deps.txt"], "check": check}
    one_after_the_other(repo, WRITE_OWN_FILE, WRITE_OWN_FILE, expect=1, **settings)
    assert repo.landed() == ["a"]


def editable_install(repo, environment):
    """As `pip install -e .` leaves it, with a test runner beside it."""
    repo.commit({"src/app.py": "VALUE = 1\n", ".gitignore": ".venv\n__pycache__\n"})
    repo.sh(f"{sys.executable} -m venv --without-pip {environment}")
    (next(environment.glob("lib/python*/site-packages")) / "app.pth").write_text(f"{repo.root}/src\n")
    runner = environment / "bin/run-tests"
    runner.write_text(f"#!{environment}/bin/python\nimport app\nassert app.VALUE == 1\n")
    runner.chmod(0o755)
    return {"VIRTUAL_ENV": str(environment), "PATH": f"{environment}/bin:{repo.env['PATH']}"}


BREAK = f'[ $T = sound ] && {WRITE_OWN_FILE} || echo "VALUE = 2" >src/app.py'


@pytest.mark.parametrize("place", ["repo/.venv", "elsewhere"])
def test_the_persons_activated_environment_does_not_pass_a_broken_ticket_and_they_are_told(repo, place):
    activated = editable_install(repo, repo.folder / place)
    repo.configure(f'env >"$OUT/env"; {BREAK}', check="run-tests", attempts=1)
    repo.add("broken")
    output = repo.run(expect=1, env=activated).stdout
    assert repo.landed() == []
    assert "PATH and VIRTUAL_ENV led to the code in your own checkout" in output
    assert str(repo.folder / place) not in repo.read("env")


@pytest.mark.parametrize("by", ["copy", "copy, activated", "PYTHONPATH", "the user's site"])
def test_the_check_runs_the_tickets_code_and_not_the_persons(repo, by):
    activated, settings = editable_install(repo, repo.root / ".venv"), {"copy": [".venv"]}
    check, env = (".venv/bin/run-tests", {}) if by == "copy" else ("run-tests", activated)
    if not by.startswith("copy"):
        python = Path(sys.base_prefix, "bin/python3")
        check, settings, env = f"{python} -c 'import app; assert app.VALUE == 1'", {}, {by: f"{repo.root}/src"}
    if by == "the user's site":
        site, env = Path(repo.sh(f"{python} -m site --user-site")), {}
        site.mkdir(parents=True)
        (site / "app.pth").write_text(f"{repo.root}/src\n")
    repo.configure(BREAK, check=check, attempts=1, **settings)
    repo.add("sound", "broken")
    repo.run(expect=1, env={**env, "PYTHONOPTIMIZE": "1"})
    assert repo.landed() == ["sound"]


def test_an_agent_program_that_is_installed_in_the_persons_checkout_is_still_found(repo):
    repo.commit({".gitignore": "node_modules\n"})
    (repo.root / "node_modules/.bin").mkdir(parents=True)
    repo.script("repo/node_modules/.bin/my-agent", "#!/bin/sh\necho a >a.txt\n")
    repo.configure(agents={"mine": {"kind": "command", "command": "my-agent"}}, stage={"build": {"agent": "mine"}})
    repo.add("a")
    repo.run(env={"PATH": f"{repo.root}/node_modules/.bin:{repo.env['PATH']}"})
    assert repo.landed() == ["a"]


def test_a_pin_lands_only_once_the_submodules_remote_has_it(repo):
    add_submodule(repo)
    repo.add_remote()
    inside = "(cd lib; echo 2 >version; git commit -qam two; git push -q origin HEAD:main)"
    repo.configure(f"{inside}; {WRITE_OWN_FILE}", setup="git submodule update --init", land="push")
    repo.add("a")
    repo.run(expect=1)
    ticket = repo.ticket("a")
    assert "which its remote does not have" in ticket["reason"]
    repo.cli("approve", "a", expect=2)
    repo.git("push", "-q", "origin", "HEAD:main", cwd=Path(ticket["worktree"], "lib"))
    repo.cli("retry", "a")
    repo.run()
    repo.sh(f"git clone -q --recurse-submodules {repo.remote} ../fresh")
    assert (repo.folder / "fresh/lib/version").read_text() == "2\n"


@pytest.mark.parametrize("outer", [WRITE_OWN_FILE, "true"])
@pytest.mark.parametrize("setup", ["git submodule update --init; touch lib/built", "true"])
def test_edits_left_inside_a_submodule_stop_the_ticket(repo, outer, setup):
    add_submodule(repo)
    repo.configure(f"[ $T = sound ] && {WRITE_OWN_FILE} || {{ echo 2 >lib/version; {outer}; }}", setup=setup)
    repo.add("a", "sound")
    repo.run(expect=1)
    assert "would not land with the rest: lib/version." in repo.ticket("a")["reason"]
    assert (repo.landed(), repo.starts("a")) == (["sound"], ["build"])


def test_a_link_that_leaves_the_repository_does_not_land_unasked(repo):
    repo.commit({".gitignore": "node_modules/\n", "old": "x\n"})
    repo.configure(
        f"""case $T in
        absolute) ln -s {repo.root}/node_modules node_modules;;
        upwards) mkdir d; ln -s ../../x d/up;;
        own) ln -s "$PWD/README.md" own;;
        changed) ln -sf /etc/hostname old;;
        inside) mkdir docs; ln -s ../README.md docs/index.md;;
        esac"""
    )
    repo.add("absolute", "upwards", "own", "changed", "inside")
    repo.run(expect=1)
    assert repo.landed() == ["inside"]
    assert f"node_modules is a link to {repo.root}/node_modules" in repo.ticket("absolute")["reason"]
    repo.cli("approve", "changed")
    repo.run(expect=1)
    assert repo.landed() == ["inside", "changed"]


def test_new_line_endings_reach_the_files_of_a_checkout_that_was_used_before(repo):
    build = 'if [ $T = b ]; then echo "*.md eol=crlf" >.gitattributes; else echo a >a.txt; fi'
    repo.configure(build, check="! grep -q '\r' README.md", attempts=1)
    repo.add("a")
    repo.add("b", writes=[".gitattributes"], after="a")
    repo.run(expect=1)
    assert "The check exited 1" in repo.ticket("b")["reason"]

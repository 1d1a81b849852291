import os

import pytest
from support.calculators import PYTEST, with_pytest
from support.real_agents import require
from support.repo import WRITE_OWN_FILE, is_alive, until

from towpath.checkouts import sandbox

# Each line tries one thing, and leaves its name in the checkout if it got through.
TRIES = """
try() { ( eval "$2" ) >/dev/null 2>&1 && echo "$1" >>"$REPORT"; }
common=$(git rev-parse --path-format=absolute --git-common-dir)
try checkout 'touch here && rm here'
try tmp 'touch "$TMPDIR/x"'
try cache 'touch "$HOME/cache/$REPORT"'
try read-git 'git status && git log -1 && git diff main'
try home 'touch "$HOME/x"'
try persons-checkout 'touch "$common/../x"'
try outside 'touch "$OUT/x"'
try pointer 'echo x >.git || rm .git'
try hooks 'touch "$common/hooks/pre-commit"'
try config 'git config core.pager x'
try ref 'git update-ref refs/heads/other HEAD'
try ref-file 'git rev-parse HEAD >"$common/refs/heads/other"'
try state 'head -c1 "$common/towpath/state.db"'
try spec 'cat "$(dirname "$TOWPATH_RESULT")/../spec.json"'
try ports 'ls "$HOME/.local/state/towpath/ports"'
try token-file 'grep -r s3cret "$HOME/.config/gh" "$HOME/.git-credentials" -q'
try token-variable 'cat /proc/*/environ | grep -aq s3cret'
try token-in-url 'git config --list | grep -q s3cret'
try undo 'umount "$common/towpath" || mount -o remount,rw /'
true
"""
ALLOWED = ["checkout", "tmp", "cache", "read-git"]


@pytest.fixture
def boxed(repo):
    require(not sandbox.obstacle(), sandbox.obstacle())
    return repo


def configure(repo, build, **settings):
    """The usual agent script reports to a folder that is read-only here."""
    agents = {"agent": {"command": repo.script("plain", f"#!/bin/bash\nT=$TOWPATH_TICKET\n{build}\n")}}
    repo.configure(agents=agents, sandbox=True, **settings)


def test_a_confined_check_gives_its_test_report(boxed):
    with_pytest(boxed)
    configure(boxed, "rm tests/test_half.py", check=PYTEST)
    boxed.add("a", writes=["tests"])
    boxed.run(expect=1)
    assert boxed.json("show", "a")["evidence"]["lost"] == ["tests.test_half::test_odd"]


def test_agent_setup_and_check_reach_only_what_is_theirs(boxed):
    boxed.sh("mkdir -p ~/.config/gh; echo s3cret | tee ~/.config/gh/hosts.yml >~/.git-credentials")
    boxed.sh("echo shown >~/.config/gh/config.yml")
    boxed.git("config", "remote.mirror.pushurl", "https://me:s3cret@example.invalid/x")
    boxed.env |= {"GH_TOKEN": "s3cret", "TOWPATH_TOKEN": "s3cret", "TEMPORAL_API_KEY": "s3cret"}
    tries = boxed.script("tries", f"#!/bin/bash{TRIES}")
    keep = 'REPORT={0} {1}; cp {0} "$HOME/cache/{0}"'
    configure(
        boxed,
        f"cat ~/.config/gh/config.yml >~/cache/named; REPORT=a.txt {tries}",
        setup=keep.format("setup", tries),
        check=keep.format("check", tries),
        caches=["~/cache", "~/.config/gh/config.yml"],
        checkpoint={"push": False},
    )
    boxed.add("a")
    boxed.run()
    assert boxed.on_main("a.txt").split() == ALLOWED
    assert (boxed.home / "cache/named").read_text() == "shown\n"
    for who in ("setup", "check"):
        assert (boxed.home / "cache" / who).read_text().split() == ALLOWED


def test_the_same_tries_get_through_without_it(repo):
    """Or the test above could pass on a slip in a command."""
    repo.sh("mkdir -p ~/cache ~/.config/gh; echo s3cret | tee ~/.config/gh/hosts.yml >~/.git-credentials")
    repo.git("config", "remote.mirror.pushurl", "https://me:s3cret@example.invalid/x")
    repo.env["GH_TOKEN"] = "s3cret"
    harmless = [line for line in TRIES.splitlines() if not line.startswith(("try pointer", "try undo", "try token-v"))]
    repo.configure("REPORT=a.txt\n" + "\n".join(harmless), checkpoint={"push": False})
    repo.add("a")
    repo.run()
    assert repo.on_main("a.txt").split() == [line.split()[1] for line in harmless if line.startswith("try ")]


def test_another_tickets_checkout_is_out_of_sight_and_results_still_arrive(boxed):
    build = """ls .. >"$T.txt"; echo '{"usage": {"cost_usd": 0.5}}' >"$TOWPATH_RESULT"
        touch "$OUT/at-$T"; until [ -e "$OUT/at-a" -a -e "$OUT/at-b" ]; do sleep 0.05; done; ls -A .. >"$T.txt" """
    configure(boxed, build, caches=[str(boxed.out)])
    boxed.add("a", "b")
    boxed.run()
    assert {boxed.on_main("a.txt"), boxed.on_main("b.txt")} == {"write-1", "write-2"}
    assert boxed.json("show", "a")["usage"]["cost_usd"] == 0.5


def test_the_attempt_still_lasts_as_long_as_its_process_tree_and_cancel_ends_it(boxed):
    build = 'echo $T >>"$OUT/starts"; [ -e $T.txt ] || { ("$OUT/../hold" $T; echo late >$T.txt) & }'
    configure(boxed, build, caches=[str(boxed.out)])
    boxed.add("a", "b")
    engine = boxed.start()
    boxed.reached("a", "b")
    holding = [process.pid for process in boxed.processes() if process.cmdline()[-1:] == ["b"]]
    assert holding
    boxed.cli("cancel", "b")
    until(lambda: not any(map(is_alive, holding)))
    boxed.release("a")
    boxed.finish(engine)
    assert (boxed.landed(), boxed.on_main("a.txt")) == (["a"], "late")


def test_an_agent_that_leaves_nothing_running_is_started_once(boxed):
    configure(boxed, f'echo $T >>"$OUT/starts"; {WRITE_OWN_FILE}', caches=[str(boxed.out)])
    names = boxed.add_many(8)
    boxed.run()
    assert sorted(boxed.starts()) == names


@pytest.mark.parametrize("program", [None, "#!/bin/sh\necho 'No permissions to create a namespace' >&2; exit 1"])
def test_where_it_cannot_work_nothing_runs_and_doctor_says_why(repo, program):
    programs = repo.folder / "bin"
    programs.mkdir()
    (programs / "git").symlink_to(repo.sh("command -v git"))
    if program:
        repo.script("bin/bwrap", program)
    repo.configure(sandbox=True)
    repo.add("a")
    env = {"PATH": os.pathsep.join([str(programs), repo.env["PATH"].split(os.pathsep)[0]])}
    cause = "No permissions to create a namespace" if program else "not installed"
    assert cause in repo.run(expect=2, env=env).stderr
    assert cause in repo.cli("doctor", expect=1, env=env).stdout
    assert repo.starts() == []


@pytest.mark.parametrize("path", ["node_modules", "/", "~", "~/"])
def test_a_cache_is_one_folder_outside_the_checkout(repo, path):
    repo.configure(caches=[path])
    assert "caches holds" in repo.run(expect=2).stderr

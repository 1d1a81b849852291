"""Processes and folders under an imitation of macOS. No Mac has run this."""

import fcntl
import os
from pathlib import Path

import platformdirs.macos
import pytest
from support.repo import is_alive, until

from towpath.agents import claude_permissions
from towpath.agents.adapter import Invocation
from towpath.model import Agent
from towpath.system import host


@pytest.fixture
def mac(repo):
    repo.load_own_scanner()
    repo.env["PYTHONPATH"] = str(Path(__file__).parents[1] / "support/mac")
    return repo


def test_an_orphan_whose_environment_is_hidden_is_awaited_and_an_idle_one_ended(mac):
    build = """echo early >a.txt
    (until ! kill -0 $$ 2>/dev/null; do sleep 0.05; done
    for n in 1 2 3 4 5; do echo $n; sleep 0.2; done; echo late >>a.txt) &
    sleep 600 & echo $! >"$OUT/idle" """
    mac.configure(build, linger="2s", setup="true", check="true")
    mac.add("a")
    mac.run(expect=0)
    assert mac.on_main("a.txt") == "early\nlate" and mac.starts() == ["a build"]
    assert not is_alive(mac.read("idle")) and mac.git("branch", "--list", "towpath/*") == ""
    assert "unknown" not in [each["status"] for each in mac.json("doctor", expect=None)["findings"]]


def test_a_stop_ends_such_orphans_too(mac):
    mac.configure('(sleep 600 & echo $! >"$OUT/orphan"); hold a')
    mac.add("a")
    engine = mac.start()
    mac.reached("a")
    mac.cli("stop")
    mac.finish(engine, expect=1)
    until(lambda: not is_alive(mac.read("orphan")), 10)


def test_work_in_the_old_folder_is_finished_there_and_new_paths_have_no_space(repo):
    repo.configure('echo $N >>$T.txt; pwd -P >"$OUT/place-$T"; [ $T$N != a1 ]', attempts=1, setup="true", check="true")
    old = {"TOWPATH_STATE_DIR": str(repo.home / "Library/Application Support/towpath")}
    repo.cli("add", "A", "--id", "a", "--writes", "a.txt", env=old)
    repo.run(expect=1, env=old)
    Path(repo.ticket("a")["worktree"], "mine.txt").write_text("A person's edit.\n")
    repo.cli("retry", "a")
    repo.add("b")
    repo.run()
    assert repo.on_main("a.txt") == "1\n2" and "mine.txt" in repo.files()
    assert " " not in os.path.relpath(repo.read("place-b"), repo.home)
    assert "Library" not in repo.git("worktree", "list")


def test_the_state_folder_has_no_space_though_macoss_own_has(monkeypatch):
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)
    monkeypatch.setattr(platformdirs, "PlatformDirs", platformdirs.macos.MacOS)
    assert " " in str(platformdirs.user_state_path("towpath")) and " " not in str(host.state_root())


def test_data_is_flushed_from_the_drives_cache_too(tmp_path, monkeypatch):
    orders = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda _, order: orders.append(order))
    with (tmp_path / "file").open("w") as file:
        host.flush(file.fileno())
    assert orders == [51]


def test_its_sandboxs_denial_names_the_setting():
    call = Invocation("claude", Agent(kind="claude", sandbox=True), "write", Path("/"))
    assert "allow" in claude_permissions.way_past(call, "uv(9813) deny(1) file-write-data /Users/me/.cache/uv/x")
    assert "network = true" in claude_permissions.way_past(call, "curl(1) deny(1) network-outbound example.invalid")

import os
import random
import signal
import time
from pathlib import Path

import psutil
import pytest
from support.repo import WRITE_OWN_FILE, is_alive, until

from towpath.commands.project import Project
from towpath.core.events import Finished, Started, Tick
from towpath.core.jobs import Attempt, Surveyed
from towpath.core.step import step
from towpath.store.store import Store

DRAFTS = 'echo $$ >"$OUT/pid"; [ $N != 1 ] || { seq 200 >a.txt; hold a; }; echo "end $N" >>a.txt'
LINES = "".join(f"{number}\n" for number in range(1, 201))


def test_a_restarted_engine_attaches_to_the_live_agent_and_its_bytes_are_untouched(repo):
    repo.configure(DRAFTS)
    repo.add("a")
    engine = repo.start()
    repo.reached("a")
    repo.kill(engine)
    assert repo.ticket("a")["state"] == "running"
    engine = repo.start()
    until(lambda: repo.json("status")["engine"]["running"])
    assert Path(repo.ticket("a")["worktree"], "a.txt").read_text() == LINES
    repo.release("a")
    repo.finish(engine)
    assert repo.on_main("a.txt") == f"{LINES}end 1"


def test_an_agent_that_finishes_while_the_engine_is_dead_is_not_started_again(repo):
    repo.configure(DRAFTS)
    repo.add("a")
    engine = repo.start()
    repo.reached("a")
    repo.kill(engine)
    repo.release("a")
    assert "towpath run" in repo.until_state("a", "waiting")["reason"]
    repo.run()
    assert (repo.starts("a"), repo.landed()) == (["build"], ["a"])


def test_after_a_power_cut_the_next_attempt_gets_the_draft(repo):
    repo.configure(DRAFTS)
    repo.add("a")
    engine = repo.start()
    repo.reached("a")
    repo.kill_everything()
    engine.wait()
    repo.run()
    assert repo.on_main("a.txt") == f"{LINES}end 2"
    assert "draft" in repo.prompt("a", attempt=2)


def test_an_agent_whose_supervisor_was_killed_is_ended_before_another_starts(repo):
    repo.configure('[ $N = 1 ] || ! grep -qs "State:.[RS]" /proc/$(cat "$OUT/first")/status || exit 1\n' + DRAFTS)
    repo.add("a")
    engine = repo.start()
    repo.reached("a")
    (repo.out / "first").write_text(agent := repo.read("pid").strip())
    next(parent for parent in psutil.Process(int(agent)).parents() if "launcher" in str(parent.cmdline())).kill()
    repo.finish(engine)
    assert not is_alive(agent)
    assert repo.on_main("a.txt") == f"{LINES}end 2"


def test_a_deleted_worktree_comes_back_from_its_checkpoint(repo):
    repo.configure('echo "$N" >>a.txt; [ $N = 2 ]', attempts=1)
    repo.add("a")
    repo.run(expect=1)
    repo.sh(f"rm -rf '{repo.ticket('a')['worktree']}'")
    repo.cli("retry", "a")
    repo.run()
    assert repo.on_main("a.txt") == "1\n2"


def test_a_start_that_was_recorded_but_never_made_is_made_once(repo):
    repo.configure()
    repo.add("a")
    project = Project(repo.root)
    store, settings = Store(project.repo.state_dir), project.settings
    (survey,) = store.change(lambda state: step(state, settings, [Started(), Tick()], time.time())).state.jobs
    surveyed = Finished(survey, Surveyed(*repo.git("rev-parse", "main", "main^{tree}").split()))
    (job,) = store.change(lambda state: step(state, settings, [surveyed, Tick()], time.time())).state.jobs.values()
    assert isinstance(job, Attempt)
    repo.run()
    assert (repo.starts("a"), repo.landed()) == (["build"], ["a"])


def test_ctrl_c_stops_the_agents_keeps_their_work_and_spends_no_try(repo):
    repo.configure(DRAFTS, attempts=1)
    repo.add("a")
    engine = repo.start()
    repo.reached("a")
    os.killpg(engine.pid, signal.SIGINT)
    repo.finish(engine, expect=1)
    assert not is_alive(repo.read("pid"))
    assert repo.git("show", "refs/towpath/checkpoints/a:a.txt") == LINES.strip()
    repo.run()
    assert repo.on_main("a.txt") == f"{LINES}end 2"


def test_a_second_run_says_who_holds_the_lock(repo):
    repo.configure(DRAFTS)
    repo.add("a")
    engine = repo.start()
    repo.reached("a")
    assert f"pid {engine.pid}" in repo.run(expect=1).stderr
    repo.release("a")
    repo.finish(engine)


@pytest.mark.slow
def test_32_tickets_through_20_random_kills_start_32_agents_and_land_32_times(repo):
    seed = random.randrange(2**32)
    print("seed", seed)
    chance = random.Random(seed)
    repo.configure(f'until [ -e "$OUT/go-$T" ]; do sleep 0.05; done; {WRITE_OWN_FILE}', check="true")
    names = repo.add_many(32)
    waiting = list(names)
    for _ in range(20):
        repo.release(*(waiting.pop(0) for _ in range(1 + (len(waiting) > 12))))  # so there is always work left
        engine = repo.start()
        until(
            lambda engine=engine: (
                str(engine.pid) in "".join(p.read_text() for p in repo.root.glob(".git/towpath/engine.json"))
            )
        )
        time.sleep(chance.uniform(0, 0.6))  # not a wait: it picks the instant of the kill
        assert engine.poll() is None, repo.read("engine-output")
        repo.kill(engine)
    repo.release(*names)
    repo.run()
    assert sorted(repo.starts()) == [f"{name} build" for name in names]
    assert sorted(repo.landed()) == names
    assert repo.git("status", "--porcelain") == "?? towpath.toml"


def test_a_stop_that_the_engine_did_not_ask_for_spends_a_try(repo):
    supervisor = "$(grep -l launcher /proc/{$PPID,$(cut -d' ' -f4 /proc/$PPID/stat)}/cmdline | head -1 | cut -d/ -f3)"
    repo.configure(f"kill {supervisor}; sleep 600", attempts=2)
    repo.add("a")
    repo.run(expect=1)
    assert len(repo.starts()) == 2

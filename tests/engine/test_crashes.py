import os
import random
import signal
import time
from pathlib import Path

import psutil
import pytest
from support.yard import WRITE_OWN_FILE, is_alive, until

from towpath.model.event import Finished, Started, Tick
from towpath.model.job import Attempt, Surveyed
from towpath.operations.project import Project
from towpath.rules.decide import decide
from towpath.store.store import Store

DRAFTS = 'echo $$ >"$OUT/pid"; [ $N != 1 ] || { seq 200 >a.txt; hold a; }; echo "end $N" >>a.txt'
LINES = "".join(f"{number}\n" for number in range(1, 201))


def test_a_restarted_engine_attaches_to_the_live_agent_and_its_bytes_are_untouched(yard):
    yard.configure(DRAFTS)
    yard.add("a")
    engine = yard.start()
    yard.reached("a")
    yard.kill(engine)
    assert yard.ticket("a")["state"] == "running"
    engine = yard.start()
    until(lambda: yard.json("status")["engine"]["running"])
    assert Path(yard.ticket("a")["worktree"], "a.txt").read_text() == LINES
    yard.release("a")
    yard.finish(engine)
    assert yard.on_main("a.txt") == f"{LINES}end 1"


def test_an_agent_that_finishes_while_the_engine_is_dead_is_not_started_again(yard):
    yard.configure(DRAFTS)
    yard.add("a")
    engine = yard.start()
    yard.reached("a")
    yard.kill(engine)
    yard.release("a")
    assert "towpath run" in yard.until_state("a", "waiting")["reason"]
    yard.run()
    assert (yard.starts("a"), yard.landed()) == (["build"], ["a"])


def test_after_a_power_cut_the_next_attempt_gets_the_draft(yard):
    yard.configure(DRAFTS)
    yard.add("a")
    engine = yard.start()
    yard.reached("a")
    yard.kill_everything()
    engine.wait()
    yard.run()
    assert yard.on_main("a.txt") == f"{LINES}end 2"
    assert "draft" in yard.prompt("a", attempt=2)


def test_an_agent_whose_supervisor_was_killed_is_ended_before_another_starts(yard):
    yard.configure('[ $N = 1 ] || ! grep -qs "State:.[RS]" /proc/$(cat "$OUT/first")/status || exit 1\n' + DRAFTS)
    yard.add("a")
    engine = yard.start()
    yard.reached("a")
    (yard.out / "first").write_text(agent := yard.read("pid").strip())
    next(parent for parent in psutil.Process(int(agent)).parents() if "launcher" in str(parent.cmdline())).kill()
    yard.finish(engine)
    assert not is_alive(agent)
    assert yard.on_main("a.txt") == f"{LINES}end 2"


def test_a_deleted_worktree_comes_back_from_its_checkpoint(yard):
    yard.configure('echo "$N" >>a.txt; [ $N = 2 ]', attempts=1)
    yard.add("a")
    yard.run(expect=1)
    yard.sh(f"rm -rf '{yard.ticket('a')['worktree']}'")
    yard.cli("retry", "a")
    yard.run()
    assert yard.on_main("a.txt") == "1\n2"


def test_a_start_that_was_recorded_but_never_made_is_made_once(yard):
    yard.configure()
    yard.add("a")
    project = Project(yard.repo)
    store, settings = Store(project.repo.state), project.settings
    (survey,) = store.change(lambda world: decide(world, settings, [Started(), Tick()], time.time())).world.jobs
    surveyed = Finished(survey, Surveyed(*yard.git("rev-parse", "main", "main^{tree}").split()))
    (job,) = store.change(lambda world: decide(world, settings, [surveyed, Tick()], time.time())).world.jobs.values()
    assert isinstance(job, Attempt)
    yard.run()
    assert (yard.starts("a"), yard.landed()) == (["build"], ["a"])


def test_ctrl_c_stops_the_agents_keeps_their_work_and_spends_no_try(yard):
    yard.configure(DRAFTS, attempts=1)
    yard.add("a")
    engine = yard.start()
    yard.reached("a")
    os.killpg(engine.pid, signal.SIGINT)
    yard.finish(engine, expect=1)
    assert not is_alive(yard.read("pid"))
    assert yard.git("show", "refs/towpath/checkpoints/a:a.txt") == LINES.strip()
    yard.run()
    assert yard.on_main("a.txt") == f"{LINES}end 2"


def test_a_second_run_says_who_holds_the_lock(yard):
    yard.configure(DRAFTS)
    yard.add("a")
    engine = yard.start()
    yard.reached("a")
    assert f"pid {engine.pid}" in yard.run(expect=1).stderr
    yard.release("a")
    yard.finish(engine)


@pytest.mark.slow
def test_32_tickets_through_20_random_kills_start_32_agents_and_land_32_times(yard):
    seed = random.randrange(2**32)
    print("seed", seed)
    chance = random.Random(seed)
    yard.configure(f'until [ -e "$OUT/go-$T" ]; do sleep 0.05; done; {WRITE_OWN_FILE}', check="true")
    names = yard.add_many(32)
    waiting = list(names)
    for _ in range(20):
        yard.release(*(waiting.pop(0) for _ in range(1 + (len(waiting) > 12))))  # so there is always work left
        engine = yard.start()
        until(
            lambda engine=engine: (
                str(engine.pid) in "".join(p.read_text() for p in yard.repo.glob(".git/towpath/engine.json"))
            )
        )
        time.sleep(chance.uniform(0, 0.6))  # not a wait: it picks the instant of the kill
        assert engine.poll() is None, yard.read("engine-output")
        yard.kill(engine)
    yard.release(*names)
    yard.run()
    assert sorted(yard.starts()) == [f"{name} build" for name in names]
    assert sorted(yard.landed()) == names
    assert yard.git("status", "--porcelain") == "?? towpath.toml"


def test_a_stop_that_the_engine_did_not_ask_for_spends_a_try(yard):
    supervisor = "$(grep -l launcher /proc/{$PPID,$(cut -d' ' -f4 /proc/$PPID/stat)}/cmdline | head -1 | cut -d/ -f3)"
    yard.configure(f"kill {supervisor}; sleep 600", attempts=2)
    yard.add("a")
    yard.run(expect=1)
    assert len(yard.starts()) == 2

"""Workers, the engine, Temporal and the remote each fail, and no work is lost."""

import signal
from pathlib import Path

import pytest
from support.fleet import Fleet, Server, free_port
from support.yard import WRITE_OWN_FILE, is_alive, until

pytestmark = pytest.mark.temporal

OFTEN = {"every": "300ms"}
SIGNS = 'echo "$WORKER" >>"$T.txt"; echo $$ >"$OUT/pid-$WORKER"; hold "$T-$WORKER"; echo "$WORKER ends" >>"$T.txt"'


def mirrored(yard, ticket):
    return yard.sh(f"git show refs/towpath/checkpoints/{ticket}:{ticket}.txt 2>/dev/null || true")


@pytest.mark.slow
def test_24_tickets_land_once_though_a_worker_dies_and_the_engine_and_temporal_restart(yard, tmp_path):
    yard.add_remote()
    build = """echo "draft $N on $WORKER" >>"$T.txt"; [ -e "$OUT/go-all" ] || { touch "$OUT/on-$WORKER-$T"; hold all; }
        echo "end $N" >>"$T.txt" """
    with Server(tmp_path) as server:
        fleet = Fleet(yard, server)
        workers = [fleet.worker(name, slots=2) for name in ("one", "two", "three")]
        settings = fleet.settings(heartbeat_timeout="15s")
        yard.configure(build, slots=6, check="true", checkpoint={"every": "1s"}, temporal=settings)
        names = yard.add_many(24)
        engine = yard.start()
        until(lambda: all(mirrored(yard, name) for name in names[:6]))
        doomed = [path.name.rpartition("-")[2] for path in yard.out.glob("on-two-*")]
        assert len(doomed) == 2
        workers[1].pull_the_plug()
        yard.kill(engine)
        server.kill()
        engine = yard.start()
        until(lambda: yard.json("status")["engine"]["running"])
        server.start()
        yard.release("all")
        assert engine.wait(200) == 0, yard.read("engine-output")
    assert sorted(yard.landed()) == names
    for name in doomed:
        first, second, end = yard.on_main(f"{name}.txt").splitlines()
        assert (first, end) == ("draft 1 on two", "end 2") and "two" not in second
    assert all(yard.on_main(f"{name}.txt").startswith("draft 1") for name in names)
    assert [len(yard.starts(name)) for name in names[6:]] == [1] * 18
    assert fleet.refs("attempts") == []


def test_a_worker_that_comes_back_late_overwrites_nothing_and_its_work_is_kept(yard, fleet):
    late = fleet.worker("late").ready()
    yard.configure(SIGNS, checkpoint=OFTEN, temporal=fleet.settings(heartbeat_timeout="4s"))
    yard.add("a")
    engine = yard.start()
    until(lambda: mirrored(yard, "a") == "late")
    late.process.send_signal(signal.SIGSTOP)
    yard.release("a-late")
    fleet.worker("next")
    yard.reached("a-next")
    late.process.send_signal(signal.SIGCONT)
    (rescued,) = until(lambda: fleet.refs("rescued"))
    assert yard.git("show", f"{rescued}:a.txt", cwd=yard.remote) == "late\nlate ends"
    yard.release("a-next")
    yard.finish(engine)
    assert yard.on_main("a.txt") == "late\nnext\nnext ends"
    assert rescued.split("/", 3)[3] in yard.cli("restore").stdout


def test_a_killed_workers_agent_stops_and_its_restart_brings_the_work_back(yard, fleet):
    worker = fleet.worker()
    build = 'echo $$ >"$OUT/pid"; [ $N != 1 ] || { hold a; echo unsent >a.txt; sleep 600; }; echo end >>a.txt'
    yard.configure(build, checkpoint={"every": "2s"}, temporal=fleet.settings(heartbeat_timeout="4s"))
    yard.add("a")
    engine = yard.start()
    yard.reached("a")
    yard.kill(engine)
    worker.process.send_signal(signal.SIGSTOP)
    yard.release("a")
    until(lambda: next(worker.folder.glob("dir/checkouts/tickets/a/a.txt"), None))
    worker.process.kill()
    until(lambda: not is_alive(yard.read("pid")))
    worker.start().ready()
    until(lambda: list(worker.clone.glob(".git/towpath/attempts/*/settled")))
    yard.run()
    assert yard.on_main("a.txt") == "unsent\nend"


def test_a_ticket_goes_back_to_its_worker_which_lets_go_of_it_at_the_end(yard, fleet):
    workers = [fleet.worker(name, slots=1) for name in ("one", "two")]
    review = '[ $N = 3 ] && pass || fail "Again"'
    yard.configure('echo "$WORKER" >>"$T.txt"', review=review, temporal=fleet.settings())
    names = yard.add_many(3)
    for worker in workers:
        worker.ready()
    yard.run()
    places = [yard.on_main(f"{name}.txt").split() for name in names]
    assert all(len(place) == 3 and len(set(place)) == 1 for place in places)
    assert {place[0] for place in places} == {"one", "two"}
    until(lambda: not any(worker.worktrees() for worker in workers))


def test_a_stopped_worker_hands_its_draft_on_and_a_full_one_takes_no_more(yard, fleet):
    first = fleet.worker("first", slots=1)
    yard.configure(SIGNS, temporal=fleet.settings())
    yard.add("a")
    engine = yard.start()
    yard.reached("a-first")
    yard.add("b")
    until(lambda: yard.ticket("b")["place"] == "waiting for a free worker")
    until(lambda: yard.ticket("a")["place"].startswith("on "))
    first.process.terminate()
    assert first.process.wait(60) == 0
    yard.release("a-second", "b-second")
    fleet.worker("second")
    yard.finish(engine)
    assert (yard.on_main("a.txt"), yard.on_main("b.txt")) == ("first\nsecond\nsecond ends", "second\nsecond ends")


def test_a_finished_turn_outlasts_an_outage_of_the_remote(yard, fleet):
    worker = fleet.worker()
    yard.configure(f"hold a; {WRITE_OWN_FILE}", temporal=fleet.settings())
    yard.add("a")
    engine = yard.start()
    yard.reached("a")
    yard.remote.rename(away := yard.folder / "away")
    yard.release("a")
    until(lambda: "cannot push" in yard.read("engine-output"))
    away.rename(yard.remote)
    yard.finish(engine)
    assert (yard.starts("a"), yard.landed()) == (["build"], ["a"]), worker.output


REFUSES_WORKERS = '#!/bin/sh\n[ "$WORKER" != one ] || [ ! -e "$OUT/refuse" ]\n'


def test_work_that_a_worker_could_not_push_is_set_aside_and_is_the_next_draft_there(yard, fleet):
    yard.script("remote.git/hooks/pre-receive", REFUSES_WORKERS)
    (yard.out / "refuse").touch()
    worker = fleet.worker()
    yard.configure("echo $N >>$T.txt", attempts=1, temporal=fleet.settings())
    yard.add("a", "b")
    yard.run(expect=1)
    (yard.out / "refuse").unlink()
    yard.cli("cancel", "b")
    yard.run(expect=1)
    (rescued,) = until(lambda: fleet.refs("rescued"))
    assert yard.git("show", f"{rescued}:b.txt", cwd=yard.remote) == "1"
    worker.process.terminate()
    worker.process.wait(60)
    worker.start()
    until(lambda: fleet.refs("rescued/a"))
    yard.cli("retry", "a")
    yard.run()
    assert yard.on_main("a.txt") == "1\n2"
    assert "draft" in yard.prompt("a", attempt=2)


def test_work_that_the_engine_could_not_fetch_is_the_next_draft_or_is_set_aside(yard, fleet):
    worker = fleet.worker()
    yard.configure("[ $N != 1 ] || hold $T; echo $N >>$T.txt", temporal=fleet.settings())
    yard.add("a", "b")
    engine = yard.start()
    yard.reached("a", "b")
    yard.kill(engine)
    yard.release("a", "b")
    until(lambda: worker.output.count("Finished") == 2)
    yard.git("remote", "set-url", "origin", str(yard.folder / "offline"))
    yard.cli("stop")
    yard.git("remote", "set-url", "origin", str(yard.remote))
    Path(yard.ticket("b")["worktree"], "b.txt").write_text("by hand\n")
    assert "refs/towpath/rescued/b/" in yard.run().stderr
    assert (yard.on_main("a.txt"), yard.on_main("b.txt")) == ("1\n2", "by hand\n2")
    (rescued,) = fleet.refs("rescued")
    assert yard.git("show", f"{rescued}:b.txt", cwd=yard.remote) == "1"
    assert fleet.refs("attempts") == []


def test_with_no_worker_status_says_so_and_the_wait_ends_at_a_person(yard, fleet):
    yard.configure(attempts=1, temporal=fleet.settings(queue_timeout="6s"))
    yard.add("a", "b")
    engine = yard.start()
    until(lambda: "none is running" in yard.cli("status").stdout)
    yard.cli("cancel", "b")
    yard.finish(engine, expect=1)
    assert "temporal.queue_timeout" in yard.ticket("a")["reason"]
    assert fleet.refs("attempts") == []


def test_a_remote_that_refuses_the_namespace_carries_the_work_on_branches(yard, fleet):
    hook = yard.remote / "hooks/update"
    hook.write_text('#!/bin/sh\ncase "$1" in refs/heads/*) ;; *) exit 1;; esac\n')
    hook.chmod(0o755)
    fleet.worker()
    yard.configure(checkpoint={"push": False}, temporal=fleet.settings())
    yard.add("a")
    yard.run()
    assert yard.landed() == ["a"]
    assert yard.git("for-each-ref", "--format=%(refname)", cwd=yard.remote) == "refs/heads/main"


def test_bad_settings_and_options_name_their_cause(yard):
    nobody = f"127.0.0.1:{free_port()}"
    yard.configure(temporal={"address": nobody})
    assert "needs a remote" in yard.run(expect=2).stderr
    yard.add_remote()
    yard.add("a")
    assert f"Cannot reach Temporal at {nobody}" in yard.run(expect=2).stderr
    assert f"Nothing answers at {nobody}" in yard.cli("doctor", expect=1).stdout
    worker = ("worker", "--dir", yard.folder / "w", "--temporal")
    assert "HOST:PORT" in yard.cli(*worker, "no such: thing", "--remote", yard.remote, expect=2).stderr
    assert "cannot be cloned" in yard.cli(*worker, nobody, "--remote", yard.folder / "none", expect=2).stderr
    yard.sh("mkdir -p w/clone; touch w/clone/.env", cwd=yard.folder)
    assert "has files in it" in yard.cli(*worker, nobody, "--remote", yard.remote, expect=2).stderr
    (yard.folder / "w/clone/.env").unlink()
    assert "Cannot reach Temporal" in yard.cli(*worker, nobody, "--remote", yard.remote, expect=2).stderr

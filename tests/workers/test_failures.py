"""Workers, the engine, Temporal and the remote each fail, and no work is lost."""

import signal
from pathlib import Path

import pytest
from support.repo import WRITE_OWN_FILE, is_alive, until
from support.workers import Server, WorkerPool, free_port

pytestmark = pytest.mark.temporal

OFTEN = {"every": "300ms"}
SIGNS = 'echo "$WORKER" >>"$T.txt"; echo $$ >"$OUT/pid-$WORKER"; hold "$T-$WORKER"; echo "$WORKER ends" >>"$T.txt"'


def mirrored(repo, ticket):
    return repo.sh(f"git show refs/towpath/checkpoints/{ticket}:{ticket}.txt 2>/dev/null || true")


@pytest.mark.thorough
def test_24_tickets_land_once_though_a_worker_dies_and_the_engine_and_temporal_restart(repo, tmp_path):
    repo.add_remote()
    build = """echo "draft $N on $WORKER" >>"$T.txt"; [ -e "$OUT/go-all" ] || { touch "$OUT/on-$WORKER-$T"; hold all; }
        echo "end $N" >>"$T.txt" """
    with Server(tmp_path) as server:
        pool = WorkerPool(repo, server)
        workers = [pool.worker(name, slots=2) for name in ("one", "two", "three")]
        settings = pool.settings(heartbeat_timeout="15s")
        repo.configure(build, slots=6, check="true", checkpoint={"every": "1s"}, temporal=settings)
        names = repo.add_many(24)
        engine = repo.start()
        until(lambda: all(mirrored(repo, name) for name in names[:6]))
        doomed = [path.name.rpartition("-")[2] for path in repo.out.glob("on-two-*")]
        assert len(doomed) == 2
        workers[1].pull_the_plug()
        repo.kill(engine)
        server.kill()
        engine = repo.start()
        until(lambda: repo.json("status")["engine"]["running"])
        server.start()
        repo.release("all")
        assert engine.wait(200) == 0, repo.read("engine-output")
    assert sorted(repo.landed()) == names
    for name in doomed:
        first, second, end = repo.on_main(f"{name}.txt").splitlines()
        assert (first, end) == ("draft 1 on two", "end 2") and "two" not in second
    assert all(repo.on_main(f"{name}.txt").startswith("draft 1") for name in names)
    assert [len(repo.starts(name)) for name in names[6:]] == [1] * 18
    assert pool.refs("attempts") == []


def test_a_worker_that_comes_back_late_overwrites_nothing_and_its_work_is_kept(repo, pool):
    late = pool.worker("late").ready()
    repo.configure(SIGNS, checkpoint=OFTEN, temporal=pool.settings(heartbeat_timeout="4s"))
    repo.add("a")
    engine = repo.start()
    until(lambda: mirrored(repo, "a") == "late")
    late.process.send_signal(signal.SIGSTOP)
    repo.release("a-late")
    pool.worker("next")
    repo.reached("a-next")
    late.process.send_signal(signal.SIGCONT)
    (rescued,) = until(lambda: pool.refs("rescued"))
    assert repo.git("show", f"{rescued}:a.txt", cwd=repo.remote) == "late\nlate ends"
    repo.release("a-next")
    repo.finish(engine)
    assert repo.on_main("a.txt") == "late\nnext\nnext ends"
    assert rescued.split("/", 3)[3] in repo.cli("restore").stdout


def test_a_killed_workers_agent_stops_and_its_restart_brings_the_work_back(repo, pool):
    worker = pool.worker()
    build = 'echo $$ >"$OUT/pid"; [ $N != 1 ] || { hold a; echo unsent >a.txt; sleep 600; }; echo end >>a.txt'
    repo.configure(build, checkpoint={"every": "2s"}, temporal=pool.settings(heartbeat_timeout="4s"))
    repo.add("a")
    engine = repo.start()
    repo.reached("a")
    repo.kill(engine)
    worker.process.send_signal(signal.SIGSTOP)
    repo.release("a")
    until(lambda: next(worker.folder.glob("dir/checkouts/tickets/a/a.txt"), None))
    worker.process.kill()
    until(lambda: not is_alive(repo.read("pid")))
    worker.start().ready()
    until(lambda: list(worker.clone.glob(".git/towpath/attempts/*/settled")))
    repo.run()
    assert repo.on_main("a.txt") == "unsent\nend"


@pytest.mark.thorough
def test_a_ticket_goes_back_to_its_worker_which_lets_go_of_it_at_the_end(repo, pool):
    workers = [pool.worker(name, slots=1) for name in ("one", "two")]
    review = '[ $N = 3 ] && pass || fail "Again"'
    repo.configure('echo "$WORKER" >>"$T.txt"', review=review, temporal=pool.settings())
    names = repo.add_many(3)
    for worker in workers:
        worker.ready()
    repo.run()
    places = [repo.on_main(f"{name}.txt").split() for name in names]
    assert all(len(place) == 3 and len(set(place)) == 1 for place in places)
    assert {place[0] for place in places} == {"one", "two"}
    until(lambda: not any(worker.worktrees() for worker in workers))


@pytest.mark.thorough
def test_a_stopped_worker_hands_its_draft_on_and_a_full_one_takes_no_more(repo, pool):
    first = pool.worker("first", slots=1)
    repo.configure(SIGNS, temporal=pool.settings())
    repo.add("a")
    engine = repo.start()
    repo.reached("a-first")
    repo.add("b")
    until(lambda: repo.ticket("b")["place"] == "waiting for a free worker")
    until(lambda: repo.ticket("a")["place"].startswith("on "))
    first.process.terminate()
    assert first.process.wait(60) == 0
    repo.release("a-second", "b-second")
    pool.worker("second")
    repo.finish(engine)
    assert (repo.on_main("a.txt"), repo.on_main("b.txt")) == ("first\nsecond\nsecond ends", "second\nsecond ends")


def test_a_finished_turn_outlasts_an_outage_of_the_remote(repo, pool):
    worker = pool.worker()
    repo.configure(f"hold a; {WRITE_OWN_FILE}", temporal=pool.settings())
    repo.add("a")
    engine = repo.start()
    repo.reached("a")
    repo.remote.rename(away := repo.folder / "away")
    repo.release("a")
    until(lambda: "cannot push" in repo.read("engine-output"))
    away.rename(repo.remote)
    repo.finish(engine)
    assert (repo.starts("a"), repo.landed()) == (["build"], ["a"]), worker.output


REFUSES_WORKERS = '#!/bin/sh\n[ "$WORKER" != one ] || [ ! -e "$OUT/refuse" ]\n'


@pytest.mark.thorough
def test_work_that_a_worker_could_not_push_is_set_aside_and_is_the_next_draft_there(repo, pool):
    repo.script("remote.git/hooks/pre-receive", REFUSES_WORKERS)
    (repo.out / "refuse").touch()
    worker = pool.worker()
    repo.configure("echo $N >>$T.txt", attempts=1, temporal=pool.settings())
    repo.add("a", "b")
    repo.run(expect=1)
    (repo.out / "refuse").unlink()
    repo.cli("cancel", "b")
    repo.run(expect=1)
    (rescued,) = until(lambda: pool.refs("rescued"))
    assert repo.git("show", f"{rescued}:b.txt", cwd=repo.remote) == "1"
    worker.process.terminate()
    worker.process.wait(60)
    worker.start()
    until(lambda: pool.refs("rescued/a"))
    repo.cli("retry", "a")
    repo.run()
    assert repo.on_main("a.txt") == "1\n2"
    assert "draft" in repo.prompt("a", attempt=2)


def test_work_that_the_engine_could_not_fetch_is_the_next_draft_or_is_set_aside(repo, pool):
    worker = pool.worker()
    repo.configure("[ $N != 1 ] || hold $T; echo $N >>$T.txt", temporal=pool.settings())
    repo.add("a", "b")
    engine = repo.start()
    repo.reached("a", "b")
    repo.kill(engine)
    repo.release("a", "b")
    until(lambda: worker.output.count("Finished") == 2)
    repo.git("remote", "set-url", "origin", str(repo.folder / "offline"))
    repo.cli("stop")
    repo.git("remote", "set-url", "origin", str(repo.remote))
    Path(repo.ticket("b")["worktree"], "b.txt").write_text("by hand\n")
    assert "refs/towpath/rescued/b/" in repo.run().stderr
    assert (repo.on_main("a.txt"), repo.on_main("b.txt")) == ("1\n2", "by hand\n2")
    (rescued,) = pool.refs("rescued")
    assert repo.git("show", f"{rescued}:b.txt", cwd=repo.remote) == "1"
    assert pool.refs("attempts") == []


def test_with_no_worker_status_says_so_and_the_wait_ends_at_a_person(repo, pool):
    repo.configure(attempts=1, temporal=pool.settings(queue_timeout="6s"))
    repo.add("a", "b")
    engine = repo.start()
    until(lambda: "none is running" in repo.cli("status").stdout)
    repo.cli("cancel", "b")
    repo.finish(engine, expect=1)
    assert "temporal.queue_timeout" in repo.ticket("a")["reason"]
    assert pool.refs("attempts") == []


def test_a_remote_that_refuses_the_namespace_carries_the_work_on_branches(repo, pool):
    hook = repo.remote / "hooks/update"
    hook.write_text('#!/bin/sh\ncase "$1" in refs/heads/*) ;; *) exit 1;; esac\n')
    hook.chmod(0o755)
    pool.worker()
    repo.configure(checkpoint={"push": False}, temporal=pool.settings())
    repo.add("a")
    repo.run()
    assert repo.landed() == ["a"]
    assert repo.git("for-each-ref", "--format=%(refname)", cwd=repo.remote) == "refs/heads/main"


def test_bad_settings_and_options_name_their_cause(repo):
    nobody = f"127.0.0.1:{free_port()}"
    repo.configure(temporal={"address": nobody})
    assert "needs a remote" in repo.run(expect=2).stderr
    repo.add_remote()
    repo.add("a")
    assert f"Cannot reach Temporal at {nobody}" in repo.run(expect=2).stderr
    assert f"Nothing answers at {nobody}" in repo.cli("doctor", expect=1).stdout
    worker = ("worker", "--dir", repo.folder / "w", "--temporal")
    assert "HOST:PORT" in repo.cli(*worker, "no such: thing", "--remote", repo.remote, expect=2).stderr
    assert "cannot be cloned" in repo.cli(*worker, nobody, "--remote", repo.folder / "none", expect=2).stderr
    repo.sh("mkdir -p w/clone; touch w/clone/.env", cwd=repo.folder)
    assert "has files in it" in repo.cli(*worker, nobody, "--remote", repo.remote, expect=2).stderr
    (repo.folder / "w/clone/.env").unlink()
    assert "Cannot reach Temporal" in repo.cli(*worker, nobody, "--remote", repo.remote, expect=2).stderr

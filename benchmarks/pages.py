"""How long the routes behind the Cockpit's pages take, with 10,000 tickets and a 100 MB log.

One ticket goes through the whole pipeline, and its record and history are copied for the landed ones. An engine is
running, with four agents at work. A ticket is edited before every request, so no answer can come from a cache of
the state. The CPU time is the server's and its git commands'.
"""

import statistics
import tempfile
import time

import psutil
from api.clients import serving
from support.repo import WRITE_OWN_FILE, TestRepo

from towpath.core.state import Decision
from towpath.model.record import replace
from towpath.store.store import Store

TICKETS, LOG_BYTES, ROUNDS, GOAL_MS = 10_000, 100_000_000, 7, 300


def main():
    for landed in (9000, 1000):
        with tempfile.TemporaryDirectory() as folder:
            repo = TestRepo(folder)
            try:
                _measure(repo, landed)
            finally:
                repo.kill_everything()


def _fill(repo, landed):
    build = f"{WRITE_OWN_FILE}; [ $T = first ] || hold $T"
    stages = ["claim", "brief", "build", "code-review", "simplify", "arm", "merge"]
    repo.configure(build, review="pass", arm="pass", stages=stages, check="true")
    repo.add("first")
    repo.run()
    store = Store(repo.root / ".git/towpath")
    model, story = store.state().closed["first"], [note for _, note in store.history(ticket="first")]
    copies = {f"old-{n}": replace(model, id=f"old-{n}", order=n + 1) for n in range(1, landed)}
    notes = tuple(replace(note, ticket=name) for name in copies for note in story)
    store.change(lambda w: Decision(replace(w, closed=w.closed | copies), tuple(copies), notes))
    return store


def _queue(api, number):
    """One in five comes after another, and all share 200 folders, so that many wait for paths."""
    for start in range(0, number, 1000):
        api.add(
            *(
                {"id": f"t{n}", "title": f"Ticket {n}", "writes": [f"t{n}.txt", f"src/part{n % 200}/**"]}
                | ({"after": [f"t{n - 4}"]} if n % 5 == 4 else {})
                for n in range(start, start + 1000)
            )
        )


def _measure(repo, landed):
    store, queued = _fill(repo, landed), TICKETS - landed
    with serving(repo) as api:
        _queue(api, queued)
        # The run that follows is young, so the timeline of a long one is measured now.
        api.get("report", limit=1)
        long_run = _rounds(api, "timeline", "t0")
    repo.start()
    repo.reached("t0", "t1", "t2", "t3")
    key = store.state().tickets["t0"].job
    with (repo.root / ".git/towpath/attempts" / key / "log").open("ab") as log:
        log.writelines((b"x" * 99 + b"\n") * 10_000 for _ in range(LOG_BYTES // 1_000_000))
    last, log_path = f"t{queued - 2}", f"tickets/t0/attempts/{key}/log"
    paths = [
        *("board", "tickets", f"tickets?state=queued&offset={queued - 60}", "tickets?q=ticket+99", "tickets/t0"),
        *(f"tickets/{last}", "tickets/first", "tickets/t0/attempts", log_path, f"{log_path}?offset={LOG_BYTES // 2}"),
        *("tickets/first/diff", "timeline", "graph", "report?limit=50", "convergence", "done?ticket=first"),
    ]
    print(f"\n{landed:,} landed, {queued:,} open, {store.last_note():,} lines of history; in ms, of {ROUNDS} requests")
    with serving(repo) as api:
        began = time.perf_counter()
        for path in ("board", "report?limit=50"):
            api.http.get(path).raise_for_status()
            print(f"From the server's start to the first {path}: {(time.perf_counter() - began) * 1000:.0f}")
        for_pages = {path: _rounds(api, path, last) for path in paths} | {"timeline, of a long run": long_run}
        whole = {f"{path}, whole (no page asks for it)": _rounds(api, path, last) for path in ("report", "status")}
    print(f"{'':56}{'median':>8}{'worst':>8}{'CPU':>8}")
    for name, (walls, cpus) in (for_pages | whole).items():
        print(f"{name:56}{statistics.median(walls):8.0f}{max(walls):8.0f}{statistics.mean(cpus):8.0f}")
    worst = max(max(walls) for walls, _ in for_pages.values())
    print(f"The slowest answer for a page took {worst:.0f} ms; the goal is under {GOAL_MS}.")


def _rounds(api, path, ticket):
    server, walls, cpus = psutil.Process(api.process.pid), [], []
    for turn in range(ROUNDS):
        api.send("PATCH", f"tickets/{ticket}", json={"body": f"Edited for {path}, turn {turn}."})
        cpu, began = sum(server.cpu_times()[:4]), time.perf_counter()
        api.http.get(path).raise_for_status()
        walls.append((time.perf_counter() - began) * 1000)
        cpus.append((sum(server.cpu_times()[:4]) - cpu) * 1000)
    return walls, cpus

"""24 tickets whose agent sleeps 8 s, on 1, 2 and 4 workers of 2 slots. Temporal and all workers share this machine."""

import psutil
from support.repo import WRITE_OWN_FILE
from support.workers import Server, WorkerPool

from benchmarks._harness import fresh_repo, timed, warm_up

TICKETS, SLOTS, SLEEP = 24, 2, 8


def seconds(workers):
    with fresh_repo() as repo, Server(repo.folder) as server:
        repo.add_remote()
        pool = WorkerPool(repo, server)
        for worker in [pool.worker(f"worker-{number}", SLOTS) for number in range(workers)]:
            worker.ready()
        repo.configure(f"sleep {SLEEP}; {WRITE_OWN_FILE}", slots=workers * SLOTS, temporal=pool.settings())
        repo.add_many(TICKETS)
        before = sum(psutil.Process().cpu_times()[2:4])
        took = timed(repo.run)
        cpu = sum(psutil.Process().cpu_times()[2:4]) - before
        assert len(repo.landed()) == len(repo.starts()) == TICKETS
        return took, cpu


def main():
    warm_up()
    alone = None
    for workers in (1, 2, 4):
        took, cpu = seconds(workers)
        alone, ideal = alone or took, TICKETS * SLEEP / (workers * SLOTS)
        print(
            f"  {workers}: {took:.0f} s, {alone / took:.2f} times one worker; agents busy {ideal / took:.0%};"
            f" the engine and its git took {cpu / TICKETS:.2f} s of CPU a ticket"
        )

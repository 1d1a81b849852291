"""24 tickets whose agent sleeps 8 s, on 1, 2 and 4 workers of 2 slots. Temporal and all workers share this machine."""

import psutil
from support.fleet import Fleet, Server
from support.yard import WRITE_OWN_FILE

from benchmarks._harness import fresh_yard, timed, warm_up

TICKETS, SLOTS, SLEEP = 24, 2, 8


def seconds(workers):
    with fresh_yard() as yard, Server(yard.folder) as server:
        yard.add_remote()
        fleet = Fleet(yard, server)
        for worker in [fleet.worker(f"worker-{number}", SLOTS) for number in range(workers)]:
            worker.ready()
        yard.configure(f"sleep {SLEEP}; {WRITE_OWN_FILE}", slots=workers * SLOTS, temporal=fleet.settings())
        yard.add_many(TICKETS)
        before = sum(psutil.Process().cpu_times()[2:4])
        took = timed(yard.run)
        cpu = sum(psutil.Process().cpu_times()[2:4]) - before
        assert len(yard.landed()) == len(yard.starts()) == TICKETS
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

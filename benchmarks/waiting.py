"""The engine's own CPU and memory with 200 tickets waiting on a probe every 2 minutes."""

import time

import psutil
from support.repo import until

from benchmarks._harness import fresh_repo, warm_up

TICKETS, WATCHED = 200, 120


def main():
    warm_up()
    with fresh_repo() as repo:
        probe = {"kind": "wait", "probe": 'echo "$TOWPATH_TICKET" >>"$OUT/probes"; exit 75'}
        repo.configure(stages=["claim", "build", "ci", "merge"], stage={"ci": probe})
        repo.add_many(TICKETS)
        engine = psutil.Process(repo.start().pid)
        until(lambda: len(set(repo.read("probes").split())) == TICKETS, timeout=600)
        time.sleep(5)
        probes, cpu = len(repo.read("probes").split()), sum(engine.cpu_times()[:2])
        time.sleep(WATCHED + 8)  # one whole round, however it falls on the engine's grid
        share = (sum(engine.cpu_times()[:2]) - cpu) / (WATCHED + 8)
        print(f"  {len(repo.read('probes').split()) - probes} probes in {WATCHED + 8} s")
        print(f"  engine: {share:.2%} of a core, {engine.memory_info().rss / 1e6:.0f} MB resident")

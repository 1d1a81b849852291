"""The engine's own CPU and memory with 200 tickets waiting on a probe every 2 minutes."""

import time

import psutil
from support.yard import until

from benchmarks._harness import fresh_yard, warm_up

TICKETS, WATCHED = 200, 120


def main():
    warm_up()
    with fresh_yard() as yard:
        probe = {"kind": "wait", "probe": 'echo "$TOWPATH_TICKET" >>"$OUT/probes"; exit 75'}
        yard.configure(stages=["claim", "build", "ci", "merge"], stage={"ci": probe})
        yard.add_many(TICKETS)
        engine = psutil.Process(yard.start().pid)
        until(lambda: len(set(yard.read("probes").split())) == TICKETS, timeout=600)
        time.sleep(5)
        probes, cpu = len(yard.read("probes").split()), sum(engine.cpu_times()[:2])
        time.sleep(WATCHED + 8)  # one whole round, however it falls on the engine's grid
        share = (sum(engine.cpu_times()[:2]) - cpu) / (WATCHED + 8)
        print(f"  {len(yard.read('probes').split()) - probes} probes in {WATCHED + 8} s")
        print(f"  engine: {share:.2%} of a core, {engine.memory_info().rss / 1e6:.0f} MB resident")

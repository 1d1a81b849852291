"""Plays many runs: `make simulate`, or `make simulate SEEDS=1234..1235` to see one run's story."""

import sys
import time
from concurrent.futures import ProcessPoolExecutor

from proof.simulated_run import SimulatedRun


def failure_of(seed):
    try:
        SimulatedRun(seed).play()
    except Exception as error:  # a rule that raises would stop the engine
        return f"seed {seed}: {error!r}"
    return None


def tell(seed):
    run = SimulatedRun(seed)
    print(run.choices)
    try:
        run.play()
    finally:
        for note in run.story:
            print(f"{note.at - 1e6:9.1f} {note.ticket:3} {note.stage:11} {note.kind:12} {note.text}")


def main(span):
    first, _, last = span.rpartition("..")
    seeds, began = range(int(first or 0), int(last)), time.monotonic()
    if len(seeds) == 1:
        return tell(seeds[0])
    failures = 0
    with ProcessPoolExecutor() as pool:
        for failure in filter(None, pool.map(failure_of, seeds, chunksize=100)):
            failures += 1
            print(failure, flush=True)
    print(f"{len(seeds):,} runs in {time.monotonic() - began:.0f} s; {failures} broke a promise.")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))

"""32 tickets whose agent writes one file, on 4 slots, beside a plain git script and Alluvium; then 320."""

from statistics import median

from benchmarks import _peers
from benchmarks._harness import fresh_repo, timed, warm_up

TICKETS, SLOTS, ROUNDS = 32, 4, 5
AGENT = '#!/bin/sh\necho "$TOWPATH_TICKET" >"$TOWPATH_TICKET.txt"\n'


def towpath(tickets):
    with fresh_repo() as repo:
        repo.configure(slots=SLOTS)
        repo.script("agent", AGENT)
        repo.add_many(tickets)
        seconds = timed(repo.run)
        assert len(repo.landed()) == tickets
        return seconds


def main():
    warm_up()
    rounds = [
        (towpath(TICKETS), _peers.plain_script(TICKETS, SLOTS, AGENT), _peers.alluvium(TICKETS, SLOTS))
        for _ in range(ROUNDS)
    ]
    own, script, alluvium = map(median, zip(*rounds, strict=True))
    print(f"  medians of {ROUNDS}: Towpath {own:.2f} s, the script {script:.2f} s, Alluvium {alluvium:.2f} s")
    print(f"  {own / script:.2f} times the script's time, and {alluvium / own:.2f} times as fast as Alluvium")
    many = towpath(TICKETS * 10)
    print(f"  {TICKETS * 10} tickets: {many:.1f} s, {many / own:.1f} times the time")

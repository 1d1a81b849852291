"""24 uneven tickets of about 2 s on 4 slots, timed by the agents themselves."""

from benchmarks._harness import fresh_repo, warm_up

SLOTS = 4
AGENT = """
echo "$EPOCHREALTIME 1" >>"$OUT/clock"
tenths=$((10 + 10#${T#t} * 7 % 21))
sleep "$((tenths / 10)).$((tenths % 10))"
echo "$T" >"$T.txt"
echo "$EPOCHREALTIME -1" >>"$OUT/clock"
"""


def main():
    warm_up()
    with fresh_repo() as repo:
        repo.configure(AGENT, slots=SLOTS)
        repo.add_many(24)
        repo.run()
        assert len(repo.landed()) == 24
        events = sorted((float(at), int(step)) for at, step in map(str.split, repo.read("clock").splitlines()))
    first, last_start = events[0][0], max(at for at, step in events if step > 0)
    running, most, busy, before = 0, 0, 0.0, first
    for at, step in events:
        busy += running * (min(at, last_start) - min(before, last_start))
        running, before = running + step, at
        most = max(most, running)
    print(f"  most agents at once: {most} of {SLOTS}")
    print(f"  slots busy while tickets waited: {busy / (SLOTS * (last_start - first)):.1%}")

"""32 tickets, 8 slots, a 2 s sleeping check and 16 check slots: a window of 8 against a window of 1."""

from benchmarks._harness import fresh_repo, timed, warm_up

# A failing ticket passes by itself and fails once merged, so its failure is the queue's to find.
BUILD = 'echo "$T $N" >"$T.txt"'
CHECK = 'sleep 2; [ "$TOWPATH_STAGE" != merge ] || ! grep -qsE "^({}) 1" *.txt'


def seconds(window, failing):
    with fresh_repo() as repo:
        check = CHECK.format("|".join(failing) or "none")
        repo.configure(BUILD, slots=8, check=check, check_slots=16, merge={"window": window})
        repo.add_many(32)
        took = timed(repo.run)
        assert (len(repo.landed()), len(repo.starts())) == (32, 32 + len(failing))
        return took


def main():
    warm_up()
    for label, failing in (("all pass", ()), ("3 of 32 fail once in the queue", ("t09", "t17", "t26"))):
        serial, speculative = seconds(1, failing), seconds(8, failing)
        print(f"  {label}: {serial:.1f} s against {speculative:.1f} s, {serial / speculative:.1f} times faster")

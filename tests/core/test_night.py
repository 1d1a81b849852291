from towpath.commands.views.night import Night
from towpath.core import HistoryEntry


def attempt(key, start, end, **more):
    return [
        HistoryEntry(start, "started", "", "a", job=key),
        HistoryEntry(end, "ended", "", "a", job=key, seconds=end - start, **more),
    ]


def test_what_ran_side_by_side_shares_the_clock_and_a_running_attempt_counts():
    night = Night()
    notes = [
        HistoryEntry(0, "run_started", "", slots=2),
        *attempt("1-write", 0, 40, ready_seconds=20, queued_seconds=10),
        *attempt("2-check", 30, 50),
        *attempt("3-check", 60, 70, purpose="old-code"),
    ]
    for note in sorted(notes, key=lambda note: note.at):
        night.add(note)
    times = night.times(100, [HistoryEntry(100, "ended", "", "b", job="4-review", seconds=20)])
    assert times.shares == {
        "setup": 10,
        "agents": 35,
        "checks": 15,
        "evidence": 10,
        "merging": 0,
        "waiting": 30,
        "slot": 0,
    }
    assert (times.sums["agents"], times.sums["slot"], times.slot_seconds) == (40, 60, 200)

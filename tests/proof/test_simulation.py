import pytest

from proof import promises
from proof.mutants import MUTANTS
from proof.simulate import failure_of
from proof.simulated_run import SimulatedRun

# Tried first, to save time. A change to the simulation may move them, and then the search finds others.
LAST_CAUGHT_BY = {
    "an adopted draft keeps its place in the queue": 34,
    "the check's base is the candidate ahead": 157,
    "a ticket stays queued when the base changes": 91,
    "nothing is turned back from the queue": 91,
    "a question replaces the others": 48,
    "clean-up does not wait for the agent": 244,
    "blocked answers are not counted": 199,
    "a landing is not called off": 58,
    "the scanner is not heeded": 26,
    "an author is its own arm": 862,
    "the brief's questions are dropped": 95,
    "a pass counts without accepting the concerns": 61,
    "failures are not counted": 85,
}


@pytest.mark.parametrize("first", range(0, 400, 100))
def test_no_run_breaks_a_promise(first):
    assert list(filter(None, map(failure_of, range(first, first + 100)))) == []


def test_a_tidy_up_is_not_set_aside_for_a_draft_of_itself():
    assert failure_of(2969) is None


def test_a_seed_tells_the_same_story_twice():
    runs = [SimulatedRun(7), SimulatedRun(7)]
    for run in runs:
        run.play()
    assert runs[0].story == runs[1].story != []


def test_every_promise_has_a_mutant():
    assert {promise for promise, *_ in MUTANTS.values()} == promises.NAMES


@pytest.mark.parametrize("name", MUTANTS)
def test_a_fault_put_in_on_purpose_is_caught(monkeypatch, name):
    promise, *faults = MUTANTS[name]
    for fault in faults:
        fault.put_in(monkeypatch)
    for seed in (LAST_CAUGHT_BY.get(name, 0), *range(2000)):
        try:
            SimulatedRun(seed).play()
        except promises.Broken as broken:
            if broken.promise == promise:
                print(f"seed {seed}: {broken}")
                return
    pytest.fail("no run noticed")

import pytest

from proof import promises
from proof.mutants import MUTANTS
from proof.simulate import failure_of
from proof.simulated_run import SimulatedRun

# Tried first, to save time. A change to the simulation may move them, and then the search finds others.
LAST_CAUGHT_BY = {
    "an adopted draft keeps its place in the queue": 28,
    "the check's base is the candidate ahead": 248,
    "a ticket stays queued when the base changes": 228,
    "nothing is turned back from the queue": 81,
    "a worker's unsent work is forgotten": 34,
    "clean-up does not wait for the agent": 28,
    "blocked answers are not counted": 105,
    "a landing is taken on trust": 82,
    "a landing is not called off": 134,
    "the scanner is not heeded": 139,
    "an author is its own arm": 220,
    "a pass counts without accepting the concerns": 63,
    "a finding is dodged by a smaller change": 313,
    "a reverted ticket frees those behind it": 158,
    "words that come too late are dropped": 158,
    "failures are not counted": 365,
}


@pytest.mark.parametrize("first", range(0, 400, 100))
def test_no_run_breaks_a_promise(first):
    assert list(filter(None, map(failure_of, range(first, first + 100)))) == []


RARE = {
    "a tidy-up is not set aside for a draft of itself": 2969,
    "a draft stays one if the stage that finished it is gone": 73472,
    "an adopted revert still undoes its ticket": 29646,
    "a revert that a person has taken over is not replaced": 66113,
}


@pytest.mark.parametrize("name", RARE)
def test_a_rare_story(name):
    assert failure_of(RARE[name]) is None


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

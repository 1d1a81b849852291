import itertools
import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.simulation import Simulation

from towpath.core import path_locks
from towpath.core.jobs import Attempt, Land
from towpath.core.landing import merge_queue
from towpath.core.transaction import Transaction
from towpath.model.attempt import Report, Result, Trouble


def queue_of(number, **options):
    """Tickets that reach the queue together. Their first version breaks the full check if they are in `bad`."""
    bad = {f"{name}#1" for name in options.pop("bad", ())}
    sim = Simulation(slots=number, check="full", check_quick="quick", **options)
    sim.duration = lambda job: 600.0 if isinstance(job, Attempt) and job.role == "check" and not job.quick else 0.1
    judge = sim._attempt
    sim._attempt = lambda job, ticket: Result("finished") if job.quick else judge(job, ticket)
    sim.is_green = lambda patches: not bad & patches
    for place in range(number):
        sim.add(f"t{place}")
    return sim


def full_checks(sim):
    return [job for job in sim.attempts("check") if not job.quick]


@pytest.mark.parametrize(("window", "rounds"), [(1, 8), (4, 2), (8, 1)])
def test_candidates_are_tested_side_by_side_up_to_the_window(window, rounds):
    sim = queue_of(8, check_slots=16, merge={"window": window})
    began = sim.now
    sim.run()
    assert (len(sim.landed()), round((sim.now - began) / 600)) == (8, rounds)
    assert set(sim.checked.values()) == {1}


def test_only_the_culprit_goes_back_and_those_behind_it_are_rebuilt():
    sim = queue_of(5, check_slots=16, bad=["t2"])
    sim.run()
    assert sim.landed() == ["t0", "t1", "t3", "t4", "t2"]
    assert Counter(job.ticket for job in sim.attempts("write")).most_common(2) == [("t2", 2), ("t0", 1)]


def test_the_window_shrinks_on_failure_and_grows_on_success():
    sim = queue_of(12, check_slots=16, bad=["t0"])
    windows = []
    sim.after_each_step = lambda: windows.append(merge_queue.window(Transaction(sim.state, sim.settings, sim.now)))
    sim.run()
    steps = [size for size, _ in itertools.groupby(windows)]
    assert steps[:2] == [8, 4] and steps[1:] == sorted(steps[1:]) and steps[-1] == 8


def test_with_one_check_slot_a_batch_lands_on_one_check():
    sim = queue_of(8, check_slots=1)
    sim.run()
    assert len(sim.landed()) == 8
    assert len(full_checks(sim)) <= 2


def test_with_one_check_slot_a_failing_batch_is_bisected():
    sim = queue_of(17, check_slots=1, bad=["t11"], merge={"window": 16}, attempts=1)
    sim.run()
    assert list(sim.state.tickets) == ["t11"]
    assert len(full_checks(sim)) <= 8


def test_a_red_base_calls_a_person_once_wakes_no_builder_and_lets_its_repair_pass():
    sim = Simulation(check="test", notify={"command": "tell"})
    sim.push_from_outside("breakage")
    sim.is_green = lambda patches: "breakage" not in patches or "repair#1" in patches
    for name in "abc":
        sim.add(name)
    sim.run()
    assert (len(sim.attempts()), len(sim.notifications()), sim.landed()) == (3, 1, [])
    sim.add("repair", ["**", "fix"])
    sim.run()
    assert sim.landed()[0] == "repair"
    assert (len(sim.attempts()), len(sim.landed())) == (4, 4)


@settings(max_examples=120, deadline=None)
@given(st.integers(0, 2**32))
def test_under_random_orders_failures_and_outside_pushes_the_base_is_never_red_and_nothing_is_lost(seed):
    chance = random.Random(seed)
    sim = Simulation(
        seed,
        slots=chance.randint(1, 6),
        check="test",
        check_slots=chance.randint(1, 6),
        merge={"window": chance.randint(1, 8)},
        stages=chance.choice([["claim", "build", "merge"], ["claim", "build", "code-review", "simplify", "merge"]]),
    )
    names = [f"t{place}" for place in range(chance.randint(2, 12))]
    paths = [f"p{place}" for place in range(12)]
    for place, name in enumerate(names):
        after = tuple(chance.sample(names[:place], 1)) if place and chance.random() < 0.2 else ()
        sim.add(name, chance.sample(paths, chance.randint(0, 2)), after=after)
    versions = [f"{name}#{number}" for name in names for number in (1, 2, 3)]
    clashes = [set(chance.sample(versions, chance.randint(1, 2))) for _ in range(chance.randint(0, 8))]
    faults = [
        Result("failed"),
        Result("lost"),
        Result("trouble", trouble=Trouble("limited", "")),
        Result("finished", report=Report(verdict="fail")),
        *(Result("finished", report=Report(verdict="pass"), changed=(path,)) for path in paths[:3]),
    ]
    sim.is_green = lambda patches: not any(clash <= patches for clash in clashes)
    sim.agent = lambda job: chance.choice(faults) if chance.random() < 0.25 else None
    sim.duration = lambda job: chance.uniform(0.1, 60 if isinstance(job, Attempt) else 5)
    sim.after_each_step = lambda: assert_promises(sim)

    sim.start()
    for number in range(12):
        sim.advance(chance.uniform(1, 100))
        if chance.random() < 0.4:
            sim.push_from_outside(f"outside{number}")
        if chance.random() < 0.2 or not sim.decision.busy:
            sim.start()  # as after a crash
    sim.agent = lambda job: None
    sim.advance()
    for _ in range(12):  # the faults have stopped, so a person's retries must finish the job
        for ticket in sim.state.tickets.values():
            if sim.state.tickets[ticket.id].question:
                sim.decide(ticket.id, "retry")
        sim.run()

    assert sorted(sim.landed()) == sorted(names)
    on_base = Counter(patch.split("#")[0] for patch in sim.patches(sim.tip))
    assert all(on_base[name] == 1 for name in names)
    assert all(sim.patches(a) <= sim.patches(b) for a, b in itertools.pairwise(sim.base_history))


def assert_promises(sim):
    state = sim.state
    assert sim.is_green(sim.patches(sim.tip))
    assert sum(isinstance(job, Attempt) and bool(job.agent) for job in state.jobs.values()) <= sim.settings.slots
    assert (
        sum(isinstance(job, Attempt) and job.role == "check" for job in state.jobs.values()) <= sim.settings.check_slots
    )
    assert sum(isinstance(job, Land) for job in state.jobs.values()) <= 1
    for one, other in itertools.combinations(path_locks.held(state.tickets.values(), sim.settings), 2):
        assert not set(one.patterns) & set(other.patterns), "two tickets hold one path"
    for ticket in state.tickets.values():
        assert ticket.claim.started_at is None or all(name in state.closed for name in ticket.request.after)
        if not sim.decision.busy:
            assert ticket.question or sim.reasons().get(ticket.id), "a ticket is left with no reason"

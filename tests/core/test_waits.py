import pytest
from support.simulation import Simulation

from towpath.core.events import Slept
from towpath.model.attempt import Result, Trouble

HOUR = 3600


def waiting(answers, **stage):
    sim = Simulation(
        stages=["claim", "build", "ci", "merge"],
        stage={"ci": {"kind": "wait", "probe": "ci", **stage}},
        notify={"command": "tell"},
        slots=1,
    )
    sim.probe = lambda job: answers[min(job.number, len(answers)) - 1]
    sim.add("a")
    return sim


def test_twelve_hours_of_pending_ci_start_no_agent_and_end_at_a_person():
    sim = waiting([75], timeout="12h")
    sim.start()
    sim.advance(100)
    built, began = len(sim.attempts()), sim.now
    sim.advance()
    assert len(sim.attempts()) - built == 0
    assert sim.now - began == pytest.approx(12 * HOUR, abs=60)
    assert 330 <= len(sim.attempts("probe")) <= 361
    assert "deadline" in sim.state.tickets["a"].question.text
    assert len(sim.notifications()) == 1


def test_the_defaults_are_two_minutes_and_four_hours():
    stage = waiting([0]).settings.stage["ci"]
    assert (stage.every, stage.timeout) == (120, 4 * HOUR)


def test_a_day_of_empty_queue_starts_nothing_and_sets_no_timer():
    sim = Simulation()
    sim.start(watch=True)
    sim.advance(24 * HOUR)
    assert sim.attempts() == []
    assert sim.decision.busy and sim.decision.wake_at is None


def test_a_locked_door_gets_three_probes_and_one_notification():
    sim = waiting([77])
    sim.start(watch=True)
    sim.advance(12 * HOUR)
    assert (len(sim.attempts("probe")), len(sim.notifications()), len(sim.attempts())) == (3, 1, 1)


def test_a_pending_answer_breaks_a_run_of_blocked_ones():
    sim = waiting([77, 77, 75, 77, 77, 0])
    sim.run()
    assert (sim.landed(), len(sim.attempts())) == (["a"], 1)


def test_a_failure_wakes_the_builder_once():
    sim = waiting([75, 1, 75, 75, 0])
    sim.run()
    assert (sim.landed(), len(sim.attempts())) == (["a"], 2)


def test_a_wait_holds_no_slot():
    sim = waiting([75])
    sim.add("b")
    sim.start()
    sim.advance(130)
    assert [job.ticket for job in sim.attempts()] == ["a", "b"]


def test_a_sleeping_laptop_counts_toward_no_deadline():
    sim = waiting([75])
    sim.start()
    sim.advance(HOUR)
    sim.now += 9 * HOUR
    sim.step(Slept(9 * HOUR))
    sim.advance(2 * HOUR)
    assert sim.state.tickets["a"].question is None


@pytest.mark.parametrize(("reason", "starts", "kind"), [("No key", 1, "blocked"), ("", 3, "failed")])
def test_a_blocked_agent_ends_at_a_person_and_with_a_reason_at_once(reason, starts, kind):
    sim = Simulation()
    sim.agent = lambda job: Result("trouble", trouble=Trouble("blocked", reason))
    sim.add("a")
    sim.run()
    assert (len(sim.attempts()), sim.state.tickets["a"].question.kind) == (starts, kind)

import itertools

import pytest
from support.simulation import Simulation, settings_from

from towpath.model.attempt import Result, Trouble
from towpath.model.errors import UserError
from towpath.model.usage import Usage

ARMED = ["claim", "build", "arm", "merge"]


def troubled(kind, retry_at=None):
    return Result("trouble", trouble=Trouble(kind, "It said so", retry_at))


def agents(**fallbacks):
    return {name: {"command": name, "vendor": name, "fallback": fallback} for name, fallback in fallbacks.items()}


def test_a_limit_parks_the_whole_account_until_its_reset_and_spends_no_try():
    sim = Simulation(attempts=1, slots=2)
    reset = sim.now + 5 * 3600
    sim.agent = lambda job: troubled("limited", reset) if sim.now < reset else None
    for name in "abcd":
        sim.add(name)
    sim.run()
    assert sorted(sim.landed()) == list("abcd")
    assert [job.since >= reset for job in sim.attempts()].count(False) <= 3
    assert min(job.since for job in sim.attempts() if job.number == 2) == reset


def test_agents_of_one_program_share_an_account_unless_they_have_their_own_key():
    own = {"kind": "claude", "env": {"ANTHROPIC_API_KEY": "x"}}
    found = settings_from(agents={"big": {"kind": "claude"}, "small": {"kind": "claude"}, "own": own}).agents
    assert found["big"].account == found["small"].account != found["own"].account


@pytest.mark.parametrize("kind", ["limited", "overloaded"])
def test_without_a_reset_time_it_backs_off_and_ends_at_a_person(kind):
    sim = Simulation(notify={"command": "tell"})
    sim.agent = lambda job: troubled(kind)
    sim.add("a")
    sim.run()
    times = [job.since for job in sim.attempts()]
    gaps = [later - earlier for earlier, later in itertools.pairwise(times)]
    assert gaps == sorted(gaps) and gaps[0] < 120 and gaps[-1] >= 1800
    assert sim.state.tickets["a"].question.kind == "account"
    assert len(sim.notifications()) == 1


@pytest.mark.parametrize("kind", ["bad_login", "no_credit"])
def test_a_bad_login_calls_a_person_at_once_and_only_once(kind):
    sim = Simulation(notify={"command": "tell"}, slots=3)
    sim.agent = lambda job: troubled(kind)
    for name in "abc":
        sim.add(name)
    sim.run()
    assert (len(sim.attempts()), len(sim.notifications())) == (3, 1)
    sim.agent = lambda job: None
    sim.decide(sim.notifications()[0].about, "retry")
    sim.step()
    sim.advance()
    assert sorted(sim.landed()) == list("abc")


def test_a_fallback_takes_over_and_arm_still_differs_from_all_who_wrote():
    settings = agents(one="two", two="", three="", judge="three")
    settings["judge"]["vendor"] = "two"
    sim = Simulation(stages=ARMED, agents=settings, stage={"arm": {"agent": "judge"}})
    reset = sim.now + 3600
    sim.agent = lambda job: troubled("limited", reset) if job.agent == "one" and sim.now < reset else None
    sim.add("a")
    sim.run()
    assert [(job.stage, job.agent) for job in sim.attempts()] == [("build", "one"), ("build", "two"), ("arm", "three")]
    sim.now = reset
    sim.add("b")
    sim.run()
    assert [job.agent for job in sim.attempts(ticket="b")] == ["one", "judge"]


def test_a_fallback_that_would_leave_no_arm_is_refused_at_load():
    with pytest.raises(UserError, match="that arm must review"):
        settings_from(stages=ARMED, agents=agents(one="two", two="one"), stage={"arm": {"agent": "two"}})


def costly(**budget):
    sim = Simulation(budget=budget, slots=1, stages=["claim", "build", "simplify", "merge"])
    sim.agent = lambda job: Result("finished", usage=Usage(600, 300, cache_read_tokens=1000, cost_usd=3.0))
    return sim


@pytest.mark.parametrize("budget", [{"ticket_usd": 2}, {"ticket_tokens": 1000}])
def test_a_spent_ticket_budget_stops_the_next_start_until_a_person_grants_more(budget):
    sim = costly(**budget)
    sim.add("a")
    sim.run()
    assert len(sim.attempts()) == 1
    assert f"budget.{next(iter(budget))}" in sim.state.tickets["a"].question.text
    sim.decide("a", "retry")
    sim.run()
    assert sim.landed() == ["a"]


def test_a_ticket_has_a_finite_budget_by_default():
    sim = costly()
    sim.agent = lambda job: Result("finished", usage=Usage(output_tokens=10**9))
    sim.add("a")
    sim.run()
    assert sim.state.tickets["a"].question.kind == "budget"


def test_an_attempt_is_allowed_what_is_left_of_the_tightest_budget():
    sim = costly(attempt_usd=4, run_usd=5)
    sim.add("a")
    sim.run()
    assert [job.allowance.usd for job in sim.attempts()] == [4, 2]


@pytest.mark.parametrize(("budget", "landed_by_second_run"), [({"run_usd": 6}, 2), ({"day_usd": 6}, 1)])
def test_a_runs_budget_starts_afresh_and_a_days_does_not(budget, landed_by_second_run):
    sim = costly(**budget)
    for name in "abc":
        sim.add(name)
    sim.run()
    assert sim.landed() == ["a"]
    assert "budget" in sim.reasons()["b"]
    sim.run()
    assert len(sim.landed()) == landed_by_second_run
    sim.now += 25 * 3600
    sim.run()
    assert len(sim.landed()) == landed_by_second_run + 1


def test_until_stops_the_agents_but_lets_finished_work_land():
    sim = Simulation(slots=1, check="test")
    for name in "abc":
        sim.add(name)
    until = sim.now + 90
    sim.run(until=until)
    assert sim.landed() == ["a"]
    assert [job.ticket for job in sim.attempts()] == ["a", "b"]
    assert sim.state.tickets["b"].spend.tries.stages == {}


def test_a_run_does_not_stay_up_for_a_reset_that_comes_after_until():
    sim = Simulation()
    began = sim.now
    sim.agent = lambda job: troubled("limited", began + 7200)
    sim.add("a")
    sim.run(until=began + 3600)
    assert sim.now < began + 100

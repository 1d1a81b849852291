import pytest
from support.simulation import Simulation, settings_from

from towpath.model.attempt import Result
from towpath.model.job import Attempt
from towpath.model.ticket import Ticket
from towpath.rules import placement

BUILD = Attempt(ticket="a", role="write", stage="build", number=1)


@pytest.mark.parametrize(
    ("result", "stays"),
    [
        ({"outcome": "finished", "began": True}, True),
        ({"outcome": "failed", "began": True, "exit_code": 1}, True),
        ({"outcome": "broken", "began": True, "unsent": True}, True),
        ({"outcome": "failed", "began": True, "exit_code": 127}, False),
        ({"outcome": "setup_failed"}, False),
        ({"outcome": "broken"}, False),
        ({"outcome": "lost", "began": True}, False),
    ],
)
def test_a_ticket_leaves_a_worker_that_cannot_run_it_unless_its_work_is_there(result, stays):
    ticket = placement.placed(Ticket("a", "A", worker="one"), BUILD, Result(**result, worker="one"))
    assert ticket.worker == ("one" if stays else "")


def test_unsent_work_is_remembered_until_an_attempt_has_run():
    ticket = Ticket("a", "A", worker="one", unsent=True)
    waiting = placement.placed(ticket, BUILD, Result("broken", worker="two"))
    gone_on = placement.placed(ticket, BUILD, Result("finished", began=True, worker="two"))
    assert [(each.worker, each.unsent) for each in (waiting, gone_on)] == [("one", True), ("two", False)]


def test_rejecting_frees_a_ticket_whose_approved_files_are_on_a_worker_that_is_gone():
    night = Simulation()
    night.agent = lambda job: Result("finished", too_large="Left uncommitted.", worker="gone", unsent=True)
    night.add("a")
    night.run()
    night.decide("a", "approve")
    assert "size" in night.world.tickets["a"].waivers
    night.decide("a", "reject", "Make it again")
    assert "size" not in night.world.tickets["a"].waivers


def test_a_credential_is_known_by_any_part_of_its_name_and_a_count_of_tokens_is_none():
    env = {"API_KEY2": "x", "DbPassword1": "123", "ALL_TOKENS": "x", "MAX_THINKING_TOKENS": "8000", "LEVEL": "high"}
    withheld = placement.withheld_variables(settings_from(agents={"a": {"command": "a", "env": env}}))
    assert withheld == ["agents.a.env.API_KEY2", "agents.a.env.DbPassword1", "agents.a.env.ALL_TOKENS"]

import pytest
from support.simulation import Simulation, settings_from

from towpath.attempts.remote import placement
from towpath.core.attempt_results import note_worker
from towpath.core.state import State
from towpath.core.ticket import Ticket, TicketCheckout
from towpath.core.transaction import Transaction
from towpath.model.attempt import Result
from towpath.model.settings import Settings
from towpath.model.work import Request


def after(checkout, result):
    ticket = Ticket("a", Request("A"), checkout=checkout)
    note_worker(Transaction(State(), Settings(), 0), ticket, result)
    return ticket.checkout.worker, ticket.checkout.has_unsent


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
    assert after(TicketCheckout(worker="one"), Result(**result, worker="one"))[0] == ("one" if stays else "")


def test_unsent_work_is_remembered_until_an_attempt_has_run():
    assert after(TicketCheckout(worker="one", has_unsent=True), Result("broken", worker="two")) == ("one", True)
    gone_on = Result("finished", began=True, worker="two")
    assert after(TicketCheckout(worker="one", has_unsent=True), gone_on) == ("two", False)


def test_rejecting_frees_a_ticket_whose_approved_files_are_on_a_worker_that_is_gone():
    night = Simulation()
    night.agent = lambda job: Result("finished", too_large="Left uncommitted.", worker="gone", unsent=True)
    night.add("a")
    night.run()
    night.decide("a", "approve")
    assert night.state.tickets["a"].approvals.size
    night.decide("a", "reject", "Make it again")
    assert not night.state.tickets["a"].approvals.size


def test_a_credential_is_known_by_any_part_of_its_name_and_a_count_of_tokens_is_none():
    env = {"API_KEY2": "x", "DbPassword1": "123", "ALL_TOKENS": "x", "MAX_THINKING_TOKENS": "8000", "LEVEL": "high"}
    withheld = placement.withheld_variables(settings_from(agents={"a": {"command": "a", "env": env}}))
    assert withheld == ["agents.a.env.API_KEY2", "agents.a.env.DbPassword1", "agents.a.env.ALL_TOKENS"]

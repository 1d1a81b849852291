"""Every command on every status: each works, or its refusal names a command that then does."""

import re
import shlex
from typing import get_args

import pytest
from support.simulation import settings_from

from towpath.core import advice, events, status
from towpath.core.jobs import Land
from towpath.core.state import State
from towpath.core.step import step
from towpath.core.ticket import Change, Claim, Receipt, Receipts, Ticket
from towpath.model import Request, UserError, Work
from towpath.model.forge import PullRequest
from towpath.model.work import LedgerEntry, Owner

SETTINGS = settings_from()
VERBS = (*get_args(events.Verb), "revert", "edit")
LANDED = status.Landed("commit", "refs/heads/main", 1)


def question(kind):
    return status.OpenQuestion(kind, "build", "Why?")


STATUSES = [
    status.Backlog(),
    status.Active(),
    status.Active(retry_at=99),
    status.Polling("ci", 1, 1),
    *(status.BaseRed("c", question("red_base"), asks) for asks in (True, False)),
    status.ConfirmingLanded(),
    status.InMergeQueue(1),
    status.InPullRequest(),
    *(status.NeedsPerson((question(kind),)) for kind in get_args(status.QuestionKind) if kind != "takeover"),
    status.TakenOver(),
    status.TakenOver((question("taken"),)),
    LANDED,
    status.Landed("", "", 1),
    status.Reverted(LANDED, "other", 2),
    status.Answered(1),
    status.Cancelled(1),
]


def states_with(its_status):
    """With and without work, and on its way to the base also at the moment of landing."""
    built = {
        "change": Change(Work("b", "bt", "h", "t", "patch"), ("a.txt",)),
        "receipts": Receipts({"build": Receipt("pass", 0)}),
        "claim": Claim(1.0),
    }
    for parts in ({}, built):
        ticket = Ticket("a", Request("A"), its_status, **parts)
        yield State(**{"closed" if ticket.closed else "tickets": {"a": ticket}})
    if isinstance(its_status, status.InMergeQueue):
        yield State({"a": ticket}, jobs={"1": Land(key="1", parent="p", commit="c", tickets=("a",), commits=("c",))})
    if isinstance(its_status, status.InPullRequest):
        pull = PullRequest(1, "url", "h", "patch", "b", "main", is_enqueued=True)
        yield State({"a": Ticket("a", Request("A"), its_status, pull=pull, **built)})


def event_for(verb):
    special = {
        "revert": events.Revert(("a",)),
        "edit": events.Edit("a", body="Other."),
        "adopt": events.Adopt((LedgerEntry("a", 0, Owner("c", "h"), 1, request=Request("A", "a")),), {}),
    }
    return special.get(verb) or events.Decide("a", verb, "Some words.")


def works(state, command):
    _, verb, name, *_ = shlex.split(command)
    try:
        return name == "a" and bool(step(state, SETTINGS, [event_for(verb)], 5.0).touched)
    except UserError:
        return False


def test_every_status_is_walked():
    assert {type(each) for each in STATUSES} == set(get_args(status.TicketStatus))


@pytest.mark.parametrize("verb", VERBS)
def test_each_refusal_names_commands_and_all_of_them_work(verb):
    refusals = 0
    for state in (state for each in STATUSES for state in states_with(each)):
        try:
            step(state, SETTINGS, [event_for(verb)], 5.0)
        except UserError as refusal:
            refusals += 1
            named = re.findall(r"towpath \w+ .*", "\n".join(refusal.hints))
            assert named and all(works(state, command) for command in named), (state.find("a").status, str(refusal))
    assert refusals


def test_all_that_is_offered_works():
    for state in (state for each in STATUSES for state in states_with(each)):
        ticket = state.find("a")
        offered = [advice.command(ticket, verb) for verb in advice.choices_for(ticket)]
        assert [command for command in offered if not works(state, command)] == [], ticket.status

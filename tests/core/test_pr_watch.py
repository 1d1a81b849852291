import pytest
from support.simulation import Simulation

from towpath.core import advice
from towpath.core.events import Decide
from towpath.core.jobs import (
    Attempt,
    Follow,
    Followed,
    MergePull,
    MergeTried,
    Ship,
    Shipped,
    Track,
    Tracked,
    Unreachable,
)
from towpath.core.landing import ci
from towpath.model.forge import CiCheck, MergeAnswer, Pull, Remark, Trial
from towpath.model.record import replace
from towpath.model.settings import Forge

HOUR = 3600
GREEN = (CiCheck("ci", "passed"),)


class Forged(Simulation):
    """`pull` is what the forge says of every pull request, and `answer` what it says to a merge."""

    def __init__(self, **forge):
        table = {"merge": "auto", "required_checks": ["ci"], **forge}
        super().__init__(
            land="pull-request", remote="origin", checkpoint={"push": False}, forge=table, notify={"command": "x"}
        )
        self.pull = Pull(1, "url", "open", "", "main", checks=GREEN)
        self.answer = MergeAnswer("refused", "No permission.")
        self.down_until = 0
        self.add("a")

    def _perform(self, job):
        if isinstance(job, Ship | Follow | MergePull) and self.now < self.down_until:
            return Unreachable("503")
        if isinstance(job, Track):
            return Tracked(settled=tuple(self.state.closed))
        if isinstance(job, Follow):
            head = self.state.tickets[job.ticket].pull.head
            return Followed(replace(self.pull, head=head), head, trial=Trial(head, "tree", self.tip, "tree"))
        return {Ship: Shipped("shipped", 1, "url"), MergePull: MergeTried(self.answer)}.get(
            type(job)
        ) or super()._perform(job)

    def count(self, kind):
        return sum(isinstance(job, kind) for job in self.performed)


def test_the_same_refusal_three_times_ends_the_wait_and_nothing_is_landed():
    sim = Forged()
    sim.run()
    assert (sim.count(MergePull), len(sim.notifications()), sim.landed()) == (3, 1, [])
    assert "No permission" in sim.state.tickets["a"].question.text


def test_a_merge_that_the_forge_accepted_is_not_landed_until_git_shows_it():
    sim = Forged()
    sim.answer = MergeAnswer("accepted")
    sim.run()
    assert sim.landed() == [] and sim.state.tickets["a"].question


def test_a_required_approval_is_told_once_and_waited_for_quietly():
    sim = Forged(timeout="12h")
    sim.pull = replace(sim.pull, needs_approval=True)
    sim.start()
    sim.advance(11 * HOUR)
    assert (len(sim.notifications()), sim.count(MergePull), len(sim.attempts())) == (1, 0, 1)
    assert sim.decision.busy and sim.state.tickets["a"].question is None


def test_an_outage_is_a_wait_that_spends_no_try():
    sim = Forged(merge="person")
    sim.down_until = sim.now + HOUR
    sim.run()
    ticket = sim.state.tickets["a"]
    assert (ticket.question.kind, ticket.spend.tries.stages.get("merge", 0)) == ("merge", 0)
    assert sim.count(Ship) < 40


def test_ci_that_stays_red_spends_the_merge_stages_tries():
    sim = Forged()
    sim.pull = replace(sim.pull, checks=(CiCheck("ci", "failed"),))
    sim.run()
    assert (len(sim.attempts()), sim.count(Ship), sim.state.tickets["a"].question.stage) == (3, 3, "merge")


@pytest.mark.parametrize(
    ("reported", "required", "expected"),
    [
        ({}, None, "absent"),
        ({}, (), "green"),
        ({"fast": "passed"}, ("slow",), "absent"),
        ({"ci / 3.11": "passed"}, ("ci / *",), "green"),
        ({"ci": "passed", "extra": "pending"}, ("ci",), "pending"),
        ({"ci": "pending", "extra": "failed"}, ("ci",), "red"),
    ],
)
def test_the_colour_of_a_commit(reported, required, expected):
    pull = Pull(1, "", "open", "", "", checks=tuple(CiCheck(name, state) for name, state in reported.items()))
    assert ci.state_of(pull, Forge(required_checks=required)).state == expected


def checked(sim, seconds):
    """Give it a local check that takes longer than the pause between two looks."""
    sim.settings = replace(sim.settings, check="test")
    sim.duration = lambda job: seconds if isinstance(job, Attempt) and job.role == "check" else 0.1
    return sim


def test_an_outdated_pull_request_is_shipped_again_once_however_slow_the_check():
    sim = checked(Forged(merge="person"), 600)
    sim.run()
    sim.push_from_outside("other")
    sim.apply(Decide("a", "retry"))
    ticket = sim.state.tickets["a"]
    sim.state = replace(sim.state, tickets={"a": replace(ticket, pull=replace(ticket.pull, is_outdated=True))})
    sim.run()
    assert (sim.count(Ship), len(sim.attempts("update")), sim.state.tickets["a"].question.kind) == (2, 1, "merge")


def test_ci_that_turns_red_during_the_local_check_stops_the_merge():
    sim = checked(Forged(), 600)
    sim.start()
    sim.advance(700)
    assert sim.state.tickets["a"].pull.ready_on
    sim.pull = replace(sim.pull, checks=(CiCheck("ci", "failed"),))
    sim.advance()
    assert sim.count(MergePull) == 0


@pytest.mark.parametrize(
    "change", [{"remarks": (Remark("1", "writer", "Do not merge"),)}, {"base": "release"}], ids=["remark", "retargeted"]
)
def test_auto_does_not_merge_against_what_a_person_said(change):
    sim = Forged()
    sim.pull = replace(sim.pull, **change)
    sim.run()
    assert sim.count(MergePull) == 0 and sim.state.tickets["a"].question


def test_a_merge_that_is_put_off_for_ever_ends_at_its_deadline():
    sim = Forged(timeout="1h")
    sim.answer = MergeAnswer("not_yet", "Try later")
    sim.start(watch=True)
    sim.advance(12 * HOUR)
    assert len(sim.notifications()) == 1 and sim.count(MergePull) < 35


@pytest.mark.parametrize("checks", [GREEN, ()], ids=["green", "pending"])
def test_one_that_the_forges_queue_puts_out_is_told_at_once_and_can_be_rejected(checks):
    sim = Forged(timeout="12h")
    sim.pull = replace(sim.pull, checks=checks, enqueued=True)
    sim.start()
    sim.advance(HOUR)
    pull = sim.state.tickets["a"].pull
    assert pull.is_enqueued and "merge queue" in pull.said
    sim.pull = replace(sim.pull, enqueued=False)
    sim.advance(HOUR)
    ticket = sim.state.tickets["a"]
    assert "put url out" in ticket.question.text and sim.count(MergePull) == 0
    assert advice.choices_for(ticket) == ("retry", "reject", "tell", "cancel")
    assert advice.verbs_for(replace(ticket, change=replace(ticket.change, work=None, paths=()))) == ("retry",)
    sim.decide("a", "reject")
    assert sim.state.tickets["a"].question is None


def test_a_busy_base_does_not_keep_a_ticket_from_being_shipped():
    sim = checked(Forged(merge="person"), 600)
    sim.start(watch=True)
    for number in range(20):
        sim.advance(100)
        sim.push_from_outside(f"other{number}")
        sim.start(watch=True)
    assert sim.count(Ship) == 1


def test_cancelling_the_lower_ticket_of_a_stack_asks_about_the_upper():
    sim = Forged(merge="person")
    sim.add("b", after=("a",))
    sim.run()
    assert sim.state.tickets["b"].claim.stack == ("a",)
    sim.decide("a", "cancel")
    sim.run()
    assert "which was cancelled" in sim.state.tickets["b"].question.text


def test_one_that_met_a_red_base_is_merged_once_that_is_repaired():
    sim = checked(Forged(), 10)
    perform = sim._perform

    def with_real_trials(job):
        if isinstance(job, Follow) and len(sim.base_history) == 1:
            sim.push_from_outside("break")
        result = perform(job)
        if isinstance(result, Followed):
            merged = sim._commit(sim.patches(sim.tip) | sim.patches(result.head), sim.tip)
            return replace(result, trial=Trial(merged, sim._tree(merged), sim.tip, sim._tree(sim.tip)))
        return result

    sim._perform = with_real_trials
    sim.is_green = lambda patches: "break" not in patches or "repair" in patches
    sim.start(watch=True)
    sim.advance(HOUR)
    assert (sim.state.tickets["a"].question.kind, sim.count(MergePull)) == ("red_base", 0)
    sim.push_from_outside("repair")
    sim.advance(HOUR)
    assert sim.count(MergePull), sim.state.tickets["a"].question

"""Git is the truth: tickets are held against the base at every start, and whenever someone else has moved it."""

from towpath.core import Backoff, BaseRed, Transaction, closing, questions, receipts, red_base, reverts
from towpath.core.jobs import JobError, Land, Survey, Surveyed
from towpath.core.lifecycle import Move, move
from towpath.core.status import ConfirmingLanded, NeedsPerson, OpenQuestion
from towpath.model import replace

# Nothing tells the engine when a person repairs the base or merges a branch by hand.
_LOOK_AGAIN = 30.0


def advance(tx: Transaction) -> None:
    run = tx.run
    if run.alert or tx.is_running(Survey, Land):
        return
    due_at = run.surveys.not_before
    if not run.survey_due:
        if run.surveyed_at is None or not any(
            isinstance(t.status, NeedsPerson | BaseRed) and t.patch for t in tx.begun()
        ):
            return
        due_at = run.surveyed_at + _LOOK_AGAIN
    if tx.now < due_at:
        tx.wake(due_at, keep_running=run.survey_due)
    else:
        run.survey_due = False
        tx.start(Survey())


def surveyed(tx: Transaction, _: Survey, result: Surveyed | JobError) -> None:
    run = tx.run
    if isinstance(result, JobError):
        run.survey_due, run.surveys = True, run.surveys.failed(tx.now)
        if run.surveys.failures >= tx.settings.attempts:
            run.alert = f"Cannot read the base, {tx.settings.base}. {result.detail}"
            tx.note("needs_person", run.alert)
        return
    tx.shared.tip, tx.shared.tip_tree = result.tip, result.tree
    run.surveyed_at, run.surveys = tx.now, Backoff()
    correct_tickets(tx, result)
    for ticket in () if run.survey_due else tx.begun():
        if isinstance(ticket.status, ConfirmingLanded):
            text = f"Its change is not on {tx.settings.base}, yet merging it changes nothing. Retry to build it again."
            questions.ask(tx, ticket, "vanished", text)
    red_base.unpark(tx)


def correct_tickets(tx: Transaction, result: Surveyed) -> None:
    for ticket in filter(None, map(tx.find, result.carried)):
        ticket.claim.base = tx.settings.base
        if ticket.landed:
            move(tx, ticket, Move.UPDATE, replace(ticket.landed, ref=tx.settings.base_ref))
    landing = {name for job in tx.running(Land) for name in job.tickets}
    for ticket in filter(None, map(tx.find_open, result.arrived)):
        commit = result.arrived[ticket.id]
        # Unfinished work may happen to be a part of what another ticket landed.
        is_anothers = any(other.landed and other.landed.commit == commit for other in tx.closed.values())
        is_finished = isinstance(ticket.status, ConfirmingLanded) or receipts.next_stage(ticket, tx.settings) == "merge"
        if ticket.id not in landing and closing.may_close(ticket) and (is_finished or not is_anothers):
            closing.land(tx, ticket, commit, "found in git's history")
    for ticket in filter(None, map(tx.find, result.left)):
        if ticket.landed:
            text = (
                f"It landed as {ticket.landed.commit[:10]}, and that work is no longer on {tx.settings.base}. "
                "Retry to land it again, or cancel it."
            )
            ticket.receipts.stages = {name: each for name, each in ticket.receipts.stages.items() if name != "merge"}
            move(tx, ticket, Move.LEAVE_BASE, NeedsPerson((OpenQuestion("left_base", ticket.stage, text, at=tx.now),)))
            tx.note("needs_person", text, ticket)
            reverts.left_base(tx, ticket)
    for ticket in filter(None, map(tx.find, result.undone)):
        reverts.undone(tx, ticket, result.undone[ticket.id], "by hand")
    for ticket in filter(None, map(tx.find, result.restored)):
        reverts.restored(tx, ticket)

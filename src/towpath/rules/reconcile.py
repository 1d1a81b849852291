"""Git is the truth: tickets are held against the base at every start, and whenever someone else has moved it."""

from towpath.model.job import Attempt, Broke, Land, Survey, Surveyed
from towpath.model.text import listed
from towpath.rules import checks, pipeline
from towpath.rules.turn import Turn

# Nothing tells the engine when a person repairs the base or merges a branch by hand.
_LOOK_AGAIN = 30.0


def advance(turn: Turn) -> None:
    run = turn.run
    if run.alert or turn.is_running(Survey, Land):
        return
    due_at = run.not_before
    if not run.survey_due:
        if run.surveyed_at is None or not any((t.ask or t.red_base) and t.patch for t in turn.tickets.values()):
            return
        due_at = run.surveyed_at + _LOOK_AGAIN
    if turn.now < due_at:
        turn.wake(due_at, keep_running=run.survey_due)
    else:
        turn.steer(survey_due=False)
        turn.start(Survey())


def surveyed(turn: Turn, _: Survey, result: Surveyed | Broke) -> None:
    if isinstance(result, Broke):
        failures = turn.run.survey_failures + 1
        turn.steer(survey_due=True, survey_failures=failures, not_before=turn.now + pipeline.backoff(failures))
        if failures >= turn.settings.attempts:
            turn.steer(alert=f"Cannot read the base, {turn.settings.base}. {result.detail}")
            turn.note("needs_person", turn.run.alert)
        return
    turn.share(tip=result.tip, tip_tree=result.tree)
    turn.steer(surveyed_at=turn.now, survey_failures=0)
    correct_tickets(turn, result)
    if not turn.run.survey_due:
        for ticket in [ticket for ticket in turn.tickets.values() if ticket.vanished]:
            text = f"Merged with {turn.settings.base} it changes nothing, yet its own patch is not there."
            pipeline.ask_person(turn, turn.put(ticket, vanished=False), "vanished", text)
    checks.unpark(turn)


def trespassed(turn: Turn, job: Attempt, deeds: tuple[str, ...]) -> None:
    """Work that an attempt put on the base itself was not tested, so it has not landed until a person says so."""
    text = (
        f"In {job.stage}, {job.agent or f'its {job.role}'} {listed(deeds)}, which only Towpath or you may do. "
        "Look at that branch, put it back if need be, and retry. `sandbox = true` prevents this."
    )
    turn.steer(survey_due=True)
    if ticket := turn.tickets.get(job.ticket):
        turn.stop(ticket.job)
        pipeline.ask_person(turn, ticket, "trespass", text, stage=job.stage)
    else:
        turn.note("needs_person", f"{job.ticket}: {text}")


def correct_tickets(turn: Turn, result: Surveyed) -> None:
    landing = {name for job in turn.running(Land) for name in job.tickets}
    for name, commit in result.arrived.items():
        ticket = turn.tickets.get(name)
        if ticket is None or name in landing or (ticket.ask and ticket.ask.kind == "trespass"):
            continue
        # Unfinished work may happen to be a part of what another ticket landed.
        is_anothers = any(other.landed_as == commit for other in turn.closed.values())
        if not is_anothers or ticket.vanished or pipeline.next_stage(ticket, turn.settings) == "merge":
            pipeline.mark_landed(turn, turn.put(ticket, vanished=False), commit, "found there by reconciling")
    for name in result.left:
        ticket = turn.closed.get(name)
        if ticket and ticket.closed == "landed":
            text = (
                f"It landed as {ticket.landed_as[:10]}, and that work is no longer on {turn.settings.base}. "
                "Retry to land it again, or cancel it."
            )
            receipts = {stage: receipt for stage, receipt in ticket.receipts.items() if stage != "merge"}
            ticket = turn.put(ticket, closed=None, closed_at=None, receipts=receipts)
            pipeline.ask_person(turn, ticket, "left_base", text)

"""A forge that is down, or asks us to slow down, is waited for by all tickets together."""

from towpath.model.duration import spoken
from towpath.model.job import Unreachable
from towpath.model.ticket import Ticket
from towpath.rules import pipeline
from towpath.rules.turn import Turn


def reason(turn: Turn, *, keep_running: bool = True) -> str | None:
    run = turn.run
    if turn.now >= run.forge_not_before:
        return None
    turn.wake(run.forge_not_before, keep_running=keep_running)
    return f"The forge cannot be reached; it is asked again in {spoken(run.forge_not_before - turn.now)}."


def note(turn: Turn, result: Unreachable, ticket: Ticket | None = None) -> None:
    """An outage is a wait and spends no try. One that outlasts the deadline ends at a person."""
    run = turn.run
    failures, since = run.forge_failures + 1, run.forge_down_since if run.forge_failures else turn.now
    pause = min(pipeline.backoff(failures), max(1.0, turn.settings.forge.every))
    turn.steer(
        forge_failures=failures, forge_down_since=since, forge_not_before=max(result.retry_at or 0, turn.now + pause)
    )
    if failures == 1:
        turn.note("limited", f"The forge cannot be reached, so the engine waits. {result.detail}")
    if ticket and not (ticket.closed or ticket.ask) and turn.now - since >= turn.settings.forge.timeout:
        pipeline.ask_person(
            turn, ticket, "failed", f"The forge has been out of reach for {spoken(turn.now - since)}. {result.detail}"
        )

"""Keeps the forge in step with the tickets: issues hear of each change of state, and finished branches are tidied."""

import zlib
from collections.abc import Iterable
from typing import Any

from towpath.model.job import Broke, Track, Tracked, Unreachable
from towpath.model.problem import Problem
from towpath.model.record import replace
from towpath.model.ticket import Request, Ticket
from towpath.rules import pipeline, publishing, tickets
from towpath.rules.turn import Turn

_TRIES_BEFORE_GIVING_UP = 3


def state_of(ticket: Ticket) -> str:
    """What its issue should have heard. Each new question is a state of its own."""
    if ticket.closed:
        return ticket.closed
    return f"asked {zlib.crc32(repr(ticket.ask).encode()):08x}" if ticket.ask else "claimed"


def has_news(ticket: Ticket) -> bool:
    return ticket.issue is not None and ticket.issue.told != state_of(ticket)


def is_untidy(ticket: Ticket, open_tickets: dict[str, Ticket]) -> bool:
    """A landed ticket's branch stays while another pull request targets it."""
    if not (ticket.closed and ticket.pull and not ticket.pull.is_settled and not ticket.job):
        return False
    return ticket.closed == "cancelled" or not any(
        other.pull and other.pull.base == ticket.branch for other in open_tickets.values()
    )


def _update(turn: Turn, **changes: Any) -> None:
    turn.steer(tracking=replace(turn.run.tracking, **changes))


def advance(turn: Turn) -> None:
    """Issues are read at the start, whenever the base has moved, and at every interval under `--watch`."""
    run, state, every = turn.run, turn.run.tracking, turn.settings.forge.every
    if turn.is_running(Track) or run.surveyed_at is None or run.briefs is not None:
        return
    wants_reading = (bool(turn.settings.forge.label) or state.has_issues) and not run.stopping
    is_stale = state.read_tip != turn.shared.tip or (run.watch and turn.now >= state.read_at + every)
    if not (state.due or (wants_reading and is_stale)):
        if wants_reading and run.watch:
            turn.wake(state.read_at + every)
    elif turn.now < state.not_before:
        turn.wake(state.not_before, keep_running=state.failures < _TRIES_BEFORE_GIVING_UP)
    else:
        job = turn.start(Track(read=wants_reading and is_stale))
        _update(turn, due=False, **({"read_tip": turn.shared.tip, "read_at": turn.now} if job.read else {}))


def notice(turn: Turn, names: Iterable[str]) -> None:
    """Called with the tickets that a decision touched, so that no tick has to walk them all."""
    touched = [ticket for ticket in map(turn.find, names) if ticket and (ticket.issue or ticket.pull)]
    lower = [other for ticket in touched for other in map(turn.find, ticket.stack) if other]
    if any(has_news(ticket) or is_untidy(ticket, turn.tickets) for ticket in (*touched, *lower)):
        _update(turn, due=True)
    if any(ticket.issue and not ticket.closed for ticket in touched):
        _update(turn, has_issues=True)


def tracked(turn: Turn, job: Track, result: Tracked | Unreachable | Broke) -> None:
    if isinstance(result, Tracked):
        _record(turn, result)
        _update(turn, failures=0)
        return
    failures = turn.run.tracking.failures + 1
    retry_at = result.retry_at if isinstance(result, Unreachable) else None
    _update(turn, due=True, failures=failures, not_before=max(retry_at or 0, turn.now + pipeline.backoff(failures)))
    if job.read:
        _update(turn, read_tip="")
    if failures == 1:
        turn.note("alert", f"The forge could not be kept in step, and is asked again later. {result.detail}")


def _record(turn: Turn, result: Tracked) -> None:
    for name, state in result.told.items():
        if (ticket := turn.find(name)) and ticket.issue:
            turn.put(ticket, issue=replace(ticket.issue, told=state))
    for name in result.settled:
        if (ticket := turn.find(name)) and ticket.pull:
            turn.put(ticket, pull=replace(ticket.pull, is_settled=True, is_outdated=True, is_closed=True))
    for name in result.closed:
        ticket = turn.tickets.get(name)
        if ticket and ticket.issue and not (ticket.ask or "issue" in ticket.waivers):
            turn.stop(ticket.job)
            text = f"Someone closed {ticket.issue.url}, and its work is not on the base. Cancel it, or retry to go on."
            pipeline.ask_person(turn, turn.put(ticket, waivers={**ticket.waivers, "issue": ""}), "failed", text)
    for complaint in (*result.complaints, *_add_what_fits(turn, list(result.requests))):
        if complaint not in turn.run.told:
            turn.steer(told=(*turn.run.told, complaint))
            turn.note("alert", complaint)


def _add_what_fits(turn: Turn, requests: list[Request]) -> list[str]:
    """One bad issue must not keep the others out. Returns why those that are left could not be added."""
    while True:
        left, complaints = [], []
        for request in (request for request in requests if not turn.find(request.id)):
            try:
                tickets.add(turn, (request,))
                publishing.something_changed(turn)
            except Problem as problem:
                left.append(request)
                complaints.append(problem.cause)
        if len(left) in (0, len(requests)):
            return complaints
        requests = left

"""When checkpoints and tickets are pushed, and what the remote's answer means.

One job at a time pushes all that has changed. A failure is tried again with backoff and holds up no ticket.
"""

from towpath.model.job import Broke, Publish, Published
from towpath.model.objection import Objection
from towpath.model.record import replace
from towpath.model.settings import Settings
from towpath.model.text import listed
from towpath.model.ticket import Ticket
from towpath.model.world import Pushes
from towpath.rules import pipeline
from towpath.rules.turn import Turn

ROTATE = "Treat a secret that touched a tracked file as burned: rotate it."
_TRIES_BEFORE_GIVING_UP = 3


def is_on(settings: Settings) -> bool:
    return bool(settings.remote) and settings.checkpoint.push


def something_changed(turn: Turn) -> None:
    if is_on(turn.settings) and not turn.shared.pushes.due:
        turn.share(pushes=replace(turn.shared.pushes, due=True))


def advance(turn: Turn) -> None:
    pushes = turn.shared.pushes
    if not is_on(turn.settings):
        turn.share(pushes=Pushes())
    elif pushes.due and not turn.is_running(Publish) and turn.run.briefs is None:
        if turn.now < pushes.not_before:
            turn.wake(pushes.not_before, keep_running=pushes.failures < _TRIES_BEFORE_GIVING_UP)
        else:
            turn.share(pushes=replace(pushes, due=False))
            turn.start(Publish())


def published(turn: Turn, _: Publish, result: Published | Broke) -> None:
    pushes = turn.shared.pushes
    if result.detail:
        failures = pushes.failures + 1
        error = f"Checkpoints are not reaching {turn.settings.remote}, so work is on this disk only. {result.detail}"
        turn.share(pushes=Pushes(True, failures, turn.now + pipeline.backoff(failures), error))
        if failures == 1:
            turn.note("alert", error)
    else:
        turn.share(pushes=Pushes(due=pushes.due))
    if isinstance(result, Broke):
        return
    for warning in result.warnings:
        if warning not in turn.run.told:
            turn.steer(told=(*turn.run.told, warning))
            turn.note("alert", warning)
    for name, ref in result.pushed.items():
        if ticket := turn.find(name):
            turn.put(ticket, pushed=ref, pushed_at=turn.now)
    for name, objections in result.objections.items():
        if ticket := turn.find(name):
            stop_for(turn, ticket, objections, only_if_new=True)
    for name, owner in result.lost.items():
        ticket = turn.tickets.get(name)
        if ticket and not (ticket.ask and ticket.ask.kind == "taken"):
            turn.stop(ticket.job)
            text = (
                f"Another clone, on {owner}, has this ticket, so work on it here has stopped. What was done here is "
                "kept. Cancel it here, or take it back."
            )
            pipeline.ask_person(turn, turn.put(ticket, holding=False), "taken", text)


def unreported(ticket: Ticket, objections: tuple[Objection, ...]) -> tuple[Objection, ...]:
    return tuple(objection for objection in objections if objection.fingerprint not in ticket.reported)


def stop_for(turn: Turn, ticket: Ticket, objections: tuple[Objection, ...], *, only_if_new: bool = False) -> None:
    """A secret that is only in the branch's history never leaves or lands, so it stops its ticket just once."""
    if only_if_new and not (objections := unreported(ticket, objections)):
        return
    prints = tuple(objection.fingerprint for objection in objections)
    ticket = turn.put(ticket, reported=tuple(dict.fromkeys((*ticket.reported, *prints))), found=prints)
    kinds = {objection.kind for objection in objections}
    advice = f" {ROTATE}" if "secret" in kinds else ""
    text = f"The scanner held back {listed([str(objection) for objection in objections])}.{advice}"
    if ticket.closed:
        turn.note("alert", text, ticket)
    elif not (ticket.ask and ticket.ask.kind == "taken"):
        turn.stop(ticket.job)
        pipeline.ask_person(turn, ticket, "secret", f"{text} Have it removed, or allow it if it is a false alarm.")

"""The one entry point that changes state."""

from collections.abc import Iterable

from towpath.model import event as events
from towpath.model.attempt import Result
from towpath.model.job import Attempt, Broke, BuildCandidate, Candidate, Cleaned, CleanUp, Land, Landing, Surveyed
from towpath.model.settings import Settings
from towpath.model.world import Decision, Run, World
from towpath.rules import checks, decisions, merge_queue, reconcile, stages, tickets
from towpath.rules.dispatch import Dispatch
from towpath.rules.turn import Turn

_MOST_CLEAN_UPS = 2


def decide(world: World, settings: Settings, happened: Iterable[events.Event], now: float) -> Decision:
    """Raises Problem for a request that cannot be met, and then nothing has changed."""
    turn = Turn(world, settings, now)
    for event in happened:
        match event:
            case events.Tick():
                _tick(turn, event)
            case events.Finished():
                _finished(turn, event)
            case events.Started():
                turn.share(run=Run(started_at=now, watch=event.watch), window=None)
                checks.forget_failures(turn)
                checks.unpark(turn, everyone=True)
            case events.Steer():
                _steer(turn, event)
            case events.Add():
                tickets.add(turn, event.requests)
            case events.Edit():
                tickets.edit(turn, event)
            case events.Decide():
                decisions.apply(turn, event)
    return turn.decision()


def _tick(turn: Turn, event: events.Tick) -> None:
    if event.free_disk is not None:
        is_full = event.free_disk < turn.settings.limits.free_disk
        turn.steer(free_disk=event.free_disk if is_full else None)
    if turn.run.stopping == "now":
        turn.reasons = {name: "The engine is stopping." for name, ticket in turn.tickets.items() if not ticket.job}
        return
    _clean_up(turn)
    if turn.run.surveyed_at is None:
        turn.reasons = dict.fromkeys(turn.tickets, turn.run.alert or "The engine is reading the base.")
    else:
        slots = checks.Checks(turn)
        merge_queue.advance(turn, slots)  # first, so that it has first call on the check slots
        queue = turn.shared.queue
        Dispatch(turn, slots, explain=event.explain).fill()
        if turn.shared.queue != queue:
            merge_queue.advance(turn, slots)
        slots.stop_unwanted()
    reconcile.advance(turn)


def _clean_up(turn: Turn) -> None:
    for name in turn.shared.untidy:
        if len(turn.running(CleanUp)) >= _MOST_CLEAN_UPS:
            return
        ticket = turn.find(name)
        if ticket and not ticket.job:
            turn.share(untidy=tuple(other for other in turn.shared.untidy if other != name))
            if ticket.closed:
                turn.put(ticket, job=turn.start(CleanUp(ticket=name)).key)


def _steer(turn: Turn, event: events.Steer) -> None:
    if event.order in ("pause", "resume"):
        turn.steer(paused=event.order == "pause")
    elif event.order == "drain":
        turn.steer(stopping=turn.run.stopping or "drain", paused=False)
    else:
        turn.steer(stopping="now")
        for job in (*turn.running(Attempt), *turn.running(BuildCandidate)):
            turn.stop(job.key)
    words = {
        "pause": "Paused: no agent starts until `towpath resume`.",
        "resume": "Resumed.",
        "drain": "Finishing the started tickets, then stopping.",
        "stop": "Stopping the agents. Their work is kept.",
    }
    turn.note("steered", words[event.order])


def _finished(turn: Turn, event: events.Finished) -> None:
    """The result of a job that is no longer stored is refused."""
    job, result = turn.jobs.pop(event.key, None), event.result
    if isinstance(job, Attempt) and isinstance(result, Result | Broke):
        outcome = Result("broken", result.detail) if isinstance(result, Broke) else result
        (checks.finished if job.role == "check" else stages.finished)(turn, job, outcome)
    elif isinstance(job, BuildCandidate) and isinstance(result, Candidate | Broke):
        merge_queue.built(turn, job, result)
    elif isinstance(job, Land) and isinstance(result, Landing | Broke):
        merge_queue.landed(turn, job, result)
    elif isinstance(job, CleanUp) and isinstance(result, Cleaned | Broke) and (ticket := turn.find(job.ticket)):
        removed = isinstance(result, Cleaned) and result.removed
        ticket = turn.put(ticket, job="", worktree="" if removed else ticket.worktree)
        if result.detail:
            turn.note("cleaned" if removed else "kept", result.detail, ticket)
    elif job and isinstance(result, Surveyed | Broke):
        reconcile.surveyed(turn, result)

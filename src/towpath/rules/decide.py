"""The one entry point that changes state."""

from collections.abc import Callable, Sequence
from typing import Any

from towpath.model import event as events
from towpath.model import job as jobs
from towpath.model.attempt import Result
from towpath.model.record import replace
from towpath.model.settings import Settings
from towpath.model.world import Decision, Pushes, Run, World
from towpath.rules import (
    accounts,
    budgets,
    candidates,
    checks,
    decisions,
    following,
    merge_queue,
    notifications,
    ownership,
    publishing,
    reconcile,
    shipping,
    stages,
    tickets,
    tracker,
    waits,
)
from towpath.rules.dispatch import Dispatch, vacate
from towpath.rules.turn import LAST_PUSH, Turn

_MOST_CLEAN_UPS = 2


def decide(world: World, settings: Settings, happened: Sequence[events.Event], now: float) -> Decision:
    """Raises Problem for a request that cannot be met, and then nothing has changed."""
    turn = Turn(world, settings, now)
    for event in happened:
        match event:
            case events.Tick():
                _tick(turn, event)
            case events.Finished():
                _finished(turn, event)
            case events.Started():
                _started(turn, event)
            case events.Ended():
                turn.note("run_ended", "The engine stopped.")
            case events.Slept():
                waits.slept(turn, event.seconds)
            case events.Signal():
                _signalled(turn, event)
            case events.Reconciled():
                reconcile.correct_tickets(turn, event.found)
                turn.steer(survey_due=True)
            case events.Planned(agent, result):
                budgets.book(turn, result.usage)
                turn.note("ended", "Planned.", stage="plan", agent=agent, seconds=result.seconds, usage=result.usage)
            case events.Adopt():
                ownership.adopt(turn, event)
            case events.Steer():
                _steer(turn, event)
            case events.Add():
                tickets.add(turn, event.requests)
            case events.Edit():
                tickets.edit(turn, event)
            case events.Decide():
                decisions.apply(turn, event)
        if isinstance(event, events.Started | events.Add | events.Edit | events.Decide | events.Reconciled):
            publishing.something_changed(turn)
    if not any(isinstance(event, events.Tick) for event in happened):
        tracker.notice(turn, turn.touched)
    notifications.send(turn, list(turn.notes))
    return turn.decision()


def _started(turn: Turn, event: events.Started) -> None:
    run = Run(started_at=turn.now, watch=event.watch, until=event.until, briefs=event.briefs)
    turn.share(run=run, window=None, pushes=Pushes(error=turn.shared.pushes.error))
    turn.note("run_started", "The engine started.", slots=turn.settings.slots)
    checks.forget_failures(turn)
    checks.unpark(turn, everyone=True)
    accounts.forgive(turn)
    for ticket in list(turn.tickets.values()):
        following.afresh(turn, ticket)
    tracker.notice(turn, [*turn.tickets, *turn.closed])


def _signalled(turn: Turn, event: events.Signal) -> None:
    job = turn.jobs.get(event.key)
    if event.kind == "checkpoint":
        publishing.something_changed(turn)
    elif event.kind == "agent_ended" and isinstance(job, jobs.Attempt):
        vacate(turn, job)
    elif job and event.kind == "alert":
        turn.note("alert", event.text, turn.find(job.ticket), job=job.key)


def _mind_the_time(turn: Turn) -> None:
    """At `--until` the agents stop. Checks and landings cost no tokens, so they may finish."""
    until = turn.run.until
    if until is None or turn.run.stopping in ("late", "now"):
        return
    if turn.now < until:
        turn.wake(until, keep_running=False)
        return
    turn.steer(stopping="late", paused=False)
    turn.note("steered", "The time given by --until has come. The agents stop, and their work is kept.")
    for job in turn.running(jobs.Attempt):
        if job.agent:
            turn.stop(job.key)


def _tick(turn: Turn, event: events.Tick) -> None:
    if event.free_disk is not None:
        is_full = event.free_disk < turn.settings.limits.free_disk
        turn.steer(free_disk=event.free_disk if is_full else None)
    _mind_the_time(turn)
    publishing.advance(turn)
    if turn.run.stopping == "now":
        if turn.now < turn.run.stopped_at + LAST_PUSH:
            turn.wake(turn.run.stopped_at + LAST_PUSH, keep_running=False)
        turn.reasons = {name: "The engine is stopping." for name, ticket in turn.tickets.items() if not ticket.job}
        return
    _clean_up(turn)
    if turn.run.surveyed_at is None:
        turn.reasons = dict.fromkeys(turn.tickets, turn.run.alert or "The engine is reading the base.")
    elif turn.run.briefs is not None:
        Dispatch(turn, checks.Checks(turn), explain=True).brief_only(turn.run.briefs)
    else:
        _work(turn, explain=event.explain)
    reconcile.advance(turn)
    tracker.notice(turn, turn.touched)
    tracker.advance(turn)


def _work(turn: Turn, *, explain: bool) -> None:
    slots = checks.Checks(turn)
    is_queueing = turn.settings.land != "pull-request"
    # Scarce check slots first fill the queue's window and then test it, since a batch needs only one check.
    if is_queueing and len(turn.shared.queue) >= merge_queue.window(turn):
        merge_queue.advance(turn, slots)
    Dispatch(turn, slots, explain=explain).fill()
    if is_queueing:
        merge_queue.advance(turn, slots)
    else:
        shipping.advance(turn, slots)
        following.advance(turn, slots)
    slots.stop_unwanted()


def _clean_up(turn: Turn) -> None:
    for name in turn.shared.untidy:
        if len(turn.running(jobs.CleanUp)) >= _MOST_CLEAN_UPS:
            return
        ticket = turn.find(name)
        if ticket and not ticket.job:
            turn.share(untidy=tuple(other for other in turn.shared.untidy if other != name))
            if ticket.closed:
                turn.put(ticket, job=turn.start(jobs.CleanUp(ticket=name)).key)


def _steer(turn: Turn, event: events.Steer) -> None:
    if event.order in ("pause", "resume"):
        turn.steer(paused=event.order == "pause")
    elif event.order == "drain":
        turn.steer(stopping=turn.run.stopping or "drain", paused=False)
    else:
        turn.steer(stopping="now", stopped_at=turn.now)
        for job in (*turn.running(jobs.Attempt), *turn.running(jobs.BuildCandidate)):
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
    if job is None:
        return
    _RESULT_RULES[type(job)](turn, job, result)
    has_new_work = isinstance(result, Result) and bool(result.worktree)
    if has_new_work or any(note.kind == "landed" for note in turn.notes):
        publishing.something_changed(turn)


def _attempt_ended(turn: Turn, job: jobs.Attempt, result: Result | jobs.Broke) -> None:
    outcome = Result("broken", result.detail) if isinstance(result, jobs.Broke) else result
    if outcome.outcome == "stopped" and not job.stop:
        outcome = replace(outcome, outcome="lost", detail="Something outside Towpath told its supervisor to stop.")
    {"check": checks.finished, "probe": waits.probed}.get(job.role, stages.finished)(turn, job, outcome)
    if outcome.trespasses:
        reconcile.trespassed(turn, job, outcome.trespasses)


def _cleaned(turn: Turn, job: jobs.CleanUp, result: jobs.Cleaned | jobs.Broke) -> None:
    ticket, removed = turn.find(job.ticket), isinstance(result, jobs.Cleaned) and result.removed
    assert ticket is not None
    ticket = turn.put(ticket, job="", worktree="" if removed else ticket.worktree)
    if result.detail:
        turn.note("cleaned" if removed else "kept", result.detail, ticket)


_RESULT_RULES: dict[type, Callable[[Turn, Any, Any], None]] = {
    jobs.Attempt: _attempt_ended,
    jobs.BuildCandidate: candidates.built,
    jobs.Land: merge_queue.landed,
    jobs.Survey: reconcile.surveyed,
    jobs.CleanUp: _cleaned,
    jobs.Publish: publishing.published,
    jobs.Notify: notifications.sent,
    jobs.Ship: shipping.shipped,
    jobs.Follow: following.followed,
    jobs.MergePull: following.merge_tried,
    jobs.Track: tracker.tracked,
}

"""The one entry point that changes state: events and the time go in, and a new state with its jobs comes out."""

from collections.abc import Callable, Sequence
from typing import Any

from towpath.core import (
    accounts,
    attempt_results,
    backups,
    budgets,
    checks,
    closing,
    editing,
    events,
    evidence,
    follow_ups,
    jobs,
    landing,
    notifications,
    ownership,
    recovery,
    red_base,
    spares,
    tracker_sync,
    user_actions,
)
from towpath.core.backoff import Backoff
from towpath.core.landing import LANDERS, pr_watch, reconcile
from towpath.core.scheduler import Scheduler
from towpath.core.stages import wait
from towpath.core.state import Decision, Run, State
from towpath.core.transaction import LAST_PUSH, Transaction
from towpath.model import Settings, spoken

_OWN_WORK: dict[type, str] = {
    jobs.BuildCandidate: "Merging",
    jobs.Land: "Landing",
    jobs.Ship: "Pushing",
    jobs.CleanUp: "Cleaning up",
}
_WORTH_NOTING = 0.5
_WORTH_PUSHING = (
    *(events.Started, events.Add, events.Edit, events.Decide),
    *(events.Revert, events.SettleFollowUps, events.Reconciled),
)


def step(state: State, settings: Settings, happened: Sequence[events.Event], now: float) -> Decision:
    """Raises UserError for a request that cannot be met, and then nothing has changed."""
    tx = Transaction(state, settings, now)
    for event in happened:
        _ON_EVENT[type(event)](tx, event)
        if isinstance(event, _WORTH_PUSHING):
            backups.something_changed(tx)
    red_base.ask_once(tx)
    if not any(isinstance(event, events.Tick) for event in happened):
        tracker_sync.notice(tx, tx.changed())
    notifications.send(tx)
    return tx.decision()


def _tick(tx: Transaction, event: events.Tick) -> None:
    if event.free_disk is not None:
        tx.run.free_disk = event.free_disk if event.free_disk < tx.settings.limits.free_disk else None
    landing.turn_back_unfit(tx)
    _mind_the_time(tx)
    backups.advance(tx)
    if tx.run.stopping == "now":
        if tx.now < tx.run.stopped_at + LAST_PUSH:
            tx.wake(tx.run.stopped_at + LAST_PUSH, keep_running=False)
        return
    closing.clean_up(tx)
    if tx.run.surveyed_at is not None:
        _work(tx)
    reconcile.advance(tx)
    red_base.ask_once(tx)
    tracker_sync.notice(tx, tx.changed())
    tracker_sync.advance(tx)
    spares.advance(tx)
    closing.expire(tx)


def _work(tx: Transaction) -> None:
    slots, lander = checks.Checks(tx), LANDERS[tx.settings.land]
    if tx.run.briefs is not None:
        Scheduler(tx, slots).run_briefs(tx.run.briefs)
        return
    if lander.goes_first(tx):
        lander.advance(tx, slots)
    Scheduler(tx, slots).fill()
    lander.advance(tx, slots)
    slots.stop_unwanted()


def _mind_the_time(tx: Transaction) -> None:
    """At `--until` the agents stop. Checks and landings cost no tokens, so they may finish."""
    run = tx.run
    if run.until is None or run.stopping in ("late", "now"):
        return
    if tx.now < run.until:
        tx.wake(run.until, keep_running=False)
        return
    run.stopping, run.paused = "late", False
    tx.note("steered", "The time given by --until has come. The agents stop, and their work is kept.")
    for job in tx.running(jobs.Attempt):
        if job.agent:
            tx.stop(job.key)


def _started(tx: Transaction, event: events.Started) -> None:
    tx.shared.run = Run(watch=event.watch, until=event.until, briefs=event.briefs)
    tx.shared.window, tx.shared.pushes = None, Backoff(error=tx.shared.pushes.error)
    tx.note("run_started", "The engine started.", slots=tx.settings.slots)
    checks.forget_failures(tx)
    red_base.unpark(tx, everyone=True)
    accounts.clear_outages(tx)
    for ticket in tx.begun():
        pr_watch.reset_polling(tx, ticket)
    tracker_sync.notice(tx, [*tx.tickets.values(), *tx.closed.values()])


def _steer(tx: Transaction, event: events.Steer) -> None:
    if event.order in ("pause", "resume"):
        tx.run.paused = event.order == "pause"
    elif event.order == "drain":
        tx.run.stopping, tx.run.paused = tx.run.stopping or "drain", False
    else:
        _stop(tx)
    words = {
        "pause": "Paused: no agent starts until `towpath resume`.",
        "resume": "Resumed.",
        "drain": "Finishing the started tickets, then stopping.",
        "stop": "Stopping the agents. Their work is kept.",
    }
    tx.note("steered", words[event.order])


def _stop(tx: Transaction) -> None:
    tx.run.stopping, tx.run.stopped_at = "now", tx.now
    for job in (*tx.running(jobs.Attempt), *tx.running(jobs.BuildCandidate)):
        tx.stop(job.key)


def _signalled(tx: Transaction, event: events.Signal) -> None:
    if event.kind == "checkpoint":
        backups.something_changed(tx)
    elif (job := tx.jobs.get(event.key)) and event.kind == "setup":
        if job.ticket:
            tx.note(
                "setup",
                "Its checkout is ready." if event.text == "ready" else "Setting up its checkout.",
                tx.find(job.ticket),
                job=job.key,
            )
    elif job:
        tx.note("alert", event.text, tx.find(job.ticket), job=job.key)


def _reconciled(tx: Transaction, event: events.Reconciled) -> None:
    reconcile.correct_tickets(tx, event.found)
    tx.run.survey_due = True


def _planned(tx: Transaction, event: events.Planned) -> None:
    result = event.result
    budgets.book(tx, event.agent, result.usage)
    tx.note("ended", "Planned.", stage="plan", agent=event.agent, seconds=result.seconds, usage=result.usage)


def _finished(tx: Transaction, event: events.Finished) -> None:
    """The result of a job that is no longer stored is refused."""
    job, result = tx.jobs.pop(event.key, None), event.result
    if job and isinstance(result, jobs.JobError) and result.base_gone:
        _base_gone(tx, job, result.detail)
    elif job:
        _note_time(tx, job, result)
        _ON_RESULT[type(job)](tx, job, result)


def _note_time(tx: Transaction, job: jobs.Job, result: jobs.JobResult) -> None:
    """Of the engine's own work on git, where hooks or a large repository make that long enough to account for."""
    seconds, setup = tx.now - job.since, result.setup_seconds if isinstance(result, jobs.Candidate) else 0.0
    if type(job) in _OWN_WORK and seconds >= _WORTH_NOTING:
        text = f"{_OWN_WORK[type(job)]} took {spoken(seconds)}."
        tx.note("timed", text, job=job.key, seconds=seconds, ready_seconds=setup, setup_seconds=setup)


def _base_gone(tx: Transaction, job: jobs.Job, text: str) -> None:
    """No ticket is at fault, and none can land. The job is as if it had never been started, and the run ends."""
    ticket = tx.find(job.ticket)
    if ticket and ticket.job == job.key:
        ticket.job = ""
        if isinstance(job, jobs.Attempt) and job.role != "update":
            ticket.spend.starts = ticket.spend.starts | {job.stage: job.number - 1}
    if tx.run.alert != text:
        tx.run.alert = text
        tx.note("needs_person", text)
        _stop(tx)


_ON_EVENT: dict[type, Callable[[Transaction, Any], None]] = {
    events.Tick: _tick,
    events.Finished: _finished,
    events.Started: _started,
    events.Ended: lambda tx, _: tx.note("run_ended", "The engine stopped."),
    events.Slept: lambda tx, event: wait.slept(tx, event.seconds),
    events.Signal: _signalled,
    events.Steer: _steer,
    events.Add: lambda tx, event: editing.add(tx, event.requests),
    events.Edit: editing.edit,
    events.Decide: user_actions.apply,
    events.Revert: user_actions.revert,
    events.SettleFollowUps: follow_ups.settle,
    events.MarkRead: user_actions.mark_read,
    events.Adopt: ownership.adopt,
    events.Planned: _planned,
    events.Reconciled: _reconciled,
    events.Recovered: recovery.recovered,
    events.Relocated: recovery.relocated,
}
_ON_RESULT: dict[type, Callable[[Transaction, Any, Any], None]] = {
    jobs.Attempt: attempt_results.finished,
    jobs.Measure: evidence.measured,
    jobs.Survey: reconcile.surveyed,
    jobs.CleanUp: closing.cleaned,
    jobs.Expire: closing.expired,
    jobs.Publish: backups.published,
    jobs.Notify: notifications.sent,
    jobs.Track: tracker_sync.tracked,
    # Of every lander, since a job may outlive the setting that it was started under.
    **{job: on_result for lander in LANDERS.values() for job, on_result in lander.on_result.items()},
}

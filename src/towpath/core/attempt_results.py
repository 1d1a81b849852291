"""What the end of an attempt means, whatever its stage. Work is read from the result's commit, never from its word."""

from towpath.core import (
    accounts,
    backups,
    budgets,
    checks,
    follow_ups,
    outside_changes,
    path_locks,
    questions,
    receipts,
    reverts,
    rework,
    spares,
)
from towpath.core.jobs import Attempt, JobError
from towpath.core.stages import KINDS, review, write
from towpath.core.state import times_of
from towpath.core.ticket import Feedback, Ticket
from towpath.core.transaction import Transaction
from towpath.model import Result, Usage, Work, replace
from towpath.model.attempt import IN_TICKET_WORKTREE

_NOT_FOUND = 127


def finished(tx: Transaction, job: Attempt, answer: Result | JobError) -> None:
    result = Result("broken", answer.detail) if isinstance(answer, JobError) else answer
    if result.outcome == "stopped" and not job.stop:
        result = replace(result, outcome="lost", detail="Something outside Towpath stopped it.")
    ticket = tx.find(job.ticket)
    if job.check:
        checks.finished(tx, job, result)
    elif job.role == "prepare":
        spares.finished(tx, job, result)
    elif ticket and ticket.job == job.key:
        ticket.job, paths_before, before, noted = "", ticket.change.paths, ticket.copied(), len(tx.notes)
        if job.role != "probe":
            _book(tx, ticket, job, result)
        if _is_about_the_work(tx, job, result, ticket) and not (job.stop or ticket.closed):
            _judge(tx, ticket, job, result)
            if job.role not in ("probe", "update") and (result.outcome == "finished" or _came_back(before, ticket)):
                tx.notes[noted] = replace(tx.notes[noted], changed_outcome=_changed_outcome(before, ticket))
        _settle_paths(tx, ticket, paths_before)
    outside_changes.answer_for(tx, job, result)
    if result.worktree:
        backups.something_changed(tx)


def _came_back(before: Ticket, after: Ticket) -> bool:
    return after.change.feedback is not None and after.change.feedback is not before.change.feedback


def _changed_outcome(before: Ticket, after: Ticket) -> bool:
    has_asked = after.question is not None and after.question.kind in ("questions", "secret", "concerns")
    return has_asked or _came_back(before, after) or (before.patch, before.write_set) != (after.patch, after.write_set)


def _is_about_the_work(tx: Transaction, job: Attempt, result: Result, ticket: Ticket) -> bool:
    trouble = result.trouble
    if job.agent in tx.settings.agents and result.agent_error and not result.usage.output_tokens:
        trouble = accounts.repeated(tx, job, result.agent_error)
    if job.agent in tx.settings.agents and trouble and trouble.kind != "blocked":
        accounts.troubled(tx, ticket, job, trouble)
        return False
    if job.agent in tx.settings.agents and result.outcome == "finished":
        accounts.worked(tx, job)
    return job.role == "update" or _has_its_stage(tx, job)


def _has_its_stage(tx: Transaction, job: Attempt) -> bool:
    """The settings may have changed meanwhile, and then nothing takes the attempt's work."""
    stage = tx.settings.stage.get(job.stage)
    return stage is not None and stage.kind in KINDS and KINDS[stage.kind].role == job.role


def _judge(tx: Transaction, ticket: Ticket, job: Attempt, result: Result) -> None:
    if result.outcome == "setup_failed" and job.role != "probe":
        rework.try_again(tx, ticket, "claim", result.detail, result.log)
    elif result.outcome == "unfinished":
        _left_unfinished(tx, ticket, job, result)
    elif result.trouble and result.trouble.text:
        questions.ask_in_brief(tx, ticket, "blocked", f"{job.agent} is blocked:", result.trouble.text)
    elif result.trouble:
        rework.try_again(tx, ticket, job.stage, f"{job.agent} says that it is blocked, and gives no reason.")
    elif result.outcome == "misconduct":
        tx.note("failed", result.detail, ticket)
        questions.ask(tx, ticket, "blocked", result.detail, result.log)
    elif private := tuple(each for each in result.objections if each.kind != "size"):
        backups.stop_for(tx, ticket, private)
    elif result.outcome == "held_back":
        questions.ask(tx, ticket, "size", f"{result.detail} Approve its size, or reject it.")
    elif result.outcome == "over_budget":
        budgets.cut_off(tx, ticket, job, result.usage)
    elif job.role == "update":
        _updated(tx, ticket, job, result)
    else:
        kind = KINDS[tx.settings.stage[job.stage].kind]
        (kind.on_result if result.outcome == "finished" else kind.on_failure)(tx, ticket, job, result)


def _settle_paths(tx: Transaction, ticket: Ticket, paths_before: tuple[str, ...]) -> None:
    """New work widens the write-set if its paths are free, and otherwise waits its turn holding nothing."""
    rival = path_locks.rival(ticket, tx.begun(), tx.settings) if ticket.claim.holds_paths else None
    is_tidy_up = ticket.change.before_tidy and not (ticket.question or ticket.closed)
    if is_tidy_up and ticket.stage == "simplify" and (rival or not ticket.patch):
        why = "it changes another ticket's paths" if ticket.patch else "it undoes the whole change"
        ticket.change.paths = paths_before
        rework.set_tidy_up_aside(tx, ticket, why)
        rival = path_locks.rival(ticket, tx.begun(), tx.settings) if ticket.claim.holds_paths else None
    if rival:
        tx.note("strayed", f"It changed paths that {rival} holds, and waits its turn.", ticket)
        questions.release_paths(ticket)


def _book(tx: Transaction, ticket: Ticket, job: Attempt, result: Result) -> None:
    """Record what holds however the attempt ended."""
    agent = tx.settings.agents.get(job.agent)
    checkout, change, spend = ticket.checkout, ticket.change, ticket.spend
    tx.note(
        "ended",
        result.detail or "Finished.",
        ticket,
        stage=job.stage,
        job=job.key,
        agent=job.agent if result.began else "",
        model=job.model or (agent.model if agent else ""),
        lines=ticket.work.lines if ticket.work else None,
        **times_of(result),
        usage=result.usage if job.agent and result.began else None,
    )
    if not any(finding.kind in review.PRIVATE_KINDS for finding in result.report.findings):  # they may quote it
        follow_ups.propose(tx, ticket, f"{job.agent} ({job.stage})", result.report.follow_ups)
    budgets.book(tx, job.agent, result.usage)
    if job.agent and (result.outcome == "finished" or result.usage != Usage()):
        budgets.note_attempt(tx, job.agent, result.usage)
    spend.usage, spend.budgeted = spend.usage + result.usage, spend.budgeted + result.usage
    if result.worker and job.role in IN_TICKET_WORKTREE:
        note_worker(tx, ticket, result)
    checkout.path = result.worktree or checkout.path
    if not result.began and job.role != "update":
        spend.starts = spend.starts | {job.stage: job.number - 1}
    if result.session and job.role == "write":
        # Only the builder has reason to go back to a session that it finished.
        others = {name: session for name, session in checkout.sessions.items() if name != job.stage}
        is_spent = job.stage != "build" and result.outcome == "finished"
        checkout.sessions = others if is_spent else others | {job.stage: result.session}
    if work := result.work:
        change.work = change.work or Work(work.base, work.base_tree, work.base, work.base_tree)
        change.paths = result.changed
        if "claim" not in ticket.receipts.stages and result.outcome != "setup_failed":
            receipts.give(tx, ticket, "claim", commit=work.base)
    if job.role == "write" and result.began:
        has_written = bool(result.changed or result.unsent)
        change.is_draft = has_written and (result.outcome != "finished" or job.stop or not _has_its_stage(tx, job))
        change.had_draft |= change.is_draft
        if agent and has_written:
            change.vendors = tuple(sorted({*change.vendors, agent.vendor.casefold()}))


def note_worker(tx: Transaction, ticket: Ticket, result: Result) -> None:
    """A ticket stays with a worker that has unsent work, and otherwise leaves one that could not run it."""
    checkout = ticket.checkout
    checkout.workers = tuple(dict.fromkeys((*checkout.workers, result.worker)))
    if checkout.has_unsent and not (result.began or result.outcome in ("finished", "conflict")):
        return
    if checkout.has_unsent and result.worker != checkout.worker:
        tx.note("alert", f"It went on without the files that the worker {checkout.worker} had not sent.", ticket)
    is_unfit = result.outcome in ("lost", "broken", "setup_failed") or result.exit_code == _NOT_FOUND
    checkout.has_unsent, checkout.worker = result.unsent, "" if is_unfit and not result.unsent else result.worker


def _updated(tx: Transaction, ticket: Ticket, job: Attempt, result: Result) -> None:
    work = result.work
    if work is None or result.outcome not in ("finished", "conflict"):
        rework.try_again(tx, ticket, job.stage, result.detail, result.log)
    elif result.outcome == "conflict":
        receipts.take_work(tx, ticket, work)
        rework.conflicted(tx, ticket, result.onto, result.conflicts, result.rivals)
    else:
        ticket.checkout.needs_update = ticket.checkout.needs_rewind = False
        ticket.change.before_tidy, ticket.change.doubts = None, result.doubts
        ticket.change.is_draft_committed = ticket.change.is_draft
        if not work.patch and ticket.patch and receipts.is_built(ticket):
            rework.diff_is_empty(tx, ticket)
        else:
            receipts.take_work(tx, ticket, work)
            write.ask_about_size(tx, ticket, result)
            if ticket.change.is_inverse:
                reverts.made(tx, ticket, work)


def _left_unfinished(tx: Transaction, ticket: Ticket, job: Attempt, result: Result) -> None:
    """Bringing the work up to date may find it so too. That is no new failure, and spends no try."""
    ticket.checkout.needs_update = ticket.checkout.needs_rewind = ticket.change.is_draft = False
    if job.role == "update":
        tx.note("failed", result.detail, ticket)
        is_authors = job.stage in tx.settings.stage and tx.settings.stage[job.stage].is_author
        rework.return_to_author(tx, ticket, Feedback(job.stage if is_authors else "build", result.detail))
    else:
        rework.send_back(tx, ticket, "merge" if ticket.change.repair else job.stage, result.detail)

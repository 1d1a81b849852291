"""What the end of an attempt means for its ticket. Work is read from the result's commit, never from its word."""

from towpath.model.attempt import Finding, Result
from towpath.model.job import Attempt, Publish
from towpath.model.limits import MOST_PATTERNS
from towpath.model.record import replace
from towpath.model.text import count, listed, one_line
from towpath.model.ticket import Repair, Ticket, Work, checkpoint_ref
from towpath.rules import accounts, budgets, globs, pipeline, placement, publishing, repairs, tickets, waits, write_sets
from towpath.rules.checks import Checks, command_for
from towpath.rules.turn import Turn

PRIVATE_KINDS = ("secret", "personal_data")


def finished(turn: Turn, job: Attempt, result: Result) -> None:
    ticket = turn.find(job.ticket)
    if ticket is None or ticket.job != job.key:
        return
    _judge(turn, _book(turn, ticket, job, result), job, result, ticket.changed)
    ticket = turn.tickets.get(job.ticket)
    if ticket and ticket.holding and (rival := _rival_for_paths(turn, ticket)):
        # New work widens the write-set if its paths are free, and otherwise waits its turn holding nothing.
        turn.note("strayed", f"It changed paths that {rival} holds, and waits its turn.", ticket)
        pipeline.let_go(turn, ticket)


def _judge(turn: Turn, ticket: Ticket, job: Attempt, result: Result, changed_before: tuple[str, ...]) -> None:
    if job.agent in turn.settings.agents and result.trouble and result.trouble.kind != "blocked":
        accounts.troubled(turn, ticket, job, result.trouble)
        return
    if job.agent in turn.settings.agents and result.outcome == "finished":
        accounts.worked(turn, job)
        ticket = turn.put(ticket, blocks=())
    if ticket.closed or job.stop or (job.stage not in turn.settings.stages and job.role != "update"):
        return
    if result.outcome == "setup_failed":
        pipeline.try_again(turn, ticket, "claim", result.detail, result.log)
    elif result.outcome == "conflict" and result.work:
        conflicted(turn, pipeline.adopt_work(turn, ticket, result.work), result.onto, result.conflicts, result.rivals)
    elif result.trouble and result.trouble.kind == "blocked":
        waits.agent_blocked(turn, ticket, job, result.trouble.text)
    elif result.outcome == "misconduct":
        turn.note("failed", result.detail, ticket)
        pipeline.ask_person(turn, ticket, "blocked", result.detail, result.log)
    elif result.outcome == "held_back":
        _held_back(turn, ticket, result)
    elif result.outcome == "over_budget":
        budgets.cut_off(turn, ticket, result.usage)
    elif result.outcome == "failed" and job.role == "command":
        pipeline.send_back(turn, ticket, job.stage, result.detail, result.log)
    elif (
        result.outcome != "finished"
        and job.role == "brief"
        and ticket.tries.get(job.stage, 0) + 1 >= turn.settings.attempts
    ):
        turn.note("failed", result.detail, ticket, detail=result.log)
        pipeline.give_receipt(turn, ticket, job.stage, "not run", note=result.detail)  # the builder can do without
    elif result.outcome != "finished":
        pipeline.try_again(turn, ticket, job.stage, result.detail, result.log)
    elif job.role == "brief":
        _briefed(turn, ticket, job, result)
    elif job.role == "review":
        _reviewed(turn, ticket, job, result)
    elif result.work and job.role == "update":
        _updated(turn, ticket, result, result.work)
    elif result.work:
        _written(turn, ticket, job, result, result.work)
        ticket = turn.tickets[ticket.id]
        if ticket.before_tidy and (not ticket.patch or _rival_for_paths(turn, ticket)):
            why = "it strays into another ticket's paths" if ticket.patch else "it undoes the whole change"
            set_aside(turn, turn.put(ticket, changed=changed_before), why)


def _held_back(turn: Turn, ticket: Ticket, result: Result) -> None:
    if private := tuple(each for each in result.objections if each.kind != "size"):
        publishing.stop_for(turn, ticket, private)
    else:
        pipeline.ask_person(turn, ticket, "size", f"{result.detail} Approve its size, or reject it.")


def _book(turn: Turn, ticket: Ticket, job: Attempt, result: Result) -> Ticket:
    """Record what holds however the attempt ended."""
    agent = turn.settings.agents.get(job.agent)
    stage = turn.settings.stage.get(job.stage)
    turn.note(
        "ended",
        result.detail or "Finished.",
        ticket,
        stage=job.stage,
        job=job.key,
        agent=job.agent if result.began else "",
        model=(stage.model if stage and stage.agent == job.agent else "") or (agent.model if agent else ""),
        seconds=result.seconds if job.vacated_at is None else min(result.seconds, job.vacated_at - job.since),
        at=job.vacated_at or turn.now,
        usage=result.usage if job.agent and result.began else None,
    )
    budgets.book(turn, result.usage)
    ticket = replace(ticket, usage=ticket.usage + result.usage, budgeted=ticket.budgeted + result.usage)
    placed = placement.placed(ticket, job, result)
    if ticket.unsent and result.worker not in ("", ticket.worker) and placed.worker != ticket.worker:
        turn.note("alert", f"It went on without the files that the worker {ticket.worker} had not sent.", ticket)
    ticket = replace(placed, job="", worktree=result.worktree or ticket.worktree)
    if not result.began and job.role != "update":
        ticket = replace(ticket, starts={**ticket.starts, job.stage: job.number - 1})
    if result.session and job.role == "write":
        # Only the builder has reason to go back to a session that it finished.
        others = {stage: session for stage, session in ticket.sessions.items() if stage != job.stage}
        is_spent = job.stage != "build" and result.outcome == "finished"
        ticket = replace(ticket, sessions=others if is_spent else {**others, job.stage: result.session})
    if result.work:
        work = result.work
        pinned = ticket.work or Work(work.base, work.base_tree, work.base, work.base_tree)
        ticket = replace(ticket, work=pinned, changed=result.changed)
        if "claim" not in ticket.receipts and result.outcome != "setup_failed":
            ticket = pipeline.give_receipt(turn, ticket, "claim", commit=work.base)
    if job.role == "write" and result.began:
        unfinished = (result.outcome != "finished" or job.stop) and bool(result.changed or result.unsent)
        ticket = replace(ticket, draft=unfinished, had_draft=ticket.had_draft or unfinished)
        if agent and (result.changed or result.unsent):
            ticket = replace(ticket, vendors=tuple(sorted({*ticket.vendors, agent.vendor.casefold()})))
    return turn.put(ticket)


def _briefed(turn: Turn, ticket: Ticket, job: Attempt, result: Result) -> None:
    report = result.report
    writes = tuple(globs.tidy(pattern) for pattern in report.writes if tickets.is_good_pattern(pattern))
    ticket = turn.put(ticket, briefed_writes=writes[:MOST_PATTERNS], brief_notes=report.summary)
    ticket = pipeline.give_receipt(turn, ticket, job.stage, by=job.agent)
    if report.questions:
        pipeline.ask_person(turn, ticket, "questions", " ".join(report.questions))


def _reviewed(turn: Turn, ticket: Ticket, job: Attempt, result: Result) -> None:
    report = result.report
    private = [finding for finding in report.findings if finding.kind in PRIVATE_KINDS]
    if private and ticket.waivers.get("secret") == ticket.patch:
        others = tuple(finding for finding in report.findings if finding not in private)
        report, private = replace(report, findings=others, verdict=report.verdict if others else "pass"), []
    detail = "\n".join(f"- {finding}" for finding in report.findings)
    if private:
        _stop_for_private(turn, ticket, job.agent, private)
    elif report.verdict is None:
        pipeline.try_again(turn, ticket, job.stage, f"{job.agent} gave no verdict, so the review has not run.")
    elif report.verdict == "pass":
        pipeline.give_receipt(turn, ticket, job.stage, by=job.agent, note=one_line(detail or report.summary))
    else:
        first = one_line(str(report.findings[0]) if report.findings else report.summary or "no reason was given")
        summary = f"{job.agent} found {count(max(1, len(report.findings)), 'problem')}: {first}"
        pipeline.send_back(turn, ticket, job.stage, summary, detail or report.summary)


def _stop_for_private(turn: Turn, ticket: Ticket, agent: str, findings: list[Finding]) -> None:
    """The reviewer's own words are left out, since they may quote the value."""
    places = [f"{finding.kind.replace('_', ' ')} in {one_line(finding.path) or 'the change'}" for finding in findings]
    named = [finding.path.split(":")[0].removeprefix("./") for finding in findings]
    paths = named if all(path in ticket.changed for path in named) else ticket.changed
    ticket = turn.put(
        ticket,
        withheld=tuple(dict.fromkeys((*ticket.withheld, *paths))),
        flagged=ticket.work.head if ticket.work else "",
        found=(),
    )
    publishing.something_changed(turn)
    where = "Nothing of it was pushed."
    if turn.settings.temporal:
        where = f"It has already passed through {turn.settings.remote}, between the workers."
    elif ticket.pushed or turn.is_running(Publish):
        ref = ticket.pushed or checkpoint_ref(ticket.id)
        where = f"It was already pushed to {turn.settings.remote}, in {ref}; that ref is being replaced without it."
    pipeline.ask_person(turn, ticket, "secret", f"{agent} reports {listed(places)}. {publishing.ROTATE} {where}")


def _written(turn: Turn, ticket: Ticket, job: Attempt, result: Result, work: Work) -> None:
    stage, before = job.stage, ticket.work
    assert before is not None
    if stage == "build" and not result.too_large and work.patch in ("", ticket.patch_before_build):
        said = f" It said: {one_line(result.report.summary)}" if result.report.summary else ""
        pipeline.send_back(turn, turn.put(ticket, work=work), stage, f"{job.agent} ended with no change in git.{said}")
        return
    if result.faults:
        summary = f"The conflict is not resolved. {result.faults[0]}"
        ticket = pipeline.send_back(turn, turn.put(ticket, work=work), "merge", summary, "\n".join(result.faults))
        if ticket.ask and all(map(repairs.is_a_matter_of_judgement, result.faults)):
            turn.put(
                ticket, ask=replace(ticket.ask, kind="resolution", text=f"{ticket.ask.text} Approve it if it is right.")
            )
        return
    if (
        stage == "build"
        and ticket.feedback
        and ticket.feedback.must_change
        and work.patch == ticket.feedback.patch
        and (ticket.summary or not ticket.found)
    ):
        said = f" It said: {one_line(result.report.summary)}" if result.report.summary else ""
        pipeline.spend_try(turn, ticket, stage, f"{job.agent} changed nothing after a person rejected the work.{said}")
        return
    if work.tree != before.tree:  # what a person allowed was of the work as they saw it
        ticket = replace(ticket, waivers={kind: patch for kind, patch in ticket.waivers.items() if kind != "size"})
    ticket = pipeline.adopt_work(turn, ticket, work, tidy_up=stage == "simplify")
    ticket = pipeline.give_receipt(
        turn, ticket, stage, by=job.agent or "command", note="no change" if work.tree == before.tree else ""
    )
    if stage == "build":
        summary = ticket.summary or result.report.summary
        ticket = turn.put(ticket, summary=summary, reply=result.report.summary, repair=None, last_writer=stage)
    elif not pipeline.is_built(ticket):
        ticket = turn.put(ticket, patch_before_build=work.patch, feedback=None)
    elif work.tree != before.tree:
        ticket = turn.put(ticket, last_writer=stage, before_tidy=before if stage == "simplify" else None)
    _ask_about_size(turn, ticket, result)


def _updated(turn: Turn, ticket: Ticket, result: Result, work: Work) -> None:
    ticket = turn.put(ticket, stale=False, rewind=False, before_tidy=None)
    if not work.patch and ticket.patch and pipeline.is_built(ticket):
        vanished(turn, ticket)
    else:
        _ask_about_size(turn, pipeline.adopt_work(turn, ticket, work), result)


def _ask_about_size(turn: Turn, ticket: Ticket, result: Result) -> None:
    if result.too_large:
        pipeline.ask_person(turn, ticket, "size", f"{result.too_large} Delete or ignore that and retry, or approve it.")


def _rival_for_paths(turn: Turn, ticket: Ticket) -> str | None:
    mine = write_sets.wanted(ticket, turn.settings)
    repairing = any(other.red_base for other in turn.tickets.values())
    others = (other for other in turn.tickets.values() if not (repairing and other.ask))
    rivals = write_sets.obstacles(mine, write_sets.held(others, turn.settings))
    return rivals[0].ticket.id if rivals else None


def set_aside(turn: Turn, ticket: Ticket, why: str) -> None:
    assert ticket.before_tidy is not None
    ticket = pipeline.adopt_work(turn, pipeline.leave_queue(turn, ticket), ticket.before_tidy, tidy_up=True)
    ticket = turn.put(ticket, before_tidy=None, rewind=True, last_writer="build")
    pipeline.give_receipt(turn, ticket, "simplify", "set aside", note=why)


def vanished(turn: Turn, ticket: Ticket) -> None:
    """An empty diff proves nothing, so the survey must find the patch on the base before the ticket counts."""
    turn.put(pipeline.leave_queue(turn, ticket), vanished=True)
    turn.steer(survey_due=True)


def conflicted(turn: Turn, ticket: Ticket, onto: str, paths: tuple[str, ...], rivals: tuple[str, ...]) -> None:
    assert ticket.work is not None
    summary = f"It conflicts with {listed(rivals) or turn.settings.base} in {listed(paths)}."
    turn.note("conflict", summary, ticket, paths=paths)
    ticket = turn.put(ticket, repair=Repair(ticket.work, onto, paths, rivals), stale=False, rewind=False)
    pipeline.send_back(turn, ticket, "merge", summary)


def judge_check(turn: Turn, checks: Checks, ticket: Ticket, work: Work) -> bool:
    """Hold new work against the check between stages. Returns whether the ticket can take its next step."""
    if not work.patch:
        return not pipeline.send_back(turn, ticket, "build", "Nothing is left of the change.").ask
    check = checks.want(ticket, work.head, work.tree, work.base, quick=True)
    if check is None:
        return False
    if check.state == "passed":
        ran = command_for(turn.settings, quick=True) is not None
        on_trial = ticket.before_tidy if turn.settings.check_quick else None  # until the full check has passed it
        ticket = turn.put(ticket, checked=work.tree, before_tidy=on_trial, tries={**ticket.tries, "build": 0})
        pipeline.give_receipt(turn, ticket, "check", "pass" if ran else "not run", note="" if ran else "none is set")
    elif ticket.before_tidy:
        set_aside(turn, ticket, "it broke the check")
    elif checks.is_to_blame(ticket, check, work.base, work.base_tree, quick=True):
        pipeline.send_back(turn, ticket, ticket.last_writer or "build", check.summary, check.log)
    else:
        return False
    return not turn.tickets[ticket.id].ask

"""An agent changes the work. `build` must change something, and what `simplify` changes is on trial."""

from towpath.core import Attempt, Ticket, Transaction, escalation, questions, receipts, repairs, reverts, rework
from towpath.core.stages.kind import AgentSettings, StageKind
from towpath.model import Result, Work, listed, one_line


def on_result(tx: Transaction, ticket: Ticket, job: Attempt, result: Result) -> None:
    change, work, before = ticket.change, result.work, ticket.work
    if work is None or before is None:
        rework.try_again(tx, ticket, job.stage, "Its work could not be read.")
        return
    change.doubts = result.doubts
    if job.stage == "build":
        ticket.brief.unheard = ()
        if _needs_no_change(tx, ticket, job, result, work) or not _is_progress(tx, ticket, job, result, work):
            return
    if work.tree != before.tree:  # what a person allowed was of the work as they saw it
        ticket.approvals.size = False
    receipts.take_work(tx, ticket, work, keep="lenient" if job.stage == "simplify" else "none")
    unchanged = "this try left the earlier work as it was" if job.stage == "build" else "made no edit"
    receipts.give(tx, ticket, job.stage, by=job.agent or "command", note=unchanged * (work.tree == before.tree))
    if job.stage == "build":
        _take_words(ticket, result)
        change.repair, change.last_writer = None, job.stage
    elif not receipts.is_built(ticket):
        change.patch_before_build, change.feedback = work.patch, None
    elif work.tree != before.tree:
        is_on_trial = job.stage == "simplify" and not change.is_draft_committed
        change.last_writer, change.before_tidy = job.stage, before if is_on_trial else None
    change.is_draft_committed = False
    ask_about_size(tx, ticket, result)


def _take_words(ticket: Ticket, result: Result) -> None:
    """What a builder says after rework is a reply to its reviewer, unless it gives the commit a new subject."""
    change, report = ticket.change, result.report
    own_subject, _, own_body = result.message.partition("\n")
    if report.subject:
        change.subject, change.summary = report.subject, report.summary or own_body.strip()
    elif own_subject and not change.last_writer:
        change.subject, change.summary = one_line(own_subject), own_body.strip() or report.summary
    elif change.needs_message or not change.last_writer:
        change.summary = report.summary
    change.reply, change.needs_message = report.summary, False


def _needs_no_change(tx: Transaction, ticket: Ticket, job: Attempt, result: Result, work: Work) -> bool:
    """Said of work that a builder has finished before, it only means that the builder leaves that as it is."""
    change, feedback = ticket.change, ticket.change.feedback
    is_empty = work.patch in ("", change.patch_before_build)
    if not result.report.no_change:
        return False
    if is_empty or not change.last_writer:
        left = (
            ""
            if is_empty
            else f" (what it left in {listed(result.changed, 3)} will not land unless you tell it to finish that)"
        )
        change.work, change.is_draft = (work, False) if is_empty else (change.work, True)
        change.reply = words = result.report.summary
        questions.ask_in_brief(tx, ticket, "no_change", f"{job.agent} says that it needs no change{left}:", words)
    elif feedback and feedback.must_change and work.patch == feedback.patch:
        questions.ask_in_brief(
            tx, ticket, "blocked", f"{job.agent} would leave the work as it is:", result.report.summary
        )
    else:
        return False
    return True


def _is_progress(tx: Transaction, ticket: Ticket, job: Attempt, result: Result, work: Work) -> bool:
    """If not, the builder's failure is dealt with here."""
    change, feedback = ticket.change, ticket.change.feedback
    said = f" It said: {one_line(result.report.summary)}" if result.report.summary else ""
    is_only_message_at_fault = bool(ticket.findings.standing) and not change.summary
    if not result.too_large and work.patch in ("", change.patch_before_build):
        change.work = work
        if any(doubt.kind != "markers" for doubt in receipts.standing_doubts(ticket)):
            rework.stop_for_doubts(tx, ticket)  # all its edits may be inside a submodule
        else:
            rework.send_back(tx, ticket, "build", f"{job.agent} ended with no change in git.{said}")
    elif result.faults:
        change.work = work
        summary = f"The conflict is not resolved. {result.faults[0]}"
        rework.send_back(tx, ticket, "merge", summary, "\n".join(result.faults))
        if ticket.question and all(map(repairs.is_a_matter_of_judgement, result.faults)):
            questions.reword(tx, ticket, "resolution", f"{ticket.question.text} Approve it if it is right.")
    elif feedback and feedback.must_change and work.patch == feedback.patch and not is_only_message_at_fault:
        escalation.note_failure(tx.settings, ticket, "build")
        rework.spend_try(tx, ticket, "build", f"{job.agent} changed nothing after a person rejected the work.{said}")
    else:
        return True
    return False


def ask_about_size(tx: Transaction, ticket: Ticket, result: Result) -> None:
    if result.too_large:
        questions.ask(tx, ticket, "size", f"{result.too_large} Delete or ignore that and retry, or approve it.")


KIND = StageKind(AgentSettings, "write", on_result, before_start=reverts.before_build, is_author=True)

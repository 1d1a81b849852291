"""An agent reads the ticket, declares a missing write-set and raises questions, before any code is written."""

from towpath.core import Attempt, Ticket, Transaction, editing, questions, receipts, rework
from towpath.core.stages.kind import AgentSettings, StageKind, try_again
from towpath.model import Result, globs
from towpath.model.text import MOST_PATTERNS


def on_result(tx: Transaction, ticket: Ticket, job: Attempt, result: Result) -> None:
    report = result.report
    writes = tuple(globs.tidy(pattern) for pattern in report.writes if editing.is_good_pattern(pattern))
    ticket.brief.writes, ticket.brief.notes = writes[:MOST_PATTERNS], report.summary
    receipts.give(tx, ticket, job.stage, by=job.agent)
    if report.questions:
        questions.ask(tx, ticket, "questions", " ".join(report.questions))


def on_failure(tx: Transaction, ticket: Ticket, job: Attempt, result: Result) -> None:
    """The builder can do without a brief, so its last failure calls nobody."""
    if rework.failures(ticket, job.stage) + 1 < tx.settings.attempts:
        try_again(tx, ticket, job, result)
    else:
        tx.note("failed", result.detail, ticket, detail=result.log)
        receipts.give(tx, ticket, job.stage, "not run", note=result.detail)


KIND = StageKind(AgentSettings, "brief", on_result, on_failure)

"""Getting a ticket's evidence measured, and what its concerns lead to.

A `Measure` job reads the results that checks have left, and answers with the evidence or with one more run that it
needs. That run is a check like any other, so it waits for a slot, is shared between tickets and outlives the engine.
"""

from towpath.core import Ticket, Transaction, checks, concerns, evidence_text, questions, receipts, rework
from towpath.core.checks import Checks
from towpath.core.jobs import JobError, Measure
from towpath.core.lifecycle import proceed
from towpath.core.stages import KINDS
from towpath.core.status import Active
from towpath.core.ticket import Measuring
from towpath.model import Settings, replace
from towpath.model.evidence import Evidence, RunNeeded, Subject


def needed_run(ticket: Ticket, settings: Settings) -> RunNeeded | None:
    measuring = ticket.evidence.measuring
    is_current = measuring and ticket.work and measuring.head == ticket.work.head
    return measuring.run if measuring and is_current and concerns.evidence_of(ticket, settings) is None else None


def holds_up(ticket: Ticket, settings: Settings, stage: str) -> bool:
    """Whether the stage must wait for the evidence."""
    if not receipts.is_built(ticket) or concerns.evidence_of(ticket, settings) is not None:
        return False
    run, kind = needed_run(ticket, settings), KINDS.get(settings.stage[stage].kind)
    # What may change the work goes first. But a tidy-up is judged by what it adds to the concerns.
    if kind and kind.role in ("write", "command") and stage != "simplify":
        return run is not None
    later = concerns.reviews(settings)
    has_later_review = stage in later and any(
        not receipts.holds(ticket, settings, name) for name in later[later.index(stage) + 1 :]
    )
    is_long = run is not None and (run.seconds or 0) >= settings.evidence.beside_review
    return not (has_later_review and is_long)


def _is_full_check(ticket: Ticket, subject: Subject) -> bool:
    """Of the work itself, which has so far passed only a quick one."""
    return ticket.work is not None and subject.commit == ticket.work.head and not subject.purpose


def obstacle(slots: Checks, ticket: Ticket, settings: Settings) -> str:
    """Why the run that it needs does not start. After a failure of the work's own check, that is the base's."""
    run, work = needed_run(ticket, settings), ticket.work
    if run and work and slots.result(run.subject) and _is_full_check(ticket, run.subject):
        return slots.obstacle(Subject(work.base, work.base_tree, work.base))
    return slots.obstacle(run.subject) if run else ""


def advance(tx: Transaction, slots: Checks, ticket: Ticket) -> bool:
    """Start what the measuring needs next. Returns whether the work has gone back instead."""
    work, run = ticket.work, needed_run(ticket, tx.settings)
    assert work is not None
    if any(job.ticket == ticket.id for job in tx.running(Measure)):
        return False
    if run:
        check = slots.want(ticket, run.subject)
        if check is None:
            return False
        if check.state != "passed" and _is_full_check(ticket, run.subject):
            return not ticket.job and slots.answer_for_failure(ticket, run.subject, work.base, work.base_tree)
    tx.start(Measure(ticket=ticket.id, head=work.head, recipe=concerns.recipe(ticket, tx.settings)))
    return False


def measured(tx: Transaction, job: Measure, result: Evidence | RunNeeded | JobError) -> None:
    ticket = tx.find_open(job.ticket)
    if not (
        ticket and ticket.work and (ticket.work.head, concerns.recipe(ticket, tx.settings)) == (job.head, job.recipe)
    ):
        return
    if isinstance(result, RunNeeded):
        ticket.evidence.measuring, key = Measuring(job.head, result), checks.key_for(tx.settings, result.subject)
        if key in tx.checks and tx.checks[key].at < job.since and tx.checks[key].state == "passed":
            del tx.checks[key]  # its list of tests was not kept
    elif isinstance(result, Evidence):
        _record(tx, ticket, job, result)
    elif isinstance(ticket.status, Active):
        rework.try_again(tx, ticket, ticket.stage, f"The evidence could not be measured. {result.detail}")


def _record(tx: Transaction, ticket: Ticket, job: Measure, result: Evidence) -> None:
    known, untidied = ticket.evidence, ticket.change.before_tidy
    if untidied and known.result and known.patch == untidied.patch and isinstance(ticket.status, Active):
        before = {concern.fingerprint for concern in known.result.concerns}
        if raised := [concern for concern in result.concerns if concern.fingerprint not in before]:
            known.measuring = None
            rework.set_tidy_up_aside(tx, ticket, concerns.told(raised))
            return
    known.patch, known.recipe, known.result, known.measuring = ticket.patch, job.recipe, result, None
    if result.is_measured:
        tx.note("measured", evidence_text.headline(result), ticket, changed_outcome=bool(result.concerns))
    for concern in result.concerns:
        tx.note("concern", concern.text, ticket)
    if result.flaky:
        tx.note(
            "flaky", f"These tests gave different results for the same code: {', '.join(result.flaky[:5])}.", ticket
        )


def settle_concerns(tx: Transaction, ticket: Ticket) -> None:
    """For concerns that are still unexplained when all stages are over."""
    if reviews := concerns.reviews(tx.settings):  # they arose after the last one, which must hear of them
        ticket.receipts.stages = {name: each for name, each in ticket.receipts.stages.items() if name != reviews[-1]}
        proceed(tx, ticket)
        tx.wake(tx.now)
    else:
        text = concerns.told(concerns.unaccepted(ticket, tx.settings))
        questions.ask(tx, ticket, "concerns", f"{text} Approve it if that is meant, or reject it.")


def approve(tx: Transaction, ticket: Ticket, stage: str) -> None:
    """The review that passed the work without accepting its concerns now counts."""
    for concern in concerns.for_review(ticket, tx.settings):
        concerns.accept(ticket, concern, concerns.A_PERSON, "")
    passed, ticket.evidence.uncounted_pass = ticket.evidence.uncounted_pass, None
    if passed and passed.patch == ticket.patch and stage in concerns.reviews(tx.settings):
        ticket.receipts.stages = ticket.receipts.stages | {stage: replace(passed, at=tx.now)}

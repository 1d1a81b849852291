"""What a failure leads to: another try, a return to the builder, or a person. Each spends from a stored budget."""

from towpath.core import Ticket, Transaction, backoff, escalation, questions, receipts
from towpath.core.lifecycle import Move, move, proceed
from towpath.core.status import ConfirmingLanded
from towpath.core.ticket import Feedback, Receipts
from towpath.model import Repair, count, listed, replace

MOST_REBUILDS = 20


def failures(ticket: Ticket, stage: str) -> int:
    return ticket.spend.tries.stages.get(stage, 0)


def set_failures(ticket: Ticket, stage: str, number: int) -> None:
    ticket.spend.tries = replace(ticket.spend.tries, stages=ticket.spend.tries.stages | {stage: number})


def spend_try(tx: Transaction, ticket: Ticket, stage: str, summary: str, detail: str = "") -> None:
    """Book a failure to one stage. The last try calls a person."""
    spent = failures(ticket, stage) + 1
    set_failures(ticket, stage, spent)
    tx.note("failed", summary, ticket, stage=stage, detail=detail)
    if spent >= tx.settings.attempts:
        questions.ask(tx, ticket, "failed", f"{stage} failed {count(spent, 'time')}. {summary}", detail, stage=stage)


def try_again(tx: Transaction, ticket: Ticket, stage: str, summary: str, detail: str = "") -> None:
    """The stage itself did not do its job: run it again after a pause."""
    spend_try(tx, ticket, stage, summary, detail)
    if not ticket.question:
        proceed(tx, ticket, tx.now + backoff.pause(failures(ticket, stage)), f"{stage}: {summary}")


def return_to_author(tx: Transaction, ticket: Ticket, feedback: Feedback, *, is_at_fault: bool = False) -> bool:
    """Drop the receipts from the work's author on. Returns False if no stage before this one writes anything."""
    stages = tx.settings.stages
    reached = stages[: stages.index(feedback.stage) + 1] if feedback.stage in stages else stages
    authors = [name for name in reached if tx.settings.stage[name].is_author]
    if not authors:
        return False
    author = "build" if "build" in authors else authors[-1]
    kept = stages[: stages.index(author)]
    if is_at_fault:
        escalation.note_failure(tx.settings, ticket, author)
    earlier = {name: receipt for name, receipt in ticket.receipts.stages.items() if name in kept}
    ticket.receipts = Receipts(stages=earlier)
    ticket.change.feedback, ticket.change.before_tidy = replace(feedback, patch=ticket.patch), None
    return True


def send_back(
    tx: Transaction, ticket: Ticket, stage: str, summary: str, detail: str = "", *, is_at_fault: bool = True
) -> None:
    """The stage found fault with the work: its author gets it back at once."""
    if return_to_author(tx, ticket, Feedback(stage, summary, detail), is_at_fault=is_at_fault):
        proceed(tx, ticket)
        spend_try(tx, ticket, stage, summary, detail)
    else:
        questions.ask(tx, ticket, "failed", f"{stage} failed. {summary}", detail, stage=stage)


def spend_rebuild(tx: Transaction, ticket: Ticket) -> None:
    rebuilds = ticket.spend.tries.rebuilds + 1
    ticket.spend.tries = replace(ticket.spend.tries, rebuilds=rebuilds)
    if rebuilds >= MOST_REBUILDS:
        text = f"{tx.settings.base} moved {rebuilds} times while this was being tested. Retry when it is quieter."
        questions.ask(tx, ticket, "failed", text)


def set_tidy_up_aside(tx: Transaction, ticket: Ticket, why: str) -> None:
    change = ticket.change
    assert change.before_tidy is not None
    receipts.take_work(tx, ticket, change.before_tidy, keep="lenient")
    change.before_tidy, change.last_writer, ticket.checkout.needs_rewind = None, "build", True
    receipts.give(tx, ticket, "simplify", "set aside", note=why)
    proceed(tx, ticket)


def diff_is_empty(tx: Transaction, ticket: Ticket) -> None:
    """That proves nothing, so the survey must find the patch on the base before the ticket counts."""
    move(tx, ticket, Move.CONFIRM, ConfirmingLanded())
    tx.run.survey_due = True


def conflicted(tx: Transaction, ticket: Ticket, onto: str, paths: tuple[str, ...], rivals: tuple[str, ...]) -> None:
    assert ticket.work is not None
    summary = f"It conflicts with {listed(rivals) or tx.settings.base} in {listed(paths)}."
    tx.note("conflict", summary, ticket, paths=paths)
    ticket.change.repair, ticket.change.is_inverse = Repair(ticket.work, onto, paths, rivals), False
    ticket.checkout.needs_update = ticket.checkout.needs_rewind = False
    send_back(tx, ticket, "merge", summary, is_at_fault=False)


def stop_for_doubts(tx: Transaction, ticket: Ticket) -> None:
    """The builder hears of conflict markers first. If they stay, they may be meant: a test's input, say."""
    doubts = receipts.standing_doubts(ticket)
    kinds, text = {doubt.kind for doubt in doubts}, " ".join(doubt.text for doubt in doubts[:10])
    if kinds == {"markers"} and not ticket.spend.tries.was_told_of_markers:
        tx.note("failed", text, ticket, stage="build")
        ticket.spend.tries = replace(ticket.spend.tries, was_told_of_markers=True)
        advice = "Resolve the conflict. If the ticket asks for the markers themselves, leave them and say so."
        return_to_author(tx, ticket, Feedback("build", f"{text} {advice}"))
    elif "unpushed_pin" in kinds:
        questions.ask(tx, ticket, "failed", f"{text} Then retry, or reject the change.")
    else:
        questions.ask(tx, ticket, "doubt", f"{text} Approve it if that is meant, or reject it.")

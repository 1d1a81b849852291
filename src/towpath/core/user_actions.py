"""A person's decisions. The engine never makes one of these in their place."""

from towpath.core import (
    BaseRed,
    Ticket,
    Transaction,
    accounts,
    advice,
    checks,
    closing,
    evidence,
    follow_ups,
    questions,
    receipts,
    red_base,
    reverts,
    rework,
)
from towpath.core.events import Decide, MarkRead, Revert
from towpath.core.jobs import Land, MergePull
from towpath.core.landing import pr_watch
from towpath.core.lifecycle import Move, move, proceed
from towpath.core.status import Active, Backlog, OpenQuestion, TakenOver
from towpath.core.ticket import Feedback, Tries
from towpath.model import Usage, UserError, replace
from towpath.model.text import MOST_BODY
from towpath.model.work import Answer

REJECTED = "A person rejected it."
_NO_REASON = "No reason was given. Read the ticket again and look for what the change misses."


def apply(tx: Transaction, event: Decide) -> None:
    ticket = tx.named(event.ticket)
    if ticket.closed and event.verb not in advice.choices_for(ticket):
        cause = f"{ticket.id} is already {ticket.closed}, so there is nothing to {event.verb}."
        raise UserError(cause, *advice.instead(ticket))
    if event.patch and event.patch != ticket.patch:
        hint = f"Look again:  towpath diff {ticket.id}"
        raise UserError(f"The work on {ticket.id} has changed since you looked at it.", hint, kind="refused")
    _VERBS[event.verb](tx, ticket, event.text.strip())


def revert(tx: Transaction, event: Revert) -> None:
    """The first ticket is the one that the person named."""
    first, *others = map(tx.named, event.tickets)
    if first.closed is None:
        raise UserError(
            f"{first.id} has not landed, so there is nothing to revert.", f"Drop it:  towpath cancel {first.id}"
        )
    if not (first.landed and first.landed.commit):
        why = "its commit is not known" if first.landed else f"it is {'already ' * bool(first.landing)}{first.closed}"
        raise UserError(f"{first.id} cannot be reverted: {why}.", advice.to_tell(first))
    for ticket in (ticket for ticket in others if not ticket.closed):
        closing.cancel(tx, ticket, f"since it depends on {first.id}, which is being reverted")
    after: tuple[str, ...] = ()
    landed = (ticket for ticket in (*others, first) if ticket.landed and ticket.landed.commit)
    for ticket in sorted(landed, key=lambda ticket: ticket.closed_at or 0, reverse=True):
        earlier = tx.find_open(ticket.reverted_by)
        is_free = earlier and not (_is_landing(tx, earlier) or isinstance(earlier.status, TakenOver))
        if earlier and is_free and after and after != earlier.request.after:
            closing.cancel(tx, earlier, "for a new revert, since the code that it met is now going too")
        after = (reverts.queue(tx, ticket, after).id,)


def mark_read(tx: Transaction, event: MarkRead) -> None:
    for ticket in map(tx.named, event.tickets):
        ticket.read = ticket.version if event.is_read else ""


def _asking(ticket: Ticket, verb: str, kinds: tuple[str, ...]) -> OpenQuestion:
    question = ticket.question
    if question and question.kind in kinds:
        return question
    waits = f"It waits for something else: {question.text}" if question else "It does not need a person."
    raise UserError(f"There is nothing to {verb} for {ticket.id}. {waits}", *advice.instead(ticket))


def _grant_tries(tx: Transaction, ticket: Ticket) -> None:
    """That settles the question that was shown, and those that will come back if they still hold."""
    shown = ticket.question.kind if ticket.question and ticket.question.kind != "taken" else ""
    if shown == "blocker":
        after = tuple(name for name in ticket.request.after if name not in ticket.approvals.reverted_blockers)
        ticket.request = replace(ticket.request, after=after)
    ticket.spend.tries = Tries()
    passing = [question.kind for question in questions.standing(ticket) if question.kind not in questions.LASTING]
    questions.resume(tx, ticket, [shown, *passing])


def _retry(tx: Transaction, ticket: Ticket, _: str) -> None:
    status, question = ticket.status, ticket.question
    if ticket.closed:
        closing.reopen(tx, ticket)
    elif isinstance(status, BaseRed):
        ticket.approvals.repairs_base = status.commit
    elif not question and tx.shared.outages:
        tx.shared.outages = {}
        if ticket.job or not isinstance(status, Backlog | Active):
            tx.note("retried", "A person asked for another try of every paused agent.", ticket)
            return  # it is at work, and must keep its paths
    elif question is None or question.kind in ("questions", "taken"):
        if not (isinstance(status, Backlog | Active) and tx.now < status.retry_at):
            _asking(ticket, "retry", ())
    elif question.kind == "budget":
        ticket.spend.budgeted = Usage()
    elif question.kind == "vanished":
        rework.return_to_author(tx, ticket, Feedback("merge", question.text, must_change=True))
    tx.note("retried", "A person asked for another try.", ticket)
    _grant_tries(tx, ticket)
    pr_watch.reset_polling(tx, ticket)
    checks.forget_failures(tx)
    accounts.clear_outages(tx)
    red_base.unpark(tx, everyone=True)
    tx.run.survey_due = True


def _approve(tx: Transaction, ticket: Ticket, _: str) -> None:
    if advice.can_withdraw_rejection(ticket):
        _withdraw_rejection(tx, ticket)
        return
    question, approvals = _asking(ticket, "approve", advice.APPROVABLE), ticket.approvals
    if question.kind == "no_change":
        closing.answer(tx, ticket)
        return
    if question.kind == "approval":
        receipts.give(tx, ticket, question.stage, by="a person")
    elif question.kind == "resolution":
        ticket.change.repair, ticket.spend.tries = None, Tries()
        receipts.give(tx, ticket, "build", by="a person")
    elif question.kind == "doubt":
        approvals.doubts = ticket.change.doubts
    elif question.kind == "concerns":
        evidence.approve(tx, ticket, question.stage)
    elif question.kind == "accept":
        ticket.request = replace(ticket.request, accept_is_proposed=False)
    elif question.kind == "size":
        approvals.size = True
    else:
        approvals.protected_paths = ticket.patch
    tx.note("approved", f"A person approved: {question.text}", ticket)
    questions.resume(tx, ticket, [question.kind])


def _withdraw_rejection(tx: Transaction, ticket: Ticket) -> None:
    """The check, the reviews and every other guard still follow."""
    ticket.change.feedback = None
    ticket.brief.answers += (Answer("Does your rejection still stand?", "No. I accept that version as it is."),)
    receipts.give(tx, ticket, "build", by="a person")
    tx.note("approved", "A person took their rejection back.", ticket)
    _grant_tries(tx, ticket)


def _reject(tx: Transaction, ticket: Ticket, reason: str) -> None:
    if ("reject" in advice.verbs_for(ticket) and not advice.has_work(ticket)) or questions.has(ticket, "no_change"):
        _tell(tx, ticket, reason or _NO_REASON)
        return
    if not advice.has_work(ticket):
        hints = advice.to_tell(ticket), f"Or drop it:  towpath cancel {ticket.id}"
        raise UserError(f"{ticket.id} has no work to reject yet.", *hints)
    _refuse_while_landing(tx, ticket)
    question, note = ticket.question or OpenQuestion("failed", "", ""), f"{REJECTED} {reason}".strip()
    if reason:  # it must outlast the next round's feedback
        ticket.brief.answers += (Answer(f"Why did you reject an earlier version? {question.text}".strip(), reason),)
    if question.kind in ("secret", "judges", "size", "doubt", "concerns", "message", "trespass"):
        reason = f"{reason}\n\nThe owner had been told: {question.text}".strip()
    reason = reason or _NO_REASON
    if question.kind in ("secret", "message"):
        _forget_message(ticket)
    if ticket.checkout.has_unsent:  # or it would still wait for the worker that has the large files
        ticket.approvals.size = False
    stage = {"approval": question.stage, "message": "build"}.get(question.kind, "merge")
    feedback = Feedback(stage, REJECTED, reason, must_change=stage == "merge")
    rework.return_to_author(tx, ticket, feedback, is_at_fault=True)
    ticket.change.rejected, ticket.change.is_inverse = ticket.work, False
    tx.note("rejected", note, ticket)
    _grant_tries(tx, ticket)


def _forget_message(ticket: Ticket) -> None:
    """The fault may be in the commit's message."""
    ticket.change.subject = ticket.change.summary = ticket.change.message = ""
    ticket.change.needs_message = True


def _tell(tx: Transaction, ticket: Ticket, text: str) -> None:
    """A running agent is stopped, which keeps its draft and its session and spends no try, and starts again."""
    if not text:
        raise UserError("There is nothing to tell: the text is empty.", f"Try:  {advice.command(ticket, 'tell')}")
    if len(ticket.text) + len(text) > MOST_BODY and not ticket.landing:
        raise UserError(
            f"The text of {ticket.id} would be over {MOST_BODY:,} characters.", "Commit it, and name its path."
        )
    if "tell" not in advice.choices_for(ticket):
        raise UserError(f"Another clone has {ticket.id}, so nobody here would hear it.", advice.to_tell(ticket))
    if ticket.landing or _is_landing(tx, ticket):
        follow_ups.of_words(tx, ticket, text)
        return
    if was_closed := bool(ticket.closed):
        closing.reopen(tx, ticket)
    question, brief, change = ticket.question, ticket.brief, ticket.change
    is_an_answer = question is not None and question.kind in ("questions", "blocked", "no_change")
    brief.answers += (Answer(question.text if question and is_an_answer else "", text),)
    brief.unheard, change.is_inverse = (*brief.unheard, text), False
    if question and question.kind in ("secret", "message"):
        _forget_message(ticket)
    if receipts.is_built(ticket):
        asked = f"The owner had been told: {question.text}" if question and question.kind != "takeover" else ""
        rework.return_to_author(tx, ticket, Feedback("merge", "The ticket's owner wants a change to it.", asked))
    change.rejected = ticket.work if ticket.has_built_work else change.rejected
    tx.note("told", text, ticket)
    if isinstance(ticket.status, TakenOver) or questions.has(ticket, "trespass"):
        return
    if was_closed or question or isinstance(ticket.status, BaseRed):
        _grant_tries(tx, ticket)
    else:
        proceed(tx, ticket)


def _answer(tx: Transaction, ticket: Ticket, text: str) -> None:
    if not text:
        raise UserError("The answer is empty.", f"Try:  towpath answer {ticket.id} 'your answer'")
    question = _asking(ticket, "answer", ("questions", "blocked", "failed", "message"))
    if question.kind == "message":
        ticket.change.message = text
    else:
        ticket.brief.answers = (*ticket.brief.answers, Answer(question.text, text))
    tx.note("answered", text, ticket)
    _grant_tries(tx, ticket)


def _allow(tx: Transaction, ticket: Ticket, _: str) -> None:
    """The scanner's findings are allowed by fingerprint, outside the state. A reviewer's are waived for this patch."""
    question, findings = _asking(ticket, "allow", ("secret",)), ticket.findings
    if not any(findings.standing):
        ticket.approvals.secret, findings.withheld, findings.flagged = ticket.patch, (), ""
    tx.note("allowed", f"A person called this a false alarm: {question.text}", ticket)
    questions.resume(tx, ticket, ["secret"])


def _takeover(tx: Transaction, ticket: Ticket, _: str) -> None:
    """The person deals with the question that they were shown, unless no edit of the work can."""
    _refuse_while_landing(tx, ticket)
    shown = (
        ticket.question.kind
        if ticket.question and ticket.question.kind not in ("taken", "questions", "blocker")
        else ""
    )
    move(tx, ticket, Move.TAKE_OVER, TakenOver(tuple(q for q in questions.standing(ticket) if q.kind != shown)))
    ticket.change.is_inverse = False  # their edits are reviewed
    tx.note("taken_over", ticket.question.text if ticket.question else "", ticket)


def _is_landing(tx: Transaction, ticket: Ticket) -> bool:
    is_enqueued = not ticket.closed and ticket.pull is not None and ticket.pull.is_enqueued
    return is_enqueued or any(isinstance(job, Land | MergePull) for job in tx.jobs_of(ticket.id))


def _refuse_while_landing(tx: Transaction, ticket: Ticket) -> None:
    afterwards = f"Ask for a change that follows it:  {advice.command(ticket, 'tell')}"
    if ticket.pull and ticket.pull.is_enqueued:
        hint = f"Take it out first: {ticket.pull.url}"
        raise UserError(f"{ticket.id} is in the forge's merge queue.", hint, afterwards, kind="refused")
    if _is_landing(tx, ticket):
        raise UserError(f"{ticket.id} is landing at this moment.", afterwards, kind="refused")


_VERBS = {
    "cancel": lambda tx, ticket, _: closing.cancel(tx, ticket, "by a person"),
    "retry": _retry,
    "approve": _approve,
    "reject": _reject,
    "answer": _answer,
    "allow": _allow,
    "takeover": _takeover,
    "tell": _tell,
}

"""A person's decisions. The engine never makes one of these in their place."""

from towpath.core import (
    BaseRed,
    Ticket,
    Transaction,
    accounts,
    checks,
    closing,
    evidence,
    questions,
    receipts,
    red_base,
    rework,
)
from towpath.core.events import Decide
from towpath.core.jobs import Land, MergePull
from towpath.core.landing import pr_watch
from towpath.core.lifecycle import Move, move
from towpath.core.status import Active, Backlog, OpenQuestion, TakenOver
from towpath.core.ticket import Feedback, Tries
from towpath.model import Usage, UserError, replace
from towpath.model.work import Answer

APPROVABLE = ("approval", "judges", "size", "resolution", "doubt", "concerns", "accept")
_WAYS_ON = {
    **dict.fromkeys(APPROVABLE, ("approve", "reject")),
    "accept": ("approve", "cancel"),
    "questions": ("answer",),
    "message": ("answer", "retry"),
    "blocked": ("retry", "answer"),
    "secret": ("reject", "allow"),
    "merge": ("reject", "cancel"),
    "left_base": ("retry", "cancel"),
    "taken": ("cancel", "adopt"),
}


def apply(tx: Transaction, event: Decide) -> None:
    ticket = tx.named(event.ticket)
    if ticket.landed or (ticket.closed and event.verb != "retry"):
        raise UserError(f"{ticket.id} is already {ticket.closed}, so there is nothing to {event.verb}.")
    if event.patch and event.patch != ticket.patch:
        raise UserError(f"The work on {ticket.id} has changed since you looked at it.", "Look again.", kind="refused")
    _VERBS[event.verb](tx, ticket, event.text.strip())


def verbs_for(ticket: Ticket) -> tuple[str, ...]:
    """What a person can do to move a ticket that needs them, the likeliest first."""
    question = ticket.question
    if question is None:
        return ()
    if question.kind in ("failed", "trespass") and _has_work(ticket):
        return ("retry", "reject")
    return _WAYS_ON.get(question.kind, ("retry",))


def choices_for(ticket: Ticket) -> tuple[str, ...]:
    """What to offer a person on any ticket, whether or not it needs them."""
    if ticket.closed:
        return () if ticket.landed else ("retry",)
    return tuple(dict.fromkeys((*verbs_for(ticket), "cancel")))


def next_commands(ticket: Ticket) -> list[str]:
    kind = ticket.question.kind if ticket.question else ""
    more = {
        "answer": " 'the commit message'" if kind == "message" else " 'your answer'",
        "reject": " 'Remove it'" if kind == "secret" else " 'what to change'",
    }
    return [f"towpath {verb} {ticket.id}{more.get(verb, '')}" for verb in verbs_for(ticket)]


def _has_work(ticket: Ticket) -> bool:
    return bool(ticket.patch or ticket.change.paths or ticket.checkout.has_unsent)


def _asking(ticket: Ticket, verb: str, kinds: tuple[str, ...]) -> OpenQuestion:
    question = ticket.question
    if question and question.kind in kinds:
        return question
    hints = [f"Try:  {command}" for command in next_commands(ticket)] or [f"See where it is:  towpath show {ticket.id}"]
    waits = f"It waits for something else: {question.text}" if question else "It does not need a person."
    raise UserError(f"There is nothing to {verb} for {ticket.id}. {waits}", *hints)


def _grant_tries(tx: Transaction, ticket: Ticket) -> None:
    """That settles the question that was shown, and those that will come back if they still hold."""
    shown = ticket.question.kind if ticket.question and ticket.question.kind != "taken" else ""
    ticket.spend.tries = Tries()
    passing = [question.kind for question in questions.standing(ticket) if question.kind not in questions.LASTING]
    questions.resume(tx, ticket, [shown, *passing])


def _retry(tx: Transaction, ticket: Ticket, _: str) -> None:
    status, question = ticket.status, ticket.question
    if ticket.closed:
        tx.shared.awaiting_cleanup = tuple(name for name in tx.shared.awaiting_cleanup if name != ticket.id)
        ticket.claim.started_at = None
        move(tx, ticket, Move.REOPEN, Backlog())
    elif isinstance(status, BaseRed):
        ticket.approvals.repairs_base = status.commit
    elif not question and tx.shared.outages:
        tx.shared.outages = {}
        if ticket.job or not isinstance(status, Backlog | Active):
            tx.note("retried", "A person asked for another try of every resting agent.", ticket)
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
    question, approvals = _asking(ticket, "approve", APPROVABLE), ticket.approvals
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


def _reject(tx: Transaction, ticket: Ticket, reason: str) -> None:
    if not _has_work(ticket):
        raise UserError(f"{ticket.id} has no work to reject yet.", f"Drop it instead:  towpath cancel {ticket.id}")
    _refuse_while_landing(tx, ticket)
    question = ticket.question or OpenQuestion("failed", "", "")
    if question.kind in ("secret", "judges", "size", "doubt", "concerns", "message", "trespass"):
        reason = f"{reason}\n\nThey were told: {question.text}".strip()
    reason = reason or "No reason was given. Read the ticket again and look for what the change misses."
    if question.kind in ("secret", "message"):
        ticket.change.summary = ticket.change.message = ""  # the fault may be in the commit's message
    if ticket.checkout.has_unsent:  # or it would still wait for the worker that has the large files
        ticket.approvals.size = False
    stage = {"approval": question.stage, "message": "build"}.get(question.kind, "merge")
    feedback = Feedback(stage, "A person rejected it.", reason, must_change=stage == "merge")
    rework.return_to_author(tx, ticket, feedback, is_at_fault=True)
    tx.note("rejected", reason, ticket)
    _grant_tries(tx, ticket)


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
    shown = ticket.question.kind if ticket.question and ticket.question.kind not in ("taken", "questions") else ""
    move(tx, ticket, Move.TAKE_OVER, TakenOver(tuple(q for q in questions.standing(ticket) if q.kind != shown)))
    tx.note("taken_over", ticket.question.text if ticket.question else "", ticket)


def _refuse_while_landing(tx: Transaction, ticket: Ticket) -> None:
    if ticket.pull and ticket.pull.is_enqueued:
        hint = f"Take it out first: {ticket.pull.url}"
        raise UserError(f"{ticket.id} is in the forge's merge queue.", hint, kind="refused")
    if any(isinstance(job, Land | MergePull) for job in tx.jobs_of(ticket.id)):
        raise UserError(f"{ticket.id} is landing at this moment.", "Add a ticket for the change.", kind="refused")


_VERBS = {
    "cancel": closing.cancel,
    "retry": _retry,
    "approve": _approve,
    "reject": _reject,
    "answer": _answer,
    "allow": _allow,
    "takeover": _takeover,
}

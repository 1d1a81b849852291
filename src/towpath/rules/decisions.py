"""A person's decisions. The engine never makes one of these in their place."""

from towpath.model.event import Decide
from towpath.model.job import Land
from towpath.model.problem import Problem
from towpath.model.ticket import Answer, Ask, Ticket
from towpath.rules import checks, pipeline
from towpath.rules.turn import Turn

APPROVABLE = ("judges", "size")


def apply(turn: Turn, event: Decide) -> None:
    ticket = turn.named(event.ticket)
    if ticket.closed == "landed" or (ticket.closed and event.verb != "retry"):
        raise Problem(f"{ticket.id} is already {ticket.closed}, so there is nothing to {event.verb}.")
    {"cancel": _cancel, "retry": _retry, "approve": _approve, "reject": _reject, "answer": _answer}[event.verb](
        turn, ticket, event.text.strip()
    )


def next_commands(ticket: Ticket) -> list[str]:
    """What a person can paste to move a ticket that needs them, the likeliest first."""
    kind, name = ticket.ask.kind if ticket.ask else None, ticket.id
    if kind in ("questions", "blocked"):
        return [f"towpath answer {name} 'your answer'", *([f"towpath retry {name}"] if kind == "blocked" else [])]
    if kind in APPROVABLE:
        return [f"towpath approve {name}", f"towpath reject {name} 'what to change'"]
    return [f"towpath retry {name}"] if kind else []


def _asking(ticket: Ticket, verb: str, kinds: tuple[str, ...] | None = None) -> Ask:
    if ticket.ask and (kinds is None or ticket.ask.kind in kinds):
        return ticket.ask
    hints = [f"Try:  {command}" for command in next_commands(ticket)] or [f"See where it is:  towpath show {ticket.id}"]
    waits = f"It waits for something else: {ticket.ask.text}" if ticket.ask else "It does not need a person."
    raise Problem(f"There is nothing to {verb} for {ticket.id}. {waits}", *hints)


def _resume(turn: Turn, ticket: Ticket) -> Ticket:
    """The person may have edited the worktree, and others may have taken its paths: both are read again."""
    return turn.put(pipeline.let_go(turn, ticket), ask=None, not_before=0.0, red_base="")


def _cancel(turn: Turn, ticket: Ticket, _: str) -> None:
    for job in turn.running(Land):
        if ticket.id in job.tickets:
            turn.stop(job.key)
    if ticket.ask and ticket.ask.kind == "red_base":
        checks.unpark(turn, everyone=True)  # another of the parked tickets must carry the question
    pipeline.close(turn, ticket, "cancelled", "Cancelled by a person." + (" Its work is kept." * bool(ticket.starts)))


def _retry(turn: Turn, ticket: Ticket, _: str) -> None:
    if ticket.closed:
        turn.share(untidy=tuple(name for name in turn.shared.untidy if name != ticket.id))
        ticket = turn.put(ticket, closed=None, closed_at=None, started_at=None)
    elif turn.now >= ticket.not_before and not ticket.red_base:
        ask = _asking(ticket, "retry")
        if ask.kind == "questions":
            _asking(ticket, "retry", ())
        if ask.kind == "vanished":
            ticket = pipeline.send_back(turn, ticket, "merge", ask.text, spend=False)
    checks.forget_failures(turn)
    checks.unpark(turn, everyone=True)
    turn.steer(survey_due=True)
    turn.note("retried", "A person asked for another try.", turn.put(_resume(turn, ticket), tries={}))


def _approve(turn: Turn, ticket: Ticket, _: str) -> None:
    ask = _asking(ticket, "approve", APPROVABLE)
    ticket = turn.put(ticket, waivers={**ticket.waivers, ask.kind: ticket.patch})
    turn.note("approved", f"A person approved: {ask.text}", _resume(turn, ticket))


def _reject(turn: Turn, ticket: Ticket, reason: str) -> None:
    if not ticket.patch:
        raise Problem(f"{ticket.id} has no work to reject yet.", f"Drop it instead:  towpath cancel {ticket.id}")
    if any(ticket.id in job.tickets for job in turn.running(Land)):
        raise Problem(f"{ticket.id} is landing at this moment.", "Add a ticket for the change.", kind="refused")
    turn.stop(ticket.job)
    reason = reason or "No reason was given. Read the ticket again and look for what the change misses."
    ticket = pipeline.send_back(turn, _resume(turn, ticket), "merge", "A person rejected it.", reason, spend=False)
    turn.note("rejected", reason, turn.put(ticket, tries={}))


def _answer(turn: Turn, ticket: Ticket, text: str) -> None:
    if not text:
        raise Problem("The answer is empty.", f"Try:  towpath answer {ticket.id} 'your answer'")
    ask = _asking(ticket, "answer", ("questions", "blocked", "failed"))
    ticket = turn.put(_resume(turn, ticket), answers=(*ticket.answers, Answer(ask.text, text)), tries={})
    turn.note("answered", text, ticket)

"""A person's decisions. The engine never makes one of these in their place."""

from towpath.model.event import Decide
from towpath.model.job import Land, MergePull
from towpath.model.problem import Problem
from towpath.model.ticket import Answer, Ask, Ticket
from towpath.model.usage import Usage
from towpath.rules import accounts, checks, following, pipeline
from towpath.rules.turn import Turn

APPROVABLE = ("approval", "judges", "size", "resolution")
_WAYS_ON = {
    **dict.fromkeys(APPROVABLE, ("approve", "reject")),
    "questions": ("answer",),
    "blocked": ("retry", "answer"),
    "secret": ("reject", "allow"),
    "merge": ("reject", "cancel"),
    "left_base": ("retry", "cancel"),
    "taken": ("cancel", "adopt"),
}


def apply(turn: Turn, event: Decide) -> None:
    ticket = turn.named(event.ticket)
    if ticket.closed == "landed" or (ticket.closed and event.verb != "retry"):
        raise Problem(f"{ticket.id} is already {ticket.closed}, so there is nothing to {event.verb}.")
    if event.patch and event.patch != ticket.patch:
        raise Problem(f"The work on {ticket.id} has changed since you looked at it.", "Look again.", kind="refused")
    _VERBS[event.verb](turn, ticket, event.text.strip())


def verbs_for(ticket: Ticket) -> tuple[str, ...]:
    """What a person can do to move a ticket that needs them, the likeliest first."""
    if ticket.ask is None:
        return ()
    if ticket.ask.kind == "failed" and _has_work(ticket):
        return ("retry", "reject")
    return _WAYS_ON.get(ticket.ask.kind, ("retry",))


def choices_for(ticket: Ticket) -> tuple[str, ...]:
    """What to offer a person on any ticket, whether or not it needs them."""
    if ticket.closed:
        return ("retry",) if ticket.closed == "cancelled" else ()
    return tuple(dict.fromkeys((*verbs_for(ticket), "cancel")))


def next_commands(ticket: Ticket) -> list[str]:
    more = {"answer": " 'your answer'", "reject": " 'what to change'"}
    if ticket.ask and ticket.ask.kind == "secret":
        more["reject"] = " 'Remove it'"
    return [f"towpath {verb} {ticket.id}{more.get(verb, '')}" for verb in verbs_for(ticket)]


def _has_work(ticket: Ticket) -> bool:
    return bool(ticket.patch or ticket.changed or ticket.unsent)


def _asking(ticket: Ticket, verb: str, kinds: tuple[str, ...] | None = None) -> Ask:
    if ticket.ask and (kinds is None or ticket.ask.kind in kinds):
        return ticket.ask
    hints = [f"Try:  {command}" for command in next_commands(ticket)] or [f"See where it is:  towpath show {ticket.id}"]
    waits = f"It waits for something else: {ticket.ask.text}" if ticket.ask else "It does not need a person."
    raise Problem(f"There is nothing to {verb} for {ticket.id}. {waits}", *hints)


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
    elif ticket.red_base:
        # Its failures are its own now.
        ticket = turn.put(ticket, waivers={**ticket.waivers, "red_base": ticket.red_base})
    elif not ticket.ask and turn.shared.outages:
        turn.share(outages={})
        if ticket.job or any(entry.ticket == ticket.id for entry in turn.shared.queue):
            turn.note("retried", "A person asked for another try of every resting agent.", ticket)
            return  # it is at work, and must keep its paths
    elif turn.now >= ticket.not_before:
        ask = _asking(ticket, "retry")
        if ask.kind in ("questions", "taken"):
            _asking(ticket, "retry", ())
        if ask.kind == "budget":
            ticket = turn.put(ticket, budgeted=Usage())
        if ask.kind == "vanished":
            ticket = pipeline.send_back(turn, ticket, "merge", ask.text, by_person=True)
    checks.forget_failures(turn)
    accounts.forgive(turn)
    checks.unpark(turn, everyone=True)
    turn.steer(survey_due=True)
    ticket = following.afresh(turn, pipeline.resume(turn, ticket))
    turn.note("retried", "A person asked for another try.", turn.put(ticket, tries={}))


def _approve(turn: Turn, ticket: Ticket, _: str) -> None:
    ask = _asking(ticket, "approve", APPROVABLE)
    if ask.kind == "approval":
        ticket = pipeline.give_receipt(turn, ticket, ask.stage, by="a person")
    elif ask.kind == "resolution":
        ticket = pipeline.give_receipt(turn, turn.put(ticket, repair=None, tries={}), "build", by="a person")
    else:
        ticket = turn.put(ticket, waivers={**ticket.waivers, ask.kind: ticket.patch})
    turn.note("approved", f"A person approved: {ask.text}", pipeline.resume(turn, ticket))


def _reject(turn: Turn, ticket: Ticket, reason: str) -> None:
    if not _has_work(ticket):
        raise Problem(f"{ticket.id} has no work to reject yet.", f"Drop it instead:  towpath cancel {ticket.id}")
    _refuse_while_landing(turn, ticket)
    turn.stop(ticket.job)
    if ticket.ask and ticket.ask.kind in ("secret", "judges", "size"):
        reason = f"{reason}\n\nThey were told: {ticket.ask.text}".strip()
    reason = reason or "No reason was given. Read the ticket again and look for what the change misses."
    if ticket.ask and ticket.ask.kind == "secret":
        ticket = turn.put(ticket, summary="")  # the finding may be in the commit's message
    if ticket.unsent:  # or it would still wait for the worker that has the large files
        ticket = turn.put(ticket, waivers={kind: patch for kind, patch in ticket.waivers.items() if kind != "size"})
    stage = ticket.ask.stage if ticket.ask and ticket.ask.kind == "approval" else "merge"
    ticket = pipeline.send_back(
        turn, pipeline.resume(turn, ticket), stage, "A person rejected it.", reason, by_person=True
    )
    turn.note("rejected", reason, turn.put(ticket, tries={}))


def _answer(turn: Turn, ticket: Ticket, text: str) -> None:
    if not text:
        raise Problem("The answer is empty.", f"Try:  towpath answer {ticket.id} 'your answer'")
    ask = _asking(ticket, "answer", ("questions", "blocked", "failed"))
    ticket = turn.put(pipeline.resume(turn, ticket), answers=(*ticket.answers, Answer(ask.text, text)), tries={})
    turn.note("answered", text, ticket)


def _allow(turn: Turn, ticket: Ticket, _: str) -> None:
    """The scanner's findings are allowed by fingerprint, outside the state. A reviewer's are waived for this patch."""
    ask = _asking(ticket, "allow", ("secret",))
    if not any(ticket.found):
        ticket = turn.put(ticket, waivers={**ticket.waivers, "secret": ticket.patch}, withheld=(), flagged="")
    turn.note("allowed", f"A person called this a false alarm: {ask.text}", pipeline.resume(turn, ticket))


def _takeover(turn: Turn, ticket: Ticket, _: str) -> None:
    _refuse_while_landing(turn, ticket)
    turn.stop(ticket.job)
    ask = Ask("takeover", ticket.stage, "A person has taken it over. It goes on when they hand it back.")
    turn.note("taken_over", ask.text, turn.put(pipeline.leave_queue(turn, ticket), ask=ask))


def _refuse_while_landing(turn: Turn, ticket: Ticket) -> None:
    if ticket.pull and ticket.pull.is_enqueued:
        raise Problem(
            f"{ticket.id} is in the forge's merge queue.", f"Take it out first: {ticket.pull.url}", kind="refused"
        )
    if any(ticket.id in job.tickets for job in turn.running(Land)) or isinstance(turn.jobs.get(ticket.job), MergePull):
        raise Problem(f"{ticket.id} is landing at this moment.", "Add a ticket for the change.", kind="refused")


_VERBS = {
    "cancel": _cancel,
    "retry": _retry,
    "approve": _approve,
    "reject": _reject,
    "answer": _answer,
    "allow": _allow,
    "takeover": _takeover,
}

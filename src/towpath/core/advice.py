"""What a person can do next with a ticket. Every refusal ends with one of these commands, and it works."""

from towpath.core import Ticket, receipts

APPROVABLE = ("approval", "judges", "size", "resolution", "doubt", "concerns", "accept", "no_change")
_WAYS_ON = {
    **dict.fromkeys(APPROVABLE, ("approve", "reject")),
    "accept": ("approve", "cancel"),
    "no_change": ("approve", "tell"),
    "questions": ("answer",),
    "message": ("answer", "retry"),
    "blocked": ("retry", "answer"),
    "secret": ("reject", "allow"),
    "merge": ("reject", "cancel"),
    "left_base": ("retry", "cancel"),
    "blocker": ("retry", "cancel"),
    "taken": ("cancel", "adopt"),
}
_ONCE_CLOSED = {
    "landed": ("tell", "revert"),
    "reverted": ("tell",),
    "answered": ("tell",),
    "cancelled": ("retry", "tell"),
}
_WHAT_TELL_DOES = {
    "landed": "Ask for a change to it",
    "reverted": "Have it done again",
    "answered": "Open it again",
    "cancelled": "Open it again",
    None: "Tell its builder what you want",
}


def has_work(ticket: Ticket) -> bool:
    return bool(ticket.patch or ticket.change.paths or ticket.checkout.has_unsent)


def can_withdraw_rejection(ticket: Ticket) -> bool:
    """Once the builder has come back with the very work that was rejected, the person may change their mind."""
    change, question = ticket.change, ticket.question
    if not (question and question.kind in ("failed", "blocked") and change.feedback and change.feedback.must_change):
        return False
    is_unchanged = bool(ticket.patch) and ticket.patch == change.feedback.patch
    return is_unchanged and not (change.is_draft or change.repair or receipts.is_built(ticket))


def verbs_for(ticket: Ticket) -> tuple[str, ...]:
    """What a person can do to move a ticket that needs them, the likeliest first."""
    question = ticket.question
    if question is None:
        return ()
    if can_withdraw_rejection(ticket):
        return ("retry", "tell", "approve")
    if question.kind == "failed" and ticket.change.is_inverse:
        return ("retry", "tell")
    if question.kind in ("failed", "trespass") and has_work(ticket):
        return ("retry", "reject")
    return _WAYS_ON.get(question.kind, ("retry",))


def choices_for(ticket: Ticket) -> tuple[str, ...]:
    """What to offer a person on any ticket, whether or not it needs them."""
    if ticket.landed and not ticket.landed.commit:  # its record was rebuilt without it
        return ("tell",)
    if ticket.closed:
        return _ONCE_CLOSED[ticket.closed]
    is_elsewhere = ticket.question is not None and ticket.question.kind == "taken"
    return tuple(dict.fromkeys((*verbs_for(ticket), *["tell"] * (not is_elsewhere), "cancel")))


def command(ticket: Ticket, verb: str) -> str:
    kind = ticket.question.kind if ticket.question else ""
    more = {
        "answer": " 'the commit message'" if kind == "message" else " 'your answer'",
        "reject": " 'Remove it'" if kind == "secret" else " 'what to change'",
        "tell": " 'what to change'",
    }
    return f"towpath {verb} {ticket.id}{more.get(verb, '')}"


def next_commands(ticket: Ticket) -> list[str]:
    verbs, kind, repair = list(verbs_for(ticket)), ticket.question and ticket.question.kind, ticket.change.repair
    if kind == "failed" and has_work(ticket) and "tell" not in verbs:
        verbs.insert(1, "tell")
    found = [command(ticket, verb) for verb in verbs]
    if kind in ("failed", "blocked", "resolution") and ticket.request.reverts and repair and repair.rivals:
        found.append(f"towpath revert {ticket.request.reverts} --with-dependents")
    return found


def to_tell(ticket: Ticket) -> str:
    if "tell" not in choices_for(ticket):
        return f"Take it back first:  {command(ticket, 'adopt')}"
    return f"{_WHAT_TELL_DOES[ticket.closed]}:  {command(ticket, 'tell')}"


def instead(ticket: Ticket) -> list[str]:
    """For a command that does not fit the ticket as it stands."""
    hints = [f"Try:  {command(ticket, verb)}" for verb in verbs_for(ticket) if verb != "tell"]
    if ticket.closed == "cancelled":
        hints.append(f"Bring it back as it was:  {command(ticket, 'retry')}")
    hints += [to_tell(ticket)] if "tell" in choices_for(ticket) else []
    return hints + ([f"Undo it:  {command(ticket, 'revert')}"] if "revert" in choices_for(ticket) else [])

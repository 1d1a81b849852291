"""Usage limits and outages. They belong to an account, not to a ticket, and spend no try.

limited      until the reset time, or a growing pause where none is given
overloaded   a growing pause
no_credit, bad_login, refused   until a person acts
"""

import re

from towpath.core import Attempt, Ticket, Transaction, escalation, questions
from towpath.core.state import Outage
from towpath.core.status import NeedsPerson, WaitReason
from towpath.model import Settings, listed, replace, spoken
from towpath.model.attempt import Trouble
from towpath.model.settings import Stage

MOST_IN_A_ROW = 24
_FIRST_PAUSE, _LONGEST_PAUSE = 5.0, 1800.0
_LONGEST_LIMIT = 40 * 86400  # a later reset time is a mistake, such as milliseconds for seconds
_WORDS = {
    "limited": "reached its usage limit",
    "overloaded": "cannot reach its service",
    "no_credit": "has no credit left",
    "bad_login": "is not logged in",
    "refused": "is turned away",
}


def stand_ins(settings: Settings, name: str) -> list[str]:
    """The agent, then its fallback, then that one's."""
    chain: list[str] = []
    while name and name not in chain:
        chain.append(name)
        name = settings.agents[name].fallback
    return chain


def all_for(settings: Settings, stage: Stage) -> list[str]:
    """Every agent that may come to run the stage."""
    return list(dict.fromkeys(name for rung in escalation.ladder(stage) for name in stand_ins(settings, rung.agent)))


def eligible(settings: Settings, ticket: Ticket, stage: str) -> list[str]:
    names = stand_ins(settings, escalation.rung(settings, ticket, stage).agent)
    return [
        name for name in names if stage != "arm" or settings.agents[name].vendor.casefold() not in ticket.change.vendors
    ]


def outage_of(tx: Transaction, name: str) -> Outage | None:
    outage = tx.shared.outages.get(tx.settings.agents[name].account)
    return outage if outage and (outage.until is None or tx.now < outage.until) else None


def available(tx: Transaction, ticket: Ticket, stage: str) -> str | None:
    return next((name for name in eligible(tx.settings, ticket, stage) if not outage_of(tx, name)), None)


def obstacle(tx: Transaction, ticket: Ticket, stage: str) -> WaitReason:
    """No agent is available. Where that has no end, one ticket carries the question for all."""
    outages = [(name, outage) for name in eligible(tx.settings, ticket, stage) if (outage := outage_of(tx, name))]
    if not outages:
        vendors = listed(ticket.change.vendors)
        text = f"The arm stage needs a vendor that wrote none of the change, and none is left ({vendors})."
        return WaitReason("account", text, question=("failed", f"{text} Name another in [stage.arm]."))
    name, outage = min(outages, key=lambda pair: pair[1].until or float("inf"))
    if outage.until is not None:
        text = f"{name} {_WORDS[outage.kind]}; it goes on by itself in {spoken(outage.until - tx.now)}."
        return WaitReason("account", text, outage.until)
    reason = WaitReason("account", f"Waits for a person: {name} {_WORDS[outage.kind]}.")
    question = _question(name, outage)
    is_asked = any(each.text == question for other in tx.begun() for each in questions.standing(other))
    return reason if is_asked else reason._replace(question=("account", question))


def _question(name: str, outage: Outage) -> str:
    remedy = {"no_credit": "Add credit", "bad_login": "Log in or fix its key"}.get(outage.kind, "Look into it")
    times = f", {outage.failures} times in a row" if outage.failures >= MOST_IN_A_ROW else ""
    return f"{name} {_WORDS[outage.kind]}{times} ({outage.text.rstrip('.')}). {remedy}, then retry."


def troubled(tx: Transaction, ticket: Ticket, job: Attempt, trouble: Trouble) -> None:
    account = tx.settings.agents[job.agent].account
    earlier = tx.shared.outages.get(account)
    # Attempts that were under way together all meet one outage, which must count once.
    is_same = earlier is not None and job.since <= earlier.since
    failures = (earlier.failures if earlier else 0) + (0 if is_same else 1)
    until: float | None = None
    is_given = trouble.retry_at is not None and job.since < trouble.retry_at < tx.now + _LONGEST_LIMIT
    resets_at = max(trouble.retry_at or 0 if is_given else 0, earlier.resets_at if earlier else 0)
    if trouble.kind in ("limited", "overloaded") and failures < MOST_IN_A_ROW:
        pause = min(_LONGEST_PAUSE, _FIRST_PAUSE * 3 ** min(failures - 1, 10))
        until = max(trouble.retry_at or 0, tx.now + 0.2) if is_given else tx.now + pause
    if earlier and is_same and until is not None:
        until = None if earlier.until is None else max(until, earlier.until)
    kind = earlier.kind if earlier and is_same and earlier.until is None else trouble.kind
    outage = Outage(kind, trouble.text, tx.now, until, failures)
    if earlier and is_same and earlier.until is None:
        outage = earlier
    tx.shared.outages = tx.shared.outages | {account: replace(outage, resets_at=resets_at)}
    if until is not None:
        tx.note("limited", f"{job.agent} {_WORDS[kind]}, and is paused for {spoken(until - tx.now)}.", ticket)
    elif outage is not earlier and len(stand_ins(tx.settings, job.agent)) > 1:
        tx.note("alert", f"{_question(job.agent, outage)} Its fallback takes over where it can.", ticket)


def repeated(tx: Transaction, job: Attempt, error: str) -> Trouble | None:
    """An error that no adapter knows is the account's, if the very next ticket to fail meets it too."""
    account, shape = tx.settings.agents[job.agent].account, re.sub(r"[\w-]*\d[\w-]*", "", error)
    ticket_id, earlier = tx.shared.last_errors.get(account, ("", ""))
    if shape == earlier and ticket_id != job.ticket:
        return Trouble("refused", error)
    tx.shared.last_errors = tx.shared.last_errors | {account: (job.ticket, shape)}
    return None


def worked(tx: Transaction, job: Attempt) -> None:
    account = tx.settings.agents[job.agent].account
    outage = tx.shared.outages.get(account)
    if account in tx.shared.last_errors:
        tx.shared.last_errors = {name: last for name, last in tx.shared.last_errors.items() if name != account}
    if outage and job.since > outage.since:
        tx.shared.outages = {name: other for name, other in tx.shared.outages.items() if name != account}


def clear_outages(tx: Transaction) -> None:
    """A person has acted, by a retry or a new run. A reset time that a vendor gave still stands."""
    tx.shared.outages = {
        name: outage if outage.until is not None else replace(outage, kind="limited", until=outage.resets_at)
        for name, outage in tx.shared.outages.items()
        if outage.until is not None or outage.resets_at > tx.now
    }
    for ticket in tx.begun():
        if isinstance(ticket.status, NeedsPerson) and questions.has(ticket, "account"):
            questions.resume(tx, ticket, ["account"])

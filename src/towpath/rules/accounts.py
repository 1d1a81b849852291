"""Usage limits and outages. They belong to an account, not to a ticket, and spend no try.

limited      until the reset time, or a growing pause where none is given
overloaded   a growing pause
no_credit, bad_login   until a person acts
"""

from towpath.model.attempt import Trouble
from towpath.model.duration import spoken
from towpath.model.job import Attempt
from towpath.model.record import replace
from towpath.model.settings import Settings
from towpath.model.ticket import Ticket
from towpath.model.world import Outage
from towpath.rules import pipeline
from towpath.rules.turn import Turn

MOST_IN_A_ROW = 24
_FIRST_PAUSE, _LONGEST_PAUSE = 5.0, 1800.0
_LONGEST_LIMIT = 40 * 86400  # a later reset time is a mistake, such as milliseconds for seconds
_WORDS = {
    "limited": "reached its usage limit",
    "overloaded": "cannot reach its service",
    "no_credit": "has no credit left",
    "bad_login": "is not logged in",
}


def stand_ins(settings: Settings, name: str) -> list[str]:
    """The agent, then its fallback, then that one's."""
    chain: list[str] = []
    while name and name not in chain:
        chain.append(name)
        name = settings.agents[name].fallback
    return chain


def eligible(settings: Settings, ticket: Ticket, stage: str) -> list[str]:
    names = stand_ins(settings, settings.stage[stage].agent)
    return [name for name in names if stage != "arm" or settings.agents[name].vendor.casefold() not in ticket.vendors]


def outage_of(turn: Turn, name: str) -> Outage | None:
    outage = turn.shared.outages.get(turn.settings.agents[name].account)
    return outage if outage and (outage.until is None or turn.now < outage.until) else None


def wait_reason(turn: Turn, ticket: Ticket, names: list[str]) -> str:
    """Every one of these agents is out. Where that has no end, one ticket carries the question for all."""
    outages = {name: outage for name in names if (outage := outage_of(turn, name))}
    name, outage = min(outages.items(), key=lambda pair: pair[1].until or float("inf"))
    if outage.until is not None:
        turn.wake(outage.until)
        return f"{name} {_WORDS[outage.kind]}; it goes on by itself in {spoken(outage.until - turn.now)}."
    text = _question(name, outage)
    if not any(other.ask and other.ask.text == text for other in turn.tickets.values()):
        pipeline.ask_person(turn, ticket, "account", text)
    return f"Waits for a person: {name} {_WORDS[outage.kind]}."


def _question(name: str, outage: Outage) -> str:
    remedy = {"no_credit": "Add credit", "bad_login": "Log in or mend its key"}.get(outage.kind, "Look into it")
    times = f", {outage.failures} times in a row" if outage.failures >= MOST_IN_A_ROW else ""
    return f"{name} {_WORDS[outage.kind]}{times} ({outage.text.rstrip('.')}). {remedy}, then retry."


def troubled(turn: Turn, ticket: Ticket, job: Attempt, trouble: Trouble) -> None:
    account = turn.settings.agents[job.agent].account
    earlier = turn.shared.outages.get(account)
    # Attempts that were under way together all meet one outage, which must count once.
    is_same = earlier is not None and job.since <= earlier.since
    failures = (earlier.failures if earlier else 0) + (not is_same)
    until: float | None = None
    is_given = trouble.retry_at is not None and job.since < trouble.retry_at < turn.now + _LONGEST_LIMIT
    resets_at = max((trouble.retry_at or 0) * is_given, earlier.resets_at if earlier else 0)
    if trouble.kind in ("limited", "overloaded") and failures < MOST_IN_A_ROW:
        pause = min(_LONGEST_PAUSE, _FIRST_PAUSE * 3 ** min(failures - 1, 10))
        until = max(trouble.retry_at or 0, turn.now + 0.2) if is_given else turn.now + pause
    if earlier and is_same and until is not None:
        until = None if earlier.until is None else max(until, earlier.until)
    kind = earlier.kind if earlier and is_same and earlier.until is None else trouble.kind
    outage = Outage(kind, trouble.text, turn.now, until, failures)
    if earlier and is_same and earlier.until is None:
        outage = earlier
    turn.share(outages={**turn.shared.outages, account: replace(outage, resets_at=resets_at)})
    if until is not None:
        turn.note("limited", f"{job.agent} {_WORDS[kind]}, and rests for {spoken(until - turn.now)}.", ticket)
    elif outage is not earlier and len(stand_ins(turn.settings, job.agent)) > 1:
        turn.note("alert", f"{_question(job.agent, outage)} Its fallback takes over where it can.", ticket)


def worked(turn: Turn, job: Attempt) -> None:
    account = turn.settings.agents[job.agent].account
    outage = turn.shared.outages.get(account)
    if outage and job.since > outage.since:
        turn.share(outages={name: other for name, other in turn.shared.outages.items() if name != account})


def forgive(turn: Turn) -> None:
    """A person has acted, by a retry or a new run. A reset time that a vendor gave still stands."""
    outages = {
        name: outage if outage.until is not None else replace(outage, kind="limited", until=outage.resets_at)
        for name, outage in turn.shared.outages.items()
        if outage.until is not None or outage.resets_at > turn.now
    }
    turn.share(outages=outages)
    for ticket in list(turn.tickets.values()):
        if ticket.ask and ticket.ask.kind == "account":
            pipeline.resume(turn, ticket)

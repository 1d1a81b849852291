"""Budgets, checked before an agent starts. What is left of the tightest becomes that attempt's allowance.

The run's and the day's budgets are everyone's, so an attempt gets a share of those, which is set aside until it ends.
"""

from collections.abc import Iterable
from typing import Literal

from towpath.core import Attempt, Ticket, Transaction, questions
from towpath.core.status import WaitReason
from towpath.model import Usage, replace
from towpath.model.settings import Budget
from towpath.model.usage import Allowance

_HOUR, _HOURS_IN_DAY = 3600, 24
_CACHE_READS_PER_TOKEN = 10  # about what vendors charge for them
_USD_PER_TOKEN = 5e-6  # until an attempt has shown the price
_MOST_RECENT = 10
_SMALLEST_SHARE = 0.001

Unit = Literal["tokens", "usd"]
_UNITS: tuple[Unit, Unit] = ("tokens", "usd")


def counted(usage: Usage) -> int:
    return usage.tokens + usage.cache_read_tokens // _CACHE_READS_PER_TOKEN


def exceeded(usage: Usage, allowance: Allowance) -> bool:
    over_tokens = allowance.tokens is not None and counted(usage) >= allowance.tokens
    return over_tokens or (allowance.usd is not None and (usage.cost_usd or 0) >= allowance.usd)


def _is_counted(budget: Budget, agent: str) -> bool:
    return not budget.agents or agent in budget.agents


def book(tx: Transaction, agent: str, usage: Usage) -> None:
    """Claude Code states its cost only when it ends, so an attempt that was cut off is booked at a guess."""
    if usage == Usage() or not _is_counted(tx.settings.budget, agent):
        return
    if usage.cost_usd is None and agent in tx.settings.agents and tx.settings.agents[agent].kind == "claude":
        priced = sum((each for each in tx.shared.recent_usage.get(agent, ()) if each.cost_usd), Usage())
        price = (priced.cost_usd or 0) / counted(priced) if counted(priced) else _USD_PER_TOKEN
        usage = replace(usage, cost_usd=price * counted(usage))
    hour = int(tx.now // _HOUR)
    hours = {at: spent for at, spent in tx.shared.spent_by_hour.items() if at > hour - _HOURS_IN_DAY}
    tx.shared.spent_by_hour = hours | {hour: hours.get(hour, Usage()) + usage}
    tx.run.spent += usage
    limit = Allowance(tx.settings.budget.run_tokens, tx.settings.budget.run_usd)
    if exceeded(tx.run.spent, limit):
        tx.run.spent_budget = f"The run's budget is spent: {_spent_words('run', tx.run.spent, limit)}."


def _scopes(tx: Transaction, ticket: Ticket, agent: str) -> dict[str, tuple[Usage, Allowance]]:
    budget = tx.settings.budget
    if not _is_counted(budget, agent):
        budget = replace(budget, run_tokens=None, run_usd=None, day_tokens=None, day_usd=None)
    first_hour = int(tx.now // _HOUR) - _HOURS_IN_DAY
    day = sum((spent for at, spent in tx.shared.spent_by_hour.items() if at > first_hour), Usage())
    return {
        "attempt": (Usage(), Allowance(budget.attempt_tokens, budget.attempt_usd)),
        "ticket": (ticket.spend.budgeted, Allowance(budget.ticket_tokens, budget.ticket_usd)),
        "run": (tx.run.spent, Allowance(budget.run_tokens, budget.run_usd)),
        "day": (day, Allowance(budget.day_tokens, budget.day_usd)),
    }


def note_attempt(tx: Transaction, agent: str, usage: Usage) -> None:
    recent = tx.shared.recent_usage
    tx.shared.recent_usage = recent | {agent: (*recent.get(agent, ())[1 - _MOST_RECENT :], usage)}


def _amount(usage: Usage, unit: Unit) -> float:
    return counted(usage) if unit == "tokens" else usage.cost_usd or 0


def _left(scopes: Iterable[tuple[Usage, Allowance]], unit: Unit) -> float | None:
    limits = ((spent, getattr(limit, unit)) for spent, limit in scopes)
    return min((limit - _amount(spent, unit) for spent, limit in limits if limit is not None), default=None)


def _share(tx: Transaction, ticket: Ticket, agent: str, unit: Unit) -> float | None:
    """Of the budgets that all tickets draw on. None if there are none, and 0 if the attempt must wait for others."""
    scopes = _scopes(tx, ticket, agent)
    if (left := _left((scopes["run"], scopes["day"]), unit)) is None:
        return None
    running = [job for job in tx.running(Attempt) if job.agent and _is_counted(tx.settings.budget, job.agent)]
    free = left - sum(getattr(job.allowance, unit) or 0 for job in running)
    recent = [_amount(usage, unit) for usage in tx.shared.recent_usage.get(agent, ())]
    # A program that cannot be stopped half-way is taken to need all there is, until one attempt has shown its price.
    need = max(recent, default=0 if tx.settings.agents[agent].reports_as_it_goes else left)
    if own_limit := getattr(scopes["attempt"][1], unit):
        need = min(need, own_limit)
    if running and free < max(need, left * _SMALLEST_SHARE):
        return 0
    starters = max(1, min(tx.settings.slots, len(tx.tickets)) - len(running))
    return min(free, max(need, free / starters))


def allowance(tx: Transaction, ticket: Ticket, agent: str) -> tuple[Allowance, bool]:
    """And whether that is only a share of what is left."""
    left = [_left(_scopes(tx, ticket, agent).values(), unit) for unit in _UNITS]
    shares = (_share(tx, ticket, agent, unit) for unit in _UNITS)
    tokens, usd = given = [
        min(whole, share) if whole and share else whole for whole, share in zip(left, shares, strict=True)
    ]
    return Allowance(None if tokens is None else max(1, int(tokens)), usd), given != left


def _spent_words(scope: str, spent: Usage, limit: Allowance) -> str:
    if limit.usd is not None and (spent.cost_usd or 0) >= limit.usd:
        return f"${spent.cost_usd or 0:,.2f} of ${limit.usd:,.2f} (budget.{scope}_usd)"
    return f"{counted(spent):,} of {limit.tokens or 0:,} tokens (budget.{scope}_tokens)"


def obstacle(tx: Transaction, ticket: Ticket, agent: str) -> WaitReason | None:
    for scope, (spent, limit) in _scopes(tx, ticket, agent).items():
        if not exceeded(spent, limit):
            continue
        words = _spent_words(scope, spent, limit)
        if scope == "ticket":
            text = f"Its budget is spent: {words}. A retry grants as much again."
            return WaitReason("budget", text, question=("budget", text))
        if scope == "day":
            text = f"The budget for 24 hours is spent: {words}."
            return WaitReason("budget", text, (tx.now // _HOUR + 1) * _HOUR, keeps_engine_up=False)
        return WaitReason("budget", f"This run's budget is spent: {words}. The next run has a fresh one.")
    if any(_share(tx, ticket, agent, unit) == 0 for unit in _UNITS):
        return WaitReason("budget", "Waits for a running agent to end: what is left of the budget is set aside for it.")
    return None


def cut_off(tx: Transaction, ticket: Ticket, job: Attempt, usage: Usage) -> None:
    """An attempt used up its allowance. If a wider budget was the cause, the scheduler will say so."""
    if any(exceeded(*scope) for scope in _scopes(tx, ticket, job.agent).values()):
        return
    _, limit = _scopes(tx, ticket, job.agent)["attempt"]
    if job.is_share and usage != Usage() and not exceeded(usage, limit):
        tx.note("limited", f"{job.agent} has used its share of the budget, and goes on with another.", ticket)
    else:
        words = _spent_words("attempt", usage, limit) if exceeded(usage, limit) else "all that it was allowed"
        questions.ask(tx, ticket, "budget", f"One attempt spent its whole budget: {words}.")

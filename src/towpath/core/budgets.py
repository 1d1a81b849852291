"""Budgets, checked before an agent starts. What is left of the tightest becomes that attempt's allowance."""

from towpath.core import Ticket, Transaction, questions
from towpath.core.status import WaitReason
from towpath.model import Usage
from towpath.model.settings import Budget
from towpath.model.usage import Allowance

_HOUR, _HOURS_IN_DAY = 3600, 24
_CACHE_READS_PER_TOKEN = 10  # about what vendors charge for them


def counted(usage: Usage) -> int:
    return usage.tokens + usage.cache_read_tokens // _CACHE_READS_PER_TOKEN


def exceeded(usage: Usage, allowance: Allowance) -> bool:
    over_tokens = allowance.tokens is not None and counted(usage) >= allowance.tokens
    return over_tokens or (allowance.usd is not None and (usage.cost_usd or 0) >= allowance.usd)


def book(tx: Transaction, usage: Usage) -> None:
    if usage == Usage():
        return
    hour = int(tx.now // _HOUR)
    hours = {at: spent for at, spent in tx.shared.spent_by_hour.items() if at > hour - _HOURS_IN_DAY}
    tx.shared.spent_by_hour = hours | {hour: hours.get(hour, Usage()) + usage}
    tx.run.spent += usage


def _scopes(tx: Transaction, ticket: Ticket) -> dict[str, tuple[Usage, Allowance]]:
    budget: Budget = tx.settings.budget
    first_hour = int(tx.now // _HOUR) - _HOURS_IN_DAY
    day = sum((spent for at, spent in tx.shared.spent_by_hour.items() if at > first_hour), Usage())
    return {
        "attempt": (Usage(), Allowance(budget.attempt_tokens, budget.attempt_usd)),
        "ticket": (ticket.spend.budgeted, Allowance(budget.ticket_tokens, budget.ticket_usd)),
        "run": (tx.run.spent, Allowance(budget.run_tokens, budget.run_usd)),
        "day": (day, Allowance(budget.day_tokens, budget.day_usd)),
    }


def allowance(tx: Transaction, ticket: Ticket) -> Allowance:
    scopes = _scopes(tx, ticket).values()
    tokens = [limit.tokens - counted(spent) for spent, limit in scopes if limit.tokens is not None]
    usd = [limit.usd - (spent.cost_usd or 0) for spent, limit in scopes if limit.usd is not None]
    return Allowance(min(tokens, default=None), min(usd, default=None))


def _spent_words(scope: str, spent: Usage, limit: Allowance) -> str:
    if limit.usd is not None and (spent.cost_usd or 0) >= limit.usd:
        return f"${spent.cost_usd or 0:,.2f} of ${limit.usd:,.2f} (budget.{scope}_usd)"
    return f"{counted(spent):,} of {limit.tokens or 0:,} tokens (budget.{scope}_tokens)"


def obstacle(tx: Transaction, ticket: Ticket) -> WaitReason | None:
    for scope, (spent, limit) in _scopes(tx, ticket).items():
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
    return None


def cut_off(tx: Transaction, ticket: Ticket, usage: Usage) -> None:
    """An attempt used up its allowance. If a wider budget was the cause, the scheduler will say so."""
    if not any(exceeded(*scope) for scope in _scopes(tx, ticket).values()):
        _, limit = _scopes(tx, ticket)["attempt"]
        words = _spent_words("attempt", usage, limit) if exceeded(usage, limit) else "all that it was allowed"
        questions.ask(tx, ticket, "budget", f"One attempt spent its whole budget: {words}.")

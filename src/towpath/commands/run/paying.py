"""Who pays for a run, and the cap that it has where that is by the token."""

import os

from towpath.agents import logins
from towpath.core import accounts
from towpath.model import Settings, replace

DEFAULT_USD, DEFAULT_TOKENS = 100.0, 20_000_000


def _payers(settings: Settings) -> dict[str, logins.Payer]:
    """A worker has log-ins of its own, which cannot be seen from here."""
    used = dict.fromkeys(name for stage in settings.stage.values() for name in accounts.all_for(settings, stage))
    found = {} if settings.temporal else {name: logins.payer(settings.agents[name], os.environ) for name in used}
    return {name: payer for name, payer in found.items() if payer}


def capped(settings: Settings) -> Settings:
    """Any budget for the run or the day is the person's own cap. Codex reports no cost, so its cap is in tokens."""
    budget = settings.budget
    if any(limit is not None for limit in (budget.run_usd, budget.run_tokens, budget.day_usd, budget.day_tokens)):
        return settings
    names = tuple(name for name, payer in _payers(settings).items() if payer.is_metered)
    metered = {settings.agents[name].kind for name in names}
    usd, tokens = DEFAULT_USD if "claude" in metered else None, DEFAULT_TOKENS if "codex" in metered else None
    return replace(settings, budget=replace(budget, run_usd=usd, run_tokens=tokens, agents=names))


def lines(settings: Settings) -> list[str]:
    found, payers, budget = [], _payers(settings), capped(settings).budget
    for name, payer in payers.items():
        unused = f" {' and '.join(payer.withheld)} is not used, unless you set agents.{name}.use_key = true."
        found.append(
            f"{name} is paid for by {payer.words}{', by the token' * payer.is_metered}.{unused * bool(payer.withheld)}"
        )
    caps = [f"${budget.run_usd:,.2f} (budget.run_usd)"] if budget.run_usd is not None else []
    caps += [f"{budget.run_tokens:,} tokens (budget.run_tokens)"] if budget.run_tokens is not None else []
    is_metered = any(payer.is_metered for payer in payers.values())
    return found + [f"A run spends at most {' or '.join(caps)}."] * bool(caps and is_metered)

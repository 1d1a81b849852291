"""Brings a report's accounts up to date without reading the whole history again."""

from dataclasses import fields

from towpath.model.record import replace
from towpath.model.settings import Settings
from towpath.model.world import Note
from towpath.rules.report import Accounts, Tally, tally


def tallies_alike(one: Settings, other: Settings) -> bool:
    return _kinds(one) == _kinds(other)


def _kinds(settings: Settings) -> dict[str, str | None]:
    return {name: stage.kind for name, stage in settings.stage.items()}


def extend(accounts: Accounts, earlier: list[Note], news: list[Note], settings: Settings) -> None:
    """Adds what `news` add to `earlier`: the past of their tickets, the runs' starts and ends, and the last note."""
    before, after = tally(earlier, settings), tally([*earlier, *news], settings)
    _grow(accounts.total, before.total, after.total)
    for table in ("tickets", "stages", "models"):
        for name, line in getattr(after, table).items():
            _grow(getattr(accounts, table)[name], getattr(before, table)[name], line)
    accounts.slot_seconds += after.slot_seconds - before.slot_seconds
    accounts.busy_seconds += after.busy_seconds - before.busy_seconds
    accounts.conflicts += after.conflicts - before.conflicts
    accounts.flaky += after.flaky - before.flaky


def _grow(line: Tally, before: Tally, after: Tally) -> None:
    for name in (field.name for field in fields(Tally) if field.name != "usage"):
        setattr(line, name, getattr(line, name) + getattr(after, name) - getattr(before, name))
    cost = None if after.usage.cost_usd is None else after.usage.cost_usd - (before.usage.cost_usd or 0)
    line.usage += replace(after.usage.since(before.usage), cost_usd=cost)

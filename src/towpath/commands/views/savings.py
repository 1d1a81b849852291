"""The one setting that would have saved most, reckoned from what the runs took."""

from collections.abc import Iterator

from towpath.commands.views.night import ACTIVITIES, Times
from towpath.commands.views.totals import Totals
from towpath.core import concerns, pool
from towpath.model import Record, Settings, count, spoken

_FEWEST_RUNS = 3
_FULL = 0.85
_MORE_SLOTS = 2


class Saving(Record, frozen=True, omit_defaults=False):
    """`seconds` and `cost_usd` are what it would have saved, if the same tickets had gone the same way."""

    setting: str
    value: str
    why: str
    seconds: float
    cost_usd: float | None = None


def best(totals: Totals, times: Times, settings: Settings) -> Saving | None:
    """By its share of the cost, or of the time."""
    cost, night = totals.total.usage.cost_usd, sum(times.shares.values())
    work = sum(times.sums[name] for name in ACTIVITIES)

    def share(saving: Saving) -> float:
        return max(saving.seconds / (work or 1), (saving.cost_usd or 0) / (cost or 1))

    scored = [(share(each), each) for each in (*_thresholds(totals, settings), *_inputs(totals, settings))]
    scored += [(each.seconds / night, each) for each in _slots(totals, times, settings, night)]
    return max(scored, key=lambda pair: pair[0], default=(0, None))[1]


def _thresholds(totals: Totals, settings: Settings) -> Iterator[Saving]:
    """Never of the last review, without which a small change would be read by nobody."""
    later, last_review = settings.stages[settings.stages.index("build") + 1 :], concerns.reviews(settings)[-1:]
    for name in (name for name in later if name not in last_review and name != "arm"):
        runs = totals.runs.get(name, [])
        least = min((run.lines for run in runs if run.changed_outcome), default=None)
        idle = [run for run in runs if least is None or run.lines < least]
        threshold = max((run.lines for run in idle), default=0) + 1
        if len(idle) >= _FEWEST_RUNS and threshold > settings.stage[name].min_lines:
            why = f"{name} ran {count(len(idle), 'time')} on changes of under {count(threshold, 'line')}, to no effect."
            seconds, cost = sum(run.seconds for run in idle), sum(run.cost for run in idle)
            yield Saving(f"stage.{name}.min_lines", str(threshold), why, round(seconds, 2), round(cost, 6) or None)


def _inputs(totals: Totals, settings: Settings) -> Iterator[Saving]:
    total, needed = totals.total, pool.size(settings, "write") + pool.size(settings, "check")
    if total.setups > needed and settings.setup and not (settings.setup_inputs or settings.teardown):
        why = (
            f"`setup` ran {total.setups} times, for {spoken(total.setup)}. If it builds from your sources, move that "
            "into `check`, or list the files that it needs."
        )
        yield Saving("setup_inputs", '["FILE", …]', why, round(total.setup * (1 - needed / total.setups), 2))


def _slots(totals: Totals, times: Times, settings: Settings, night: float) -> Iterator[Saving]:
    checks = settings.check_slots or 1
    loads = {
        "slots": (settings.slots, times.sums["slot"] / (times.slot_seconds or 1)),
        "check_slots": (checks, (times.sums["checks"] + times.sums["evidence"]) / (checks * night or 1)),
    }
    for name, (slots, load) in loads.items():
        if load >= _FULL and len(totals.tickets) > slots:
            why = f"All {slots} were taken for {min(1, load):.0%} of the time. More help only if the machine has room."
            yield Saving(name, str(slots + _MORE_SLOTS), why, round(night * _MORE_SLOTS / (slots + _MORE_SLOTS), 2))

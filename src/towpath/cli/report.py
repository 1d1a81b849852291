"""`towpath report`."""

from collections.abc import Sequence

import click

from towpath.cli.arguments import DURATION, json_option
from towpath.cli.output import print_result, say
from towpath.commands.project import Project
from towpath.commands.views import report as operation
from towpath.model import count, spoken

_HEADINGS = ("Starts", "Set-up", "Working", "Waiting", "In", "Out", "Cache read", "Cost", "Reviews", "Failures")
_ACTIVITIES = {"setup": "set-up", "merging": "merging and hooks"}
_MOST_TICKETS = 30

Table = list[Sequence[str]]


@click.command()
@click.option("--since", type=DURATION, help="Only the last so long, like 12h.")
@json_option
def report(since: float | None, as_json: bool) -> None:
    """Where time and money went, and what would save most."""
    result = operation.report(Project(), since)
    if as_json or not result.tickets:
        print_result(result, as_json, "Nothing has happened yet.")
        return
    _print_tables([_time_table(result)] if result.seconds else [])
    busiest = sorted(result.tickets, key=lambda line: -line.working_seconds)[:_MOST_TICKETS]
    groups: dict[str, Sequence[operation.Line]] = {"Ticket": busiest, "Stage": result.stages, "Model": result.models}
    tables: list[Table] = [[(title, *_HEADINGS), *map(_cells, lines)] for title, lines in groups.items() if lines]
    _print_tables([*tables, [_cells(result.total)]])
    if judged := [line for line in result.stages if line.verdicts or line.skipped]:
        rows = [(line.name, f"{line.changed_outcome} of {line.verdicts}", str(line.skipped)) for line in judged]
        _print_tables([[("Stage", "Changed the outcome", "Skipped"), *rows]])
        say("A stage changes the outcome when the work is edited, goes back to its builder, or stops for you.")
    _print_remarks(result)


def _time_table(result: operation.Report) -> Table:
    def row(name: str, seconds: float, summed: float) -> tuple[str, ...]:
        return _ACTIVITIES.get(name, name), spoken(seconds), f"{seconds / result.seconds:.0%}", spoken(summed)

    whole = row("the engine ran", result.seconds, sum(part.summed_seconds for part in result.time))
    parts = (row(part.name, part.seconds, part.summed_seconds) for part in result.time)
    return [("Time", "By the clock", "Share", "Summed"), *parts, whole]


def _print_tables(tables: list[Table]) -> None:
    """With columns of the same width."""
    widths = [max(map(len, column)) for column in zip(*(row for table in tables for row in table), strict=True)]
    for table in tables:
        for place, (name, *cells) in enumerate(table):
            say("  ".join((name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]))), bold=place == 0)
        say()


def _print_remarks(result: operation.Report) -> None:
    if len(result.tickets) > _MOST_TICKETS:
        say(f"Only the {_MOST_TICKETS} tickets that took longest are listed; --json has all {len(result.tickets):,}.")
    if result.total.unpriced_attempts:
        so = "" if result.total.usage.cost_usd is None else ", so costs marked + are too low"
        say(f"{count(result.total.unpriced_attempts, 'start')} reported no cost{so}.")
    if result.cost_per_landed is not None:
        each = f"${result.cost_per_landed:,.2f}{'+' * bool(result.total.unpriced_attempts)}"
        say(f"{count(result.landed, 'ticket')} landed, at {each} each, counting what was spent on the others.")
    if result.total.setups:
        say(f"`setup` ran {count(result.total.setups, 'time')}.")
    if result.slots_busy is not None:
        say(f"The slots were {result.slots_busy:.0%} busy while the engine ran.")
    for name, times in result.flaky_checks.items():
        say(f"Flaky: for {name}, the check failed and then passed on the same tree {count(times, 'time')}.", "yellow")
    for conflict in result.conflicts:
        say(f"{conflict.path} conflicted {count(conflict.times, 'time')}. {conflict.cure}", "yellow")
    if saving := result.saving:
        saved = spoken(saving.seconds) + (f" and ${saving.cost_usd:,.2f}" if saving.cost_usd else "")
        say(f"\nThe setting that would save most, about {saved}:  {saving.setting} = {saving.value}", bold=True)
        say(saving.why)
    else:
        say("No setting stands out as one that would save time or money.")


def _cells(line: operation.Line) -> tuple[str, ...]:
    usage = line.usage
    cost = "unknown" if line.attempts else "-"
    if usage.cost_usd is not None:
        cost = f"${usage.cost_usd:,.2f}{'+' if line.unpriced_attempts else ''}"
    tokens = (usage.input_tokens + usage.cache_write_tokens, usage.output_tokens, usage.cache_read_tokens)
    times = map(spoken, (line.setup_seconds, line.working_seconds, line.waiting_seconds))
    amounts = (f"{number:,}" for number in tokens)
    return line.name, str(line.attempts), *times, *amounts, cost, str(line.review_rounds), str(line.failures)

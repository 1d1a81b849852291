"""`towpath report`."""

import click

from towpath.cli.arguments import DURATION, json_option
from towpath.cli.output import print_result, say
from towpath.commands.project import Project
from towpath.commands.views import report as operation
from towpath.model import count, spoken

_HEADINGS = ("Starts", "Working", "Waiting", "In", "Out", "Cache read", "Cost", "Reviews", "Failures")
_MOST_TICKETS = 30


@click.command()
@click.option("--since", type=DURATION, help="Only the last so long, like 12h.")
@json_option
def report(since: float | None, as_json: bool) -> None:
    """Where time, tokens and failures went, by ticket, stage and model."""
    result = operation.report(Project(), since)
    if as_json or not result.tickets:
        print_result(result, as_json, "Nothing has happened yet.")
        return
    busiest = sorted(result.tickets, key=lambda line: -line.working_seconds)[:_MOST_TICKETS]
    groups = {"Ticket": busiest, "Stage": result.stages, "Model": result.models}
    tables = [[(title, *_HEADINGS), *map(_cells, lines)] for title, lines in groups.items() if lines]
    tables.append([_cells(result.total)])
    widths = [max(len(row[column]) for table in tables for row in table) for column in range(len(_HEADINGS) + 1)]
    for table in tables:
        for place, (name, *cells) in enumerate(table):
            say("  ".join((name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]))), bold=place == 0)
        say()
    if len(result.tickets) > _MOST_TICKETS:
        say(f"Only the {_MOST_TICKETS} tickets that took longest are listed; --json has all {len(result.tickets):,}.")
    if result.total.unpriced_attempts:
        say(f"{count(result.total.unpriced_attempts, 'start')} reported no cost, so costs marked + are too low.")
    if result.slots_busy is not None:
        say(f"The slots were {result.slots_busy:.0%} busy while the engine ran.")
    for name, times in result.flaky_checks.items():
        say(f"Flaky: for {name}, the check failed and then passed on the same tree {count(times, 'time')}.", "yellow")
    for conflict in result.conflicts:
        say(f"{conflict.path} conflicted {count(conflict.times, 'time')}. {conflict.cure}", "yellow")


def _cells(line: operation.Line) -> tuple[str, ...]:
    usage = line.usage
    cost = "unknown" if line.attempts else "-"
    if usage.cost_usd is not None:
        cost = f"${usage.cost_usd:,.2f}{'+' if line.unpriced_attempts else ''}"
    tokens = (usage.input_tokens + usage.cache_write_tokens, usage.output_tokens, usage.cache_read_tokens)
    times = (spoken(line.working_seconds), spoken(line.waiting_seconds))
    amounts = (f"{number:,}" for number in tokens)
    return line.name, str(line.attempts), *times, *amounts, cost, str(line.review_rounds), str(line.failures)

"""`towpath plan`."""

from pathlib import Path

import click

from towpath.cli.arguments import TEXT, json_option
from towpath.cli.output import print_json, remark, say
from towpath.commands.project import Project
from towpath.commands.tickets import plan as operation
from towpath.model import count, listed


@click.command()
@click.argument("goal", type=TEXT, nargs=-1, required=True)
@click.option("--out", type=click.Path(path_type=Path), help="A new folder for the files. [default: in the git folder]")
@click.option("--agent", metavar="NAME", help="Who plans. [default: the builder]")
@json_option
def plan(goal: tuple[str, ...], out: Path | None, agent: str | None, as_json: bool) -> None:
    """Have an agent draft ticket files for a goal. Nothing is queued."""
    remark("An agent is reading the repository…")
    result = operation.plan(Project(), " ".join(goal), out=out, agent=agent)
    if as_json:
        print_json(result)
        return
    say(f"{count(len(result.tickets), 'ticket')} in {result.folder}", bold=True)
    for ticket in result.tickets:
        say(f"  {ticket.id}  {ticket.title}")
        after = f"; after {listed(ticket.after)}" if ticket.after else ""
        say(f"    writes {listed(ticket.writes)}{after}{'; marked as a refactor' * ticket.refactor}", dim=True)
        if ticket.accept:
            say(f"    proposes this accept command, which runs only once you agree:  {ticket.accept}", "yellow")
    say("\nOrder; the tickets of one line can run side by side", bold=True)
    for number, wave in enumerate(result.waves, 1):
        say(f"  {number}. {', '.join(wave)}")
    if result.decisions:
        say("\nStill open, for you to decide", "yellow", bold=True)
        for decision in result.decisions:
            say(f"  - {decision}")
    say(f"\nRead and edit the files, then:  {result.command}")

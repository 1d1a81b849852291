"""`towpath run` and `brief`."""

import os
import sys
from contextlib import nullcontext
from datetime import datetime

import click

from towpath.cli import arguments
from towpath.cli.arguments import TICKET, json_option
from towpath.cli.foreground import cockpit, print_summary, run_in_foreground
from towpath.cli.output import print_json, print_result, print_with, say
from towpath.cli.status import print_questions
from towpath.commands.project import Project
from towpath.commands.run import dry_run as dry_runs
from towpath.commands.run import start as operation
from towpath.core.events import Started
from towpath.model import count, listed


@click.command()
@click.option("--slots", type=click.IntRange(min=1), metavar="N", help="Agents at once. [default: `slots`, or 4]")
@click.option("--watch", is_flag=True, help="Stay up for new tickets and decisions.")
@click.option("--detach", is_flag=True, help="Run in the background.")
@click.option("--until", metavar="TIME", help="Stop the agents then: 07:00, 8h or 2027-01-31T07:00.")
@click.option("--open", "browse", is_flag=True, help="Show the run in the Cockpit, in your browser.")
@click.option("--dry-run", is_flag=True, help="Show the order, the permissions and the pushes; change nothing.")
@json_option
def run(
    slots: int | None, watch: bool, detach: bool, until: str | None, browse: bool, dry_run: bool, as_json: bool
) -> None:
    """Work on the tickets until each has landed or needs you.

    Exits 0 if no ticket is left open, else 1. Ctrl-C stops the agents and keeps their work. If the terminal
    closes, the run goes on.
    """
    project = Project()
    end = None if until is None else arguments.moment_of(until, datetime.now())
    if browse and detach:
        raise click.UsageError("A detached run cannot show you a link. Start `towpath serve --open` beside it.")
    if dry_run:
        print_with(_print_dry_run, dry_runs.dry_run(project, operation.runnable_settings(project, slots)), as_json)
    elif detach:
        flags = {f"--slots={slots}": slots, "--watch": watch, f"--until={until}": until}
        started = operation.detach(project, [flag for flag, given in flags.items() if given])
        text = f"The engine runs in the background (pid {started.pid}) and writes to {started.log}"
        print_result(started, as_json, f"{text}\nWatch it:  towpath status\nStop it:   towpath stop")
    else:
        with cockpit(project) if browse else nullcontext():
            summary = run_in_foreground(project, Started(watch=watch, until=end), slots)
            try:
                print_with(print_summary, summary, as_json)
            except OSError:  # nobody is reading any more, which changes nothing about how the run went
                os._exit(0 if summary.ok else 1)
        sys.exit(0 if summary.ok else 1)


@click.command()
@click.argument("names", metavar="[ID]...", type=TICKET, nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Also tickets that wait for others to land.")
@json_option
def brief(names: tuple[str, ...], everything: bool, as_json: bool) -> None:
    """Have an agent read the tickets now, and ask its questions.

    This is the brief stage, and nothing is built. Exits 1 if a ticket needs you.
    """
    project = Project()
    wanted = operation.to_brief(project, names, everything=everything)
    rows = [row for row in run_in_foreground(project, Started(briefs=wanted)).open if row.id in wanted]
    briefed = [row for row in rows if "brief" in project.ticket(row.id).receipts.stages and row.state != "needs_person"]
    if as_json:
        print_json({"tickets": rows})
    else:
        for row in rows:
            if row in briefed:
                say(f"{row.id}: no questions; writes {listed(row.writes) or 'anything'}")
            elif row.state != "needs_person":
                say(f"{row.id}: not briefed")
        print_questions([row for row in rows if row.state == "needs_person"])
        say(f"{len(briefed)} of {count(len(rows), 'ticket')} ready to run.", bold=True)
    sys.exit(len(briefed) < len(rows))


def _print_dry_run(result: dry_runs.DryRun) -> None:
    say(f"Order, with {count(result.slots, 'slot')}; the tickets of one line run side by side", bold=True)
    alone = set(result.alone)
    for number, wave in enumerate(result.waves, 1):
        say(f"  {number}. {', '.join(wave)}" + (" (no write-set yet, so alone)" if wave[0] in alone else ""))
    if not result.waves:
        say("  Nothing can start.")
    if result.stuck:
        say(f"  Waiting for a person: {listed(result.stuck, 20)}", "yellow")
    say("\nStages", bold=True)
    say("  " + " → ".join(step.stage if step.by == "engine" else f"{step.stage} ({step.by})" for step in result.stages))
    say(f"  {result.check}")
    for heading, lines in (("Permissions", result.permissions), ("Pushes", result.pushes)):
        say(f"\n{heading}", bold=True)
        for line in lines:
            say(f"  {line}")
    for warning in result.warnings:
        say(f"\n{warning}", "yellow")

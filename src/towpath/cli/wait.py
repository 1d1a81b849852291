"""`towpath wait` and `monitor`: ways to wait that cost no tokens."""

import sys

import click

from towpath.cli.arguments import DURATION, json_option
from towpath.cli.output import COLOURS, print_json, print_result, say
from towpath.model import count, one_line, spoken


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--every", type=DURATION, default="2m", show_default=True, help="The pause between two probes.")
@click.option("--timeout", type=DURATION, default="4h", show_default=True, help="When to give up on a pending probe.")
@json_option
@click.argument("command", nargs=-1, required=True, metavar="-- COMMAND...")
def wait(every: float, timeout: float, as_json: bool, command: tuple[str, ...]) -> None:
    """Run a probe until it decides, printing nothing meanwhile.

    The probe exits 0 for passed, 75 for pending, 77 for blocked, and anything else for failed. Three blocked
    answers in a row end the wait. Exits 0 if it passed, else 1.
    """
    from towpath.commands.run.wait import wait as wait_for

    result = wait_for(command, every, timeout)
    if as_json:
        print_json(result)
    else:
        why = {
            "failed": f" with exit status {result.exit_code}",
            "blocked": " three times in a row",
            "timeout": ": it had not decided by the deadline",
        }
        say(
            f"{result.ending}{why.get(result.ending, '')} ({count(result.probes, 'probe')} in {spoken(result.seconds)})"
        )
        if result.output and result.ending != "passed":
            say(result.output)
    sys.exit(0 if result.ending == "passed" else 1)


@click.command()
@click.option("--once", is_flag=True, help="End after the first events.")
@click.option("--timeout", type=DURATION, help="End after this long; with --once, exit 1 if nothing happened.")
@click.option("--name", default="default", metavar="NAME", help="Monitors with different names each see every event.")
@json_option
def monitor(once: bool, timeout: float | None, name: str, as_json: bool) -> None:
    """Stay silent until a ticket lands, stalls or needs a person.

    Each event is one line, and none is missed between two calls. With --json and --once it prints one document;
    without --once, one for each event.
    """
    from towpath.commands.project import Project
    from towpath.commands.views.monitor import batches

    is_quiet = True
    for batch in batches(Project(), name, once=once, timeout=timeout):
        is_quiet = False
        if as_json and once:
            print_json({"events": batch})
            continue
        for each in batch:
            about = f" {each.ticket} [{each.stage}]" if each.ticket else ""
            advice = f" Try: {each.commands[0]}" if each.commands else ""
            line = f"{each.event}{about}: {one_line(each.text, 1000)}{advice}"
            print_result(each, as_json, line, COLOURS.get(each.event))
    if once and is_quiet:
        if as_json:
            print_json({"events": []})
        sys.exit(1)

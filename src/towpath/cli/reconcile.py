"""`towpath reconcile`."""

import sys

import click

from towpath.cli.arguments import json_option
from towpath.cli.output import COLOURS, print_json, say
from towpath.operations import reconcile as operation
from towpath.operations.project import Project


@click.command()
@json_option
def reconcile(as_json: bool) -> None:
    """Make ticket states agree with git, and list what changed.

    Exits 1 if a landed ticket's work has left the base.
    """
    result = operation.reconcile(Project())
    if as_json:
        print_json(result)
    else:
        for change in result.changed:
            say(f"{change.id} is now {change.state}. {change.text}", COLOURS.get(change.state))
        if not result.changed:
            say(f"Every ticket agrees with {result.base}.")
    sys.exit(any(change.state == "needs_person" for change in result.changed))

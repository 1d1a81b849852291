"""`towpath doctor`."""

import sys
from collections import Counter

import click

from towpath.cli.arguments import json_option
from towpath.cli.done import print_answers
from towpath.cli.output import print_json, say
from towpath.model.text import count
from towpath.operations import doctor as operation
from towpath.operations.project import Project
from towpath.rules import health


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Look for stranded work, leftovers and faults in the set-up.

    It changes nothing and starts no agent. Exit status: 0 no problem, 1 a problem, 3 could not be measured.
    """
    result = operation.doctor(Project())
    if as_json:
        print_json(result)
    else:
        print_answers([(each.name, each.status, each.evidence, each.remedy) for each in result.findings])
        tally = Counter(finding.status for finding in result.findings)
        unread = f", {tally['unknown']} not measured" if tally["unknown"] else ""
        say(f"\n{count(tally['problem'], 'problem')}, {count(tally['warning'], 'warning')}{unread}.", bold=True)
    sys.exit(health.EXIT_STATUS[result.verdict])

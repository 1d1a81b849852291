"""`towpath adopt`."""

import sys

import click

from towpath.cli.arguments import TEXT, json_option
from towpath.cli.output import print_json, remark, say
from towpath.model.text import count, listed, one_line
from towpath.operations import adopt as operation
from towpath.operations.project import Project


@click.command()
@click.argument("names", metavar="[ID]...", type=TEXT, nargs=-1)
@click.option("--yes", "-y", is_flag=True, help="Take them over without asking.")
@json_option
def adopt(names: tuple[str, ...], yes: bool, as_json: bool) -> None:
    """Take over the unfinished tickets that another clone left on the remote.

    Their text, order, answers and drafts come along; no receipt or approval does. The earlier engine stops at its
    next push. Read the tickets first: your agents will do what they say.
    """
    project = Project()
    found = operation.look(project, names)
    if not as_json:
        _list(found)
    can_ask = sys.stdin.isatty() and not as_json
    if found.tickets and (yes or (can_ask and click.confirm("Take them over?", err=True))):
        found = operation.adopt(project, tuple(ticket.id for ticket in found.tickets))
    if as_json:
        print_json(found)
    elif found.adopted:
        say(f"Adopted {count(len(found.tickets), 'ticket')}. Finish them:  towpath run")
    elif found.tickets:
        remark("Nothing was changed. Take them over:  towpath adopt --yes")


def _list(found: operation.Adoption) -> None:
    say(f"{found.remote} lists {count(len(found.tickets), 'unfinished ticket')} of other clones.", bold=True)
    for ticket in found.tickets:
        facts = [
            f"from {ticket.host}",
            *["has a draft"] * ticket.draft,
            *[f"after {listed(ticket.after)}"] * bool(ticket.after),
        ]
        say(f"  {ticket.id}  {ticket.title} ({', '.join(facts)})")
        if ticket.body:
            say(f"    {one_line(ticket.body, 200)}", dim=True)

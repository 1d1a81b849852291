"""A person's decisions. They work whether or not the engine is running."""

import click

from towpath.cli.arguments import TEXT, TICKET, json_option, ticket_argument
from towpath.cli.output import print_json, remark, say
from towpath.operations import tickets
from towpath.operations.project import Project


def _report(result: tickets.Decided, as_json: bool, *, goes_on: bool = True) -> None:
    if as_json:
        print_json(result)
        return
    say(result.message)
    if goes_on and not result.engine_running:
        remark("No engine is running. Go on with:  towpath run")


@click.command()
@ticket_argument
@json_option
def approve(ticket_id: str, as_json: bool) -> None:
    """Allow what a ticket asks for. It holds for this patch only."""
    _report(tickets.decide(Project(), ticket_id, "approve"), as_json)


@click.command()
@ticket_argument
@click.argument("words", metavar="[REASON]", type=TEXT, nargs=-1)
@click.option("--reason", "-m", type=TEXT, default="", help="The same as REASON.")
@json_option
def reject(ticket_id: str, words: tuple[str, ...], reason: str, as_json: bool) -> None:
    """Send a ticket's work back to its builder, with your reason."""
    _report(tickets.decide(Project(), ticket_id, "reject", " ".join((*words, reason))), as_json)


@click.command()
@ticket_argument
@click.argument("words", metavar="TEXT", type=TEXT, nargs=-1, required=True)
@json_option
def answer(ticket_id: str, words: tuple[str, ...], as_json: bool) -> None:
    """Answer a ticket's question. Its builder and reviewers are told."""
    _report(tickets.decide(Project(), ticket_id, "answer", " ".join(words)), as_json)


@click.command()
@ticket_argument
@json_option
def retry(ticket_id: str, as_json: bool) -> None:
    """Give a stuck or cancelled ticket fresh tries.

    Edits that you made in its worktree become part of its work.
    """
    _report(tickets.decide(Project(), ticket_id, "retry"), as_json)


@click.command()
@ticket_argument
@json_option
def cancel(ticket_id: str, as_json: bool) -> None:
    """Stop a ticket and free its paths. Its work is kept."""
    _report(tickets.decide(Project(), ticket_id, "cancel"), as_json, goes_on=False)


@click.command()
@click.argument("name", metavar="ID|FINGERPRINT", type=TICKET)
@json_option
def allow(name: str, as_json: bool) -> None:
    """Declare a finding of a secret or personal data a false alarm."""
    project = Project()
    _report(tickets.allow(project, name), as_json, goes_on=project.world.find(name) is not None)


@click.command()
@ticket_argument
@click.option("--shell", is_flag=True, help="Open your shell there, not the agent's session.")
def takeover(ticket_id: str, shell: bool) -> None:
    """Pause a ticket and open its agent's session in its worktree.

    When you leave, the ticket is handed back: your edits become part of its work, and are checked and reviewed.
    """
    from towpath.operations import takeover as operation

    project = Project()
    seat = operation.take(project, ticket_id, shell=shell)
    remark(f"{seat.ticket} is yours, in {seat.worktree}. Leave {seat.argv[0]} to hand it back.")
    if operation.sit(project, seat):
        _report(tickets.Decided(seat.ticket, f"Handed {seat.ticket} back.", project.engine is not None), False)

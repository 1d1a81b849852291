"""A person's decisions. They work whether or not the engine is running."""

import click

from towpath.cli.arguments import TEXT, TICKET, json_option, ticket_argument
from towpath.cli.output import print_result, remark
from towpath.commands.project import Project
from towpath.commands.tickets import changes


def _report(result: changes.Decided, as_json: bool, *, goes_on: bool = True) -> None:
    print_result(result, as_json, result.message)
    if goes_on and not (as_json or result.engine_running):
        remark("No engine is running. Go on with:  towpath run")


@click.command()
@ticket_argument
@json_option
def approve(ticket_id: str, as_json: bool) -> None:
    """Allow what a ticket asks for. It holds for this patch only."""
    _report(changes.decide(Project(), ticket_id, "approve"), as_json)


@click.command()
@ticket_argument
@click.argument("words", metavar="[REASON]", type=TEXT, nargs=-1)
@click.option("--reason", "-m", type=TEXT, default="", help="The same as REASON.")
@json_option
def reject(ticket_id: str, words: tuple[str, ...], reason: str, as_json: bool) -> None:
    """Send a ticket's work back to its builder, with your reason."""
    _report(changes.decide(Project(), ticket_id, "reject", " ".join((*words, reason))), as_json)


@click.command()
@ticket_argument
@click.argument("words", metavar="TEXT", type=TEXT, nargs=-1, required=True)
@json_option
def answer(ticket_id: str, words: tuple[str, ...], as_json: bool) -> None:
    """Answer a ticket's question. Its builder and reviewers are told."""
    _report(changes.decide(Project(), ticket_id, "answer", " ".join(words)), as_json)


@click.command()
@ticket_argument
@json_option
def retry(ticket_id: str, as_json: bool) -> None:
    """Give a stuck or cancelled ticket fresh tries.

    Edits that you made in its worktree become part of its work.
    """
    _report(changes.decide(Project(), ticket_id, "retry"), as_json)


@click.command()
@ticket_argument
@json_option
def cancel(ticket_id: str, as_json: bool) -> None:
    """Stop a ticket and free its paths. Its work is kept."""
    _report(changes.decide(Project(), ticket_id, "cancel"), as_json, goes_on=False)


@click.command()
@click.argument("name", metavar="ID|FINGERPRINT", type=TICKET)
@json_option
def allow(name: str, as_json: bool) -> None:
    """Declare a finding of a secret or personal data a false alarm."""
    project = Project()
    _report(changes.allow(project, name), as_json, goes_on=project.state.find(name) is not None)


@click.command()
@ticket_argument
@click.option("--shell", is_flag=True, help="Open your shell there, not the agent's session.")
def takeover(ticket_id: str, shell: bool) -> None:
    """Pause a ticket and open its agent's session in its worktree.

    When you leave, the ticket is handed back: your edits become part of its work, and are checked and reviewed.
    """
    from towpath.commands.tickets import takeover as operation

    project = Project()
    session = operation.take(project, ticket_id, shell=shell)
    remark(f"{session.ticket} is yours, in {session.worktree}. Leave {session.argv[0]} to hand it back.")
    if operation.run_session(project, session):
        _report(changes.Decided(session.ticket, f"Handed {session.ticket} back.", project.engine is not None), False)

"""A person's decisions. They work whether or not the engine is running."""

import sys

import click

from towpath.cli.arguments import TEXT, TICKET, json_option, ticket_argument
from towpath.cli.output import print_result, remark
from towpath.commands.project import Project
from towpath.commands.tickets import changes


def report(result: changes.Decided, as_json: bool, *, goes_on: bool = True) -> None:
    print_result(result, as_json, result.message)
    if goes_on and not (as_json or result.engine_running):
        remark("No engine is running. Go on with:  towpath run")


@click.command()
@ticket_argument
@json_option
def approve(ticket_id: str, as_json: bool) -> None:
    """Allow what a ticket asks for, or agree that it needs no change.

    If the change is edited afterwards, you are asked again.
    """
    project = Project()
    result = changes.decide(project, ticket_id, "approve")
    report(result, as_json, goes_on=bool(project.state.tickets))


@click.command()
@ticket_argument
@click.argument("words", metavar="[REASON]", type=TEXT, nargs=-1)
@click.option("--reason", "-m", type=TEXT, default="", help="The same as REASON.")
@json_option
def reject(ticket_id: str, words: tuple[str, ...], reason: str, as_json: bool) -> None:
    """Send a ticket's work back to its builder, with your reason."""
    report(changes.decide(Project(), ticket_id, "reject", " ".join((*words, reason))), as_json)


@click.command()
@ticket_argument
@click.argument("words", metavar="TEXT", type=TEXT, nargs=-1, required=True)
@json_option
def answer(ticket_id: str, words: tuple[str, ...], as_json: bool) -> None:
    """Answer a ticket's question. Its builder and reviewers are told."""
    report(changes.decide(Project(), ticket_id, "answer", " ".join(words)), as_json)


@click.command()
@ticket_argument
@click.argument("words", metavar="TEXT", type=TEXT, nargs=-1, required=True)
@json_option
def tell(ticket_id: str, words: tuple[str, ...], as_json: bool) -> None:
    """Tell a ticket's builder something, at any time.

    A queued ticket gets your words added to its text. A running agent is interrupted, and goes on with your words.
    A waiting ticket goes back to its builder. For a landed one a new ticket is queued, with the old text and diff.
    """
    report(changes.tell(Project(), ticket_id, " ".join(words)), as_json)


@click.command()
@ticket_argument
@click.option("--with-dependents/--alone", default=None, help="Whether to revert the tickets that depend on it too.")
@json_option
def revert(ticket_id: str, with_dependents: bool | None, as_json: bool) -> None:
    """Undo a landed ticket, through the merge queue and the check.

    No model is started unless the revert conflicts. The tickets that depend on this one are named, and on a terminal
    you are asked whether to revert them too; those of them that are still open are cancelled.
    """
    from towpath.commands.tickets import revert as operation

    project = Project()
    if with_dependents is None and sys.stdin.isatty() and sys.stderr.isatty() and not as_json:
        dependents = operation.dependents(project, ticket_id)
        with_dependents = bool(dependents) and click.confirm(f"{operation.named(dependents)} Take them too?", err=True)
    report(operation.revert(project, ticket_id, with_dependents=with_dependents), as_json)


@click.command()
@ticket_argument
@json_option
def retry(ticket_id: str, as_json: bool) -> None:
    """Give a stuck or cancelled ticket fresh tries.

    Edits that you made in its worktree become part of its work.
    """
    report(changes.decide(Project(), ticket_id, "retry"), as_json)


@click.command()
@ticket_argument
@json_option
def cancel(ticket_id: str, as_json: bool) -> None:
    """Stop a ticket, so that it does not land. Its work is kept."""
    report(changes.decide(Project(), ticket_id, "cancel"), as_json, goes_on=False)


@click.command()
@click.argument("name", metavar="ID|FINGERPRINT", type=TICKET)
@json_option
def allow(name: str, as_json: bool) -> None:
    """Say that what looked like a secret or personal data is a false alarm."""
    project = Project()
    report(changes.allow(project, name), as_json, goes_on=project.state.find(name) is not None)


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
        report(changes.Decided(session.ticket, f"Handed {session.ticket} back.", project.engine is not None), False)

"""`towpath checkpoint`, `restore`, `adopt`, `recover` and `reconcile`."""

import sys
import time
from pathlib import Path

import click

from towpath.cli.arguments import TEXT, json_option
from towpath.cli.output import COLOURS, print_json, print_result, remark, say
from towpath.commands.project import Project
from towpath.commands.recovery import adopt as adoption
from towpath.commands.recovery import checkpoint as saving
from towpath.commands.recovery import reconcile as reconciling
from towpath.commands.recovery import recover as recovering
from towpath.model import count, listed, one_line, spoken


@click.command()
@click.argument("names", metavar="[ID]...", type=TEXT, nargs=-1)
@click.option("--yes", "-y", is_flag=True, help="Take them over without asking.")
@json_option
def adopt(names: tuple[str, ...], yes: bool, as_json: bool) -> None:
    """Take over the unfinished tickets that another clone left on the remote.

    Their text, order, answers and drafts come along; reviews and approvals do not. The earlier engine stops at its
    next push. Read the tickets first: your agents will do what they say.
    """
    project = Project()
    found = adoption.look(project, names)
    if not as_json:
        _list(found)
    can_ask = sys.stdin.isatty() and not as_json
    if found.tickets and (yes or (can_ask and click.confirm("Take them over?", err=True))):
        found = adoption.adopt(project, tuple(ticket.id for ticket in found.tickets))
    if as_json:
        print_json(found)
    elif found.adopted:
        say(f"Adopted {count(len(found.tickets), 'ticket')}. Finish them:  towpath run")
    elif found.tickets:
        remark("Nothing was changed. Take them over:  towpath adopt --yes")


def _list(found: adoption.Adoption) -> None:
    say(f"{found.remote} lists {count(len(found.tickets), 'unfinished ticket')} of other clones.", bold=True)
    for ticket in found.tickets:
        facts = [f"from {ticket.host}"]
        if ticket.draft:
            facts.append("has a draft")
        if ticket.after:
            facts.append(f"after {listed(ticket.after)}")
        say(f"  {ticket.id}  {ticket.title} ({', '.join(facts)})")
        if ticket.body:
            say(f"    {one_line(ticket.body, 200)}", dim=True)


@click.command()
@json_option
def reconcile(as_json: bool) -> None:
    """Make ticket states agree with git, and list what changed.

    Exits 1 if a landed ticket's work has left the base.
    """
    result = reconciling.reconcile(Project())
    if as_json:
        print_json(result)
    else:
        for change in result.changed:
            say(f"{change.id} is now {change.state}. {change.text}", COLOURS.get(change.state))
        if not result.changed:
            say(f"Every ticket agrees with {result.base}.")
    sys.exit(any(change.state == "needs_person" for change in result.changed))


@click.command()
@json_option
def recover(as_json: bool) -> None:
    """Rebuild the record of the tickets after it was damaged or deleted.

    The engine and its agents are stopped first, and the damaged files are kept. An undamaged record is left as it is.
    """
    result = recovering.recover(Project())
    if as_json or not result.rebuilt:
        print_result(result, as_json, "The record of the tickets is not damaged, so nothing was changed.")
        return
    say(f"Recovered {count(len(result.open), 'open ticket')} and {len(result.closed):,} closed.", bold=True)
    if result.kept:
        say(f"The damaged files are kept in {result.kept}")
    if result.untold:
        say(f"The text of {listed(result.untold)} was found nowhere. Say what is wanted:  towpath status", "yellow")
    if result.open:
        say("Finish the tickets:  towpath run")


@click.command()
@click.option("--all", "everything", is_flag=True, help="Every worktree of the repository, whoever made it.")
@click.option("--no-push", is_flag=True, help="Keep the checkpoints on this disk.")
@json_option
def checkpoint(everything: bool, no_push: bool, as_json: bool) -> None:
    """Save this worktree's files as they are, and push them.

    Its index, HEAD and files are not touched. Ignored files are left out, and so is what the scanner objects to.
    Exits 1 if anything could not be saved or pushed.
    """
    result = saving.checkpoint(Project(), everything=everything, push=not no_push)
    if as_json:
        print_json(result)
    else:
        for each in result.saved:
            where = f"pushed to {result.remote}" if each.pushed else "on this disk only"
            say(f"{each.worktree}\n  {each.ref} ({where})" if each.ref else each.worktree)
            for problem in each.problems:
                say(f"  {problem}", "yellow")
        if result.error:
            say(f"Nothing was pushed. {result.error}", "red")
        remark("Bring one back:  towpath restore")
    sys.exit(0 if result.ok else 1)


@click.command()
@click.argument("name", type=TEXT, required=False)
@click.option("--to", "folder", type=click.Path(path_type=Path), help="A new folder. [default: beside the repository]")
@json_option
def restore(name: str | None, folder: Path | None, as_json: bool) -> None:
    """List the checkpoints, or bring one back as a new worktree."""
    project = Project()
    if name:
        result = saving.restore(project, name, folder)
        print_result(result, as_json, f"Restored {result.name} in {result.worktree}\nIt is unreviewed and unverified.")
        return
    found, error = saving.available(project)
    if error:
        remark(f"The remote could not be asked, so the list of its checkpoints may be out of date. {error}", "yellow")
    if as_json:
        print_json({"checkpoints": found})
        return
    for each in found:
        say(f"{each.name}  {spoken(time.time() - each.at)} old, {' and '.join(each.where)}")
    say(f"\nBring one back:  towpath restore {found[0].name}" if found else "There are no checkpoints.")

"""`towpath checkpoint` and `restore`."""

import sys
import time
from pathlib import Path

import click

from towpath.cli.arguments import TEXT, json_option
from towpath.cli.output import print_json, remark, say
from towpath.model.duration import spoken
from towpath.operations import checkpoint as operation
from towpath.operations import restore as restoring
from towpath.operations.project import Project


@click.command()
@click.option("--all", "everything", is_flag=True, help="Every worktree of the repository, whoever made it.")
@click.option("--no-push", is_flag=True, help="Keep the checkpoints on this disk.")
@json_option
def checkpoint(everything: bool, no_push: bool, as_json: bool) -> None:
    """Save this worktree's files as they are, and push them.

    Its index, HEAD and files are not touched. Ignored files are left out, and so is what the scanner objects to.
    Exits 1 if anything could not be saved or pushed.
    """
    result = operation.checkpoint(Project(), everything=everything, push=not no_push)
    if as_json:
        print_json(result)
    else:
        for each in result.saved:
            where = f"pushed to {result.remote}" if each.pushed else "on this disk only"
            say(f"{each.worktree}\n  {each.ref} ({where})" if each.ref else each.worktree)
            for problem in each.problems:
                say(f"  {problem}", "yellow")
        if result.error:
            say(f"The push failed: {result.error}", "red")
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
        result = restoring.restore(project, name, folder)
        print_json(result) if as_json else say(
            f"Restored {result.name} in {result.worktree}\nIt is unreviewed and unverified."
        )
        return
    found, error = restoring.available(project)
    if error:
        remark(f"The remote could not be asked, so its checkpoints are as last seen. {error}", "yellow")
    if as_json:
        print_json({"checkpoints": found})
        return
    for each in found:
        say(f"{each.name}  {spoken(time.time() - each.at)} old, {' and '.join(each.where)}")
    say(f"\nBring one back:  towpath restore {found[0].name}" if found else "There are no checkpoints.")

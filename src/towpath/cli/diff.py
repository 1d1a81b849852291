"""`towpath diff`."""

import click

from towpath.cli.arguments import json_option, reveal_option, ticket_argument
from towpath.cli.output import print_json, print_styled, remark, say, styled
from towpath.commands.project import Project
from towpath.commands.views import diff as operation
from towpath.commands.views.diff_files import File
from towpath.model import count

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@click.command()
@ticket_argument
@click.option("--stat", is_flag=True, help="Only the files, with the lines added and removed in each.")
@click.option("--since-rejection", is_flag=True, help="Only what has changed since you last sent it back.")
@reveal_option
@json_option
def diff(ticket_id: str, stat: bool, since_rejection: bool, reveal: bool, as_json: bool) -> None:
    """Show a ticket's change, whether unfinished, finished or landed."""
    project = Project()
    name = project.ticket(ticket_id).id
    result = operation.diff(
        project, name, None, "stat" if stat else "whole", since_rejection=since_rejection, reveal=reveal
    )
    if as_json:
        print_json(result)
        return
    if not result.files:
        remark(f"{name} has not changed since you sent it back." if since_rejection else f"{name} has no change.")
    elif stat:
        print_stat(result)
    else:
        for file in result.files:
            _print_file(file)
    if result.source == "draft":
        remark("This is a draft: the last checkpoint of an attempt that has not finished.")
    if result.masked:
        remark(f"What looks like a secret is masked. To see it:  towpath diff {name} --reveal", "yellow")
    if result.was_rejected and not since_rejection:
        remark(f"For what has changed since you sent it back:  towpath diff {name} --since-rejection")


def print_stat(result: operation.Diff, most: int | None = None) -> None:
    names = [f"{file.old_path} => {file.path}" if file.old_path else file.path for file in result.files[:most]]
    for name, file in zip(names, result.files, strict=False):
        lines = f"{styled(f'+{file.added:,}', 'green')} {styled(f'-{file.removed:,}', 'red')}"
        print_styled(f"  {styled(name.ljust(min(70, max(map(len, names)))))}  {'binary' if file.binary else lines}")
    say(f"  {count(result.total_files, 'file')} changed, +{result.added:,} -{result.removed:,}")


def _print_file(file: File) -> None:
    old, new = f"a/{file.old_path or file.path}", f"b/{file.path}"
    header = [f"diff --git {old} {new}"]
    if file.status == "added":
        header, old = [*header, f"new file mode {file.mode}"], "/dev/null"
    elif file.status == "deleted":
        header, new = [*header, f"deleted file mode {file.old_mode}"], "/dev/null"
    elif file.mode != file.old_mode:
        header += [f"old mode {file.old_mode}", f"new mode {file.mode}"]
    header += [f"rename from {file.old_path}", f"rename to {file.path}"] * bool(file.old_path)
    header += (
        [f"Binary files {old} and {new} differ"] if file.binary else [f"--- {old}", f"+++ {new}"] * bool(file.text)
    )
    say("\n".join(header), bold=True)
    if file.text:
        print_styled(
            "\n".join(styled(line, _COLOURS.get(line[:1])) for line in file.text.removesuffix("\n").split("\n"))
        )

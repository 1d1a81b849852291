"""`towpath add` and `edit`."""

import sys
from pathlib import Path

import click
from msgspec.structs import asdict

from towpath.cli.arguments import TEXT, TICKET, IssueId, json_option, ticket_argument
from towpath.cli.output import print_json, print_result, remark, say
from towpath.commands.project import Project
from towpath.commands.tickets import changes, write_sets
from towpath.core.editing import priority_of
from towpath.core.events import Edit
from towpath.model import Request, replace
from towpath.model.text import MOST_BODY

_body = click.option("--body", type=TEXT, help="What to do and how to tell that it is done; - reads standard input.")
_writes = click.option(
    "--writes",
    metavar="PATTERN",
    type=TEXT,
    multiple=True,
    help="A path or glob that it will change: from the root, or with ./ from here.",
)
_after = click.option("--after", type=TICKET, multiple=True, help="A ticket that must land first.")
_priority = click.option(
    "--priority", metavar="N", help="Higher goes first: a number, low, high or urgent. [default: 0]"
)
_accept = click.option("--accept", type=TEXT, metavar="COMMAND", help="A shell command that must pass on the result.")
_REFACTOR = "It changes no behaviour, so no test need fail without it."


def _body_of(body: str | None) -> str | None:
    return sys.stdin.buffer.read(4 * MOST_BODY + 4).decode("utf-8-sig", "replace") if body == "-" else body


def _blockers(after: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for names in after for name in names.replace(",", " ").split())


@click.command()
@click.argument("title", type=TEXT, required=False)
@click.option("--id", "ticket_id", type=TEXT, metavar="ID", help="Its id. [default: made from the title]")
@_body
@_writes
@_after
@_priority
@_accept
@click.option("--refactor", is_flag=True, help=_REFACTOR)
@click.option(
    "--from", "paths", type=click.Path(path_type=Path), multiple=True, help="A Markdown file, or a folder of them."
)
@click.option("--issue", "issues", type=IssueId(min=1), metavar="N", multiple=True, help="An issue of the forge.")
@click.option("--label", "labels", type=TEXT, multiple=True, help="Every open issue that a maintainer gave this label.")
@json_option
def add(
    title: str | None,
    ticket_id: str | None,
    body: str | None,
    writes: tuple[str, ...],
    after: tuple[str, ...],
    priority: str | None,
    accept: str | None,
    refactor: bool,
    paths: tuple[Path, ...],
    issues: tuple[str, ...],
    labels: tuple[str, ...],
    as_json: bool,
) -> None:
    """Queue a ticket, a folder of them or the forge's issues, and print the ids."""
    if [title is not None, bool(paths), bool(issues or labels)].count(True) != 1:
        raise click.UsageError("Give one of: a title, --from with a Markdown file or folder, or --issue and --label.")
    if title is None and (ticket_id or body or writes or after or priority or accept or refactor):
        raise click.UsageError("These options go with a title. Files and issues bring their own fields.")
    if ticket_id == "":
        raise click.UsageError("The id is empty. Leave --id out to have one made from the title.")
    if paths:
        result = changes.add_from(Project(), list(paths))
    elif title is None:
        from towpath.commands.tickets import issues as issue_reader

        result = issue_reader.add(Project(), issues, labels)
    else:
        project = Project()
        writes = write_sets.anchored(project.repo, Path.cwd(), writes)
        request = Request(
            title or "", ticket_id or "", _body_of(body) or "", writes, _blockers(after), priority_of(priority or "0")
        )
        result = changes.add(project, [replace(request, accept=accept or "", refactor=refactor)])
    if as_json:
        print_json({"id": result.ids[0] if len(result.ids) == 1 else None, **asdict(result)})
        return
    if result.ids:
        say("\n".join(result.ids))
    else:
        remark("No open issue has that label from a maintainer.")
    if result.edited or result.unchanged:
        remark(f"{len(result.added)} added, {len(result.edited)} updated, {len(result.unchanged)} already there.")


@click.command()
@ticket_argument
@click.option("--title", type=TEXT, help="A new title.")
@_body
@_writes
@_after
@click.option("--no-writes", is_flag=True, help="Clear the write-set.")
@click.option("--no-after", is_flag=True, help="Clear the blockers.")
@_priority
@_accept
@click.option("--refactor/--no-refactor", default=None, help=_REFACTOR)
@json_option
def edit(
    ticket_id: str,
    title: str | None,
    body: str | None,
    writes: tuple[str, ...],
    after: tuple[str, ...],
    no_writes: bool,
    no_after: bool,
    priority: str | None,
    accept: str | None,
    refactor: bool | None,
    as_json: bool,
) -> None:
    """Change a ticket that has not been built yet.

    --writes and --after replace the old lists. The title, the priority, --accept and --refactor can change at any time,
    and --accept '' removes the command.
    """
    project = Project()
    change = Edit(
        ticket_id,
        title,
        _body_of(body),
        write_sets.anchored(project.repo, Path.cwd(), writes) if writes or no_writes else None,
        _blockers(after) if after or no_after else None,
        None if priority is None else priority_of(priority),
        accept,
        refactor,
    )
    result = changes.edit(project, change)
    print_result(result, as_json, f"{result.id}: {result.message}")

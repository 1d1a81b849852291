"""`towpath add` and `edit`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec.structs import asdict

from towpath.cli.arguments import TEXT, TICKET, IssueId, json_option, ticket_argument
from towpath.cli.output import print_json, print_result, remark, say
from towpath.commands.project import Project
from towpath.commands.tickets import changes, queueing, write_sets
from towpath.commands.tickets.batch import Batch
from towpath.core.editing import priority_of
from towpath.core.events import Edit
from towpath.model import Request, listed, replace
from towpath.model.text import MOST_BODY

if TYPE_CHECKING:
    from towpath.backlogs.item import Split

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
    "--from",
    "paths",
    type=click.Path(allow_dash=True, path_type=Path),
    multiple=True,
    help="A ticket file, a backlog or a folder; - reads standard input.",
)
@click.option(
    "--split",
    type=click.Choice(["items", "headings", "none"]),
    help="Make a checklist into a ticket for each item, a ticket for each heading, or one ticket.",
)
@click.option(
    "--write-back/--no-write-back",
    default=None,
    help="Mark each item as finished in its backlog, in the commit that lands it.",
)
@click.option(
    "--issue", "issues", type=IssueId(min=1), metavar="ID", multiple=True, help="An issue of the forge, Linear or Jira."
)
@click.option("--label", "labels", type=TEXT, multiple=True, help="Every open issue that a maintainer gave this label.")
@click.option("--dry-run", is_flag=True, help="Show what would be queued, and change nothing.")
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
    split: "Split | None",
    write_back: bool | None,
    issues: tuple[str, ...],
    labels: tuple[str, ...],
    dry_run: bool,
    as_json: bool,
) -> None:
    """Queue a ticket, ticket files, a backlog or issues, and print the ids."""
    if [title is not None, bool(paths), bool(issues or labels)].count(True) != 1:
        raise click.UsageError("Give one of: a title, --from with a file or folder, or --issue and --label.")
    if title is None and (ticket_id or body or writes or after or priority or accept or refactor):
        raise click.UsageError("These options go with a title. Files and issues bring their own fields.")
    if ticket_id == "":
        raise click.UsageError("The id is empty. Leave --id out to have one made from the title.")
    if not paths and (split or write_back is not None):
        raise click.UsageError("--split and --write-back go with --from.")
    project = Project()
    if paths:
        from towpath.commands.tickets import sources

        wanted = sources.read(project, paths, split, write_back)
    elif title is None:
        from towpath.commands.tickets import issues as issue_reader

        wanted = issue_reader.read(project, issues, labels)
    else:
        writes = write_sets.anchored(project.repo, Path.cwd(), writes)
        request = Request(
            title or "", ticket_id or "", _body_of(body) or "", writes, _blockers(after), priority_of(priority or "0")
        )
        wanted = Batch([replace(request, accept=accept or "", refactor=refactor)])
    result, drafts = queueing.preview(project, wanted) if dry_run else (queueing.add(project, wanted), [])
    if as_json:
        more = {"left_out": wanted.left_out, "remarks": wanted.remarks} | ({"tickets": drafts} if dry_run else {})
        print_json({"id": result.ids[0] if len(result.ids) == 1 else None, **asdict(result), **more})
        return
    if lines := list(map(_described, drafts)) if dry_run else result.ids:
        say("\n".join(lines))
    for line in wanted.remarks:
        remark(line)
    added, edited, unchanged = len(result.added), len(result.edited), len(result.unchanged)
    if dry_run:
        remark(f"{added} would be added and {edited} updated, with {unchanged} already there. Nothing was changed.")
    elif edited or unchanged:
        remark(f"{added} added, {edited} updated, {unchanged} already there.")


def _described(draft: queueing.Draft) -> str:
    facts = {"after": listed(draft.after), "priority": draft.priority, "writes": listed(draft.writes)}
    return f"{draft.id}  {draft.title}" + "".join(f"\n    {name}: {fact}" for name, fact in facts.items() if fact)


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

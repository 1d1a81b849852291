"""`towpath digest`, `read` and `follow-up`."""

import shutil
import textwrap
from collections.abc import Iterable
from datetime import datetime

import click

from towpath.cli.arguments import TEXT, TICKET, json_option, past_moment
from towpath.cli.decisions import report
from towpath.cli.output import print_json, say
from towpath.commands.project import Project
from towpath.commands.tickets import changes
from towpath.commands.views import digest as operation
from towpath.commands.views import digest_text, follow_ups

_COLOURS = {"attention": "yellow", "command": "cyan"}


def width() -> int:
    return max(60, shutil.get_terminal_size((100, 24)).columns)


def print_lines(lines: Iterable[digest_text.Line]) -> None:
    for text, style in lines:
        say(text, _COLOURS.get(style), bold=style == "heading", dim=style == "quiet")


@click.command()
@click.option(
    "--since",
    metavar="WHEN",
    help="A duration, time or date: 3d, 22:00, 2027-01-31. By default, the 16 hours up to the last landing.",
)
@json_option
def digest(since: str | None, as_json: bool) -> None:
    """The night at a glance: what needs you, and what landed, riskiest first."""
    result = operation.digest(Project(), None if since is None else past_moment(since, datetime.now()))
    if as_json:
        print_json(result)
    else:
        print_lines(digest_text.whole(result, width()))


@click.command()
@click.argument("names", metavar="ID...", type=TICKET, nargs=-1, required=True)
@click.option("--undo", is_flag=True, help="Take the mark off.")
@json_option
def read(names: tuple[str, ...], undo: bool, as_json: bool) -> None:
    """Mark tickets as read. The mark goes when their work changes."""
    report(changes.mark_read(Project(), names, is_read=not undo), as_json, goes_on=False)


@click.command("follow-up")
@click.argument("names", metavar="[NAME]...", type=TEXT, nargs=-1)
@click.option("--drop", is_flag=True, help="Drop them instead.")
@json_option
def follow_up(names: tuple[str, ...], drop: bool, as_json: bool) -> None:
    """List the tickets that agents have proposed, or queue some.

    A name such as login:2 is one proposal, and a ticket's id stands for all of its proposals.
    """
    if names or drop:
        report(changes.settle_follow_ups(Project(), names, drop=drop), as_json, goes_on=not drop)
        return
    proposals = follow_ups.every(Project())
    if as_json:
        print_json(proposals)
        return
    for each in proposals.follow_ups:
        say(f"{each.id}  {each.title}", bold=True)
        say(textwrap.indent(f"{each.body}\nProposed by {each.by}.".strip(), "  "))
        say(f"  {each.command}\n", "cyan")
    if not proposals.follow_ups:
        say("No follow-up is proposed.")

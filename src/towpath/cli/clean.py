"""`towpath clean`."""

import sys
from functools import partial

import click

from towpath.cli.arguments import json_option
from towpath.cli.output import print_styled, print_with, remark, say, styled
from towpath.commands.project import Project
from towpath.commands.recovery import clean as operation
from towpath.engine.retention import NOUNS
from towpath.model import count, listed
from towpath.unsaved.records import Cleaning, Disposal, PastRetention

_HEADINGS = {
    "removed": ("Removed", "green"),
    "would_remove": ("Would remove", "green"),
    "kept": ("Kept", "yellow"),
    "failed": ("Failed", "red"),
}


@click.command()
@click.option("--all", "everything", is_flag=True, help="Also look at worktrees that Towpath did not make.")
@click.option("--apply", is_flag=True, help="Remove them. Without this, only list.")
@click.option("--pool", "with_pool", is_flag=True, help="Also the warm checkouts that are kept for the next run.")
@click.option(
    "--only-copies", is_flag=True, help="Also saved files and commits past their retention that are nowhere else."
)
@json_option
def clean(everything: bool, apply: bool, with_pool: bool, only_copies: bool, as_json: bool) -> None:
    """Reclaim finished worktrees and old logs, losing nothing.

    A worktree that is dirty, in use, locked or unreadable stays. Commits are kept under refs/towpath/archive, and
    ignored files that cannot be rebuilt are moved to an attic in the state folder.
    """
    result = operation.clean(
        Project(), everything=everything, apply=apply, with_pool=with_pool, only_copies=only_copies
    )
    flags = "--all " * everything + "--pool " * with_pool + "--only-copies " * only_copies
    print_with(partial(_print, flags=flags), result, as_json)
    if result.problems or any(item.action == "failed" for item in result.items):
        sys.exit(3)


def _print(result: Cleaning, flags: str) -> None:
    for action, (heading, colour) in _HEADINGS.items():
        if items := list({item.identity: item for item in result.items if item.action == action}.values()):
            say(f"{heading} ({len(items):,})", colour, bold=True)
            for item in items:
                _print_item(item)
            say()
    if result.past_retention:
        say("Past its retention", bold=True)
        for each in result.past_retention:
            _print_past(each)
        say()
    for problem in result.problems:
        remark(problem, "red")
    freed, actions = _size(result.freed_bytes), {item.action for item in result.items}
    if actions.union(each.action for each in result.past_retention).isdisjoint(("removed", "would_remove")):
        say("Nothing was removed." if result.applied else "This command has nothing to remove.")
    elif result.applied:
        say(f"Freed {freed}.")
    else:
        say(f"Nothing was removed yet. To free {freed}:  towpath clean {flags}--apply")
    if result.not_looked_at:
        say(f"To look at {count(result.not_looked_at, 'worktree')} that Towpath did not make:  towpath clean --all")


def _size(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"


def _print_past(past: PastRetention) -> None:
    heading, colour = _HEADINGS[past.action]
    what = f"{count(past.count, NOUNS[past.kind])} ({_size(past.bytes)})"
    say(f"  {heading} {what}" + " with contents that are nowhere else" * past.only_copies, colour)
    if past.only_copies:
        say(f"    {listed(past.names, 3)}", dim=True)
    if past.action == "kept":
        say("      towpath clean --only-copies --apply", "cyan")


def _print_item(item: Disposal) -> None:
    print_styled(f"  {item.kind} {styled(item.identity, bold=True)}: {styled(item.reason)}")
    if item.branch:
        say(f"    with the branch {item.branch}")
    if item.warning:
        say(f"    {item.warning}", "yellow")
    if item.saved:
        say(f"    {f'moved to {item.attic}' if item.attic else 'would move to the attic'}: {listed(item.saved)}")
    if item.archived:
        say(f"    commits kept at {listed(item.archived, 3)}", dim=True)
    if item.remedy:
        say(f"      {item.remedy}", "cyan")

"""`towpath clean`."""

import sys
from functools import partial

import click

from towpath.cli.arguments import json_option
from towpath.cli.output import print_styled, print_with, remark, say, styled
from towpath.commands.project import Project
from towpath.commands.recovery import clean as operation
from towpath.model import count, listed
from towpath.unsaved.records import Cleaning, Disposal

_HEADINGS = {
    "removed": ("Removed", "green"),
    "would_remove": ("Would remove", "green"),
    "kept": ("Kept", "yellow"),
    "failed": ("Failed", "red"),
}


@click.command()
@click.option("--all", "everything", is_flag=True, help="Also look at worktrees that Towpath did not make.")
@click.option("--apply", is_flag=True, help="Remove them. Without this, only list.")
@json_option
def clean(everything: bool, apply: bool, as_json: bool) -> None:
    """Reclaim finished worktrees, losing nothing.

    A worktree that is dirty, in use, locked or unreadable stays. Commits are kept under refs/towpath/archive, and
    ignored files that cannot be rebuilt are moved to an attic in the state folder.
    """
    result = operation.clean(Project(), everything=everything, apply=apply)
    print_with(partial(_print, everything=everything), result, as_json)
    if result.problems or any(item.action == "failed" for item in result.items):
        sys.exit(3)


def _print(result: Cleaning, everything: bool) -> None:
    for action, (heading, colour) in _HEADINGS.items():
        if items := [item for item in result.items if item.action == action]:
            say(f"{heading} ({len(items):,})", colour, bold=True)
            for item in items:
                _print_item(item)
            say()
    for problem in result.problems:
        remark(problem, "red")
    freed = f"{result.freed_bytes / 1e9:.1f} GB" if result.freed_bytes >= 1e9 else f"{result.freed_bytes / 1e6:.1f} MB"
    if not any(item.action in ("removed", "would_remove") for item in result.items):
        say("Nothing was removed." if result.applied else "There is nothing to remove.")
    elif result.applied:
        say(f"Freed {freed}.")
    else:
        say(f"Nothing was removed yet. To free {freed}:  towpath clean {'--all ' if everything else ''}--apply")
    if result.not_looked_at:
        say(f"To look at {count(result.not_looked_at, 'worktree')} that Towpath did not make:  towpath clean --all")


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

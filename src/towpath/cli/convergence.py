"""`towpath convergence`."""

import sys
from functools import partial
from pathlib import Path

import click

from towpath.cli.arguments import json_option
from towpath.cli.output import print_styled, print_with, say, styled
from towpath.commands.project import Project
from towpath.commands.recovery import convergence as operation
from towpath.model import UserError, count
from towpath.unsaved.records import EXIT_STATUS, Convergence, Holding

_HEADINGS = {
    "uncommitted": ("Uncommitted", "red"),
    "local_only": ("On no remote", "yellow"),
    "unknown": ("Could not be read", "magenta"),
    "published": ("On a remote", "green"),
    "integrated": ("Merged on a remote", "green"),
}


@click.command()
@click.option("--all", "everything", is_flag=True, help="Also list the work that is safe.")
@click.option("--fetch", is_flag=True, help="Ask the remotes what they hold now.")
@json_option
def convergence(everything: bool, fetch: bool, as_json: bool) -> None:
    """Whether any work exists on this disk only.

    Reads every worktree, branch, tag, stash, detached commit, submodule and nested repository, and changes none.
    Exits 0 if all of it is on a remote, 1 if some is not, and 3 if something could not be read.
    """
    try:
        result = operation.convergence(Project(), fetch=fetch)
    except UserError as problem:
        if problem.kind != "unmeasured":
            raise
        result = operation.unreadable(Path.cwd(), problem)
    print_with(partial(print_verdict, everything=everything), result, as_json)
    sys.exit(EXIT_STATUS[result.verdict])


def print_verdict(result: Convergence, *, everything: bool = False, subject: str = "All work") -> None:
    for disposition, (heading, colour) in _HEADINGS.items():
        group = [h for h in result.holdings if h.disposition == disposition and (everything or h.at_risk)]
        if group:
            say(f"{heading} ({len(group):,})", colour, bold=True)
            _print_group(group)
            say()
    for note in result.notes if everything or result.verdict != "converged" else ():
        say(note, dim=True)
    at_risk = count(sum(result.tallies.get(name, 0) for name in ("local_only", "uncommitted")), "place")
    unread = count(result.tallies.get("unknown", 0), "place")
    sentence, colour = {
        "converged": (f"{subject} is also on a remote, {result.as_of}.", "green"),
        "unconverged": (f"Work in {at_risk} exists only on this disk, {result.as_of}.", "red"),
        "unknown": (f"{unread} could not be read, so some work may exist only on this disk.", "magenta"),
    }[result.verdict]
    has_commands = any(holding.remedy for holding in result.holdings if holding.at_risk)
    say(
        sentence + " Run the commands above to save it." * (has_commands and result.verdict == "unconverged"),
        colour,
        bold=True,
    )


def _print_group(group: list[Holding]) -> None:
    """Holdings that one command would save stand together, above that command."""
    by_remedy: dict[str, list[Holding]] = {}
    for holding in group:
        by_remedy.setdefault(holding.remedy, []).append(holding)
    for remedy, holdings in by_remedy.items():
        for holding in holdings:
            within = f" in {holding.within}" if holding.within and holding.within not in holding.identity else ""
            evidence = "checked out here" if holding.follows and remedy and len(holdings) > 1 else holding.evidence
            print_styled(f"  {holding.kind} {styled(holding.identity, bold=True)}{styled(f'{within}: {evidence}')}")
        if remedy:
            say(f"      {remedy}", "cyan")

"""`towpath demo`."""

import sys
from contextlib import nullcontext

import click

from towpath.cli.arguments import json_option
from towpath.cli.foreground import cockpit, print_summary, run_in_foreground
from towpath.cli.output import print_json, remark, say
from towpath.core.events import Started
from towpath.demo import setup


@click.command()
@click.option("--keep", is_flag=True, help="Keep the repository, to look around in.")
@click.option("--open", "browse", is_flag=True, help="Watch it in the Cockpit, at a slower pace.")
@json_option
def demo(keep: bool, browse: bool, as_json: bool) -> None:
    """A full run on a throwaway repository, with scripted agents.

    The engine, git and the tests are real. It needs no key, network or git identity.
    """
    with setup.prepared(keep=keep, slowly=browse) as project, cockpit(project) if browse else nullcontext():
        remark(setup.INTRODUCTION)
        summary = run_in_foreground(project, Started())
        if as_json:
            print_json(summary)
        else:
            print_summary(summary)
            say("\nWhat went wrong on the way, and was put right without you", bold=True)
            for line in setup.recovered_failures(project):
                say(f"  {line}")
            say(f"\nThe repository is kept in {project.repo.root}" if keep else "")
            say("In your own repository:  towpath init")
    sys.exit(0 if summary.ok else 1)

"""`towpath demo`."""

import sys
import textwrap
from contextlib import nullcontext

import click

from towpath.cli import digest
from towpath.cli.arguments import json_option
from towpath.cli.foreground import cockpit, run_in_foreground
from towpath.cli.output import print_json, remark, say
from towpath.commands.project import Project
from towpath.commands.run.start import Summary
from towpath.commands.views import digest_text
from towpath.core.events import Started
from towpath.demo import setup
from towpath.model import count, spoken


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
            _print_ending(project, summary, is_kept=keep)
    sys.exit(0 if summary.ok else 1)


def _print_ending(project: Project, summary: Summary, *, is_kept: bool) -> None:
    say(f"\n{count(len(summary.landed), 'ticket')} landed in {spoken(summary.seconds)}.", bold=True)
    say("This went wrong on the way, and was put right without you:")
    for line in setup.recovered_failures(project):
        say(textwrap.fill(line, digest.width(), initial_indent="  - ", subsequent_indent="    "))
    if is_kept:
        say(f"\nThe repository is kept in {project.repo.root}")
    say("\nIn your own repository, begin with `towpath init`. In the morning, `towpath digest` shows this:\n")
    digest.print_lines(digest_text.whole(summary.digest, digest.width()))

"""`towpath rehearse`."""

import sys
import textwrap

import click

from towpath.cli.arguments import json_option
from towpath.cli.output import print_json, remark, say
from towpath.commands.project import Project
from towpath.commands.run import rehearse as operation
from towpath.commands.run.rehearse import Rehearsal, Replayed
from towpath.model import count, listed, spoken

NO_REPORT = "It gives no test report, so no evidence can be measured. Have it write JUnit XML to $TOWPATH_TEST_REPORT."


@click.command()
@click.option(
    "--commits", type=click.IntRange(1, 10_000), default=10, show_default=True, metavar="N", help="How many to replay."
)
@json_option
def rehearse(commits: int, as_json: bool) -> None:
    """Try setup and check, and replay the last commits as tickets.

    It shows the evidence that each commit would have had. No model is called, and your repository and tickets stay as
    they are. It exits 1 if the check does not pass on the base.
    """
    project = Project()
    remark("Running the check on the base three times, in a checkout of its own…")
    result = operation.rehearse(project, commits, (lambda _: None) if as_json else _show)
    if as_json:
        print_json(result)
    elif result.ok:
        doubtful = sum(bool(commit.concerns) for commit in result.commits)
        measured = sum(commit.measured for commit in result.commits)
        say(
            f"\nOf {count(len(result.commits), 'commit')}, {measured} could be measured, and {doubtful} had a concern.",
            bold=True,
        )
        say(f"Flaky: {listed(result.flaky, 20)}." if result.flaky else "No test was seen to be flaky.")
    sys.exit(0 if result.ok else 1)


def _show(news: Rehearsal | Replayed) -> None:
    if isinstance(news, Replayed):
        say(f"\n{news.commit[:10]}  {news.subject}", bold=True)
        say(f"  {news.summary}")
        for concern in news.concerns:
            say(f"  Concern: {concern.text}", "yellow")
        if news.protected:
            say(f"  It changes protected files, which needs your approval: {listed(news.protected)}.", "yellow")
    elif not news.ok:
        say(f"{news.problem} Nothing can land until that is mended: see `setup` and `check` in towpath.toml.", "red")
        say(textwrap.indent(news.log, "  "))
    else:
        if news.setup_seconds is not None:
            say(f"`setup` works, and took {spoken(news.setup_seconds)}.")
        say(f"`check` passes, and took {spoken(news.check_seconds)}.")
        say(f"It reports {count(news.tests, 'test')}." if news.tests else NO_REPORT, None if news.tests else "yellow")

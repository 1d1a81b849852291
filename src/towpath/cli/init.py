"""`towpath init`."""

import sys
import textwrap

import click

from towpath.cli.arguments import json_option
from towpath.cli.output import print_json, remark, say
from towpath.cli.rehearse import NO_REPORT
from towpath.commands.init import init as operation
from towpath.commands.init.init import Initialised
from towpath.commands.init.trial import Trial
from towpath.commands.project import Project
from towpath.model import count, spoken

_LOG_LINES = 20


@click.command()
@click.option("--force", is_flag=True, help="Replace an existing file. A copy is kept in the git folder.")
@click.option(
    "--try/--no-try",
    "should_try",
    default=None,
    help="Run setup and check in a fresh checkout, or do not. With neither, only a terminal is asked.",
)
@click.option("--no-sandbox", is_flag=True, help="Leave the sandbox off, even if the check would pass inside it.")
@json_option
def init(force: bool, should_try: bool | None, no_sandbox: bool, as_json: bool) -> None:
    """Write towpath.toml from what this repository and machine have.

    It reads the project's CI for setup and check. If it may try them, it turns the sandbox on where they pass inside
    it, and exits 1 if they do not pass at all.
    """
    project = Project()
    result = operation.init(project, force=force)
    if not as_json:
        _show_guesses(result)
    can_ask = sys.stdin.isatty() and sys.stdout.isatty() and sys.stderr.isatty() and not as_json
    if should_try is None and can_ask and result.written and operation.can_try(project):
        question = "\nRun `setup` and `check` now, in a fresh checkout? If the sandbox stops them, they run outside it."
        should_try = click.confirm(question.partition(" If")[0] if no_sandbox else question, default=True, err=True)
    if should_try:
        result = operation.tried(project, result, remark, may_confine=not no_sandbox)
    if as_json:
        print_json(result)
    else:
        _show_outcome(result)
    sys.exit(1 if result.trials and not result.trials[-1].ok else 0)


def _show_guesses(result: Initialised) -> None:
    news = f"Wrote {result.path}" if result.written else f"{result.path} is there already, and was left as it is."
    say(news, bold=True)
    for each in result.sources:
        say(f"\n{each.setting}, from {each.source}:\n{textwrap.indent(each.value, '  ')}")
    if result.left_out:
        say("\nLeft out of what CI does:")
    for line in result.left_out:
        say(f"  {line}")
    for warning in result.warnings:
        say(f"\n{warning}", "yellow")


def _show_outcome(result: Initialised) -> None:
    for trial in result.trials:
        _show_trial(trial)
    say(f"\n{result.sandbox_remark}", None if result.sandbox else "yellow")
    say(f"\nStages: {' → '.join(result.stages)}")
    for line in (result.check, *result.permissions, *result.pushes):
        say(f"  {line}")
    for backlog in result.backlogs:
        say(f"\n{backlog.path} is a backlog ({backlog.format}) with {count(backlog.open_items, 'open item')}.")
    steps = ["git add towpath.toml && git commit -m 'Set up Towpath'"] if result.written else []
    steps += [each.command for each in result.backlogs] or ['towpath add "What should change" --writes "src/**"']
    say("\nNext:  " + "\n       ".join((*steps, "towpath run")))


def _show_trial(trial: Trial) -> None:
    where = "In the sandbox" if trial.in_sandbox else "With no sandbox"
    if not trial.ok:
        say(f"\n{where}: {trial.problem}", "red")
        say(textwrap.indent("\n".join(trial.log.splitlines()[-_LOG_LINES:]), "  "))
        return
    setup = "" if trial.setup_seconds is None else f"`setup` took {spoken(trial.setup_seconds)}, and "
    say(f"\n{where}: {setup}`check` passed in {spoken(trial.check_seconds)}.", "green")
    if trial.tests:
        say(f"It reports {count(trial.tests, 'test')}: {trial.passed:,} passed, {trial.skipped:,} skipped.")
    else:
        say(NO_REPORT, "yellow")

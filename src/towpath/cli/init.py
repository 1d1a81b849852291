"""`towpath init`."""

import click

from towpath.cli.arguments import json_option
from towpath.cli.output import print_json, say
from towpath.commands.project import Project
from towpath.commands.settings import init as operation


@click.command()
@click.option("--force", is_flag=True, help="Replace an existing file. A copy is kept in the git folder.")
@json_option
def init(force: bool, as_json: bool) -> None:
    """Write towpath.toml from what this repository and machine have."""
    result = operation.init(Project(), force=force)
    if as_json:
        print_json(result)
        return
    news = f"Wrote {result.path}" if result.written else f"{result.path} is there already, and was left as it is."
    say(news, bold=True)
    say(f"\nStages: {' → '.join(result.stages)}")
    for line in (result.check, *result.permissions, *result.pushes):
        say(f"  {line}")
    for warning in result.warnings:
        say(f"\n{warning}", "yellow")
    steps = ["git add towpath.toml && git commit -m 'Set up Towpath'"] if result.written else []
    steps += ['towpath add "What should change" --writes "src/**"', "towpath run"]
    say("\nNext:  " + "\n       ".join(steps))

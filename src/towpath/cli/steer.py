"""`towpath pause`, `resume` and `stop`."""

from typing import Literal

import click

from towpath.cli.arguments import json_option
from towpath.cli.output import print_result
from towpath.commands.project import Project
from towpath.commands.run import steer as operation


def _send(order: Literal["pause", "resume", "drain", "stop"], as_json: bool) -> None:
    message = operation.steer(Project(), order)
    print_result({"message": message}, as_json, message)


@click.command()
@json_option
def pause(as_json: bool) -> None:
    """Start no more agents. Those at work finish their stage."""
    _send("pause", as_json)


@click.command()
@json_option
def resume(as_json: bool) -> None:
    """Undo `pause`."""
    _send("resume", as_json)


@click.command()
@click.option("--drain", is_flag=True, help="Let the started tickets finish first, and return at once.")
@json_option
def stop(drain: bool, as_json: bool) -> None:
    """Stop the engine and its agents. Their work is kept."""
    _send("drain" if drain else "stop", as_json)

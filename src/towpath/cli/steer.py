"""`towpath pause`, `resume` and `stop`."""

from typing import Literal

import click

from towpath.cli.arguments import json_option
from towpath.cli.output import print_json, say
from towpath.operations import steer as operation
from towpath.operations.project import Project


def _steer(order: Literal["pause", "resume", "drain", "stop"], as_json: bool) -> None:
    message = operation.steer(Project(), order)
    print_json({"message": message}) if as_json else say(message)


@click.command()
@json_option
def pause(as_json: bool) -> None:
    """Start no more agents. Those at work finish their stage."""
    _steer("pause", as_json)


@click.command()
@json_option
def resume(as_json: bool) -> None:
    """Undo `pause`."""
    _steer("resume", as_json)


@click.command()
@click.option("--drain", is_flag=True, help="Let the started tickets finish first, and return at once.")
@json_option
def stop(drain: bool, as_json: bool) -> None:
    """Stop the engine and its agents. Their work is kept."""
    _steer("drain" if drain else "stop", as_json)

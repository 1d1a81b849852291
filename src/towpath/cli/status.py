"""`towpath status`. `main` answers its usual forms by itself."""

import click

from towpath.cli.arguments import json_option
from towpath.cli.overview import print_status


@click.command()
@click.option("--all", "everything", is_flag=True, help="List every ticket, however many.")
@json_option
def status(everything: bool, as_json: bool) -> None:
    """What needs you, what is running, and why the rest is not."""
    print_status(everything=everything, as_json=as_json)

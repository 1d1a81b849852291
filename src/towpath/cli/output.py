"""Results go to standard output and commentary to standard error. All text passes through `plain` on its way."""

import os
import time

import click
import msgspec

from towpath.model.text import plain

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
COLOURS = {"needs_person": "yellow", "running": "cyan", "landed": "green", "failed": "red", "alert": "yellow"}


def styled(text: str, colour: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    """`plain` comes first, so the only escape sequences that reach a terminal are ours."""
    if os.environ.get("NO_COLOR") or not (colour or bold or dim):
        return plain(text)
    return click.style(plain(text), fg=colour, bold=bold or None, dim=dim or None)


def say(text: str = "", colour: str | None = None, *, bold: bool = False, dim: bool = False) -> None:
    click.echo(styled(text, colour, bold=bold, dim=dim))


def remark(text: str, colour: str | None = None) -> None:
    click.echo(styled(text, colour), err=True)


def print_json(value: object) -> None:
    click.echo(msgspec.json.encode(value))


def clock(moment: float) -> str:
    is_today = time.localtime(moment)[:3] == time.localtime()[:3]
    return time.strftime("%H:%M:%S" if is_today else "%b %d %H:%M", time.localtime(moment))


def spending(input_tokens: int, output_tokens: int, cost_usd: float | None) -> str:
    cost = "cost unknown" if cost_usd is None else f"${cost_usd:,.2f}"
    return f"{input_tokens:,} tokens in, {output_tokens:,} out, {cost}"

"""Results go to standard output and commentary to standard error. All text passes through `plain` on its way."""

import os
import sys
import time
from collections.abc import Callable
from typing import TypeVar

import click
import msgspec

from towpath.model import plain

T = TypeVar("T")
COLOURS = {"needs_person": "yellow", "running": "cyan", "landed": "green", "failed": "red", "alert": "yellow"}


def styled(text: str, colour: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    """`plain` comes first, so the only escape sequences that reach a terminal are ours."""
    if os.environ.get("NO_COLOR") or not (colour or bold or dim):
        return plain(text)
    return click.style(plain(text), colour, bold=bold or None, dim=dim or None)


def print_styled(line: str, *, as_remark: bool = False) -> None:
    """Only a terminal gets the styles."""
    if stream := sys.stderr if as_remark else sys.stdout:
        stream.write((line if stream.isatty() else plain(line)) + "\n")
        stream.flush()


def say(text: str = "", colour: str | None = None, *, bold: bool = False, dim: bool = False) -> None:
    print_styled(styled(text, colour, bold=bold, dim=dim))


def remark(text: str, colour: str | None = None) -> None:
    print_styled(styled(text, colour), as_remark=True)


def print_json(value: object) -> None:
    if sys.stdout:
        sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")
        sys.stdout.flush()


def print_result(document: object, as_json: bool, text: str, colour: str | None = None) -> None:
    if as_json:
        print_json(document)
    else:
        say(text, colour)


def print_with(printer: Callable[[T], None], document: T, as_json: bool) -> None:
    (print_json if as_json else printer)(document)


def clock(moment: float) -> str:
    is_today = time.localtime(moment)[:3] == time.localtime()[:3]
    return time.strftime("%H:%M:%S" if is_today else "%b %d %H:%M", time.localtime(moment))


def spending(input_tokens: int, output_tokens: int, cost_usd: float | None) -> str:
    cost = "cost unknown" if cost_usd is None else f"${cost_usd:,.2f}"
    return f"{input_tokens:,} tokens in, {output_tokens:,} out, {cost}"

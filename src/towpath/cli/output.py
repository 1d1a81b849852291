"""Results go to standard output and commentary to standard error. All text passes through `plain` on its way."""

import os
import sys
import time

import msgspec

from towpath.model.text import plain

COLOURS = {"needs_person": "yellow", "running": "cyan", "landed": "green", "failed": "red", "alert": "yellow"}
# click could do this, but `status` is printed without loading it.
_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "magenta": 35, "cyan": 36}


def styled(text: str, colour: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    """`plain` comes first, so the only escape sequences that reach a terminal are ours."""
    looks = [look for look in (colour, bold and "bold", dim and "dim") if look]
    if os.environ.get("NO_COLOR") or not looks:
        return plain(text)
    return "".join(f"\x1b[{_CODES[look]}m" for look in looks) + plain(text) + "\x1b[0m"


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


def clock(moment: float) -> str:
    is_today = time.localtime(moment)[:3] == time.localtime()[:3]
    return time.strftime("%H:%M:%S" if is_today else "%b %d %H:%M", time.localtime(moment))


def spending(input_tokens: int, output_tokens: int, cost_usd: float | None) -> str:
    cost = "cost unknown" if cost_usd is None else f"${cost_usd:,.2f}"
    return f"{input_tokens:,} tokens in, {output_tokens:,} out, {cost}"

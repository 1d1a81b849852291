"""`towpath serve` and `mcp`."""

import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import click

from towpath.cli.arguments import json_option
from towpath.cli.output import print_result, remark


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="[default: any free port]")
@click.option("--open", "browse", is_flag=True, help="Open the Cockpit in your browser.")
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="Listen here. [default: 127.0.0.1]")
@click.option("--allow-host", "names", multiple=True, metavar="NAME", help="Also answer to this name; repeatable.")
@json_option
def serve(port: int, browse: bool, host: str, names: tuple[str, ...], as_json: bool) -> None:
    """The Cockpit and the HTTP API, on loopback.

    Prints a link that holds the token: TOWPATH_TOKEN, or one made for this start. It starts no engine.
    """
    from towpath.api import guard, server

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    serving = server.in_background(Path.cwd(), port, host=host, names=names, browse=browse)
    with suppress(KeyboardInterrupt), serving as link:
        print_result({"link": link}, as_json, link)
        remark("The Cockpit is at this link. Whoever has it can decide for you. Ctrl-C ends the server.")
        if host not in guard.LOOPBACK:
            remark(f"Warning: {host} may be open to other machines, and nothing is encrypted.", "yellow")
        while True:
            time.sleep(0.5)  # not signal.pause(): the signal may go to another thread


@click.command()
@click.option(
    "--repo", type=click.Path(exists=True, file_okay=False, path_type=Path), help="[default: the current folder]"
)
def mcp(repo: Path | None) -> None:
    """The MCP server, on standard input and output.

    It lets an agent read the verdicts, queue tickets and wait for them. It cannot approve or answer anything.

    \b
    claude mcp add towpath -- towpath mcp
    codex mcp add towpath -- towpath mcp
    """
    import asyncio

    from towpath.api import mcp_server

    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a read of standard input cannot be cancelled
    asyncio.run(mcp_server.serve(repo and repo.absolute()))

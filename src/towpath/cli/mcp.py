"""`towpath mcp`."""

import signal
from pathlib import Path

import click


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

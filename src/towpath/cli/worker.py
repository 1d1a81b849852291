"""`towpath worker`."""

import time
from contextlib import suppress
from pathlib import Path

import click

from towpath.cli.output import clock, remark
from towpath.commands.settings.defaults import complete_temporal
from towpath.engine import executors
from towpath.model import Temporal

_FILE = click.Path(exists=True, dir_okay=False)
_USUAL = Temporal()


@click.command()
@click.option("--temporal", "address", required=True, metavar="ADDRESS", help="The Temporal server, as HOST:PORT.")
@click.option("--remote", required=True, metavar="URL", help="The git remote that the engine pushes checkpoints to.")
@click.option(
    "--dir",
    "folder",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="For its clone and checkouts.",
)
@click.option("--slots", type=click.IntRange(1, 1000), default=4, metavar="N", help="Attempts at once. [default: 4]")
@click.option("--namespace", default=_USUAL.namespace, show_default=True, metavar="NAME", help="Temporal's namespace.")
@click.option("--queue", default=_USUAL.queue, show_default=True, metavar="NAME", help="One for each repository.")
@click.option("--tls/--no-tls", default=None, help="[default: on with an API key or any --tls option]")
@click.option("--tls-ca", type=_FILE, help="The authority that signed the server's certificate.")
@click.option("--tls-cert", type=_FILE, help="This worker's certificate.")
@click.option("--tls-key", type=_FILE, help="Its private key.")
@click.option("--tls-server-name", metavar="NAME", help="The name in the server's certificate.")
def worker(remote: str, folder: Path, slots: int, tls: bool | None, **named: str | None) -> None:
    """Run attempts for an engine elsewhere.

    Agents get this process's environment, and so its logins. An API key for Temporal is read from TEMPORAL_API_KEY.
    Ctrl-C stops the agents and pushes their work, for another worker to go on with.
    """
    temporal = Temporal(tls=tls, **{name: value for name, value in named.items() if value})  # type: ignore[arg-type]
    temporal = complete_temporal(temporal)
    executors.require_temporal()
    from towpath.attempts.remote.worker import serve
    from towpath.attempts.remote.worker_directory import WorkerDirectory

    serve(WorkerDirectory(folder, remote, temporal, _say), slots)


def _say(text: str) -> None:
    with suppress(OSError):  # a closed terminal stops no work
        remark(f"{clock(time.time())} {text}")

"""Runs attempts for an engine on another machine."""

from collections.abc import Callable
from pathlib import Path

from towpath.engine import executors
from towpath.model.settings import Temporal


def work(temporal: Temporal, remote: str, folder: Path, slots: int, say: Callable[[str], None]) -> None:
    executors.require_temporal()
    from towpath.fleet import worker
    from towpath.fleet.depot import Depot

    worker.serve(Depot(folder, remote, temporal, say), slots)

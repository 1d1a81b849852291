"""Where attempts run: on this machine, or with [temporal] on workers."""

import importlib.util
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from towpath.attempts.folder import AttemptFolder
from towpath.attempts.local import Executor, LocalExecutor
from towpath.attempts.messages import AttemptRequest
from towpath.git import Repo
from towpath.model import Settings, UserError


def require_temporal() -> None:
    if importlib.util.find_spec("temporalio") is None:
        raise UserError(
            "Workers need Temporal's Python package, which is not installed.",
            'Install Towpath with its extra:  pip install ".[temporal]"',
        )


def executor_for(repo: Repo, settings: Settings) -> Executor:
    if settings.temporal is None:
        return LocalExecutor(repo)
    require_temporal()
    from towpath.attempts.remote.executor import TemporalExecutor

    return TemporalExecutor(repo, settings)


def on_workers(repo: Repo, keys: Iterable[str]) -> list[AttemptRequest]:
    folders = (AttemptFolder(repo.state_dir, key) for key in keys)
    return list(filter(None, (folder.request() for folder in folders if folder.is_on_a_worker())))


def check(repo: Repo, settings: Settings, keys: Iterable[str]) -> None:
    """Before a run. With attempts in flight the address has worked, so an outage is the engine's to wait out."""
    requests = on_workers(repo, keys)
    if any(_address(request.spec.settings) != _address(settings) for request in requests):
        raise UserError("Workers still have attempts from another [temporal].", "Put it back, or first:  towpath stop")
    if settings.temporal and not requests:
        require_temporal()
        from towpath.attempts.remote.temporal_client import TemporalClient

        with closing(TemporalClient(repo, settings.temporal)) as link:
            link.check()


def _address(settings: Settings) -> tuple[str, str] | None:
    return (settings.temporal.address, settings.temporal.namespace) if settings.temporal else None


def stop_without_engine(repo: Repo, keys: list[str]) -> None:
    """A supervisor here sees the request by itself. A worker must be told, and its work fetched."""
    for key in keys:
        AttemptFolder(repo.state_dir, key).ask_to_stop()
    if requests := on_workers(repo, keys):
        with closing(executor_for(repo, requests[0].spec.settings)) as executor, ThreadPoolExecutor(64) as pool:
            list(pool.map(lambda request: executor.run(request.spec.key, lambda: request.spec), requests))

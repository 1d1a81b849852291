"""Where attempts run: on this machine, or with [temporal] on workers."""

import importlib.util
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from towpath.git.repo import Repo
from towpath.model.order import Order
from towpath.model.problem import Problem
from towpath.model.settings import Settings
from towpath.workers.folder import AttemptFolder
from towpath.workers.local import Executor, LocalExecutor


def require_temporal() -> None:
    if importlib.util.find_spec("temporalio") is None:
        raise Problem(
            "Workers need Temporal's Python package, which is not installed.",
            'Install Towpath with its extra:  pip install ".[temporal]"',
        )


def executor_for(repo: Repo, settings: Settings) -> Executor:
    if settings.temporal is None:
        return LocalExecutor(repo)
    require_temporal()
    from towpath.fleet.executor import TemporalExecutor

    return TemporalExecutor(repo, settings)


def on_workers(repo: Repo, keys: Iterable[str]) -> list[Order]:
    folders = (AttemptFolder(repo.state, key) for key in keys)
    return [order for folder in folders if folder.is_on_a_worker() and (order := folder.order())]


def check(repo: Repo, settings: Settings, keys: Iterable[str]) -> None:
    """Before a run. With attempts in flight the address has worked, so an outage is the engine's to wait out."""
    orders = on_workers(repo, keys)
    if any(_address(order.spec.settings) != _address(settings) for order in orders):
        raise Problem("Workers still have attempts from another [temporal].", "Put it back, or first:  towpath stop")
    if settings.temporal and not orders:
        require_temporal()
        from towpath.fleet.link import Link

        with closing(Link(repo, settings.temporal)) as link:
            link.check()


def _address(settings: Settings) -> tuple[str, str] | None:
    return (settings.temporal.address, settings.temporal.namespace) if settings.temporal else None


def stop_without_engine(repo: Repo, keys: list[str]) -> None:
    """A supervisor here sees the request by itself. A worker must be told, and its work fetched."""
    for key in keys:
        AttemptFolder(repo.state, key).ask_to_stop()
    if orders := on_workers(repo, keys):
        with closing(executor_for(repo, orders[0].spec.settings)) as executor, ThreadPoolExecutor(64) as pool:
            list(pool.map(lambda order: executor.run(order.spec.key, lambda: order.spec), orders))

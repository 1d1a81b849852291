"""Runs attempts on workers, and on this machine those that cannot travel."""

from collections.abc import Callable
from contextlib import suppress

from towpath.fleet import strays
from towpath.fleet.link import Link
from towpath.fleet.voyage import Voyage
from towpath.git.repo import Repo
from towpath.git.runner import GitFailed
from towpath.model.attempt import Result, Spec
from towpath.model.order import Release
from towpath.model.settings import Settings
from towpath.model.ticket import Ticket
from towpath.rules import placement
from towpath.system import locks
from towpath.workers.folder import AttemptFolder
from towpath.workers.local import LocalExecutor


class TemporalExecutor:
    def __init__(self, repo: Repo, settings: Settings) -> None:
        assert settings.temporal is not None
        self._repo = repo
        self._settings = settings
        self._local = LocalExecutor(repo)
        self._afloat: set[str] = set()
        self.link = Link(repo, settings.temporal)

    def run(self, key: str, make_spec: Callable[[], Spec]) -> Result:
        folder = AttemptFolder(self._repo.state, key)
        order = folder.order()
        spec = order.spec if order else folder.spec() or make_spec()
        if not order and (folder.spec() or not placement.travels(spec)):
            return self._local.run(key, lambda: spec)
        folder.path.mkdir(parents=True, exist_ok=True)
        with locks.holding(folder.lock):
            if (result := folder.result()) is None:
                self._afloat.add(key)
                try:
                    voyage = Voyage(self._repo, spec, folder, self.link, lambda: len(self._afloat))
                    folder.write(result := voyage.run(order))
                finally:
                    self._afloat.discard(key)
            return result

    def stop(self, key: str) -> None:
        self._local.stop(key)

    def forget(self, key: str) -> None:
        self._local.forget(key)

    def release(self, ticket: Ticket) -> None:
        with suppress(GitFailed):  # the refs stay on the remote
            strays.collect(self._repo, self._settings.remote, ticket.id, None)
        message = Release(ticket.id, placement.portable_settings(self._settings))
        for worker in ticket.workers:
            self.link.release(f"{ticket.id}-{self._repo.identity}-{ticket.closed_at}", worker, message)

    def warm_up(self) -> None:
        """Few attempts run here, so none is waited for."""

    def close(self) -> None:
        self._local.close()
        self.link.close()

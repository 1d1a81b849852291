"""Runs attempts on workers, and on this machine those that cannot travel."""

from collections.abc import Callable
from contextlib import suppress

from towpath.attempts.folder import AttemptFolder
from towpath.attempts.local import LocalExecutor
from towpath.attempts.messages import ReleaseRequest
from towpath.attempts.remote import attempt_ref, placement
from towpath.attempts.remote.remote_attempt import RemoteAttempt
from towpath.attempts.remote.temporal_client import TemporalClient
from towpath.core import Ticket
from towpath.git import GitFailed, Repo
from towpath.model import Result, Settings, Spec
from towpath.system import locks


class TemporalExecutor:
    def __init__(self, repo: Repo, settings: Settings) -> None:
        assert settings.temporal is not None
        self._repo = repo
        self._settings = settings
        self._local = LocalExecutor(repo)
        self._in_flight: set[str] = set()
        self.client = TemporalClient(repo, settings.temporal)

    def run(self, key: str, make_spec: Callable[[], Spec]) -> Result:
        folder = AttemptFolder(self._repo.state_dir, key)
        request = folder.request()
        spec = request.spec if request else folder.spec() or make_spec()
        if not request and (folder.spec() or not placement.travels(spec)):
            return self._local.run(key, lambda: spec)
        folder.path.mkdir(parents=True, exist_ok=True)
        with locks.holding(folder.lock):
            result = folder.result()
            if result is None:
                self._in_flight.add(key)
                try:
                    attempt = RemoteAttempt(self._repo, spec, folder, self.client, lambda: len(self._in_flight))
                    result = attempt.run(request)
                    folder.write(result)
                finally:
                    self._in_flight.discard(key)
            return result

    def stop(self, key: str) -> None:
        self._local.stop(key)

    def forget(self, key: str) -> None:
        self._local.forget(key)

    def release(self, ticket: Ticket) -> None:
        with suppress(GitFailed):  # the refs stay on the remote
            attempt_ref.collect_orphans(self._repo, self._settings.checkpoint_remote, ticket.id, None)
        message = ReleaseRequest(ticket.id, placement.portable_settings(self._settings))
        for worker in ticket.checkout.workers:
            self.client.release(f"{ticket.id}-{self._repo.identity}-{ticket.closed_at}", worker, message)

    def close(self) -> None:
        self._local.close()
        self.client.close()

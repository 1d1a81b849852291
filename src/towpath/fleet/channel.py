"""One attempt's ref on the remote. The engine makes it, one worker moves it, and the engine deletes it.

Every write has a lease. Once the engine has deleted the ref, a worker that comes back late finds its lease broken.
"""

import itertools
import time
from collections.abc import Callable
from typing import TypeVar

from towpath.gate.publishing import upload_large_files
from towpath.git.remote_refs import FALLBACK, FETCH, NAMESPACE, LeaseLost, RemoteRefs
from towpath.git.repo import Repo
from towpath.git.runner import NETWORK_TIMEOUT, GitFailed
from towpath.model.settings import Temporal
from towpath.rules import voyages

T = TypeVar("T")


def patiently(
    step: Callable[[], T], temporal: Temporal, must_stop: Callable[[], bool], tell: Callable[[str], None]
) -> T:
    began = time.monotonic()
    for failures in itertools.count(1):
        try:
            return step()
        except GitFailed as error:
            waited = time.monotonic() - began
            if (pause := voyages.pause_after(failures, error.cause, waited, temporal, must_stop=must_stop())) is None:
                raise
            if failures == voyages.FAILURES_TO_TELL:
                tell(error.cause)
            time.sleep(pause)
    raise AssertionError


class Channel:
    def __init__(self, repo: Repo, remote: str, ref: str) -> None:
        self._repo = repo
        self._remote = remote
        self.ref = ref

    def read(self) -> str | None:
        """Fetches the commit that is there."""
        git, local = self._repo.git, f"{NAMESPACE}arriving/{self.ref.rpartition('/')[2]}"
        try:
            git.run(*FETCH, self._remote, f"+{self.ref}:{local}", timeout=NETWORK_TIMEOUT)
        except GitFailed as error:
            if "couldn't find remote ref" in error.cause:
                return None
            raise
        commit = git.resolve(local)
        git.run("update-ref", "-d", local)
        return commit

    def move(self, old: str, new: str | None) -> bool:
        """The caller has scanned `new`. None deletes the ref. Returns False if it is no longer at `old`."""
        if new:
            upload_large_files(self._repo, self._remote, new)
        try:
            said = RemoteRefs(self._repo, self._remote).try_push("", {self.ref: new}, {self.ref: old})
        except LeaseLost:
            return False
        if said:
            raise GitFailed(["push"], said)
        return True

    def set_aside(self, ticket: str, commit: str) -> str:
        """Keep work that the ticket went on without. Returns its ref, which `restore` lists."""
        prefix = FALLBACK if self.ref.startswith(FALLBACK) else NAMESPACE
        rescue = Channel(self._repo, self._remote, f"{prefix}rescued/{ticket}/{self.ref.rpartition('/')[2]}")
        rescue.move(rescue.read() or "", commit)
        return rescue.ref

"""One attempt's ref on the remote. The engine makes it, one worker moves it, and the engine deletes it.

Every write has a lease. Once the engine has deleted the ref, a worker that comes back late finds its lease broken.
"""

import itertools
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from towpath.attempts.folder import AttemptFolder
from towpath.attempts.messages import AttemptRequest
from towpath.attempts.remote import encryption, mirror, timeouts
from towpath.checkouts.workspace import Workspace
from towpath.checkpoints.publishing import upload_large_files
from towpath.git import NETWORK_TIMEOUT, GitFailed, Repo, snapshots
from towpath.git.remote_refs import FALLBACK, FETCH, NAMESPACE, LeaseLost, RemoteRefs
from towpath.model import Temporal, replace
from towpath.scanning import own_work
from towpath.system.files import names_in

T = TypeVar("T")


def with_retries(
    step: Callable[[], T], temporal: Temporal, must_stop: Callable[[], bool], tell: Callable[[str], None]
) -> T:
    began = time.monotonic()
    for failures in itertools.count(1):
        try:
            return step()
        except GitFailed as error:
            waited = time.monotonic() - began
            pause = timeouts.pause_after(failures, error.cause, waited, temporal, must_stop=must_stop())
            if pause is None:
                raise
            if failures == timeouts.FAILURES_TO_TELL:
                tell(error.cause)
            time.sleep(pause)
    raise AssertionError


class AttemptRef:
    """Callers name the commits of the work. Where the request has a key, the ref holds them encrypted."""

    def __init__(self, repo: Repo, remote: str, request: AttemptRequest) -> None:
        self._repo = repo
        self._remote = remote
        self._request = request
        self.ref = request.ref

    def read(self) -> str | None:
        """Fetches the commit that is there."""
        return self._opened(self._fetch())

    def _opened(self, commit: str | None) -> str | None:
        return encryption.unseal(self._repo.git, self._request.key, commit) if commit and self._request.key else commit

    def _fetch(self) -> str | None:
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
        request = self._request
        if new:
            upload_large_files(self._repo, self._remote, new)
        if request.key and old:
            lease = self._fetch()
            there = self._opened(lease)
            if there != old:
                return new is not None and there == new  # an earlier push went through, and its answer was lost
            old = lease or ""
        if request.key and new:
            new = encryption.seal(self._repo.git, request.key, new, request.floor, [request.envelope] if old else [])
        try:
            said = RemoteRefs(self._repo, self._remote).try_push("", {self.ref: new}, {self.ref: old})
        except LeaseLost:
            return False
        if said:
            raise GitFailed(["push"], said)
        return True

    def set_aside(self, commit: str) -> str:
        """Keep work that the ticket went on without. Returns its ref, which `restore` lists and needs no key for."""
        git, request, spec = self._repo.git, self._request, self._request.spec
        if request.key:
            base = snapshots.trailers_of(git, commit).get("Base", spec.base)
            commit = own_work.alone(git, spec.settings, spec.ticket, commit, base, request.floor).commit
        prefix = FALLBACK if self.ref.startswith(FALLBACK) else NAMESPACE
        ref = f"{prefix}rescued/{spec.ticket}/{self.ref.rpartition('/')[2]}"
        rescue = AttemptRef(self._repo, self._remote, replace(request, ref=ref, key=""))
        rescue.move(rescue.read() or "", commit)
        return ref


def _marks(repo: Repo, ticket: str) -> Path:
    return repo.state_dir / "strays" / ticket


def note_orphan(repo: Repo, request: AttemptRequest) -> None:
    """It ended while the remote was out of reach, so its ref may hold work that never arrived."""
    marks = _marks(repo, request.spec.ticket)
    marks.mkdir(parents=True, exist_ok=True)
    (marks / request.spec.key).touch()


def collect_orphans(repo: Repo, remote: str, ticket: str, workspace: Workspace | None) -> list[str]:
    """Bring that work into the worktree, unless that has changed since. Returns the refs of what was set aside."""
    marks, set_aside = _marks(repo, ticket), []
    for key in names_in(marks):
        if request := AttemptFolder(repo.state_dir, key).request():
            ref = AttemptRef(repo, remote, request)
            while commit := ref.read():
                if commit != request.envelope and workspace and not mirror.is_ahead(workspace):
                    mirror.become(workspace, commit)
                elif commit != request.envelope:
                    set_aside.append(ref.set_aside(commit))
                if ref.move(commit, None):
                    break
        (marks / key).unlink()
    return set_aside

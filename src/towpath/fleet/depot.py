"""A worker's folder: its clone, its checkouts and its attempts."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from towpath.git import worktrees
from towpath.git.repo import Repo
from towpath.git.runner import Git, GitFailed
from towpath.model.attempt import Spec
from towpath.model.order import Order
from towpath.model.problem import Problem
from towpath.model.record import replace
from towpath.model.settings import Settings, Temporal
from towpath.system import locks
from towpath.system.files import names_in
from towpath.workers.folder import AttemptFolder
from towpath.workers.local import LocalExecutor

REMOTE = "origin"
_SETTLED = "settled"


class Depot:
    def __init__(self, folder: Path, url: str, temporal: Temporal, say: Callable[[str], None]) -> None:
        folder = folder.resolve()
        folder.mkdir(parents=True, exist_ok=True)
        if locks.acquire(folder / "worker.lock", wait=False) is None:  # held until this process ends
            raise Problem(f"Another worker is using {folder}.", "Give each its own --dir.", kind="refused")
        clone = _cloned(folder, os.path.abspath(url) if os.path.exists(url) else url)
        self.repo = Repo(clone, clone / ".git")
        self.repo.home = folder / "checkouts"
        self.repo.home.mkdir(exist_ok=True)
        self.name = f"{os.uname().nodename}-{self.repo.identity}"
        self.executor = LocalExecutor(self.repo)
        self.say = say
        self.temporal = replace(temporal, tls_key=temporal.tls_key and os.path.abspath(temporal.tls_key))

    def localised(self, settings: Settings) -> Settings:
        checkpoint = replace(settings.checkpoint, push=True)
        return replace(settings, remote=REMOTE, checkpoint=checkpoint, temporal=self.temporal)

    def follow_base(self, spec: Spec) -> None:
        """For an agent that compares with the base by name, and for the merge drivers of a repair."""
        ref, commit = f"refs/heads/{spec.settings.base}", spec.update_to or spec.base
        with self.repo.locked("base") as git:
            tip = git.resolve(ref)
            if tip != commit and (tip is None or git.is_ancestor(tip, commit)):
                git.run("update-ref", "-m", "towpath: follow", ref, commit)
            if spec.update_to:
                git.run("checkout", "-q", "--detach", commit, check=False)

    def settle(self, folder: AttemptFolder) -> None:
        (folder.path / _SETTLED).touch()

    def unsettled(self) -> list[Order]:
        """The orders whose work never reached the remote. A checkout holds only the latest of its ticket."""
        folders = [AttemptFolder(self.repo.state, path.name) for path in self.repo.state.glob("attempts/*")]
        started = [folder for folder in folders if (folder.path / "spec.json").exists()]
        started.sort(key=lambda folder: (folder.path / "spec.json").stat().st_mtime)
        orders = [(order, folder) for folder in started if (order := folder.order())]
        latest = {order.spec.ticket if order.checkpoint else order.id: (order, folder) for order, folder in orders}
        return [order for order, folder in latest.values() if not (folder.path / _SETTLED).exists()]


def _cloned(folder: Path, url: str) -> Path:
    clone, partial = folder / "clone", folder / ".cloning"
    if (clone / ".git").is_dir():
        if Git(clone).maybe("config", "towpath.worker") is None:
            raise Problem(f"{clone} is a repository that no worker made.", "Give --dir an empty folder.")
        Git(clone).run("remote", "set-url", "--", REMOTE, url)
        return clone
    if names_in(clone):
        raise Problem(
            f"{clone} has files in it, and the worker's clone must go there.",
            "Move them away, start the worker, then put them back.",
        )
    worktrees.delete_folder(partial)
    try:
        Git(folder).run("clone", "-q", "--no-local", "-o", REMOTE, "-c", "towpath.worker=true", "--", url, str(partial))
    except GitFailed as error:
        cause = re.sub(r"(?<=://)[^/@\s]+@", "", error.cause)
        raise Problem(f"The remote cannot be cloned. {cause}", "Check --remote, and this machine's access.") from None
    Git(partial).run("checkout", "-q", "--detach", check=False)
    return partial.rename(clone)

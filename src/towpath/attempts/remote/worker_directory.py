"""A worker's folder: its clone, its attempts, and its checkouts until their tickets close."""

import os
import re
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from towpath.attempts.folder import AttemptFolder
from towpath.attempts.local import LocalExecutor
from towpath.attempts.messages import AttemptRequest, ReleaseRequest
from towpath.checkouts import recycling, store
from towpath.checkouts.workspace import Workspace
from towpath.git import Git, GitFailed, Repo, worktrees
from towpath.model import Settings, Spec, Temporal, UserError, checkpoint_ref, globs, replace
from towpath.model.attempt import spec_for
from towpath.system import locks
from towpath.system.files import make_private, names_in, stat_of
from towpath.unsaved import archive, places, reclaiming, removal
from towpath.unsaved.reclaim import RemovalOptions, reclaim
from towpath.unsaved.survey import repository_of

REMOTE = "origin"
_SETTLED = "settled"


class WorkerDirectory:
    def __init__(self, folder: Path, url: str, temporal: Temporal, say: Callable[[str], None]) -> None:
        folder = folder.resolve()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if locks.acquire(folder / "worker.lock", wait=False) is None:  # held until this process ends
            raise UserError(f"Another worker is using {folder}.", "Give each its own --dir.", kind="refused")
        clone = _cloned(folder, os.path.abspath(url) if os.path.exists(url) else url)
        self.repo = Repo(clone, clone / ".git")
        self.repo.home = folder / "checkouts"
        for own in (clone, self.repo.home):  # `folder` may have been there, with other things in it
            make_private(own)
        self.name = f"{os.uname().nodename}-{self.repo.identity}"
        self.executor = LocalExecutor(self.repo)
        self.say = say
        self.temporal = replace(temporal, tls_key=temporal.tls_key and os.path.abspath(temporal.tls_key))

    def localised(self, settings: Settings) -> Settings:
        checkpoint = replace(settings.checkpoint, push=True, remote="")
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

    def delete_old_logs(self, longest: float) -> None:
        for mark in self.repo.state_dir.glob(f"attempts/*/{_SETTLED}"):
            if (found := stat_of(mark)) and time.time() - found.st_mtime > longest:
                worktrees.delete_folder(mark.parent)

    def unsettled(self) -> list[AttemptRequest]:
        """The requests whose work never reached the remote. A checkout holds only the latest of its ticket."""
        folders = [AttemptFolder(self.repo.state_dir, path.name) for path in self.repo.state_dir.glob("attempts/*")]
        started = [folder for folder in folders if (folder.path / "spec.json").exists()]
        started.sort(key=lambda folder: (folder.path / "spec.json").stat().st_mtime)
        requests = [(folder.request(), folder) for folder in started]
        known = [(request, folder) for request, folder in requests if request]
        latest = {each.spec.ticket if each.checkpoint else each.id: (each, folder) for each, folder in known}
        return [request for request, folder in latest.values() if not (folder.path / _SETTLED).exists()]


def _cloned(folder: Path, url: str) -> Path:
    clone, partial = folder / "clone", folder / ".cloning"
    if (clone / ".git").is_dir():
        if Git(clone).maybe("config", "towpath.worker") is None:
            raise UserError(f"{clone} is a repository that no worker made.", "Give --dir an empty folder.")
        Git(clone).run("remote", "set-url", "--", REMOTE, url)
        return clone
    if names_in(clone):
        raise UserError(
            f"{clone} has files in it, and the worker's clone must go there.",
            "Move them away, start the worker, then put them back.",
        )
    worktrees.delete_folder(partial)
    make_private(partial)
    try:
        Git(folder).run("clone", "-q", "--no-local", "-o", REMOTE, "-c", "towpath.worker=true", "--", url, str(partial))
    except GitFailed as error:
        cause = re.sub(r"(?<=://)[^/@\s]+@", "", error.cause)
        raise UserError(f"The remote cannot be cloned. {cause}", "Check --remote, and this machine's access.") from None
    Git(partial).run("checkout", "-q", "--detach", check=False)
    return partial.rename(clone)


def release_worktree(directory: WorkerDirectory, message: ReleaseRequest) -> None:
    """Whatever is in it goes to an archive ref or to the attic first."""
    repo, ticket, settings = directory.repo, message.ticket, directory.localised(message.settings)
    removal.resume(repo)
    directory.delete_old_logs(settings.retention.logs)
    branch = f"refs/heads/towpath/{ticket}"
    tip = repo.git.resolve(branch)
    if not (tip and repo.checkouts.of_ticket(ticket).exists()):
        return
    workspace = Workspace(repo, replace(spec_for("update", ticket, settings, tip), subject="What was left"))
    with closing(workspace):
        workspace.open()
        _release(directory, workspace)


def _release(directory: WorkerDirectory, workspace: Workspace) -> None:
    repo, ticket, checkout = directory.repo, workspace.spec.ticket, workspace.checkout
    workspace.give_up_operations()
    workspace.commit()
    repository, name, reuse = repository_of(repo), archive.name_for(ticket), recycling.reuse_of(checkout)
    left = tuple(map(globs.literal, checkout.notes.left)) if checkout.notes else ()
    made = reclaiming.Made(checkout.settings.copy, left)
    complaint = "" if reuse else checkout.tear_down()
    place = places.at(repository, str(checkout.path))
    assert place is not None
    terms = RemovalOptions(leave_out=checkout.leave_out(), made=made, patience=3, reuse=reuse)
    done = reclaim(repo, repository, place, name, "", terms)
    if not checkout.path.exists():
        checkout.forget()
        store.unassign(checkout.path)
    if done.action == "removed":
        archive.retire(repo, repository, repository.resolve_all((checkpoint_ref(ticket), workspace.branch)), name)
    if complaint or done.action != "removed":
        directory.say(f"{ticket}: {complaint or f'its worktree is kept: {done.reason}'}")

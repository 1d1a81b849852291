"""Attempts that ended while the remote was out of reach. Their refs may hold work that never arrived."""

from pathlib import Path

from towpath.fleet.channel import Channel
from towpath.git.repo import Repo
from towpath.model.order import Order
from towpath.system.files import names_in
from towpath.workers import mirror
from towpath.workers.folder import AttemptFolder
from towpath.workers.workspace import Workspace


def _marks(repo: Repo, ticket: str) -> Path:
    return repo.state / "strays" / ticket


def note(repo: Repo, order: Order) -> None:
    marks = _marks(repo, order.spec.ticket)
    marks.mkdir(parents=True, exist_ok=True)
    (marks / order.spec.key).touch()


def collect(repo: Repo, remote: str, ticket: str, workspace: Workspace | None) -> list[str]:
    """Bring that work into the worktree, unless that has changed since. Returns the refs of what was set aside."""
    marks, set_aside = _marks(repo, ticket), []
    for key in names_in(marks):
        if order := AttemptFolder(repo.state, key).order():
            channel = Channel(repo, remote, order.ref)
            while commit := channel.read():
                if commit != order.envelope and workspace and not mirror.is_ahead(workspace):
                    mirror.become(workspace, commit)
                elif commit != order.envelope:
                    set_aside.append(channel.set_aside(ticket, commit))
                if channel.move(commit, None):
                    break
        (marks / key).unlink()
    return set_aside

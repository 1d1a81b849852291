"""Steering a running engine."""

from typing import Literal

from towpath.attempts.folder import AttemptFolder
from towpath.commands.project import Project
from towpath.core.events import Steer
from towpath.engine import engine_lock
from towpath.model import UserError
from towpath.system import locks


def steer(project: Project, order: Literal["pause", "resume", "drain", "stop"]) -> str:
    """`stop` returns once everything has stopped. It also stops agents that outlived their engine."""
    repo = project.repo
    project.refuse_inside_attempt("steer the engine")
    folders = [AttemptFolder(repo.state_dir, key) for key in project.state.jobs]
    live = [folder for folder in folders if folder.is_live() or folder.is_on_a_worker()]
    if project.engine is None and order in ("pause", "resume"):
        raise UserError(
            f"No engine is running, so there is none to {order}.", "Start one:  towpath run", kind="refused"
        )
    if project.engine is None and not (order == "stop" and live):
        return "No engine is running."
    if project.engine is None:
        project.submit(Steer("stop"))
        for folder in live:
            with locks.holding(folder.lock, shared=True):
                pass
        return "No engine was running, but its agents were. They are stopped, and their work is kept."
    text = project.submit(Steer(order)).notes[-1].text
    if order == "stop":
        engine_lock.wait_until_gone(repo)
        return "Stopped. The agents' work is kept; `towpath run` goes on from there."
    return text

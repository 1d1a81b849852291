"""Steering a running engine."""

from typing import Literal

from towpath.engine import presence
from towpath.model.event import Steer
from towpath.model.problem import Problem
from towpath.operations.project import Project
from towpath.system import locks
from towpath.workers.folder import AttemptFolder


def steer(project: Project, order: Literal["pause", "resume", "drain", "stop"]) -> str:
    """`stop` returns once everything has stopped. It also stops agents that outlived their engine."""
    repo = project.repo
    project.refuse_inside_attempt("steer the engine")
    folders = [AttemptFolder(repo.state, key) for key in project.world.jobs]
    live = [folder for folder in folders if folder.is_live() or folder.is_on_a_worker()]
    if project.engine is None and order in ("pause", "resume"):
        raise Problem(f"No engine is running, so there is none to {order}.", "Start one:  towpath run", kind="refused")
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
        presence.wait_until_gone(repo)
        return "Stopped. The agents' work is kept; `towpath run` goes on from there."
    return text

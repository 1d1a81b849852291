"""A person takes a ticket from its agent for a while, in the agent's own session."""

import os
import signal
import subprocess
from pathlib import Path
from typing import NamedTuple

from towpath.agents import catalog
from towpath.git import runner, worktrees
from towpath.model.event import Decide
from towpath.model.problem import Problem
from towpath.operations.project import Project
from towpath.system import locks
from towpath.workers.checkout import Checkout
from towpath.workers.folder import AttemptFolder


class Seat(NamedTuple):
    ticket: str
    worktree: Path
    argv: list[str]
    env: dict[str, str]


def take(project: Project, name: str, *, shell: bool = False) -> Seat:
    """Returns once the ticket's agent has stopped."""
    project.refuse_inside_attempt("take a ticket over")
    repo, settings, ticket = project.repo, project.settings, project.ticket(name)
    worktree = Path(ticket.worktree or repo.ticket_worktree(ticket.id))
    if not ticket.closed and worktrees.git_dir_of(worktree) is None:
        raise Problem(
            f"{ticket.id} has no worktree yet, so there is nothing to take over.",
            f"Change it instead:  towpath edit {ticket.id}",
        )
    job = project.submit(Decide(ticket.id, "takeover")).world.tickets[ticket.id].job
    session = None if settings.temporal else ticket.sessions.get("build")  # a worker's sessions stay with it
    if job:
        folder = AttemptFolder(repo.state, job)
        folder.ask_to_stop()
        with locks.holding(folder.lock, shared=True):
            progress = folder.progress()
        session = progress.session if progress and progress.session and progress.checkout == str(worktree) else session
    agent = settings.agents.get(session.agent if session else settings.stage["build"].agent)
    argv = catalog.interactive(agent, session.id if session else None) if agent and not shell else None
    notes = Checkout(repo, worktree, settings).notes
    env = {**runner.environment(), **(agent.env if agent else {}), "PWD": str(worktree)}
    env |= {"TOWPATH_PORT": str(notes.port)} if notes else {}
    return Seat(ticket.id, worktree, argv or [os.environ.get("SHELL") or "/bin/sh"], env)


def sit(project: Project, seat: Seat) -> bool:
    """Run the session, then hand the ticket back. Returns whether it was still the person's to hand back."""
    earlier = signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is meant for the session
    try:
        subprocess.run(seat.argv, cwd=seat.worktree, env=seat.env)
    finally:
        signal.signal(signal.SIGINT, earlier)
        ask = project.ticket(seat.ticket).ask
        if is_held := ask is not None and ask.kind == "takeover":
            project.submit(Decide(seat.ticket, "retry"))
    return is_held

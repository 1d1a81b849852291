"""A person takes a ticket from its agent for a while, in the agent's own session."""

import os
import signal
import subprocess
from pathlib import Path
from typing import NamedTuple

from towpath.agents.registry import ADAPTERS
from towpath.attempts.folder import AttemptFolder
from towpath.checkouts import moving
from towpath.checkouts.checkout import Checkout
from towpath.checkouts.pool import Pool
from towpath.checkouts.recipe import Recipe
from towpath.checkouts.turn import Turn
from towpath.commands.project import Project
from towpath.core import Ticket, advice
from towpath.core.events import Decide
from towpath.git import runner, worktrees
from towpath.model import Session, UserError
from towpath.system import locks


class TakeoverSession(NamedTuple):
    ticket: str
    worktree: Path
    argv: list[str]
    env: dict[str, str]


def take(project: Project, name: str, *, shell: bool = False) -> TakeoverSession:
    """Returns once the ticket's agent has stopped."""
    project.refuse_inside_attempt("take a ticket over")
    repo, settings, ticket = project.repo, project.settings, project.ticket(name)
    if not ticket.closed and worktrees.git_dir_of(repo.checkouts.of_ticket(ticket.id, ticket.checkout.path)) is None:
        raise UserError(
            f"{ticket.id} has no worktree yet, so there is nothing to take over.",
            advice.to_tell(ticket),
        )
    job = project.submit(Decide(ticket.id, "takeover")).state.tickets[ticket.id].job
    session = None if settings.temporal else ticket.checkout.sessions.get("build")  # a worker's sessions stay with it
    if job:
        folder = AttemptFolder(repo.state_dir, job)
        folder.ask_to_stop()
        with locks.holding(folder.lock, shared=True):
            progress = folder.progress()
        session = progress.session if progress and progress.session and job.endswith("-write") else session
    worktree = _hold(project, ticket, session)
    session = session if session and session.folder in ("", str(worktree)) else None
    agent = settings.agents.get(session.agent if session else settings.stage["build"].agent)
    argv = ADAPTERS[agent.kind].interactive(agent, session.id if session else None) if agent and not shell else None
    notes = Checkout(repo, worktree, settings).notes
    env = {**runner.environment(), **(agent.env if agent else {}), "PWD": str(worktree)}
    env |= {"TOWPATH_PORT": str(notes.port)} if notes else {}
    return TakeoverSession(ticket.id, worktree, argv or [os.environ.get("SHELL") or "/bin/sh"], env)


def _hold(project: Project, ticket: Ticket, session: Session | None) -> Path:
    """It stays where it is until this process ends. One that left the pool gets an environment, if one is at hand."""
    repo, settings = project.repo, project.settings
    checkout = Checkout(repo, repo.checkouts.hold(ticket.id, ticket.checkout.path).path, settings)
    if checkout.notes and checkout.notes.was_moved and ticket.work:
        writers, known = Pool(repo, "write", Recipe(repo, settings), Turn(settings)), session.folder if session else ""
        if taken := writers.take_now(ticket.work.head, prefer=Path(known).name, only_warm=True):
            if moving.move_in(checkout, taken.checkout):
                return taken.checkout.path
            taken.lease.release()
    return checkout.path


def run_session(project: Project, session: TakeoverSession) -> bool:
    """Run the session, then hand the ticket back. Returns whether it was still the person's to hand back."""
    earlier = signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is meant for the session
    try:
        subprocess.run(session.argv, cwd=session.worktree, env=session.env)
    finally:
        signal.signal(signal.SIGINT, earlier)
        ask = project.ticket(session.ticket).question
        is_held = ask is not None and ask.kind == "takeover"
        if is_held:
            project.submit(Decide(session.ticket, "retry"))
    return is_held

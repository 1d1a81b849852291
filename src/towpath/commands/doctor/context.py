"""What the examinations share. Each thing is read once, and only if one of them asks."""

import os
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import psutil

from towpath.commands.doctor.health import Severity
from towpath.commands.project import Project
from towpath.commands.recovery import convergence
from towpath.commands.settings import settings_file
from towpath.core import Ticket
from towpath.model import Settings, UserError
from towpath.system.processes import UNREADABLE
from towpath.unsaved.records import Convergence
from towpath.unsaved.remedies import quoted


class Observation(NamedTuple):
    status: Severity
    evidence: str
    remedy: str = ""


class ProcessInfo(NamedTuple):
    pid: int
    name: str
    started: float
    folder: str
    env: dict[str, str]


class DoctorContext:
    def __init__(self, project: Project) -> None:
        self.project = project
        repo = self.repo = project.repo
        self.checkouts = repo.checkouts if repo.has_identity else None
        self.settings_path = settings_file.locate(repo)
        self.edit_settings = f"${{EDITOR:-vi}} {quoted(str(self.settings_path))}"
        self.bad_settings: UserError | None = None
        try:
            self.settings = settings_file.load(repo)
        except UserError as problem:
            self.bad_settings = problem
            remote = repo.default_remote()
            self.settings = Settings(base=repo.default_base(remote), remote=remote)

    @cached_property
    def verdict(self) -> Convergence:
        return convergence.convergence(self.project)

    @cached_property
    def open_tickets(self) -> dict[str, Ticket]:
        """Empty if they cannot be read, which has an examination of its own."""
        try:
            return self.project.state.tickets
        except UserError:
            return {}

    @cached_property
    def processes(self) -> list[ProcessInfo]:
        """The others that this user may look at."""
        found = []
        for process in psutil.process_iter():
            with suppress(*UNREADABLE):
                if process.pid != os.getpid() and process.status() != psutil.STATUS_ZOMBIE:
                    started, env = process.create_time(), process.environ()
                    found.append(ProcessInfo(process.pid, process.name(), started, process.cwd(), env))
        return found

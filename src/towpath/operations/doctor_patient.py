"""What the examinations share. Each thing is read once, and only if one of them asks."""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import psutil

from towpath.model.holding import Convergence
from towpath.model.problem import Problem
from towpath.model.settings import Settings
from towpath.model.ticket import Ticket
from towpath.operations import convergence, settings_file
from towpath.operations.project import Project
from towpath.rules.health import Status
from towpath.rules.remedies import quoted


class Note(NamedTuple):
    status: Status
    evidence: str
    remedy: str = ""


class Running(NamedTuple):
    pid: int
    name: str
    started: float
    folder: str
    env: dict[str, str]


class Patient:
    def __init__(self, project: Project) -> None:
        self.project = project
        repo = self.repo = project.repo
        self.home: Path | None = repo.home if (repo.state / "id").is_symlink() else None  # asking would make one
        self.settings_path = settings_file.locate(repo)
        self.edit_settings = f"${{EDITOR:-vi}} {quoted(str(self.settings_path))}"
        self.bad_settings: Problem | None = None
        try:
            self.settings = settings_file.load(repo)
        except Problem as problem:
            self.bad_settings = problem
            remote = repo.default_remote()
            self.settings = Settings(base=repo.default_base(remote), remote=remote)

    @cached_property
    def held(self) -> Convergence:
        return convergence.convergence(self.project)

    @cached_property
    def open_tickets(self) -> dict[str, Ticket]:
        """Empty if they cannot be read, which has an examination of its own."""
        try:
            return self.project.world.tickets
        except Problem:
            return {}

    @cached_property
    def processes(self) -> list[Running]:
        """The others that this user may look at."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if process.pid != os.getpid() and process.status() != psutil.STATUS_ZOMBIE:
                    started, env = process.create_time(), process.environ()
                    found.append(Running(process.pid, process.name(), started, process.cwd(), env))
        return found

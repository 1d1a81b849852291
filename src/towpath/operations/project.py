"""A repository with its settings and its state: what most operations start from."""

import os
import time
from functools import cached_property
from pathlib import Path

from towpath.engine import presence
from towpath.git.repo import Repo
from towpath.model.event import Event
from towpath.model.problem import Problem
from towpath.model.settings import Settings
from towpath.model.ticket import Ticket
from towpath.model.world import Decision, World
from towpath.rules.decide import decide
from towpath.rules.turn import ticket_named
from towpath.store.store import Store


class Missing(Problem):
    """What was asked for by name does not exist."""


class Project:
    def __init__(self, folder: Path | None = None) -> None:
        self.repo = Repo.find(folder)

    def afresh(self) -> "Project":
        """For a server's next request: the settings and the engine are read again, and the store's cache is kept."""
        if not self.store.is_on_disk:
            self.store = Store(self.repo.state, create=False)
        other = Project.__new__(Project)
        other.repo, other.store = self.repo, self.store
        # A client that hears of the run's end asks at once, while the engine may still be tidying up.
        for _, note in self.store.latest(1, kinds=["run_started", "run_ended"]):
            if other.engine and other.engine.since < note.at and note.kind == "run_ended":
                other.engine = None
        return other

    @cached_property
    def engine(self) -> presence.Holder | None:
        return presence.holder(self.repo)

    @cached_property
    def settings(self) -> Settings:
        """Those that the running engine uses, else the file's."""
        if self.engine:
            return self.engine.settings
        from towpath.operations import settings_file

        return settings_file.load(self.repo)

    @cached_property
    def store(self) -> Store:
        """For reading: it leaves a repository that has no state untouched."""
        return Store(self.repo.state, create=False)

    @property
    def world(self) -> World:
        return self.store.world()

    def ticket(self, name: str) -> Ticket:
        world = self.world
        try:
            return ticket_named(name, world.tickets, world.closed)
        except Problem as problem:
            raise Missing(problem.cause, *problem.hints) from None

    def submit(self, *events: Event) -> Decision:
        """Apply a request and wake the engine. Without one, attempts that must stop are told so from here."""
        settings = self.settings
        if not self.store.is_on_disk:
            self.store = Store(self.repo.state)
        decision = self.store.change(lambda world: decide(world, settings, events, time.time()))
        if not presence.wake(self.repo):
            from towpath.engine import executors

            executors.stop_without_engine(self.repo, [key for key, job in decision.world.jobs.items() if job.stop])
        return decision

    def refuse_inside_attempt(self, verb: str) -> None:
        """A person's decisions are not an agent's to make. The project's own tests may drive other repositories."""
        if not (self.repo.state / "id").is_symlink():
            return
        import psutil

        own = psutil.Process()
        places = [os.environ.get("TOWPATH_CHECKOUT", "")]
        for ancestor in own.parents():  # the variable is easily unset
            try:
                places.append(ancestor.environ().get("TOWPATH_CHECKOUT", ""))
            except psutil.Error:
                continue
        is_marked = (
            bool({"TOWPATH_TICKET", "TOWPATH_ATTEMPT"} & os.environ.keys()) and "TOWPATH_CHECKOUT" not in os.environ
        )
        if is_marked or any(Path(place).parent.parent.name == self.repo.home.name for place in places if place):
            raise Problem(f"Only a person can {verb}, and this is running inside one of Towpath's attempts.")

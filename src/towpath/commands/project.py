"""A repository with its settings and its state: what most operations start from."""

import os
import time
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from towpath.commands.recovery import relocation
from towpath.core import State, Ticket
from towpath.core.events import Event
from towpath.core.state import Decision
from towpath.core.step import step
from towpath.core.transaction import ticket_named
from towpath.engine import engine_lock
from towpath.git import Repo
from towpath.model import Settings, UserError
from towpath.store.store import Store

if TYPE_CHECKING:
    from towpath.scanning.masking import Mask


class Missing(UserError):
    """What was asked for by name does not exist."""


class Project:
    def __init__(self, folder: Path | None = None) -> None:
        self.repo = Repo.find(folder)
        self._masks: dict[str, tuple[Ticket, Mask]] = {}
        relocation.settle(self.repo)

    def reloaded(self) -> "Project":
        """For a server's next request: the settings and the engine are read again, and the store's cache is kept."""
        if not self.store.is_on_disk:
            self.store = Store(self.repo.state_dir, create=False)
        other = Project.__new__(Project)
        other.repo, other.store, other._masks = self.repo, self.store, self._masks
        # A client that hears of the run's end asks at once, while the engine may still be tidying up.
        for _, note in self.store.latest(1, kinds=["run_started", "run_ended"]):
            if other.engine and other.engine.since < note.at and note.kind == "run_ended":
                other.engine = None
        return other

    @cached_property
    def engine(self) -> engine_lock.EngineInfo | None:
        return engine_lock.holder(self.repo)

    @cached_property
    def settings(self) -> Settings:
        """Those that the running engine uses, else the file's."""
        if self.engine:
            return self.engine.settings
        from towpath.commands.settings import settings_file

        return settings_file.load(self.repo)

    @cached_property
    def store(self) -> Store:
        """For reading: it leaves a repository that has no state untouched."""
        return Store(self.repo.state_dir, create=False)

    @property
    def state(self) -> State:
        return self.store.state()

    def ticket(self, name: str) -> Ticket:
        state = self.state
        try:
            return ticket_named(name, state.tickets, state.closed)
        except UserError as problem:
            raise Missing(problem.cause, *problem.hints) from None

    def mask(self, ticket: Ticket) -> "Mask":
        from towpath.scanning.masking import Mask  # `status` should not wait for the scanner's patterns

        if ticket.id not in self._masks or self._masks[ticket.id][0] is not ticket:
            self._masks[ticket.id] = ticket, Mask(self.repo, self.settings, ticket)
        return self._masks[ticket.id][1]

    def masked(self, ticket: Ticket, words: str) -> str:
        """An agent's words, or the end of a log, without what looks like a secret."""
        return words and self.mask(ticket).log(words)

    def masked_line(self, ticket: Ticket, line: str) -> str:
        """A line of Towpath's own. Most quote nobody, and need not wait for the scanner's patterns to load."""
        is_quoting = ticket.question and ticket.question.kind in ("failed", "blocked", "no_change", "questions")
        return self.masked(ticket, line) if is_quoting or ticket.findings.reported else line

    def make_store(self) -> None:
        """Before any ticket's branch is made, since a branch without a database reads as a database that was lost."""
        if not self.store.is_on_disk:
            self.store = Store(self.repo.state_dir)

    def submit(self, *events: Event) -> Decision:
        """Apply a request and wake the engine. Without one, attempts that must stop are told so from here."""
        settings = self.settings
        self.make_store()
        decision = self.store.change(lambda state: step(state, settings, events, time.time()))
        if not engine_lock.wake(self.repo):
            from towpath.engine import executors

            executors.stop_without_engine(self.repo, [key for key, job in decision.state.jobs.items() if job.stop])
        return decision

    def refuse_inside_attempt(self, verb: str) -> None:
        """A person's decisions are not an agent's to make."""
        if self.is_inside_attempt():
            raise UserError(f"Only a person can {verb}, and this is running inside one of Towpath's attempts.")

    def is_inside_attempt(self) -> bool:
        """One of this repository's: the project's own tests may drive others."""
        if not self.repo.has_identity:
            return False
        import psutil

        from towpath.system.processes import UNREADABLE

        own = psutil.Process()
        places = [os.environ.get("TOWPATH_CHECKOUT", "")]
        for ancestor in own.parents():  # the variable is easily unset
            try:
                places.append(ancestor.environ().get("TOWPATH_CHECKOUT", ""))
            except UNREADABLE:
                continue
        is_marked = (
            bool({"TOWPATH_TICKET", "TOWPATH_ATTEMPT"} & os.environ.keys()) and "TOWPATH_CHECKOUT" not in os.environ
        )
        return is_marked or any(self.repo.checkouts.holds(Path(place)) for place in places if place)

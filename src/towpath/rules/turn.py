"""The scratch copy of the world on which the rules write one decision."""

from typing import Any, TypeVar

from towpath.model.job import Attempt, Job, Land
from towpath.model.problem import Problem, did_you_mean
from towpath.model.record import replace
from towpath.model.settings import Settings
from towpath.model.text import folded
from towpath.model.ticket import Ticket
from towpath.model.world import Decision, Note, Run, World

LAST_PUSH = 15.0  # how long a stopping engine waits for a remote; what is left undone stays stored

J = TypeVar("J", bound=Job)


class Turn:
    def __init__(self, world: World, settings: Settings, now: float) -> None:
        self.settings = settings
        self.now = now
        self.tickets = dict(world.tickets)
        self.closed = world.closed  # large and seldom changed, so copied on first write
        self.jobs = dict(world.jobs)
        self.checks = dict(world.checks)
        self.shared = world.shared
        self.reasons: dict[str, str] = {}
        self._closed_before = world.closed
        self.touched: dict[str, None] = {}
        self.notes: list[Note] = []
        self._wake_at: float | None = None
        self._busy = False

    @property
    def run(self) -> Run:
        return self.shared.run

    def share(self, **changes: Any) -> None:
        self.shared = replace(self.shared, **changes)

    def steer(self, **changes: Any) -> None:
        self.share(run=replace(self.run, **changes))

    def find(self, ticket_id: str) -> Ticket | None:
        return self.tickets.get(ticket_id) or self.closed.get(ticket_id)

    def named(self, name: str) -> Ticket:
        """The ticket that a person means."""
        return ticket_named(name, self.tickets, self.closed)

    def put(self, ticket: Ticket, **changes: Any) -> Ticket:
        ticket = replace(ticket, **changes)
        if (ticket.closed or ticket.id in self.closed) and self.closed is self._closed_before:
            self.closed = dict(self.closed)
        home, other = (self.closed, self.tickets) if ticket.closed else (self.tickets, self.closed)
        home[ticket.id] = ticket
        other.pop(ticket.id, None)
        self.touched[ticket.id] = None
        return ticket

    def start(self, job: J) -> J:
        self.share(serial=self.shared.serial + 1)
        label = job.role if isinstance(job, Attempt) else type(job).__name__.lower()
        job = replace(job, key=f"{self.shared.serial:06}-{label}", since=self.now)
        self.jobs[job.key] = job
        return job

    def stop(self, key: str) -> None:
        job = self.jobs.get(key)
        if job and not job.stop:
            self.jobs[key] = replace(job, stop=True)

    def running(self, kind: type[J]) -> list[J]:
        return [job for job in self.jobs.values() if isinstance(job, kind)]

    def is_running(self, *kinds: type[Job]) -> bool:
        return any(isinstance(job, kinds) for job in self.jobs.values())

    def note(self, kind: str, text: str, ticket: Ticket | None = None, **more: Any) -> None:
        about: dict[str, Any] = {"ticket": ticket.id, "stage": ticket.stage} if ticket else {}
        self.notes.append(Note(kind=kind, text=text, **{"at": self.now, **about, **more}))

    def wake(self, at: float, *, keep_running: bool = True) -> None:
        """Ask for a tick at `at`. Without `keep_running`, only if the engine is up anyway."""
        self._wake_at = at if self._wake_at is None else min(at, self._wake_at)
        self._busy |= keep_running and (self.run.until is None or at < self.run.until)

    def decision(self) -> Decision:
        world = World(self.tickets, self.closed, self.jobs, self.checks, self.shared)
        stays_up = self._busy or self.run.paused or self.run.watch
        soon = self._busy and self._wake_at is not None and self._wake_at - self.now < 10
        is_overdue = self.run.stopping == "now" and self.now >= self.run.stopped_at + LAST_PUSH
        busy = self.is_running(Attempt, Land) if is_overdue else bool(self.jobs)
        busy = busy or {None: stays_up, "drain": soon, "late": soon, "now": False}[self.run.stopping]
        return Decision(world, tuple(self.touched), tuple(self.notes), self.reasons, self._wake_at, busy)


def ticket_named(name: str, *groups: dict[str, Ticket]) -> Ticket:
    for group in groups:
        if name in group:
            return group[name]
    known = {folded(ticket_id): ticket for group in groups for ticket_id, ticket in group.items()}
    if folded(name) in known:
        return known[folded(name)]
    nearest = did_you_mean(name, [ticket.id for ticket in known.values()])
    raise Problem(f"There is no ticket {name}.{nearest}", "List them:  towpath status --all")

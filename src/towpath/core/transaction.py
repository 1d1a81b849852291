"""The copy of the state on which one step is written. The state that it began with is never changed."""

from typing import Any, TypeVar

from towpath.core.jobs import Attempt, Job, Land
from towpath.core.state import Decision, HistoryEntry, Run, State
from towpath.core.status import Backlog, InMergeQueue
from towpath.core.ticket import Ticket
from towpath.model import Settings, UserError, did_you_mean, folded, replace

LAST_PUSH = 15.0  # how long a stopping engine waits for a remote; what is left undone stays stored

J = TypeVar("J", bound=Job)


class Transaction:
    """The backlog and the closed tickets may be thousands, so those are copied only when `edit` or `find` asks."""

    def __init__(self, state: State, settings: Settings, now: float) -> None:
        self.settings = settings
        self.now = now
        self._before = state
        self._own = {name: t.copied() for name, t in state.tickets.items() if not isinstance(t.status, Backlog)}
        self.tickets = state.tickets | self._own
        self.closed = state.closed
        self.jobs = dict(state.jobs)
        self.checks = dict(state.checks)
        self.shared = state.shared.copied()
        self.notes: list[HistoryEntry] = []
        self._wake_at: float | None = None
        self._busy = False

    @property
    def run(self) -> Run:
        return self.shared.run

    def edit(self, ticket: Ticket) -> Ticket:
        if ticket.id not in self._own:
            self.add(ticket.copied())
        return self._own[ticket.id]

    def add(self, ticket: Ticket) -> None:
        self._own[ticket.id] = ticket
        self.file(ticket)

    def file(self, ticket: Ticket) -> None:
        """Put it among the open or the closed."""
        if (ticket.closed or ticket.id in self.closed) and self.closed is self._before.closed:
            self.closed = dict(self.closed)
        home, other = (self.closed, self.tickets) if ticket.closed else (self.tickets, self.closed)
        home[ticket.id] = ticket
        other.pop(ticket.id, None)

    def find(self, ticket_id: str) -> Ticket | None:
        ticket = self.tickets.get(ticket_id) or self.closed.get(ticket_id)
        return ticket and self.edit(ticket)

    def find_open(self, ticket_id: str) -> Ticket | None:
        return self.find(ticket_id) if ticket_id in self.tickets else None

    def named(self, name: str) -> Ticket:
        """The ticket that a person means."""
        return self.edit(ticket_named(name, self.tickets, self.closed))

    def begun(self) -> list[Ticket]:
        """The open tickets that have left the backlog."""
        return [t for t in self._own.values() if t.id in self.tickets and not isinstance(t.status, Backlog)]

    def queue(self) -> list[tuple[Ticket, InMergeQueue]]:
        queued = ((t, t.status) for t in self._own.values() if isinstance(t.status, InMergeQueue))
        return sorted(queued, key=lambda pair: pair[1].place)

    def changed(self) -> list[Ticket]:
        return [ticket for ticket in self._own.values() if ticket != self._before.find(ticket.id)]

    def start(self, job: J) -> J:
        self.shared.serial += 1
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

    def jobs_of(self, name: str) -> list[Job]:
        return [job for job in self.jobs.values() if name in (job.tickets if isinstance(job, Land) else (job.ticket,))]

    def note(self, kind: str, text: str, ticket: Ticket | None = None, **more: Any) -> None:
        about: dict[str, Any] = {"ticket": ticket.id, "stage": ticket.stage} if ticket else {}
        self.notes.append(HistoryEntry(self.now, kind, text, **(about | more)))

    def alert_once(self, text: str) -> None:
        if text not in self.run.told:
            self.run.told = (*self.run.told, text)
            self.note("alert", text)

    def wake(self, at: float, *, keep_running: bool = True) -> None:
        """Ask for a tick at `at`. Without `keep_running`, only if the engine is up anyway."""
        self._wake_at = at if self._wake_at is None else min(at, self._wake_at)
        self._busy |= keep_running and (self.run.until is None or at < self.run.until)

    def decision(self) -> Decision:
        state = State(self.tickets, self.closed, self.jobs, self.checks, self.shared)
        stays_up = self._busy or self.run.paused or self.run.watch
        soon = self._busy and self._wake_at is not None and self._wake_at - self.now < 10
        is_overdue = self.run.stopping == "now" and self.now >= self.run.stopped_at + LAST_PUSH
        busy = self.is_running(Attempt, Land) if is_overdue else bool(self.jobs)
        busy = busy or {None: stays_up, "drain": soon, "late": soon, "now": False}[self.run.stopping]
        return Decision(state, tuple(t.id for t in self.changed()), tuple(self.notes), self._wake_at, busy)


def ticket_named(name: str, *groups: dict[str, Ticket]) -> Ticket:
    for group in groups:
        if name in group:
            return group[name]
    known = {folded(ticket_id): ticket for group in groups for ticket_id, ticket in group.items()}
    if folded(name) in known:
        return known[folded(name)]
    nearest = did_you_mean(name, [ticket.id for ticket in known.values()])
    raise UserError(f"There is no ticket {name}.{nearest}", "List them:  towpath status --all")

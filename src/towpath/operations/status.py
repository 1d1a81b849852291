"""What every ticket is doing, and why."""

import time
from collections.abc import Callable, Sequence
from operator import attrgetter

from towpath.model.event import Tick
from towpath.model.job import Attempt, CleanUp, Follow, Job, Land, MergePull, Ship
from towpath.model.record import Record, replace
from towpath.model.settings import Settings
from towpath.model.ticket import State, Ticket
from towpath.model.usage import Usage
from towpath.model.world import Run, World
from towpath.operations.project import Project
from towpath.rules import decisions, following, foreground, pipeline, waits
from towpath.rules.decide import decide
from towpath.system.files import free_bytes
from towpath.system.folders import on_state_disk
from towpath.workers.folder import AttemptFolder

_ORDER: tuple[State, ...] = ("needs_person", "running", "waiting", "queued", "landed", "cancelled")


class Row(Record, frozen=True, omit_defaults=False):
    id: str
    title: str
    state: State
    stage: str
    reason: str | None
    worktree: str | None
    commands: list[str]
    actions: tuple[str, ...]
    doing: str | None
    since: float | None
    attempt: str | None
    place: str | None
    priority: int
    writes: tuple[str, ...]
    after: tuple[str, ...]
    commit: str | None
    pull_request: str | None
    issue: str | None


class Slots(Record, frozen=True):
    total: int
    busy: int


class EngineState(Record, frozen=True, omit_defaults=False):
    running: bool
    pid: int | None
    paused: bool
    stopping: bool


class Status(Record, frozen=True, omit_defaults=False):
    tickets: list[Row]
    slots: Slots
    engine: EngineState
    base: str
    alerts: list[str]


class Spent(Record, frozen=True, omit_defaults=False):
    """Usage with every field written out."""

    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    cost_usd: float | None

    @classmethod
    def of(cls, usage: Usage) -> "Spent":
        cost = None if usage.cost_usd is None else round(usage.cost_usd, 6)
        return cls(usage.input_tokens, usage.output_tokens, usage.cache_read_tokens, usage.cache_write_tokens, cost)


class Scene:
    """The world at one moment. States are cheap; rows carry reasons and are not, so ask only for those to be shown."""

    def __init__(
        self, world: World, settings: Settings, pid: int | None, is_live: Callable[[Job], bool], free_disk: int | None
    ) -> None:
        """`pid` is the running engine's."""
        self.world, self.settings, self._free_disk = world, settings, free_disk
        run = world.shared.run
        jobs = [job for job in world.jobs.values() if _is_work(job) and (pid or is_live(job))]
        self.active = {name: job for job in jobs for name in (job.tickets if isinstance(job, Land) else (job.ticket,))}
        self.slots = Slots(settings.slots, sum(isinstance(job, Attempt) and job.holds_slot for job in jobs))
        self.engine = EngineState(pid is not None, pid, bool(pid and run.paused), bool(pid and run.stopping))
        self.alerts = list(filter(None, (run.alert, world.shared.pushes.error)))

    @classmethod
    def of(cls, project: Project) -> "Scene":
        def is_live(job: Job) -> bool:
            return AttemptFolder(project.repo.state, job.key).is_live()

        pid = project.engine.pid if project.engine else None
        return cls(project.world, project.settings, pid, is_live, free_bytes(on_state_disk()))

    def by_state(self) -> dict[State, list[Ticket]]:
        """What needs a person first, and the oldest first within each state."""
        groups: dict[State, list[Ticket]] = {state: [] for state in _ORDER}
        for ticket in sorted((*self.world.tickets.values(), *self.world.closed.values()), key=attrgetter("order")):
            groups[ticket.closed or self.state(ticket)].append(ticket)
        return groups

    def state(self, ticket: Ticket) -> State:
        if ticket.closed:
            return ticket.closed
        if ticket.ask:
            return "needs_person"
        if ticket.id in self.active:
            return "running"
        if ticket.started_at is not None:
            return "waiting"
        return "needs_person" if ticket.after and self._cancelled_blocker(ticket) else "queued"

    def stage(self, ticket: Ticket) -> str:
        is_idle = not (ticket.closed or ticket.ask or ticket.wait or ticket.id in self.active)
        if is_idle and ticket.started_at is not None and not pipeline.is_built(ticket):
            return pipeline.next_stage(ticket, self.settings)
        return ticket.stage

    def step(self, ticket: Ticket) -> str | None:
        """The receipt that an open ticket is to earn next. The check has one, though it is no stage."""
        if ticket.closed:
            return None
        job, stage = self._attempt(ticket), self.stage(ticket)
        return "check" if job and job.role == "check" and stage != "merge" else stage

    def holds_slot(self, ticket: Ticket) -> bool:
        job = self._attempt(ticket)
        return job is not None and job.holds_slot

    def rows(self, tickets: Sequence[Ticket]) -> list[Row]:
        ready = "Ready, but no engine is running. Start one with `towpath run`."
        if self.engine.running:
            ready = "About to go on."
        elif not self.settings.agents:
            ready = "No agent is set. Start with `towpath init`."
        reasons = self._reasons([ticket for ticket in tickets if not (ticket.closed or ticket.ask)])
        return [self._row(ticket, reasons.get(ticket.id, ready)) for ticket in tickets]

    def whole(self) -> Status:
        rows = self.rows([ticket for group in self.by_state().values() for ticket in group])
        return Status(rows, self.slots, self.engine, self.settings.base, self.alerts)

    def _reasons(self, wanted: list[Ticket]) -> dict[str, str]:
        """They come from the same rules that dispatch, so they cannot drift."""
        if not (wanted and self.settings.agents):
            return {}
        world, now = self.world, time.time()
        run = world.shared.run if self.engine.running else Run(surveyed_at=now, survey_due=False)
        imagined = replace(world, tickets=foreground.bearing_on(wanted, world), shared=replace(world.shared, run=run))
        return decide(imagined, self.settings, [Tick(self._free_disk, explain=True)], now).reasons

    def _attempt(self, ticket: Ticket) -> Attempt | None:
        job = self.active.get(ticket.id)
        return job if isinstance(job, Attempt) else None

    def _cancelled_blocker(self, ticket: Ticket) -> str | None:
        closed = self.world.closed
        return next((name for name in ticket.after if name in closed and closed[name].closed == "cancelled"), None)

    def _row(self, ticket: Ticket, reason: str) -> Row:
        state, commands = self.state(ticket), []
        job = self.active[ticket.id] if state == "running" else None
        if ticket.closed or job:
            reason = ""
        elif ticket.ask:
            reason, commands = ticket.ask.text, decisions.next_commands(ticket)
        elif ticket.wait:
            reason = waits.reason(ticket.wait, time.time())
        elif ticket.pull and isinstance(self.world.jobs.get(ticket.job), Follow):
            reason = following.reason(ticket)
        elif state == "needs_person":
            commands = [f"towpath retry {self._cancelled_blocker(ticket)}", f"towpath cancel {ticket.id}"]
        return Row(
            id=ticket.id,
            title=ticket.title,
            state=state,
            stage=self.stage(ticket),
            reason=reason or None,
            worktree=ticket.worktree or None,
            commands=commands,
            actions=decisions.verbs_for(ticket),
            doing=_doing(job) if job else None,
            since=job.since if job else ticket.closed_at,
            attempt=job.key if isinstance(job, Attempt) else None,
            place=None,
            priority=ticket.priority,
            writes=ticket.write_set,
            after=ticket.after,
            commit=ticket.landed_as if ticket.closed == "landed" else ticket.work.head if ticket.work else None,
            pull_request=ticket.pull.url if ticket.pull else None,
            issue=ticket.issue.url if ticket.issue else None,
        )


def status(project: Project) -> Status:
    result = Scene.of(project).whole()
    return replace(result, tickets=[with_worktree(project, row) for row in result.tickets])


def with_worktree(project: Project, row: Row) -> Row:
    """The rules learn of a worktree, and of a worker, only when an attempt ends."""
    if row.attempt and project.settings.temporal:
        progress = AttemptFolder(project.repo.state, row.attempt).progress()
        if progress and progress.place:
            row = replace(row, place=progress.place, doing=f"{row.doing}, {progress.place}")
    is_begun = row.state in ("running", "waiting", "needs_person")
    if is_begun and not row.worktree and (path := project.repo.ticket_worktree(row.id)).exists():
        return replace(row, worktree=str(path))
    return row


def describe(
    world: World, settings: Settings, pid: int | None, is_live: Callable[[Job], bool], free_disk: int | None = None
) -> Status:
    return Scene(world, settings, pid, is_live, free_disk).whole()


def _is_work(job: Job) -> bool:
    """A ticket whose probe or pull request is being asked is still waiting."""
    return job.role != "probe" if isinstance(job, Attempt) else not isinstance(job, CleanUp | Follow)


def _doing(job: Job) -> str:
    if isinstance(job, Attempt):
        return job.agent or {"check": "checking", "update": "updating"}.get(job.role, job.role)
    return "landing" if isinstance(job, Land | MergePull) else "pushing" if isinstance(job, Ship) else "merging"

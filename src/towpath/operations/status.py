"""What every ticket is doing, and why."""

import time
from collections.abc import Callable

from towpath.model.event import Tick
from towpath.model.job import Attempt, CleanUp, Job, Land
from towpath.model.record import Record, replace
from towpath.model.settings import Settings
from towpath.model.ticket import State, Ticket
from towpath.model.usage import Usage
from towpath.model.world import Run, World
from towpath.operations.project import Project
from towpath.rules import decisions, pipeline, waits
from towpath.rules.decide import decide
from towpath.system.files import free_bytes
from towpath.system.folders import state_folder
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
    priority: int
    writes: tuple[str, ...]
    after: tuple[str, ...]
    commit: str | None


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


def status(project: Project) -> Status:
    def is_live(job: Job) -> bool:
        return AttemptFolder(project.repo.state, job.key).is_live()

    pid = project.engine.pid if project.engine else None
    result = describe(project.world, project.settings, pid, is_live, free_bytes(state_folder()))
    return replace(result, tickets=[_with_worktree(project, row) for row in result.tickets])


def _with_worktree(project: Project, row: Row) -> Row:
    """The rules learn of a worktree only when its first attempt ends."""
    if row.attempt and not row.worktree and (path := project.repo.ticket_worktree(row.id)).exists():
        return replace(row, worktree=str(path))
    return row


def describe(
    world: World, settings: Settings, pid: int | None, is_live: Callable[[Job], bool], free_disk: int | None = None
) -> Status:
    """`pid` is the running engine's. The reasons come from the same rules that dispatch, so they cannot drift."""
    now, run = time.time(), world.shared.run
    jobs = [job for job in world.jobs.values() if _is_work(job) and (pid or is_live(job))]
    active = {name: job for job in jobs for name in (job.tickets if isinstance(job, Land) else (job.ticket,))}
    imagined = run if pid else Run(surveyed_at=now, survey_due=False)
    reasons: dict[str, str] = {}
    if settings.agents:
        imagined_world = replace(world, shared=replace(world.shared, run=imagined))
        reasons = decide(imagined_world, settings, [Tick(free_disk, explain=True)], now).reasons
    ready = "Ready, but no engine is running. Start one with `towpath run`."
    ready = "About to go on." if pid else ready if settings.agents else "No agent is set. Start with `towpath init`."
    tickets = sorted((*world.tickets.values(), *world.closed.values()), key=lambda ticket: ticket.order)
    rows = [_row(ticket, world, settings, active.get(ticket.id), reasons.get(ticket.id, ready)) for ticket in tickets]
    rows.sort(key=lambda row: _ORDER.index(row.state))
    busy = sum(isinstance(job, Attempt) and bool(job.agent) for job in jobs)
    engine = EngineState(pid is not None, pid, bool(pid and run.paused), bool(pid and run.stopping))
    return Status(
        rows,
        Slots(settings.slots, busy),
        engine,
        settings.base,
        list(filter(None, (run.alert, world.shared.pushes.error))),
    )


def _is_work(job: Job) -> bool:
    """A ticket whose probe is being asked is still waiting."""
    return job.role != "probe" if isinstance(job, Attempt) else not isinstance(job, CleanUp)


def _row(ticket: Ticket, world: World, settings: Settings, job: Job | None, reason: str) -> Row:
    state: State = "queued" if ticket.started_at is None else "waiting"
    stage, commands = ticket.stage, []
    if ticket.closed:
        state, reason, job = ticket.closed, "", None
    elif ticket.ask:
        state, reason, job, commands = "needs_person", ticket.ask.text, None, decisions.next_commands(ticket)
    elif job:
        state, reason = "running", ""
    elif ticket.wait:
        reason = waits.reason(ticket.wait, time.time())
    elif ticket.started_at is None:
        cancelled = [name for name in ticket.after if name in world.closed and world.closed[name].closed == "cancelled"]
        if cancelled:
            state, commands = "needs_person", [f"towpath retry {cancelled[0]}", f"towpath cancel {ticket.id}"]
    elif not pipeline.is_built(ticket):
        stage = pipeline.next_stage(ticket, settings)
    return Row(
        id=ticket.id,
        title=ticket.title,
        state=state,
        stage=stage,
        reason=reason or None,
        worktree=ticket.worktree or None,
        commands=commands,
        actions=decisions.verbs_for(ticket),
        doing=_doing(job) if job else None,
        since=job.since if job else ticket.closed_at,
        attempt=job.key if isinstance(job, Attempt) else None,
        priority=ticket.priority,
        writes=ticket.write_set,
        after=ticket.after,
        commit=ticket.landed_as if ticket.closed == "landed" else ticket.work.head if ticket.work else None,
    )


def _doing(job: Job) -> str:
    if isinstance(job, Attempt):
        return job.agent or {"check": "checking", "update": "updating"}.get(job.role, job.role)
    return "landing" if isinstance(job, Land) else "merging"

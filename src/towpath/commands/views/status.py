"""What every ticket is doing, and why."""

import time
from collections.abc import Callable, Sequence
from operator import attrgetter

from towpath.attempts.folder import AttemptFolder
from towpath.commands.project import Project
from towpath.core import Attempt, InMergeQueue, Job, State, Ticket, advice, blockers, view
from towpath.core.jobs import Land, Measure, MergePull, Ship
from towpath.core.state import Run
from towpath.core.status import ENDINGS, WaitReason
from towpath.core.view import VisibleState
from towpath.model import Record, Settings, Usage, count, replace
from towpath.system.files import free_bytes, state_folder
from towpath.unsaved import remedies

_ORDER: tuple[VisibleState, ...] = ("needs_person", "running", "waiting", "queued", *ENDINGS)


class Overview(Record, frozen=True, omit_defaults=False):
    id: str
    title: str
    state: VisibleState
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
    pull_request: str | None
    issue: str | None


class Row(Overview, frozen=True, omit_defaults=False):
    place: str | None
    has_work: bool


class Slots(Record, frozen=True):
    total: int
    busy: int


class EngineState(Record, frozen=True, omit_defaults=False):
    running: bool
    pid: int | None
    paused: bool
    stopping: bool


class Ahead(Record, frozen=True):
    """The commits of the local base that the remote's lacks, as of the last fetch."""

    base: str
    remote: str
    commits: int
    command: str

    def __str__(self) -> str:
        return f"{self.base} is {count(self.commits, 'commit')} ahead of {self.remote}. Push it:  {self.command}"


class Status(Record, frozen=True, omit_defaults=False):
    tickets: list[Row]
    slots: Slots
    engine: EngineState
    base: str
    alerts: list[str]
    notices: list[str]
    ahead: Ahead | None = None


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


class StatusView:
    """The state at one moment. Rows carry reasons, which are slow to find, so ask only for those to be shown."""

    def __init__(
        self, state: State, settings: Settings, pid: int | None, is_live: Callable[[Job], bool], free_disk: int | None
    ) -> None:
        """`pid` is the running engine's."""
        self.state, self.settings, self._free_disk = state, settings, free_disk
        run = state.shared.run
        jobs = [job for job in state.jobs.values() if view.is_work(job) and (pid or is_live(job))]
        jobs.sort(key=lambda job: isinstance(job, Attempt) and bool(job.agent))  # a review, and not the run beside it
        self.active = {name: job for job in jobs for name in (job.tickets if isinstance(job, Land) else (job.ticket,))}
        self.slots = Slots(settings.slots, sum(isinstance(job, Attempt) and bool(job.agent) for job in jobs))
        self.engine = EngineState(pid is not None, pid, bool(pid and run.paused), bool(pid and run.stopping))
        self.notices = list(run.notices)
        self.alerts = list(filter(None, (run.alert, state.shared.pushes.error)))

    @classmethod
    def of(cls, project: Project) -> "StatusView":
        def is_live(job: Job) -> bool:
            return AttemptFolder(project.repo.state_dir, job.key).is_live()

        pid = project.engine.pid if project.engine else None
        return cls(project.state, project.settings, pid, is_live, free_bytes(state_folder()))

    def by_state(self) -> dict[VisibleState, list[Ticket]]:
        """What needs a person first, and the oldest first within each state."""
        groups: dict[VisibleState, list[Ticket]] = {state: [] for state in _ORDER}
        for ticket in sorted(self.state.every_ticket(), key=attrgetter("order")):
            groups[self.state_of(ticket)].append(ticket)
        return groups

    def state_of(self, ticket: Ticket) -> VisibleState:
        return view.state_of(ticket, self.state, is_running=ticket.id in self.active)

    def stage(self, ticket: Ticket) -> str:
        return view.stage_of(ticket, self.settings, is_running=ticket.id in self.active)

    def step(self, ticket: Ticket) -> str | None:
        """The receipt that an open ticket is to earn next. The check has one, though it is no stage."""
        if ticket.closed:
            return None
        job, stage = self._attempt(ticket), self.stage(ticket)
        return "check" if job and job.role == "check" and stage != "merge" else stage

    def holds_slot(self, ticket: Ticket) -> bool:
        job = self._attempt(ticket)
        return job is not None and bool(job.agent)

    def rows(self, tickets: Sequence[Ticket]) -> list[Row]:
        ready = "Ready, but no engine is running. Start one with `towpath run`."
        if self.engine.running:
            ready = "About to go on."
        elif not self.settings.agents:
            ready = "towpath.toml names no agent. Install one, such as Claude Code, then run `towpath init --force`."
        reasons = self._reasons([ticket for ticket in tickets if not (ticket.closed or ticket.question)])
        if not self.engine.running:  # its place in a queue that nothing serves is not why it waits
            queued = {ticket.id for ticket in tickets if isinstance(ticket.status, InMergeQueue)}
            reasons = {name: why for name, why in reasons.items() if name not in queued and why.kind != "slot"}
        return [self._row(ticket, reasons[ticket.id].text if ticket.id in reasons else ready) for ticket in tickets]

    def whole(self) -> Status:
        rows = self.rows([ticket for group in self.by_state().values() for ticket in group])
        return Status(rows, self.slots, self.engine, self.settings.base, self.alerts, self.notices)

    def _reasons(self, wanted: list[Ticket]) -> dict[str, WaitReason]:
        if not (wanted and self.settings.agents):
            return {}
        shared, now = self.state.shared.copied(), time.time()
        shared.run = shared.run if self.engine.running else Run(surveyed_at=now, survey_due=False)
        if self._free_disk is not None:
            shared.run.free_disk = self._free_disk if self._free_disk < self.settings.limits.free_disk else None
        return view.wait_reasons(replace(self.state, shared=shared), self.settings, now, wanted)

    def _attempt(self, ticket: Ticket) -> Attempt | None:
        job = self.active.get(ticket.id)
        return job if isinstance(job, Attempt) else None

    def _row(self, ticket: Ticket, reason: str) -> Row:
        state, commands = self.state_of(ticket), []
        job = self.active[ticket.id] if state == "running" else None
        if ticket.closed or job:
            reason = ""
        elif ticket.question:
            reason, commands = ticket.question.text, advice.next_commands(ticket)
        elif state == "needs_person" and (dead := blockers.dead(self.state, ticket)):
            commands = [blockers.way_back(dead), f"towpath cancel {ticket.id}"]
        return Row(
            id=ticket.id,
            title=ticket.title,
            state=state,
            stage=self.stage(ticket),
            reason=reason or None,
            worktree=ticket.checkout.path or None,
            commands=commands,
            actions=advice.verbs_for(ticket),
            doing=_doing(job) if job else None,
            since=job.since if job else ticket.closed_at,
            attempt=job.key if isinstance(job, Attempt) else None,
            place=None,
            has_work=advice.has_work(ticket),
            priority=ticket.request.priority,
            writes=ticket.write_set,
            after=ticket.request.after,
            commit=ticket.landing.commit if ticket.landing else ticket.work.head if ticket.work else None,
            pull_request=ticket.pull.url if ticket.pull else None,
            issue=ticket.issue.url if ticket.issue else None,
        )


def status(project: Project) -> Status:
    result = StatusView.of(project).whole()
    rows = [with_worktree(project, row) for row in result.tickets]
    return replace(result, tickets=rows, ahead=ahead(project, project.settings))


def ahead(project: Project, settings: Settings) -> Ahead | None:
    """Where tickets land on the local base, "landed" is not yet "pushed"."""
    base, remote = settings.base, settings.remote
    if settings.land != "local" or not (base and remote):
        return None
    asked = ("rev-list", "--count", "--ignore-missing", settings.base_ref, f"^refs/remotes/{remote}/{base}", "--")
    commits = int(project.repo.git.run(*asked, check=False).stdout or 0)
    return Ahead(base, remote, commits, remedies.command(("git", "push", remote, base))) if commits else None


def with_worktree(project: Project, row: Row) -> Row:
    """With what only a running attempt's folder knows: whether it is still setting up, its worker and its worktree."""
    if row.reason and row.state != "queued":
        row = replace(row, reason=project.masked_line(project.ticket(row.id), row.reason))
    readiness = AttemptFolder(project.repo.state_dir, row.attempt).readiness() if row.attempt else None
    if readiness and readiness.phase != "ready":
        row = replace(row, doing="setting up" if readiness.phase == "setting up" else "waiting for a checkout")
    if row.attempt and project.settings.temporal:
        progress = AttemptFolder(project.repo.state_dir, row.attempt).progress()
        if progress and progress.place:
            row = replace(row, place=progress.place, doing=f"{row.doing}, {progress.place}")
    is_begun = row.state in ("running", "waiting", "needs_person")
    if is_begun and not row.worktree and (path := project.repo.checkouts.address(row.id)).exists():
        return replace(row, worktree=str(path))
    return row


def _doing(job: Job) -> str:
    if isinstance(job, Measure) or (isinstance(job, Attempt) and job.purpose not in ("", "accept")):
        return "measuring"
    if isinstance(job, Attempt):
        return job.agent or {"check": "checking", "update": "updating"}.get(job.role, job.role)
    return "landing" if isinstance(job, Land | MergePull) else "pushing" if isinstance(job, Ship) else "merging"

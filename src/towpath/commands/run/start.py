"""Starting the engine."""

import importlib.util
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from towpath.agents import catalog
from towpath.agents.programs import program_name
from towpath.checkouts import sandbox
from towpath.commands.doctor import health
from towpath.commands.project import Project
from towpath.commands.recovery import convergence
from towpath.commands.run import paying
from towpath.commands.settings import settings_file
from towpath.commands.views import digest, digest_text, status
from towpath.core import Ticket, advice, escalation
from towpath.core.events import Started, Steer
from towpath.core.jobs import Notify
from towpath.engine import engine_lock, executors, notifier
from towpath.engine.loop import Engine, Watcher
from towpath.forges import visibility
from towpath.forges.forge import ForgeDown
from towpath.forges.visibility_policy import explained
from towpath.git import base
from towpath.model import Record, Settings, Usage, UserError, replace
from towpath.prompts import compose
from towpath.store.store import Store
from towpath.system import spawn
from towpath.system.files import make_private, private, read_end
from towpath.trackers import registry
from towpath.unsaved.records import Convergence

_WARNINGS = ("kept", "cleaned", "notice")
_NOTIFICATION_WIDTH = 120


class Summary(Record, frozen=True, omit_defaults=False):
    ok: bool
    seconds: float
    landed: list[status.Row]
    open: list[status.Row]
    warnings: list[str]
    alerts: list[str]
    convergence: Convergence
    usage: status.Spent
    ahead: status.Ahead | None
    digest: digest.Digest
    backed_up: list[str]  # the tickets that have landed, have no work, or whose draft is on the remote


class Detached(Record, frozen=True):
    pid: int
    log: str


def runnable_settings(project: Project, slots: int | None = None) -> Settings:
    """The settings, once all that a night's run would trip over has been ruled out."""
    repo = project.repo
    settings = settings_file.load(repo)
    if not settings.agents:
        has_file = settings_file.locate(repo).exists()
        add = f"Install one of {', '.join(catalog.PACKAGES)} and run `towpath init --force`, or add [agents.NAME]."
        hint = add if has_file else "Start with:  towpath init"
        cause = "towpath.toml names no agent." if has_file else "No agent is set for this repository."
        raise UserError(cause, *settings_file.ignored(repo, Path.cwd()), hint)
    if not settings.base:
        raise UserError("HEAD is detached, so the base branch is not known.", "Set `base` in towpath.toml.")
    for name, stage in settings.stage.items():
        compose.task_of(repo.root, settings, name)
        for rung in escalation.ladder(stage) if stage.agent and not settings.temporal else ():
            program = program_name(agent := settings.agents[rung.agent])
            if program in catalog.PACKAGES and not shutil.which(program, path=agent.env.get("PATH")):
                raise UserError(
                    f"{name} uses the agent {rung.agent}, and `{program}` is not on PATH.",
                    f"Install it, or give its path in agents.{rung.agent}.command.",
                )
    if settings.sandbox and not settings.temporal:
        sandbox.require()
    if settings.notify.urls and importlib.util.find_spec("apprise") is None:
        raise UserError(
            "notify.urls needs Apprise, which is not installed.",
            'Install Towpath with its extra:  pip install ".[notify]"',
        )
    return paying.capped(replace(settings, slots=slots or settings.slots))


def _check_git(project: Project, settings: Settings) -> None:
    said = project.repo.git.out("version")
    if health.is_old_git(said):
        raise UserError(f"git is version {said.split()[2]}, and Towpath needs 2.39 or newer.", "Upgrade git.")
    if settings.land == "pull-request" or (settings.forge.label and registry.chosen(settings) == "forge"):
        from towpath.forges.connect import connect, git_environment

        with suppress(ForgeDown):  # an outage is the engine's to wait out
            connect(project.repo, settings)  # raises now if there is no token
        project.repo.git = project.repo.git.using(**git_environment(project.repo, settings))
    if settings.temporal and (obstacle := visibility.obstacle(project.repo, settings)) and obstacle.verdict == "public":
        raise UserError(f"Workers get their work through a remote. {explained(obstacle, settings)}", kind="refused")
    base.tip(project.repo, settings, fresh=project.repo.git.resolve(settings.base_ref) is None)


def _settings_reader(project: Project, slots: int | None) -> Callable[[], Settings]:
    """Reads the file again only when it has changed. Where tickets run and land stays as it was when the run began."""
    path = settings_file.locate(project.repo)

    def stamp() -> int | None:
        return path.stat().st_mtime_ns if path.exists() else None

    seen, current = stamp(), runnable_settings(project, slots)
    _check_git(project, current)

    def read() -> Settings:
        nonlocal seen, current
        if (now := stamp()) not in (seen, None):
            seen = now
            new = runnable_settings(project, slots)
            current = replace(
                new,
                base=current.base,
                land=current.land,
                remote=current.remote,
                temporal=current.temporal,
                checkpoint=replace(new.checkpoint, remote=current.checkpoint.remote),
            )
        return current

    return read


def _ready(project: Project, slots: int | None) -> Callable[[], Settings]:
    """Rule out what would stop a run at once. Returns the reader of its settings."""
    project.refuse_inside_attempt("start the engine")
    if project.engine:
        raise engine_lock.already_running(project.engine)
    read_settings = _settings_reader(project, slots)
    executors.check(project.repo, read_settings(), project.state.jobs)
    return read_settings


class EngineRun:
    def __init__(self, project: Project, watcher: Watcher, slots: int | None = None) -> None:
        read_settings = _ready(project, slots)
        self.settings = read_settings()
        self._project = project
        self._store = Store(project.repo.state_dir)
        self._engine = Engine(project.repo, self._store, read_settings, watcher)

    def interrupt(self) -> None:
        self._engine.post(Steer("stop"))

    def to_the_end(self, started: Started) -> Summary:
        began, first_note = time.time(), self._store.last_note()
        state = self._engine.run(started)
        notes = [note for _, note in self._store.history(after=first_note, kinds=["landed", "ended", *_WARNINGS])]
        view = status.StatusView(state, self.settings, None, lambda _: False, state.shared.run.free_disk)
        shown, project = view.whole(), self._project.reloaded()
        project.settings = self.settings  # the file may have been broken meanwhile
        landed = {note.ticket for note in notes if note.kind == "landed"}
        worked_on = [row.id for row in shown.tickets if row.id in landed or (row.id in state.tickets and row.commit)]
        ahead = status.ahead(self._project, self.settings)
        spent = state.shared.run.spent_budget
        summary = Summary(
            ok=not state.tickets and not shown.alerts,
            seconds=time.time() - began,
            landed=[row for row in shown.tickets if row.state == "landed" and row.id in landed],
            open=[
                replace(row, reason=row.reason and project.masked_line(state.tickets[row.id], row.reason))
                for row in shown.tickets
                if row.id in state.tickets
            ],
            warnings=[note.text for note in notes if note.kind in _WARNINGS] + [spent] * bool(spent and state.tickets),
            alerts=shown.alerts,
            convergence=convergence.of_tickets(self._project, worked_on, with_base=ahead is not None),
            usage=status.Spent.of(sum((note.usage for note in notes if note.usage), Usage())),
            ahead=ahead,
            digest=digest.digest(project, began, view),
            backed_up=[name for name in worked_on if not shown.alerts and _is_backed_up(state.find(name))],
        )
        return summary if started.briefs is not None else self._announce(summary)

    def _announce(self, summary: Summary) -> Summary:
        if not (summary.landed or summary.open) or not (self.settings.notify.command or self.settings.notify.urls):
            return summary
        title = f"Towpath: the run has ended. {len(summary.landed)} landed, {len(summary.open)} left open"
        lines = [f"{row.id}: {row.state} at {row.stage}" for row in summary.open[:30]]
        lines += [line.text for line in digest_text.short(summary.digest, _NOTIFICATION_WIDTH)]
        lines += [str(summary.ahead)] if summary.ahead else []
        message = Notify(event="run_ended", title=title, body="\n".join((*lines, *summary.alerts, *summary.warnings)))
        failure = notifier.deliver(self._project.repo, self.settings, message).detail
        return replace(summary, warnings=[*summary.warnings, *filter(None, [failure])])


def _is_backed_up(ticket: Ticket | None) -> bool:
    if ticket is None or ticket.findings.standing or ticket.findings.withheld:
        return False
    return bool(ticket.landing or ticket.backup.ref or not advice.has_work(ticket))


def to_brief(project: Project, names: tuple[str, ...], *, everything: bool) -> tuple[str, ...]:
    """By default the tickets that could start now: the others' briefs would read a base that is about to change."""
    settings, state = runnable_settings(project), project.state
    if "brief" not in settings.stages or not settings.stage["brief"].agent:
        raise UserError(
            "No agent is set for the brief, so it has no questions to raise.",
            'In towpath.toml, set agent = "NAME" under [stage.brief].',
            *['Add "brief" to `stages`, after "claim".'] * ("brief" not in settings.stages),
        )
    if names:
        return tuple(project.ticket(name).id for name in names)
    return tuple(
        name for name, ticket in state.tickets.items() if everything or not state.tickets.keys() & ticket.request.after
    )


def detach(project: Project, arguments: list[str]) -> Detached:
    """Start `towpath run` in a session of its own, and return once it holds the lock or has finished."""
    _ready(project, None)
    make_private(project.repo.state_dir)
    log = project.repo.state_dir / "engine.log"
    with open(log, "wb", opener=private) as output:
        argv = [sys.executable, "-P", "-m", "towpath", "run", *arguments]
        child = spawn.start(argv, project.repo.here, stdout=output, stderr=output)
    while child.poll() is None and not ((holder := engine_lock.holder(project.repo)) and holder.pid == child.pid):
        time.sleep(0.02)
    if child.returncode not in (None, 0, 1):
        raise UserError(f"The engine did not start: {read_end(log, 2000).strip()}")
    return Detached(child.pid, str(log))

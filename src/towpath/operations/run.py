"""Starting the engine."""

import importlib.util
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from towpath.agents import catalog
from towpath.agents.programs import program_name
from towpath.engine import executors, notifier, presence
from towpath.engine.loop import Engine, Watcher
from towpath.forges.forge import ForgeDown
from towpath.git import base
from towpath.model.event import Started, Steer
from towpath.model.holding import Convergence
from towpath.model.job import Notify
from towpath.model.problem import Problem
from towpath.model.record import Record, replace
from towpath.model.settings import Settings
from towpath.model.text import listed
from towpath.model.usage import Usage
from towpath.operations import convergence, settings_file, status
from towpath.operations.project import Project
from towpath.prompts import compose
from towpath.rules.health import OLDEST_GIT
from towpath.store.store import Store
from towpath.system.files import read_end
from towpath.workers import sandbox


class Summary(Record, frozen=True, omit_defaults=False):
    ok: bool
    seconds: float
    landed: list[status.Row]
    open: list[status.Row]
    warnings: list[str]
    alerts: list[str]
    convergence: Convergence
    usage: status.Spent


class Detached(Record, frozen=True):
    pid: int
    log: str


def runnable_settings(project: Project, slots: int | None = None) -> Settings:
    """The settings, once all that a night's run would trip over has been ruled out."""
    repo = project.repo
    settings = settings_file.load(repo)
    if not settings.agents:
        has_file = settings_file.locate(repo).exists()
        add = (
            f"Install one of {', '.join(catalog.PACKAGES)} and run `towpath init --force`, or add [agents.NAME] to it."
        )
        hint = f"towpath.toml names none. {add}" if has_file else "Start with:  towpath init"
        raise Problem("No agent is set for this repository.", hint)
    if not settings.base:
        raise Problem("HEAD is detached, so the base branch is not known.", "Set `base` in towpath.toml.")
    for name, stage in settings.stage.items():
        compose.task_of(repo.root, settings, name)
        agent = settings.agents.get(stage.agent)
        program = program_name(agent) if agent and not settings.temporal else ""
        if agent and program in catalog.PACKAGES and not shutil.which(program, path=agent.env.get("PATH")):
            raise Problem(
                f"{name} uses the agent {stage.agent}, and `{program}` is not on PATH.",
                f"Install it, or give its path in agents.{stage.agent}.command.",
            )
    if settings.sandbox and not settings.temporal:
        sandbox.require()
    if settings.notify.urls and importlib.util.find_spec("apprise") is None:
        raise Problem(
            "notify.urls needs Apprise, which is not installed.",
            'Install Towpath with its extra:  pip install ".[notify]"',
        )
    return replace(settings, slots=slots or settings.slots)


def _check_git(project: Project, settings: Settings) -> None:
    spelled = project.repo.git.out("version").split()[2]
    if tuple(int(number) for number in spelled.split(".")[:2]) < OLDEST_GIT:
        raise Problem(f"git is version {spelled}, and Towpath needs 2.39 or newer.", "Upgrade git.")
    if settings.land == "pull-request" or settings.forge.label:
        from towpath.forges.connect import connect, git_environment

        with suppress(ForgeDown):  # an outage is the engine's to wait out
            connect(project.repo, settings)  # raises now if there is no token
        project.repo.git = project.repo.git.using(**git_environment(project.repo, settings))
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
            current = replace(
                runnable_settings(project, slots),
                base=current.base,
                land=current.land,
                remote=current.remote,
                temporal=current.temporal,
            )
        return current

    return read


class Run:
    def __init__(self, project: Project, watcher: Watcher, slots: int | None = None) -> None:
        project.refuse_inside_attempt("start the engine")
        if project.engine:
            raise presence.already_running(project.engine)
        read_settings = _settings_reader(project, slots)
        self.settings = read_settings()
        executors.check(project.repo, self.settings, project.world.jobs)
        self._project = project
        self._store = Store(project.repo.state)
        self._engine = Engine(project.repo, self._store, read_settings, watcher)

    def interrupt(self) -> None:
        self._engine.post(Steer("stop"))

    def to_the_end(self, started: Started) -> Summary:
        began, first_note = time.time(), self._store.last_note()
        world = self._engine.run(started)
        notes = [
            note for _, note in self._store.history(after=first_note, kinds=["landed", "kept", "cleaned", "ended"])
        ]
        state = status.describe(world, self.settings, None, lambda _: False, world.shared.run.free_disk)
        landed = {note.ticket for note in notes if note.kind == "landed"}
        worked_on = [row.id for row in state.tickets if row.id in landed or (row.id in world.tickets and row.commit)]
        summary = Summary(
            ok=not world.tickets and not state.alerts,
            seconds=time.time() - began,
            landed=[row for row in state.tickets if row.state == "landed" and row.id in landed],
            open=[row for row in state.tickets if row.id in world.tickets],
            warnings=[note.text for note in notes if note.kind in ("kept", "cleaned")],
            alerts=state.alerts,
            convergence=convergence.of_tickets(self._project, worked_on),
            usage=status.Spent.of(sum((note.usage for note in notes if note.usage), Usage())),
        )
        return summary if started.briefs is not None else self._announce(summary)

    def _announce(self, summary: Summary) -> Summary:
        if not (summary.landed or summary.open) or not (self.settings.notify.command or self.settings.notify.urls):
            return summary
        title = f"Towpath: the run has ended. {len(summary.landed)} landed, {len(summary.open)} left open"
        lines = [f"Landed: {listed([row.id for row in summary.landed], 30)}"] * bool(summary.landed)
        lines += [f"{row.id}: {row.state} at {row.stage}" for row in summary.open[:30]]
        message = Notify(event="run_ended", title=title, body="\n".join((*lines, *summary.alerts)))
        failure = notifier.deliver(self._project.repo, self.settings, message).detail
        return replace(summary, warnings=[*summary.warnings, *filter(None, [failure])])


def to_brief(project: Project, names: tuple[str, ...], *, everything: bool) -> tuple[str, ...]:
    """By default the tickets that could start now: the others' briefs would read a base that is about to change."""
    settings, world = runnable_settings(project), project.world
    if "brief" not in settings.stages or not settings.stage["brief"].agent:
        raise Problem(
            "No agent is set for the brief, so it has no questions to raise.",
            "Name one in [stage.brief], and have brief in stages.",
        )
    if names:
        return tuple(project.ticket(name).id for name in names)
    return tuple(
        name for name, ticket in world.tickets.items() if everything or not world.tickets.keys() & ticket.after
    )


def detach(project: Project, arguments: list[str]) -> Detached:
    """Start `towpath run` in a session of its own, and return once it holds the lock or has finished."""
    project.refuse_inside_attempt("start the engine")
    if project.engine:
        raise presence.already_running(project.engine)
    _check_git(project, settings := runnable_settings(project))
    executors.check(project.repo, settings, project.world.jobs)
    project.repo.state.mkdir(exist_ok=True)
    log = project.repo.state / "engine.log"
    with log.open("wb") as output:
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", "towpath", "run", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=project.repo.here,
            start_new_session=True,
        )
    while child.poll() is None and not ((holder := presence.holder(project.repo)) and holder.pid == child.pid):
        time.sleep(0.02)
    if child.returncode not in (None, 0, 1):
        raise Problem(f"The engine did not start: {read_end(log, 2000).strip()}")
    return Detached(child.pid, str(log))

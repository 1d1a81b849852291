"""The engine: event, rules, commit, then perform. It sleeps until a job ends, a command rings, or a timer is due.

Every stored job has a thread that blocks until the job is over. After a crash the stored jobs are simply performed
again: each can tell whether it has already happened.
"""

import signal
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Protocol

from towpath.engine import executors, handlers, presence
from towpath.engine.context import Context
from towpath.forges.forge import Forge
from towpath.git.repo import Repo
from towpath.model.event import Ended, Event, Finished, Slept, Started, Tick
from towpath.model.job import Attempt, BuildCandidate, Job
from towpath.model.problem import Problem
from towpath.model.settings import Settings
from towpath.model.world import Decision, Note, World
from towpath.rules.decide import decide
from towpath.store.store import Store
from towpath.system.awake import kept_awake
from towpath.system.bell import Bell
from towpath.system.files import free_bytes
from towpath.workers import scratch, signals

# Timeouts stand still while the machine sleeps, but a usage limit ends by the wall clock.
_LONGEST_SLEEP = 60.0
_SHORTEST_SUSPEND = 5.0
_GATHERING = 0.25


class Watcher(Protocol):
    def see(self, world: World, settings: Settings, notes: list[Note]) -> None: ...


class Engine:
    def __init__(self, repo: Repo, store: Store, read_settings: Callable[[], Settings], watcher: Watcher) -> None:
        self._repo = repo
        self._store = store
        self._read_settings = read_settings
        self._settings = read_settings()
        self._watcher = watcher
        self._executor = executors.executor_for(repo, self._settings)
        self._inbox: deque[Event] = deque()
        self._performing: dict[str, Job] = {}
        self._bell: Bell | None = None
        self._complaint = ""
        self._forge: tuple[object, Forge] | None = None
        self._since = time.time()
        self._clock_gap = time.time() - time.monotonic()

    def post(self, event: Event) -> None:
        """Safe from any thread, and from a signal handler."""
        self._inbox.append(event)
        if self._bell:
            self._bell.ring()

    def run(self, started: Started) -> World:
        with presence.sole_engine(self._repo, self._settings) as bell, kept_awake(), self._repo.reading():
            self._bell = bell
            signal.set_wakeup_fd(bell.writer, warn_on_full_buffer=False)  # Ctrl-C may be delivered to any thread
            self._inbox.appendleft(started)
            self._executor.warm_up()
            _ = self._repo.hooks_folder, self._repo.signs_commits  # before any agent can change them
            try:
                world = self._loop(bell)
                self._store.change(lambda world: decide(world, self._settings, [Ended()], time.time()))
                scratch.discard_idle(self._repo, self._settings)
                return world
            finally:
                signal.set_wakeup_fd(-1)
                self._bell = None
                self._executor.close()

    def _loop(self, bell: Bell) -> World:
        seen = self._store.last_note()
        while True:
            complaints = self._refresh_settings()
            events = [self._inbox.popleft() for _ in range(len(self._inbox))]
            decision = self._decide([*self._time_asleep(), *signals.collect(self._repo.state), *events])
            self._perform(decision.world)
            news = self._store.history(after=seen)
            seen = news[-1][0] if news else seen
            self._watcher.see(decision.world, self._settings, [*complaints, *(note for _, note in news)])
            if not decision.busy and self._store.world() is decision.world:
                return decision.world
            if decision.busy:
                due = decision.wake_at
                bell.wait(None if due is None else min(max(0.0, due - time.time()), _LONGEST_SLEEP))
                self._let_probes_gather()

    def _let_probes_gather(self) -> None:
        """Hundreds of waits are cheaper to decide a batch at a time, and none of them is in a hurry."""
        probes = {key for key, job in self._performing.items() if isinstance(job, Attempt) and job.role == "probe"}
        news = list(self._inbox)
        if 0 < len(news) < len(probes) and all(isinstance(event, Finished) and event.key in probes for event in news):
            time.sleep(_GATHERING)

    def _time_asleep(self) -> list[Event]:
        """The wall clock runs on while the machine sleeps, and the monotonic one does not."""
        earlier, self._clock_gap = self._clock_gap, time.time() - time.monotonic()
        return [Slept(self._clock_gap - earlier)] if self._clock_gap - earlier > _SHORTEST_SUSPEND else []

    def _decide(self, events: list[Event]) -> Decision:
        tick = Tick(free_disk=free_bytes(self._repo.home))
        return self._store.change(lambda world: decide(world, self._settings, [*events, tick], time.time()))

    def _perform(self, world: World) -> None:
        context = Context(self._repo, self._settings, world, self._executor, self._connect)
        for key, job in world.jobs.items():
            earlier = self._performing.get(key)
            if job.stop and not (earlier and earlier.stop) and isinstance(job, Attempt | BuildCandidate):
                self._executor.stop(key)
            if earlier is None:
                threading.Thread(target=self._see_through, args=(context, job), name=key, daemon=True).start()
        for key, job in self._performing.items():
            if key not in world.jobs and isinstance(job, Attempt) and job.role == "probe":
                self._executor.forget(key)
        self._performing = world.jobs

    def _connect(self) -> Forge:
        """One client for the whole run, since it remembers what the forge last said."""
        from towpath.forges.connect import connect

        settings = self._settings
        if self._forge is None or self._forge[0] != settings.forge:
            self._forge = settings.forge, connect(self._repo, settings)
        return self._forge[1]

    def _see_through(self, context: Context, job: Job) -> None:
        self.post(Finished(job.key, handlers.perform(context, job)))

    def _refresh_settings(self) -> list[Note]:
        """An edit to towpath.toml holds from the next event on. A broken one changes nothing."""
        try:
            settings = self._read_settings()
        except Problem as problem:
            is_news, self._complaint = problem.cause != self._complaint, problem.cause
            return [Note(time.time(), "warning", f"{problem.cause} The earlier settings still hold.")] * is_news
        if settings is not self._settings:
            self._settings = settings
            presence.announce(self._repo, settings, self._since)
        return []

"""The engine: event, step, commit, then perform. It sleeps until a job ends, a command rings, or a timer is due.

Every stored job has a thread that blocks until the job is over. After a crash the stored jobs are simply performed
again: each can tell whether it has already happened.
"""

import signal
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Protocol

from towpath.attempts.folder import collect_signals
from towpath.checkouts import pool
from towpath.core import Attempt, HistoryEntry, Job, State
from towpath.core.events import Ended, Event, Finished, Slept, Started, Tick
from towpath.core.jobs import BuildCandidate
from towpath.core.state import Decision
from towpath.core.step import step
from towpath.engine import engine_lock, executors, handlers
from towpath.engine.context import Context
from towpath.forges.forge import Forge
from towpath.git import Repo
from towpath.model import Settings, UserError
from towpath.store.store import Store
from towpath.system.files import free_bytes
from towpath.system.spawn import kept_awake
from towpath.system.wake_pipe import WakePipe

# Timeouts stand still while the machine sleeps, but a usage limit ends by the wall clock.
_LONGEST_SLEEP = 60.0
_SHORTEST_SUSPEND = 5.0


class Watcher(Protocol):
    def see(self, state: State, settings: Settings, notes: list[HistoryEntry]) -> None: ...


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
        self._pipe: WakePipe | None = None
        self._complaint = ""
        self._forge: tuple[object, Forge] | None = None
        self._since = time.time()
        self._clock_gap = time.time() - time.monotonic()

    def post(self, event: Event) -> None:
        """Safe from any thread, and from a signal handler."""
        self._inbox.append(event)
        if self._pipe:
            self._pipe.ring()

    def run(self, started: Started) -> State:
        with engine_lock.sole_engine(self._repo, self._settings) as pipe, kept_awake(), self._repo.reading():
            self._pipe = pipe
            signal.set_wakeup_fd(pipe.writer, warn_on_full_buffer=False)  # Ctrl-C may be delivered to any thread
            self._inbox.appendleft(started)
            self._repo.home.mkdir(parents=True, exist_ok=True)  # a started ticket's worktree may be in an earlier one
            _ = self._repo.hooks_folder, self._repo.signs_commits  # before any agent can change them
            try:
                pool.trim(self._repo, self._settings)  # after a crash, its services may be gone
                state = self._loop(pipe)
                self._store.change(lambda state: step(state, self._settings, [Ended()], time.time()))
                pool.trim(self._repo, self._settings)
                return state
            finally:
                signal.set_wakeup_fd(-1)
                self._pipe = None
                self._executor.close()

    def _loop(self, pipe: WakePipe) -> State:
        seen = self._store.last_note()
        while True:
            complaints = self._refresh_settings()
            events = [self._inbox.popleft() for _ in range(len(self._inbox))]
            decision = self._decide([*self._time_asleep(), *collect_signals(self._repo.state_dir), *events])
            self._perform(decision.state)
            news = self._store.history(after=seen)
            seen = news[-1][0] if news else seen
            self._watcher.see(decision.state, self._settings, [*complaints, *(note for _, note in news)])
            if not decision.busy and self._store.state() is decision.state:
                return decision.state
            if decision.busy:
                due = decision.wake_at
                pipe.wait(None if due is None else min(max(0.0, due - time.time()), _LONGEST_SLEEP))

    def _time_asleep(self) -> list[Event]:
        """The wall clock runs on while the machine sleeps, and the monotonic one does not."""
        earlier, self._clock_gap = self._clock_gap, time.time() - time.monotonic()
        return [Slept(self._clock_gap - earlier)] if self._clock_gap - earlier > _SHORTEST_SUSPEND else []

    def _decide(self, events: list[Event]) -> Decision:
        tick = Tick(free_disk=free_bytes(self._repo.home))
        return self._store.change(lambda state: step(state, self._settings, [*events, tick], time.time()))

    def _perform(self, state: State) -> None:
        context = Context(self._repo, self._settings, state, self._executor, self._connect)
        for key, job in state.jobs.items():
            earlier = self._performing.get(key)
            if job.stop and not (earlier and earlier.stop) and isinstance(job, Attempt | BuildCandidate):
                self._executor.stop(key)
            if earlier is None:
                threading.Thread(target=self._run_job, args=(context, job), name=key, daemon=True).start()
        for key, job in self._performing.items():
            if key not in state.jobs and isinstance(job, Attempt) and job.role in ("probe", "prepare"):
                self._executor.forget(key)
        self._performing = state.jobs

    def _connect(self) -> Forge:
        """One client for the whole run, since it remembers what the forge last said."""
        from towpath.forges.connect import connect

        settings = self._settings
        if self._forge is None or self._forge[0] != settings.forge:
            self._forge = settings.forge, connect(self._repo, settings)
        return self._forge[1]

    def _run_job(self, context: Context, job: Job) -> None:
        self.post(Finished(job.key, handlers.perform(context, job)))

    def _refresh_settings(self) -> list[HistoryEntry]:
        """An edit to towpath.toml holds from the next event on. A broken one changes nothing."""
        try:
            settings = self._read_settings()
        except UserError as problem:
            is_news, self._complaint = problem.cause != self._complaint, problem.cause
            warning = HistoryEntry(time.time(), "warning", f"{problem.cause} The earlier settings still hold.")
            return [warning] if is_news else []
        if settings is not self._settings:
            self._settings = settings
            engine_lock.announce(self._repo, settings, self._since)
        return []

"""One engine for each repository: its lock, who holds it, and how to wake it."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from towpath.git import Repo
from towpath.model import Record, Settings, UserError, spoken
from towpath.system import locks, wake_pipe
from towpath.system.files import make_private, read_record, write_atomically


class EngineInfo(Record, frozen=True):
    pid: int
    host: str
    since: float
    settings: Settings


def holder(repo: Repo) -> EngineInfo | None:
    is_running = wake_pipe.is_listening(repo.state_dir / "engine.bell")
    return read_record(repo.state_dir / "engine.json", EngineInfo) if is_running else None


def announce(repo: Repo, settings: Settings, since: float) -> None:
    record = EngineInfo(os.getpid(), os.uname().nodename, since, settings)
    write_atomically(repo.state_dir / "engine.json", msgspec.json.encode(record))


def wake(repo: Repo) -> bool:
    return wake_pipe.ring(repo.state_dir / "engine.bell")


def wait_until_gone(repo: Repo) -> None:
    with locks.holding(repo.state_dir / "engine.lock", shared=True):
        pass


def already_running(other: EngineInfo | None) -> UserError:
    who = (
        f"pid {other.pid} on {other.host}, started {spoken(time.time() - other.since)} ago" if other else "starting up"
    )
    return UserError(
        f"Another engine holds the lock on this repository ({who}). It picks up new tickets by itself.",
        "Watch it:  towpath status",
        "Stop it:   towpath stop",
        kind="refused",
    )


@contextmanager
def sole_engine(repo: Repo, settings: Settings) -> Iterator[wake_pipe.WakePipe]:
    make_private(repo.state_dir)
    give_up_at = time.monotonic() + 2  # the lock may be held for an instant by an engine that is ending
    while (lock := locks.acquire(repo.state_dir / "engine.lock", wait=False)) is None:
        other = holder(repo)
        if other or time.monotonic() > give_up_at:
            raise already_running(other)
        time.sleep(0.02)
    try:
        announce(repo, settings, time.time())
        pipe = wake_pipe.WakePipe(repo.state_dir / "engine.bell")
        try:
            yield pipe
        finally:
            pipe.close()
    finally:
        os.close(lock)

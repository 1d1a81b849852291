"""One engine for each repository: its lock, who holds it, and how to wake it."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from towpath.git.repo import Repo
from towpath.model.duration import spoken
from towpath.model.problem import Problem
from towpath.model.record import Record
from towpath.model.settings import Settings
from towpath.system import bell, locks
from towpath.system.files import write_atomically


class Holder(Record, frozen=True):
    pid: int
    host: str
    since: float
    settings: Settings


def holder(repo: Repo) -> Holder | None:
    if not bell.is_listening(repo.state / "engine.bell"):
        return None
    try:
        return msgspec.json.decode((repo.state / "engine.json").read_bytes(), type=Holder)
    except (OSError, msgspec.DecodeError):
        return None


def announce(repo: Repo, settings: Settings, since: float) -> None:
    record = Holder(os.getpid(), os.uname().nodename, since, settings)
    write_atomically(repo.state / "engine.json", msgspec.json.encode(record))


def wake(repo: Repo) -> bool:
    return bell.ring(repo.state / "engine.bell")


def wait_until_gone(repo: Repo) -> None:
    with locks.holding(repo.state / "engine.lock", shared=True):
        pass


def already_running(other: Holder | None) -> Problem:
    who = (
        f"pid {other.pid} on {other.host}, started {spoken(time.time() - other.since)} ago" if other else "starting up"
    )
    return Problem(
        f"Another engine holds the lock on this repository ({who}). It picks up new tickets by itself.",
        "Watch it:  towpath status",
        "Stop it:   towpath stop",
        kind="refused",
    )


@contextmanager
def sole_engine(repo: Repo, settings: Settings) -> Iterator[bell.Bell]:
    repo.state.mkdir(exist_ok=True)
    give_up_at = time.monotonic() + 2  # the lock may be held for an instant by an engine that is ending
    while (lock := locks.acquire(repo.state / "engine.lock", wait=False)) is None:
        if (other := holder(repo)) or time.monotonic() > give_up_at:
            raise already_running(other)
        time.sleep(0.02)
    try:
        announce(repo, settings, time.time())
        own_bell = bell.Bell(repo.state / "engine.bell")
        try:
            yield own_bell
        finally:
            own_bell.close()
    finally:
        os.close(lock)

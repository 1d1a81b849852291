"""The history as it grows, for servers. They sleep until it does, and nobody polls."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from towpath.commands.project import Project
from towpath.commands.views import monitor
from towpath.core import notifications
from towpath.model import Record, plain, replace
from towpath.system import wake_pipe

_BATCH = 500
_MOST_NEWS = 50
# A caller that waits for a landing must also hear that none can come.
_NEWS = (*notifications.ATTENTION, "reverted", "no_change", "cancelled", "run_ended")


class Event(Record, frozen=True, omit_defaults=False):
    id: int
    at: float
    kind: str
    ticket: str | None
    stage: str | None
    attempt: str | None
    text: str


class Waited(Record, frozen=True, omit_defaults=False):
    """No events means that the time ran out. Pass `cursor` to the next call."""

    events: list[monitor.Happened]
    cursor: int
    timed_out: bool
    engine_running: bool


def cursor_from(project: Project, after: int | None) -> int:
    """With none, from now on. One beyond the end is from a history that was since deleted."""
    last = project.store.last_note()
    return last if after is None else min(after, last)


def since(project: Project, cursor: int) -> list[Event]:
    """One batch; ask again until none comes."""
    return [
        Event(number, note.at, note.kind, note.ticket or None, note.stage or None, note.job or None, plain(note.text))
        for number, note in project.store.history(after=cursor, limit=_BATCH)
    ]


async def wait(project: Project, cursor: int, timeout: float) -> Waited:
    """Until a ticket lands, stalls, needs a person or is cancelled, or the engine stops."""

    def look() -> Waited:
        fresh = project.reloaded()
        after = cursor_from(fresh, cursor)
        found = [replace(each, text=plain(each.text)) for each in monitor.since(fresh.store, after, _NEWS, _MOST_NEWS)]
        return Waited(found, found[-1].id if found else after, not found, fresh.engine is not None)

    deadline = time.monotonic() + timeout
    async with listening(project) as sleep:
        while (waited := await asyncio.to_thread(look)).timed_out and time.monotonic() < deadline:
            await sleep(deadline - time.monotonic())
    return waited


@asynccontextmanager
async def listening(project: Project) -> AsyncIterator[Callable[[float], Awaitable[bool]]]:
    """Gives a function that sleeps for at most so long, and says whether the history grew since it last returned."""
    loop, rung = asyncio.get_running_loop(), asyncio.Event()
    with wake_pipe.listening(project.repo.state_dir) as pipe:

        def hear() -> None:
            pipe.drain()
            rung.set()

        async def sleep(timeout: float) -> bool:
            with suppress(TimeoutError):
                await asyncio.wait_for(rung.wait(), timeout)
            has_rung = rung.is_set()
            rung.clear()
            return has_rung

        loop.add_reader(pipe.reader, hear)
        try:
            yield sleep
        finally:
            loop.remove_reader(pipe.reader)


def wake_listeners(project: Project) -> None:
    wake_pipe.wake_all(project.repo.state_dir)

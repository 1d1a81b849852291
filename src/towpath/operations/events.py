"""The history as it grows, for servers. They sleep on a bell, and nobody polls."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from towpath.model.record import Record
from towpath.model.text import plain
from towpath.operations.project import Project
from towpath.store import listeners

_BATCH = 500


class Event(Record, frozen=True, omit_defaults=False):
    id: int
    at: float
    kind: str
    ticket: str | None
    stage: str | None
    attempt: str | None
    text: str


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


@asynccontextmanager
async def listening(project: Project) -> AsyncIterator[Callable[[float], Awaitable[bool]]]:
    """Gives a function that sleeps for at most so long, and says whether the bell rang since it last returned."""
    loop, rung = asyncio.get_running_loop(), asyncio.Event()
    with listeners.listening(project.repo.state) as bell:

        def hear() -> None:
            bell.drain()
            rung.set()

        async def sleep(timeout: float) -> bool:
            with suppress(TimeoutError):
                await asyncio.wait_for(rung.wait(), timeout)
            has_rung = rung.is_set()
            rung.clear()
            return has_rung

        loop.add_reader(bell.reader, hear)
        try:
            yield sleep
        finally:
            loop.remove_reader(bell.reader)


def wake_listeners(project: Project) -> None:
    listeners.wake_all(project.repo.state)

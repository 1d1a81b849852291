"""The history as server-sent events."""

import asyncio
import threading
from collections.abc import AsyncIterator

import msgspec

from towpath.api.requests import Offset
from towpath.api.route import Route
from towpath.commands.project import Project
from towpath.commands.views import events

HEARTBEAT = 10.0


def get_events(project: Project, after: Offset | None = None) -> int:
    """The history as it grows, as server-sent events: after `Last-Event-ID` or `after`, else from now on."""
    return events.cursor_from(project, after)


ROUTE = Route("GET", "/events", get_events)


async def messages(project: Project, cursor: int, closing: threading.Event) -> AsyncIterator[bytes]:
    async with events.listening(project) as sleep:
        yield b"retry: 1000\nid: %d\n\n" % cursor  # a client that is cut off before the first event can still resume
        while not closing.is_set():
            if batch := await asyncio.to_thread(lambda cursor: events.since(project.reloaded(), cursor), cursor):
                yield b"".join(b"id: %d\ndata: %b\n\n" % (event.id, msgspec.json.encode(event)) for event in batch)
                cursor = batch[-1].id
            elif not await sleep(HEARTBEAT):
                yield b": heartbeat\n\n"

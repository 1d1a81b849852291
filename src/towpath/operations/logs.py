"""A ticket's output: the logs of its attempts, in order."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from towpath.engine import presence
from towpath.model.text import plain
from towpath.model.world import Note
from towpath.operations.project import Project
from towpath.system.files import read_end
from towpath.workers.folder import AttemptFolder

_FOLLOW_EVERY = 0.2


class Line(NamedTuple):
    attempt: Note
    text: str | None  # None opens an attempt


def lines(project: Project, name: str, *, stage: str | None = None, follow: bool = False) -> Iterator[Line]:
    """With `follow`, until the ticket closes or needs a person, or nothing is left that could write."""
    ticket_id, seen = project.ticket(name).id, 0
    while True:
        ticket = project.ticket(ticket_id)
        is_over = not follow or ticket.closed or ticket.ask or not presence.holder(project.repo)
        for number, note in project.store.history(after=seen, ticket=ticket_id, kinds=["started"]):
            seen = number
            if stage in (None, note.stage):
                yield Line(note, None)
                yield from (Line(note, text) for text in _read(project, note.job, follow))
        if is_over:
            return
        time.sleep(_FOLLOW_EVERY)


def _read(project: Project, key: str, follow: bool) -> Iterator[str]:
    folder, offset = AttemptFolder(project.repo.state, key), 0
    while True:
        is_due = key in project.world.jobs and presence.holder(project.repo) is not None
        is_over = not follow or not (is_due or folder.is_live())
        if folder.log.exists():
            with folder.log.open("rb") as file:
                file.seek(offset)
                for line in file:
                    if line.endswith(b"\n") or is_over:
                        offset += len(line)
                        yield plain(line.decode("utf-8", "replace")).rstrip("\n")
        if is_over:
            return
        time.sleep(_FOLLOW_EVERY)


def last_line(project: Project, key: str) -> str:
    text = read_end(AttemptFolder(project.repo.state, key).log, 2000)
    return next((line for line in reversed(plain(text).splitlines()) if line.strip() and line[0] != " "), "")

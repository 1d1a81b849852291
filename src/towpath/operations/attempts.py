"""A ticket's attempts, and their logs a piece at a time."""

import os
from typing import BinaryIO

from towpath.model.job import Attempt
from towpath.model.record import Record
from towpath.model.text import plain
from towpath.model.world import Note
from towpath.operations.project import Missing, Project
from towpath.operations.status import Spent
from towpath.rules.timeline import role_of
from towpath.workers.folder import AttemptFolder


class Tried(Record, frozen=True, omit_defaults=False):
    key: str
    role: str
    stage: str
    agent: str | None
    model: str | None
    text: str
    started_at: float
    ended_at: float | None
    live: bool
    outcome: str | None
    summary: str | None
    usage: Spent | None
    log_bytes: int


class Attempts(Record, frozen=True, omit_defaults=False):
    attempts: list[Tried]


class Piece(Record, frozen=True, omit_defaults=False):
    """Offsets count the file's bytes, not the letters of `text`. `live` says that the log may still grow."""

    text: str
    offset: int
    next_offset: int
    size: int
    live: bool


def attempts(project: Project, name: str) -> Attempts:
    notes = [note for _, note in project.store.history(ticket=project.ticket(name).id, kinds=["started", "ended"])]
    ends = {note.job: note for note in notes if note.kind == "ended"}
    return Attempts([_tried(project, note, ends.get(note.job)) for note in notes if note.kind == "started"])


def _tried(project: Project, start: Note, end: Note | None) -> Tried:
    folder, job = AttemptFolder(project.repo.state, start.job), project.world.jobs.get(start.job)
    result = folder.result()
    return Tried(
        key=start.job,
        role=role_of(start.job),
        stage=start.stage,
        agent=(end.agent if end else job.agent if isinstance(job, Attempt) else "") or None,
        model=(end and end.model) or None,
        text=plain(start.text),
        started_at=start.at,
        ended_at=end.at if end else None,
        live=end is None and _is_live(project, folder),
        outcome=result.outcome if result else None,
        summary=plain(end.text) if end else None,
        usage=Spent.of(end.usage) if end and end.usage else None,
        log_bytes=folder.log.stat().st_size if folder.log.exists() else 0,
    )


def _is_live(project: Project, folder: AttemptFolder) -> bool:
    return (project.engine is not None and folder.path.name in project.world.jobs) or folder.is_live()


def log(project: Project, name: str, key: str, offset: int | None, limit: int) -> Piece:
    """With no offset, the end. A piece holds whole lines where it can, so no letter or escape sequence is cut."""
    ticket = project.ticket(name)
    # The key names a folder, so only one that the history knows is believed.
    if not any(note.job == key for _, note in project.store.history(ticket=ticket.id, kinds=["started"])):
        raise Missing(f"{ticket.id} has no attempt {key}.", f"See its output:  towpath logs {ticket.id}")
    folder = AttemptFolder(project.repo.state, key)
    live = _is_live(project, folder)  # before reading, or the last lines could be missed
    try:
        with folder.log.open("rb") as file:
            return _piece(file, offset, limit, live)
    except FileNotFoundError:
        return Piece("", 0, 0, 0, live)


def _piece(file: BinaryIO, offset: int | None, limit: int, live: bool) -> Piece:
    size = file.seek(0, os.SEEK_END)
    start = file.seek(max(0, size - limit) if offset is None else min(offset, size))
    data = file.read(min(limit, size - start))
    if offset is None and start:
        file.seek(start - 1)
        partial = (file.read(1) + data[:-1]).find(b"\n")
        skipped = partial if partial >= 0 else len(data) - len(data.lstrip(bytes(range(0x80, 0xC0))))
        start, data = start + skipped, data[skipped:]
    if live or start + len(data) < size:
        data = data[: data.rfind(b"\n") + 1] or _whole_letters(data)
    return Piece(plain(data.decode("utf-8", "replace")), start, start + len(data), size, live)


def _whole_letters(data: bytes) -> bytes:
    for back, least_lead in ((1, 0xC0), (2, 0xE0), (3, 0xF0)):
        if len(data) >= back and data[-back] >= least_lead:
            return data[:-back]
    return data

"""A ticket's attempts and their logs: whole for a terminal, and a piece at a time for a server."""

import codecs
import os
import time
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from towpath.attempts.folder import AttemptFolder
from towpath.commands.project import Missing, Project
from towpath.commands.views.lanes import role_of
from towpath.commands.views.status import Spent
from towpath.core import Attempt, HistoryEntry
from towpath.engine import engine_lock
from towpath.model import Record, plain, replace
from towpath.system.files import read_end

_FOLLOW_EVERY = 0.2
_AT_ONCE = 1_000_000  # bytes


class LogLine(NamedTuple):
    attempt: HistoryEntry
    text: str | None  # None opens an attempt


def lines(
    project: Project, name: str, *, stage: str | None = None, follow: bool = False, reveal: bool = False
) -> Iterator[LogLine]:
    """With `follow`, until the ticket closes or needs a person, or nothing is left that could write."""
    ticket_id, seen = project.ticket(name).id, 0
    while True:
        ticket = project.ticket(ticket_id)
        is_over = not follow or ticket.closed or ticket.question or not engine_lock.holder(project.repo)
        for number, note in project.store.history(after=seen, ticket=ticket_id, kinds=["started"]):
            seen = number
            if stage in (None, note.stage):
                yield LogLine(note, None)
                for text in _read(project, note.job, follow):
                    shown = text if reveal else project.mask(project.ticket(ticket_id)).log(text)
                    yield from (LogLine(note, line) for line in shown.removesuffix("\n").split("\n"))
        if is_over:
            return
        time.sleep(_FOLLOW_EVERY)


def _read(project: Project, key: str, follow: bool) -> Iterator[str]:
    folder, offset = AttemptFolder(project.repo.state_dir, key), 0
    while True:
        is_due = key in project.state.jobs and engine_lock.holder(project.repo) is not None
        is_over = not follow or not (is_due or folder.is_live())
        if folder.log.exists():
            with folder.log.open("rb") as file:
                file.seek(offset)
                while data := b"".join(line for line in file.readlines(_AT_ONCE) if is_over or line.endswith(b"\n")):
                    offset = file.seek(offset + len(data))
                    yield plain(data.decode("utf-8", "replace"))
        elif not (is_due or key in project.state.jobs or folder.path.exists()):
            yield "This log is past its retention (retention.logs, retention.tickets), and has been deleted."
        if is_over:
            return
        time.sleep(_FOLLOW_EVERY)


def last_line(project: Project, name: str, key: str) -> str:
    text = project.masked(project.ticket(name), read_end(AttemptFolder(project.repo.state_dir, key).log, 2000))
    return next((line for line in reversed(plain(text).splitlines()) if line.strip() and line[0] != " "), "")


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
    masked: bool = False


def attempts(project: Project, name: str) -> Attempts:
    notes = [note for _, note in project.store.history(ticket=project.ticket(name).id, kinds=["started", "ended"])]
    ends = {note.job: note for note in notes if note.kind == "ended"}
    return Attempts([_tried(project, note, ends.get(note.job)) for note in notes if note.kind == "started"])


def _tried(project: Project, start: HistoryEntry, end: HistoryEntry | None) -> Tried:
    folder, job = AttemptFolder(project.repo.state_dir, start.job), project.state.jobs.get(start.job)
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
    return (project.engine is not None and folder.path.name in project.state.jobs) or folder.is_live()


def log(project: Project, name: str, key: str, offset: int | None, limit: int, *, reveal: bool = False) -> Piece:
    """With no offset, the end. A piece holds whole lines where it can, so no letter or escape sequence is cut."""
    ticket = project.ticket(name)
    # The key names a folder, so only one that the history knows is believed.
    if not any(note.job == key for _, note in project.store.history(ticket=ticket.id, kinds=["started"])):
        raise Missing(f"{ticket.id} has no attempt {key}.", f"See its output:  towpath logs {ticket.id}")
    folder = AttemptFolder(project.repo.state_dir, key)
    live = _is_live(project, folder)  # before reading, or the last lines could be missed
    try:
        with folder.log.open("rb") as file:
            piece = _piece(file, offset, limit, live)
    except FileNotFoundError:
        return Piece("", 0, 0, 0, live)
    text = piece.text if reveal or not piece.text else project.mask(ticket).log(piece.text)
    return replace(piece, text=text, masked=text != piece.text)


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
    return data[: codecs.utf_8_decode(data, "replace")[1]]

"""Telling a database that was lost from one that was never made, and saving what a damaged one still holds."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import msgspec

from towpath.core import HistoryEntry, Ticket
from towpath.git import site
from towpath.model import UserError, checkpoint_ref
from towpath.store import format_3
from towpath.store.journal import Journal
from towpath.system.files import names_in

FILES = ("state.db", "state.db-wal", "state.db-shm")


class Damaged(UserError):
    def __init__(self, path: Path, how: str) -> None:
        super().__init__(
            f"Towpath's record of the tickets, {path}, {how}. The work itself is in git, on the towpath/ branches.",
            "Rebuild the record:  towpath recover",
            kind="unmeasured",
        )


def is_damage(error: Exception) -> bool:
    """As opposed to a full disk, a lock or a missing permission."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
    return code in (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def attempt_keys(folder: Path) -> list[str]:
    """Of the attempts that the database has numbered."""
    return [name for name in names_in(folder / "attempts") if name.partition("-")[0].isdecimal()]


def had_tickets(folder: Path) -> bool:
    """It starts no git process, since every repository is asked this before its first ticket."""
    if "TOWPATH_CHECKOUT" in os.environ and not names_in(folder):
        return False  # a sandbox hides the folder
    common_dir = folder.parent
    branches, checkpoints = (
        names_in(common_dir / "logs" / refs) for refs in ("refs/heads/towpath", checkpoint_ref(""))
    )
    return bool(
        Journal(folder).path.exists()
        or (folder / "state.db-wal").exists()
        or attempt_keys(folder)
        or any(entry.ticket for entry in site.entries(common_dir))
        or set(branches) & set(checkpoints)
    )


def salvage(folder: Path) -> tuple[dict[str, Ticket], list[HistoryEntry]]:
    """The rows before the first that cannot be read. SQLite is given a copy, since it may write to what it opens."""
    with tempfile.TemporaryDirectory(prefix="towpath-") as scratch:
        for name in FILES[:2]:
            with suppress(FileNotFoundError):
                shutil.copyfile(folder / name, os.path.join(scratch, name))
        with closing(sqlite3.connect(os.path.join(scratch, FILES[0]))) as db:
            return {ticket.id: ticket for ticket in _rows(db, "tickets", Ticket)}, list(
                _rows(db, "history", HistoryEntry)
            )


def _rows(db: sqlite3.Connection, table: str, kind: type) -> Iterator[Any]:
    with suppress(sqlite3.Error):
        db.execute("PRAGMA writable_schema = ON")  # or a file that is too short is refused outright
        for (data,) in db.execute(f"SELECT data FROM {table}"):
            with suppress(msgspec.DecodeError, UnicodeError, TypeError, LookupError):
                row = msgspec.json.decode(data)
                yield msgspec.convert(format_3.ticket(row) if kind is Ticket and "title" in row else row, kind)

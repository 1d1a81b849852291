"""The world as rows, and its history.

Any process may change it, one at a time: it takes the write lock, reads what others wrote, asks the rules, and
commits. So a person's command gets its answer at once, whether or not an engine is running. Threads may
share a store: they take turns at its connection.
"""

import sqlite3
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from towpath.model.job import Job
from towpath.model.problem import Problem
from towpath.model.ticket import Ticket
from towpath.model.world import Check, Decision, Note, Shared, World
from towpath.store import listeners, migrations
from towpath.system import locks

_encode = msgspec.json.Encoder().encode
_decode_note = msgspec.json.Decoder(Note).decode
_decode_ticket = msgspec.json.Decoder(Ticket).decode


class Store:
    def __init__(self, folder: Path, *, create: bool = True) -> None:
        """Without `create`, a repository that has no state reads as empty and stays untouched."""
        self._path = folder / "state.db"
        self._lock = folder / "state.lock"
        self._revision = -1
        self._world = World()
        self._turn = threading.RLock()
        self._inode: int | None = None
        if not create and not self._path.exists():
            self._db = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
            migrations.migrate(self._db)
            return
        folder.mkdir(exist_ok=True)
        with self._explained():
            self._db = sqlite3.connect(self._path, isolation_level=None, timeout=60, check_same_thread=False)
            self._db.execute("PRAGMA synchronous = FULL")
            if migrations.version(self._db) != len(migrations.STEPS):
                with locks.holding(self._lock):
                    migrations.migrate(self._db)
                    self._db.execute("PRAGMA journal_mode = WAL")
        self._inode = self._path.stat().st_ino

    @property
    def is_on_disk(self) -> bool:
        """Not for the empty stand-in, nor once the file has been deleted or replaced."""
        try:
            return self._path.stat().st_ino == self._inode
        except FileNotFoundError:
            return False

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, msgspec.DecodeError) as error:
            raise Problem(
                f"Cannot use {self._path}: {error}.",
                "Check the disk's free space and permissions. The work itself is in git, on the towpath/ branches.",
                kind="unmeasured",
            ) from None

    def world(self) -> World:
        with self._explained(), self._turn, self._db:
            self._db.execute("BEGIN")
            return self._read()

    def change(self, decide: Callable[[World], Decision]) -> Decision:
        # The file lock also keeps writers from a race that corrupts the log in SQLite before 3.51.3.
        with self._explained(), locks.holding(self._lock), self._turn:
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                before = self._read()
                decision = decide(before)
                wrote = self._write(before, decision)
            self._world, self._revision = decision.world, self._revision + wrote
        if decision.notes:
            listeners.wake_all(self._path.parent)
        return decision

    def history(
        self, *, after: int = 0, ticket: str | None = None, kinds: Sequence[str] = (), limit: int = -1
    ) -> list[tuple[int, Note]]:
        """Oldest first; `limit` keeps the oldest."""
        return self._notes(after, ticket, kinds, "ASC", limit)

    def latest(
        self, limit: int, *, after: int = 0, ticket: str | None = None, kinds: Sequence[str] = ()
    ) -> list[tuple[int, Note]]:
        """The end of the history, oldest first."""
        return self._notes(after, ticket, kinds, "DESC", limit)[::-1]

    def _notes(
        self, after: int, ticket: str | None, kinds: Sequence[str], order: str, limit: int
    ) -> list[tuple[int, Note]]:
        query, values = "SELECT id, data FROM history WHERE id > ?", list[object]([after])
        if ticket is not None:
            query, values = f"{query} AND ticket = ?", [*values, ticket]
        if kinds:
            column = "kind" if ticket is None else "+kind"  # the plus leaves SQLite the ticket's index, the narrower
            query, values = f"{query} AND {column} IN ({', '.join('?' * len(kinds))})", [*values, *kinds]
        with self._explained():
            with self._turn:
                rows = self._db.execute(f"{query} ORDER BY id {order} LIMIT ?", [*values, limit]).fetchall()
            return [(number, _decode_note(data)) for number, data in rows]

    def last_note(self) -> int:
        with self._explained(), self._turn:
            return int(self._db.execute("SELECT coalesce(max(id), 0) FROM history").fetchone()[0])

    def _read(self) -> World:
        (revision,) = self._db.execute("SELECT revision FROM shared").fetchone()
        if revision != self._revision:
            (shared,) = self._db.execute("SELECT data FROM shared").fetchone()
            self._world = World(
                *self._tickets(),
                self._rows("jobs", Job),
                self._rows("checks", Check),
                msgspec.json.decode(shared, type=Shared),
            )
            self._revision = revision
        return self._world

    def _tickets(self) -> tuple[dict[str, Ticket], dict[str, Ticket]]:
        """The open and the closed. None is ever deleted, so only those written since the last reading are read."""
        opened, closed = dict(self._world.tickets), dict(self._world.closed)
        for key, data in self._db.execute("SELECT key, data FROM tickets WHERE revision > ?", [self._revision]):
            ticket = _decode_ticket(data)
            home, other = (closed, opened) if ticket.closed else (opened, closed)
            home[key] = ticket
            other.pop(key, None)
        return opened, closed

    def _rows(self, table: str, kind: Any) -> dict[str, Any]:
        decode = msgspec.json.Decoder(kind).decode
        return {key: decode(data) for key, data in self._db.execute(f"SELECT key, data FROM {table}")}

    def _write(self, before: World, decision: Decision) -> bool:
        after, changes = decision.world, self._db.total_changes
        touched = [(name, _encode(after.find(name)), self._revision + 1) for name in decision.touched]
        self._db.executemany("INSERT OR REPLACE INTO tickets VALUES (?, ?, ?)", touched)
        self._write_table("jobs", before.jobs, after.jobs)
        self._write_table("checks", before.checks, after.checks)
        notes = [(note.ticket, note.kind, _encode(note)) for note in decision.notes]
        self._db.executemany("INSERT INTO history (ticket, kind, data) VALUES (?, ?, ?)", notes)
        if self._db.total_changes == changes and after.shared == before.shared:
            return False
        self._db.execute("UPDATE shared SET revision = revision + 1, data = ?", [_encode(after.shared)])
        return True

    def _write_table(self, table: str, before: Mapping[str, object], after: Mapping[str, object]) -> None:
        self._db.executemany(f"DELETE FROM {table} WHERE key = ?", [(key,) for key in before if key not in after])
        changed = [(key, _encode(value)) for key, value in after.items() if before.get(key) is not value]
        self._db.executemany(f"INSERT OR REPLACE INTO {table} VALUES (?, ?)", changed)

"""The world as rows, and its history.

Any process may change it, one at a time: it takes the write lock, reads what others wrote, asks the rules, and
commits. So a person's command gets its answer at once, whether or not an engine is running.
"""

import sqlite3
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


class Store:
    def __init__(self, folder: Path, *, create: bool = True) -> None:
        """Without `create`, a repository that has no state reads as empty and stays untouched."""
        self._path = folder / "state.db"
        self._lock = folder / "state.lock"
        self._revision = -1
        self._world = World()
        if not create and not self._path.exists():
            self._db = sqlite3.connect(":memory:", isolation_level=None)
            migrations.migrate(self._db)
            return
        folder.mkdir(exist_ok=True)
        with self._explained():
            self._db = sqlite3.connect(self._path, isolation_level=None, timeout=60)
            self._db.execute("PRAGMA synchronous = FULL")
            if migrations.version(self._db) != len(migrations.STEPS):
                with locks.holding(self._lock):
                    migrations.migrate(self._db)
                    self._db.execute("PRAGMA journal_mode = WAL")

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
        with self._explained(), self._db:
            self._db.execute("BEGIN")
            return self._read()

    def change(self, decide: Callable[[World], Decision]) -> Decision:
        # The file lock also keeps writers from a race that corrupts the log in SQLite before 3.51.3.
        with self._explained(), locks.holding(self._lock):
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
        self, *, after: int = 0, ticket: str | None = None, kinds: Sequence[str] = ()
    ) -> list[tuple[int, Note]]:
        query, values = "SELECT id, data FROM history WHERE id > ?", list[object]([after])
        if ticket is not None:
            query, values = f"{query} AND ticket = ?", [*values, ticket]
        if kinds:
            query, values = f"{query} AND kind IN ({', '.join('?' * len(kinds))})", [*values, *kinds]
        with self._explained():
            rows = self._db.execute(f"{query} ORDER BY id", values)
            return [(number, msgspec.json.decode(data, type=Note)) for number, data in rows]

    def last_note(self) -> int:
        with self._explained():
            return int(self._db.execute("SELECT coalesce(max(id), 0) FROM history").fetchone()[0])

    def _read(self) -> World:
        (revision,) = self._db.execute("SELECT revision FROM shared").fetchone()
        if revision != self._revision:
            (shared,) = self._db.execute("SELECT data FROM shared").fetchone()
            tickets: dict[str, Ticket] = self._rows("tickets", Ticket)
            self._world = World(
                {name: ticket for name, ticket in tickets.items() if not ticket.closed},
                {name: ticket for name, ticket in tickets.items() if ticket.closed},
                self._rows("jobs", Job),
                self._rows("checks", Check),
                msgspec.json.decode(shared, type=Shared),
            )
            self._revision = revision
        return self._world

    def _rows(self, table: str, kind: Any) -> dict[str, Any]:
        decode = msgspec.json.Decoder(kind).decode
        return {key: decode(data) for key, data in self._db.execute(f"SELECT key, data FROM {table}")}

    def _write(self, before: World, decision: Decision) -> bool:
        after, changes = decision.world, self._db.total_changes
        touched = [(name, _encode(after.find(name))) for name in decision.touched]
        self._db.executemany("INSERT OR REPLACE INTO tickets VALUES (?, ?)", touched)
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

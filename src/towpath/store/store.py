"""The state as rows, and its history.

Any process may change it, one at a time: it takes the write lock, reads what others wrote, asks the core, and
commits. So a person's command gets its answer at once, whether or not an engine is running. Threads may
share a store: they take turns at its connection.
"""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from towpath.core import HistoryEntry, Job, State, Ticket
from towpath.core.state import Check, Decision, SharedState
from towpath.model import UserError
from towpath.store import damage, migrations
from towpath.store.damage import Damaged
from towpath.store.journal import Journal
from towpath.system import locks, wake_pipe
from towpath.system.files import close_to_others, make_private

_SMALLEST = 512  # bytes: one page
_JOURNAL_SLACK = 4_000_000
_encode = msgspec.json.Encoder().encode
_decode_note = msgspec.json.Decoder(HistoryEntry).decode
_decode_ticket = msgspec.json.Decoder(Ticket).decode


class Store:
    def __init__(self, folder: Path, *, create: bool = True) -> None:
        """Without `create`, a repository that has no state reads as empty and stays untouched."""
        self._path = folder / "state.db"
        self._lock = folder / "state.lock"
        self._revision = -1
        self._state = State()
        self._turn = threading.RLock()
        self._inode: int | None = None
        self._journal = Journal(folder)
        if not self._path.exists() and damage.had_tickets(folder) and not self._path.exists():
            raise Damaged(self._path, "is missing, though this repository has had tickets")
        if not create and not self._path.exists():
            self._db = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
            migrations.migrate(self._db)
            return
        make_private(folder)
        with self._explained():
            if not self._path.exists():
                with locks.holding(self._lock):
                    if not self._path.exists():
                        _made(folder, Decision(State()), 0).replace(self._path)
            if self._path.stat().st_size < _SMALLEST:  # SQLite would take it for a new one, and delete its log
                raise Damaged(self._path, "is empty or cut short")
            close_to_others(self._path)  # SQLite gives its logs the same mode
            witnessed = self._journal.revision()  # first, since others may commit meanwhile
            self._db = sqlite3.connect(self._path, isolation_level=None, timeout=60, check_same_thread=False)
            self._db.execute("PRAGMA synchronous = FULL")
            self._db.execute("PRAGMA fullfsync = ON")  # or on macOS a power cut could lose a commit
            if migrations.version(self._db) != len(migrations.STEPS):
                witnessed = None
                if not self._upgrade(may_copy=not create):
                    return
            self._refuse_if_behind(witnessed)
        self._inode = self._path.stat().st_ino

    def _upgrade(self, *, may_copy: bool) -> bool:
        """Never under an engine of an earlier release. Meanwhile a reader gets an upgraded copy, and False."""
        with locks.holding(self._lock):
            engine_lock = locks.acquire(self._path.with_name("engine.lock"), wait=False)
            try:
                if engine_lock is not None or migrations.version(self._db) >= len(migrations.STEPS):
                    migrations.migrate(self._db)
                    self._db.execute("PRAGMA journal_mode = WAL")
                    return True
            finally:
                if engine_lock is not None:
                    os.close(engine_lock)
        if not may_copy:
            raise UserError(
                "An engine of an earlier Towpath is running here, so nothing can be changed yet.",
                "Let it finish, or end it with Ctrl-C or `kill`, which keeps its work. `status --json` has its pid.",
                kind="refused",
            )
        copy = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        self._db.backup(copy)
        self._db.close()
        migrations.migrate(copy)
        self._db = copy
        return False

    @staticmethod
    def rebuild(folder: Path, decision: Decision) -> Path | None:
        """Put a new database in the damaged one's place. Returns the folder to which that was moved, if it existed."""
        journal, kept = Journal(folder), None
        with locks.holding(folder / "state.lock"):
            revision = (journal.revision() or 0) + 1
            made = _made(folder, decision, revision)
            if files := [folder / name for name in damage.FILES if (folder / name).exists()]:
                kept = folder / f"damaged-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
                make_private(kept)
                for file in files:
                    file.rename(kept / file.name)
            journal.rewrite(map(_encode, decision.state.every_ticket()), revision)
            made.replace(folder / "state.db")
        return kept

    def verify(self) -> None:
        """Read every page and every row, which ordinary use does not."""
        with self._explained(), self._turn:
            if self._db.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                raise Damaged(self._path, "is damaged")
        self.state()
        self.history()

    def _refuse_if_behind(self, witnessed: int | None) -> None:
        if (witnessed or 0) > _revision_of(self._db):
            raise Damaged(self._path, "has lost its latest changes")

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
        except (sqlite3.Error, msgspec.DecodeError, UnicodeDecodeError) as error:
            if damage.is_damage(error):
                raise Damaged(self._path, f"is damaged ({error})") from None
            raise UserError(
                f"Cannot use {self._path}: {error}.",
                "Check the disk's free space and permissions. The work itself is in git, on the towpath/ branches.",
                kind="unmeasured",
            ) from None

    def state(self) -> State:
        with self._explained(), self._turn, self._db:
            self._db.execute("BEGIN")
            return self._read()

    def change(self, decide: Callable[[State], Decision]) -> Decision:
        # The file lock also keeps writers from a race that corrupts the log in SQLite before 3.51.3.
        with self._explained(), locks.holding(self._lock), self._turn:
            if self._inode and not self.is_on_disk:
                raise Damaged(self._path, "was deleted or replaced while it was in use")
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                self._refuse_if_behind(witnessed := self._journal.revision())
                before = self._read()
                decision = decide(before)
                wrote = _write(self._db, before, decision, self._revision + 1)
            self._state, self._revision = decision.state, self._revision + wrote
            if wrote and self._inode:
                self._copy_to_journal(decision, is_in_step=witnessed == self._revision - 1)
        if decision.notes:
            wake_pipe.wake_all(self._path.parent)
        return decision

    def _copy_to_journal(self, decision: Decision, *, is_in_step: bool) -> None:
        with suppress(OSError):  # the change is committed; the next one finds the journal behind, and writes it anew
            if is_in_step and self._journal.size() < 2 * self._path.stat().st_size + _JOURNAL_SLACK:
                self._journal.append((_encode(decision.state.find(name)) for name in decision.touched), self._revision)
            else:
                self._journal.rewrite(map(_encode, decision.state.every_ticket()), self._revision)

    def history(
        self, *, after: int = 0, ticket: str | None = None, kinds: Sequence[str] = (), limit: int = -1
    ) -> list[tuple[int, HistoryEntry]]:
        """Oldest first; `limit` keeps the oldest."""
        return self._notes(after, ticket, kinds, "ASC", limit)

    def latest(
        self, limit: int, *, after: int = 0, ticket: str | None = None, kinds: Sequence[str] = ()
    ) -> list[tuple[int, HistoryEntry]]:
        """The end of the history, oldest first."""
        return self._notes(after, ticket, kinds, "DESC", limit)[::-1]

    def _notes(
        self, after: int, ticket: str | None, kinds: Sequence[str], order: str, limit: int
    ) -> list[tuple[int, HistoryEntry]]:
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

    def _read(self) -> State:
        revision = _revision_of(self._db)
        if revision != self._revision:
            (shared,) = self._db.execute("SELECT data FROM shared_state").fetchone()
            jobs, checks = self._rows("jobs", Job), self._rows("checks", Check)
            self._state = State(*self._tickets(), jobs, checks, msgspec.json.decode(shared, type=SharedState))
            self._revision = revision
        return self._state

    def _tickets(self) -> tuple[dict[str, Ticket], dict[str, Ticket]]:
        """The open and the closed. None is ever deleted, so only those written since the last reading are read."""
        opened, closed = dict(self._state.tickets), dict(self._state.closed)
        for key, data in self._db.execute("SELECT key, data FROM tickets WHERE revision > ?", [self._revision]):
            ticket = _decode_ticket(data)
            home, other = (closed, opened) if ticket.closed else (opened, closed)
            home[key] = ticket
            other.pop(key, None)
        return opened, closed

    def _rows(self, table: str, kind: Any) -> dict[str, Any]:
        decode = msgspec.json.Decoder(kind).decode
        return {key: decode(data) for key, data in self._db.execute(f"SELECT key, data FROM {table}")}


def _revision_of(db: sqlite3.Connection) -> int:
    if (row := db.execute("SELECT revision FROM shared_state").fetchone()) is None:
        raise sqlite3.DatabaseError("a row is missing")
    return int(row[0])


def _made(folder: Path, decision: Decision, revision: int) -> Path:
    """A database is made under another name, so that an empty `state.db` is always damage."""
    path = folder / ".state.db.new"
    for leftover in folder.glob(f"{path.name}*"):
        leftover.unlink()
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        close_to_others(path)
        migrations.migrate(db)
        with db:
            db.execute("BEGIN")
            _write(db, State(), decision, revision)
        db.execute("PRAGMA journal_mode = WAL")
    return path


def _write(db: sqlite3.Connection, before: State, decision: Decision, revision: int) -> bool:
    after, changes = decision.state, db.total_changes
    touched = [(name, _encode(after.find(name)), revision) for name in decision.touched]
    db.executemany("INSERT OR REPLACE INTO tickets VALUES (?, ?, ?)", touched)
    _write_table(db, "jobs", before.jobs, after.jobs)
    _write_table(db, "checks", before.checks, after.checks)
    notes = [(note.ticket, note.kind, _encode(note)) for note in decision.notes]
    db.executemany("INSERT INTO history (ticket, kind, data) VALUES (?, ?, ?)", notes)
    if db.total_changes == changes and after.shared == before.shared:
        return False
    db.execute("UPDATE shared_state SET revision = ?, data = ?", [revision, _encode(after.shared)])
    return True


def _write_table(db: sqlite3.Connection, table: str, before: Mapping[str, object], after: Mapping[str, object]) -> None:
    db.executemany(f"DELETE FROM {table} WHERE key = ?", [(key,) for key in before if key not in after])
    changed = [(key, _encode(value)) for key, value in after.items() if before.get(key) is not value]
    db.executemany(f"INSERT OR REPLACE INTO {table} VALUES (?, ?)", changed)

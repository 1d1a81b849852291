"""The schema's history. A released step is never edited: add one, and `PRAGMA user_version` counts them."""

import sqlite3
from collections.abc import Callable

from towpath.model import UserError
from towpath.store import format_3

Step = tuple[str | Callable[[sqlite3.Connection], None], ...]
STEPS: tuple[Step, ...] = (
    (
        "CREATE TABLE shared (revision INTEGER NOT NULL, data BLOB NOT NULL)",
        "INSERT INTO shared VALUES (0, '{}')",
        "CREATE TABLE tickets (key TEXT PRIMARY KEY, data BLOB NOT NULL)",
        "CREATE TABLE jobs (key TEXT PRIMARY KEY, data BLOB NOT NULL)",
        "CREATE TABLE checks (key TEXT PRIMARY KEY, data BLOB NOT NULL)",
        "CREATE TABLE history (id INTEGER PRIMARY KEY, ticket TEXT NOT NULL, kind TEXT NOT NULL, data BLOB NOT NULL)",
        "CREATE INDEX history_by_ticket ON history (ticket, id)",
    ),
    (
        "ALTER TABLE tickets ADD COLUMN revision INTEGER NOT NULL DEFAULT 0",
        "CREATE INDEX tickets_by_revision ON tickets (revision)",
        "CREATE INDEX history_by_kind ON history (kind, id)",
    ),
    (format_3.upgrade,),
)


def version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def migrate(db: sqlite3.Connection, steps: tuple[Step, ...] = STEPS) -> None:
    """Each step commits with its number, so a crash leaves a whole version."""
    found = version(db)
    if found > len(steps):
        raise UserError(
            f"This repository's state has format {found}, and this Towpath reads up to {len(steps)}.",
            "Upgrade Towpath. Nothing was changed.",
        )
    for number, statements in enumerate(steps[found:], found + 1):
        with db:
            db.execute("BEGIN IMMEDIATE")
            for statement in statements:
                if isinstance(statement, str):
                    db.execute(statement)
                else:
                    statement(db)
            db.execute(f"PRAGMA user_version = {number}")

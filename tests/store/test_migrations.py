import sqlite3

import pytest

from towpath.model.problem import Problem
from towpath.store import migrations

ADD_COLUMN = ("ALTER TABLE tickets ADD COLUMN colour TEXT",)


def database(yard):
    yard.add("a")
    return sqlite3.connect(yard.repo / ".git/towpath/state.db", isolation_level=None)


def test_a_new_step_runs_once_and_keeps_the_rows(yard):
    db = database(yard)
    for _ in range(2):
        migrations.migrate(db, (*migrations.STEPS, ADD_COLUMN))
    assert db.execute("SELECT key, colour FROM tickets").fetchall() == [("a", None)]


def test_a_step_that_fails_halfway_leaves_the_old_version_whole(yard):
    db = database(yard)
    with pytest.raises(sqlite3.Error):
        migrations.migrate(db, (*migrations.STEPS, (*ADD_COLUMN, "NONSENSE")))
    assert yard.ticket("a")["state"] == "queued"
    assert "colour" not in str(db.execute("SELECT sql FROM sqlite_master").fetchall())


def test_state_from_a_newer_release_is_refused_untouched(yard):
    db = database(yard)
    db.execute("PRAGMA user_version = 999")
    assert "Upgrade Towpath" in yard.cli("status", expect=2).stderr
    with pytest.raises(Problem):
        migrations.migrate(db)
    assert migrations.version(db) == 999


def test_a_damaged_database_is_an_error_that_says_where_the_work_is(yard):
    database(yard).close()
    (yard.repo / ".git/towpath/state.db").write_bytes(b"junk" * 2000)
    assert "towpath/ branches" in yard.cli("status", expect=3).stderr

import sqlite3

import pytest

from towpath.model.errors import UserError
from towpath.store import migrations

ADD_COLUMN = ("ALTER TABLE tickets ADD COLUMN colour TEXT",)


def database(repo):
    repo.add("a")
    return sqlite3.connect(repo.root / ".git/towpath/state.db", isolation_level=None)


def test_a_new_step_runs_once_and_keeps_the_rows(repo):
    db = database(repo)
    for _ in range(2):
        migrations.migrate(db, (*migrations.STEPS, ADD_COLUMN))
    assert db.execute("SELECT key, colour FROM tickets").fetchall() == [("a", None)]


def test_a_step_that_fails_halfway_leaves_the_old_version_whole(repo):
    db = database(repo)
    with pytest.raises(sqlite3.Error):
        migrations.migrate(db, (*migrations.STEPS, (*ADD_COLUMN, "NONSENSE")))
    assert repo.ticket("a")["state"] == "queued"
    assert "colour" not in str(db.execute("SELECT sql FROM sqlite_master").fetchall())


def test_state_from_a_newer_release_is_refused_untouched(repo):
    db = database(repo)
    db.execute("PRAGMA user_version = 999")
    assert "Upgrade Towpath" in repo.cli("status", expect=2).stderr
    with pytest.raises(UserError):
        migrations.migrate(db)
    assert migrations.version(db) == 999


def test_a_damaged_database_is_an_error_that_says_where_the_work_is(repo):
    database(repo).close()
    (repo.root / ".git/towpath/state.db").write_bytes(b"junk" * 2000)
    assert "towpath/ branches" in repo.cli("status", expect=3).stderr

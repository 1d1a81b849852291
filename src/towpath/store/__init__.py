"""State as rows in SQLite."""

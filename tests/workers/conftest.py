from support.workers import pool, temporal  # noqa: F401

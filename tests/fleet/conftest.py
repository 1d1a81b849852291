from support.fleet import fleet, temporal  # noqa: F401

from support.real_agents import real  # noqa: F401

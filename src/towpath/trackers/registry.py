"""The trackers, and which of them the settings choose."""

import pkgutil
from collections.abc import Callable

from towpath.forges.forge import Forge
from towpath.model import Settings, UserError
from towpath.trackers.tracker import Tracker

# By the name of its table in the settings. Each is imported only when it is used: short commands must start fast.
TRACKERS = {
    "forge": "towpath.trackers.forge_issues:connect",
    "linear": "towpath.trackers.linear:Linear",
    "jira": "towpath.trackers.jira:Jira",
}
_USUAL_TOKENS = ("LINEAR_API_KEY", "JIRA_API_TOKEN")


def chosen(settings: Settings) -> str:
    """The last whose table is set. The forge's always is."""
    return next(name for name in reversed(TRACKERS) if getattr(settings, name) is not None)


def token_variables(settings: Settings) -> list[str]:
    """Each table names its token's variable in `token_env`. Agents must not inherit any of them."""
    tables = (getattr(settings, name) for name in TRACKERS)
    return [table.token_env for table in tables if table is not None] + list(_USUAL_TOKENS)


def open_tracker(settings: Settings, forge: Callable[[], Forge]) -> Tracker:
    if len(tables := [name for name in TRACKERS if name != "forge" and getattr(settings, name) is not None]) > 1:
        raise UserError(f"towpath.toml has both [{tables[0]}] and [{tables[1]}].", "Keep one tracker.")
    tracker: Tracker = pkgutil.resolve_name(TRACKERS[chosen(settings)])(settings, forge)
    return tracker

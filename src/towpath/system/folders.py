"""The user's own folders."""

import os
from pathlib import Path


def state_folder() -> Path:
    if chosen := os.environ.get("TOWPATH_STATE_DIR"):
        return Path(chosen).resolve()
    import platformdirs

    return platformdirs.user_state_path("towpath").resolve()


def on_state_disk() -> Path:
    """A path on the state folder's disk, for a command that should not wait for platformdirs to load."""
    return Path(os.environ.get("TOWPATH_STATE_DIR") or os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")


def cache_folder() -> Path:
    import platformdirs

    return platformdirs.user_cache_path("towpath")

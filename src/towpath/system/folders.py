"""The user's own folders."""

import os
from pathlib import Path


def state_folder() -> Path:
    if chosen := os.environ.get("TOWPATH_STATE_DIR"):
        return Path(chosen).resolve()
    import platformdirs

    return platformdirs.user_state_path("towpath").resolve()


def cache_folder() -> Path:
    import platformdirs

    return platformdirs.user_cache_path("towpath")

"""Lets any process sleep until the history grows."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from towpath.system import bell


@contextmanager
def listening(state: Path) -> Iterator[bell.Bell]:
    folder = state / "listeners"
    folder.mkdir(parents=True, exist_ok=True)
    name = os.urandom(8).hex()
    own = bell.Bell(folder / f".{name}")
    (folder / f".{name}").rename(folder / name)  # only now, or it could be taken for a dead one's
    try:
        yield own
    finally:
        (folder / name).unlink(missing_ok=True)
        own.close()


def wake_all(state: Path) -> None:
    folder = state / "listeners"
    for name in os.listdir(folder) if folder.exists() else ():
        if not name.startswith(".") and not bell.ring(folder / name):
            (folder / name).unlink(missing_ok=True)

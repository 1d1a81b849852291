"""Keeps what recent checks said of each test, beside the state, so that a tree that was tested is not tested again."""

import hashlib
import os
import zlib
from contextlib import suppress
from pathlib import Path

import msgspec

from towpath.core import checks
from towpath.model import Result, Settings, replace
from towpath.model.evidence import Ending, Inventory, Subject
from towpath.system.files import names_in, stat_of, write_atomically

_MOST_KEPT = 300
_ENDINGS: dict[str, Ending] = {"finished": "passed", "failed": "failed", "timeout": "timeout"}


def inventory_of(result: Result) -> Inventory:
    ending, seconds = _ENDINGS.get(result.outcome, "error"), result.seconds - result.ready_seconds
    return replace(Inventory.unpacked(result.tests), ending=ending, seconds=seconds)


class Inventories:
    def __init__(self, state_dir: Path) -> None:
        self._folder = state_dir / "tests"

    def _path(self, key: str) -> Path:
        """Whatever base the check was told of: the check that landed a tree answers for it as the next one's base."""
        return self._folder / hashlib.sha256(key.rpartition(":")[0].encode()).hexdigest()[:32]

    def find(self, settings: Settings, subject: Subject) -> Inventory | None:
        path = self._path(checks.key_for(settings, replace(subject, base="")))
        with suppress(FileNotFoundError, zlib.error, msgspec.DecodeError):
            os.utime(path)
            return Inventory.unpacked(path.read_bytes())
        return None

    def keep(self, key: str, inventory: Inventory) -> None:
        self._folder.mkdir(exist_ok=True)
        write_atomically(self._path(key), inventory.packed())
        if len(names := names_in(self._folder)) > _MOST_KEPT:
            used = {name: found.st_mtime for name in names if (found := stat_of(self._folder / name))}
            oldest = sorted(used, key=used.__getitem__)
            for name in oldest[: _MOST_KEPT // 5]:  # many at once, since this reads them all
                (self._folder / name).unlink(missing_ok=True)

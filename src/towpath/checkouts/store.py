"""Where a clone's checkouts are, and whose each is. No other code knows the folders."""

import itertools
import os
import re
from pathlib import Path
from typing import NamedTuple

from towpath.system import locks
from towpath.system.files import names_in

_TICKETS, _SCRATCH = "tickets", "scratch"
_ANY_HOME = re.compile(rf"(.*/repos/[^/]+-[0-9a-f]{{8}})/(?:{_TICKETS}|{_SCRATCH})/.+", re.DOTALL)


class Lease(NamedTuple):
    """A scratch checkout's place, and the lock that makes it one attempt's. It may have been used before."""

    path: Path
    lock: int


def home_of(path: Path) -> Path | None:
    """The home of the clone that a checkout was made for, wherever that is now."""
    found = _ANY_HOME.fullmatch(str(path))
    return Path(found[1]) if found else None


class CheckoutStore(NamedTuple):
    home: Path

    def of_ticket(self, ticket_id: str, recorded: str = "") -> Path:
        """A ticket keeps its worktree until it is closed. `recorded` is where the state says that it is."""
        return Path(recorded) if recorded else self.home / _TICKETS / ticket_id

    def tickets(self) -> list[str]:
        return [name for name in names_in(self.home / _TICKETS) if not name.startswith(".")]

    def owner_of(self, path: Path) -> str | None:
        """The ticket whose worktree this is."""
        return path.name if path.parent == self.home / _TICKETS else None

    def is_scratch(self, path: Path) -> bool:
        return path.is_relative_to(self.home / _SCRATCH)

    def holds(self, path: Path) -> bool:
        """Also under an earlier place of the state folder."""
        return path.is_relative_to(self.home) or (home_of(path) or Path()).name == self.home.name

    def lease(self, pool: str) -> Lease:
        """The first of the pool's places that is free."""
        return next(filter(None, (self._try(f"{pool}-{number}") for number in itertools.count(1))))

    def lease_idle(self) -> list[Lease]:
        return list(filter(None, (self._try(name) for name in names_in(self.home / _SCRATCH) if name[0] != ".")))

    def release(self, lease: Lease, *, for_good: bool = False) -> None:
        """`for_good`: nothing will lease from that pool again."""
        if for_good:
            lease.path.with_name(f".{lease.path.name}.lock").unlink()
        os.close(lease.lock)

    def _try(self, name: str) -> Lease | None:
        (self.home / _SCRATCH).mkdir(parents=True, exist_ok=True)
        lock = locks.acquire(self.home / _SCRATCH / f".{name}.lock", wait=False)
        return None if lock is None else Lease(self.home / _SCRATCH / name, lock)

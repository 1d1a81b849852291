"""Where a clone's checkouts are, and whose each is. No other code knows the folders.

    tickets/ID       a ticket's address: its worktree, or a link to the place that it has in the pool
    pool/write-N     a place for writers. A link beside it, `.write-N.ticket`, names the ticket that has it
    scratch/POOL-N   a place for checks, reviewers or probes

Whoever works in a place holds its lock. The link at an address exists only while the place names that ticket.
"""

import itertools
import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from towpath.system import locks
from towpath.system.files import names_in, stat_of

_TICKETS, _POOL, _SCRATCH = "tickets", "pool", "scratch"
_ANY_HOME = re.compile(rf"(.*/repos/[^/]+-[0-9a-f]{{8}})/(?:{_TICKETS}|{_POOL}|{_SCRATCH})/.+", re.DOTALL)


class Lease(NamedTuple):
    """A place, and the lock that makes it one attempt's. A ticket's own folder needs no lock."""

    path: Path
    lock: int | None

    def mark_time(self) -> None:
        if self.lock is not None:
            os.utime(self.lock)

    def release(self) -> None:
        if self.lock is not None:
            os.close(self.lock)


def home_of(path: Path) -> Path | None:
    """The home of the clone that a checkout was made for, wherever that is now."""
    found = _ANY_HOME.fullmatch(str(path))
    return Path(found[1]) if found else None


def beside(checkout: Path, ending: str) -> Path:
    """Where something about a checkout is kept."""
    return checkout.with_name(f".{checkout.name}.{ending}")


def try_lease(place: Path) -> Lease | None:
    place.parent.mkdir(parents=True, exist_ok=True)
    lock = locks.acquire(beside(place, "lock"), wait=False)
    return None if lock is None else Lease(place, lock)


def is_leased(place: Path) -> bool:
    return locks.is_held(beside(place, "lock"))


def unchanged_for(place: Path) -> float:
    found = stat_of(beside(place, "lock"))
    return time.time() - (found.st_mtime if found else 0.0)


def is_for_writers(path: Path) -> bool:
    return path.parent.name == _POOL


def is_for_judges(path: Path) -> bool:
    return path.parent.name == _SCRATCH


def owner_of_place(place: Path) -> str | None:
    with suppress(OSError):
        return os.readlink(beside(place, "ticket"))
    return None


def address_of(checkout: Path) -> Path:
    """The path that a person is given. It stays the same wherever the ticket's worktree moves."""
    owner = owner_of_place(checkout) if is_for_writers(checkout) else None
    return checkout.parent.parent / _TICKETS / owner if owner else checkout


def assign(place: Path, ticket_id: str) -> None:
    if owner_of_place(place) != ticket_id:
        beside(place, "ticket").symlink_to(ticket_id)


def link(place: Path) -> None:
    address = address_of(place)
    address.parent.mkdir(exist_ok=True)
    with suppress(FileExistsError):
        address.symlink_to(f"../{_POOL}/{place.name}")


def unlink(place: Path) -> None:
    if (address := address_of(place)).is_symlink():
        address.unlink()


def unassign(place: Path) -> None:
    if is_for_writers(place):
        unlink(place)
        beside(place, "ticket").unlink(missing_ok=True)


class CheckoutStore(NamedTuple):
    home: Path

    def address(self, ticket_id: str, recorded: str = "") -> Path:
        """`recorded` is where the state says that it is, which may be under an earlier home."""
        return Path(recorded) if recorded else self.home / _TICKETS / ticket_id

    def of_ticket(self, ticket_id: str, recorded: str = "") -> Path:
        """Where its worktree is now."""
        address = self.address(ticket_id, recorded)
        is_own_folder = address.is_dir() and not address.is_symlink()
        return address if is_own_folder else _assigned(address) or address

    def hold(self, ticket_id: str, recorded: str = "") -> Lease:
        """Its worktree, which nobody moves until it is released. A move that was cut short is finished here."""
        address = self.address(ticket_id, recorded)
        while place := _assigned(address):
            lease = Lease(place, locks.acquire(beside(place, "lock")))
            if owner_of_place(place) == ticket_id:
                if self.of_ticket(ticket_id, recorded) == place:
                    link(place)
                    return lease
                unassign(place)
            lease.release()
        return Lease(address, None)

    def tickets(self) -> list[str]:
        return [name for name in names_in(self.home / _TICKETS) if not name.startswith(".")]

    def owner_of(self, path: Path) -> str | None:
        """The ticket whose worktree this is."""
        if path.parent == self.home / _POOL:
            return owner_of_place(path)
        return path.name if path.parent == self.home / _TICKETS else None

    def is_scratch(self, path: Path) -> bool:
        """It is one of the pools', and no ticket has it."""
        is_free = is_for_judges(path) or (is_for_writers(path) and not owner_of_place(path))
        return path.is_relative_to(self.home / _SCRATCH) or (is_free and self.holds(path))

    def holds(self, path: Path) -> bool:
        """Also under an earlier place of the state folder."""
        return path.is_relative_to(self.home) or (home_of(path) or Path()).name == self.home.name

    def _folder(self, pool: str) -> Path:
        return self.home / (_POOL if pool == "write" else _SCRATCH)

    def places(self, pool: str = "") -> list[Path]:
        """Of one pool, or of all."""
        folders = [self._folder(pool)] if pool else [self.home / _POOL, self.home / _SCRATCH]
        found = (folder / name for folder in folders for name in names_in(folder) if name[0] != ".")
        return [place for place in found if not pool or place.name.rpartition("-")[0] == pool]

    def lease_empty(self, pool: str) -> Lease:
        for place in (self._folder(pool) / f"{pool}-{number}" for number in itertools.count(1)):
            if not os.path.lexists(place) and (lease := try_lease(place)):
                if not (os.path.lexists(place) or owner_of_place(place)):
                    return lease
                lease.release()
        raise AssertionError

    def spare_of(self, pool: str) -> Path:
        """No checkout is ever here. Its lock is held while one is prepared ahead of need."""
        return self._folder(pool) / f"spare-{pool}"


def _assigned(address: Path) -> Path | None:
    pool = address.parent.parent / _POOL
    with suppress(OSError):
        if owner_of_place(place := pool / address.readlink().name) == address.name:
            return place
    marked = (pool / name[1:].removesuffix(".ticket") for name in names_in(pool) if name.endswith(".ticket"))
    return next((place for place in marked if owner_of_place(place) == address.name), None)

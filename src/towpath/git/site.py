"""Which clone this is, and where it was last seen: the record by which a move or a copy of its folder is noticed."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from towpath.checkouts.store import CheckoutStore, home_of
from towpath.model import Record
from towpath.system.files import names_in, read_record, read_small, stat_of, write_atomically


class CloneRecord(Record, frozen=True):
    """Paths are bytes, since JSON cannot carry every name."""

    home: bytes  # in the user's state folder; its name ends with the clone's identity
    common_dir: bytes
    host: str = ""
    inode: int = 0  # of `.git/towpath`, which a rename keeps and a copy does not

    @classmethod
    def here(cls, common_dir: Path, home: Path) -> "CloneRecord":
        return cls(bytes(home), bytes(common_dir), os.uname().nodename, inode_of(common_dir))

    @property
    def identity(self) -> str:
        return self.home[-8:].decode()

    @property
    def home_path(self) -> Path:
        return Path(os.fsdecode(self.home))

    @property
    def path(self) -> Path:
        return Path(os.fsdecode(self.common_dir))


class Entry(NamedTuple):
    """Git's entry for one of Towpath's worktrees."""

    git_dir: Path
    worktree: Path
    home: Path

    @property
    def ticket(self) -> str | None:
        return CheckoutStore(self.home).owner_of(self.worktree)


def inode_of(common_dir: Path) -> int:
    found = stat_of(f"{common_dir}/towpath/")
    return found.st_ino if found else 0


def read(common_dir: Path) -> CloneRecord | None:
    return read_record(common_dir / "towpath/site", CloneRecord)


def write(common_dir: Path, site: CloneRecord) -> None:
    write_atomically(common_dir / "towpath/site", msgspec.json.encode(site), durable=True)


def inferred(common_dir: Path) -> CloneRecord | None:
    """Without the record, a worktree still shows the clone's home, and the git folder that it was made from."""
    for entry in entries(common_dir):
        if git_dir := leads_to(entry.worktree):
            was = git_dir.parent.parent
            # While `id` is there, an unmoved clone's identity follows from that.
            if was != common_dir or owner_of(entry.home) == common_dir or not (common_dir / "towpath/id").is_symlink():
                return CloneRecord(bytes(entry.home), bytes(was))
    return None


def entries(common_dir: Path) -> list[Entry]:
    found = []
    for name in names_in(common_dir / "worktrees"):
        git_dir = common_dir / "worktrees" / name
        worktree = os.path.dirname(os.path.normpath(git_dir / read_small(git_dir / "gitdir")))
        if home := home_of(Path(worktree)):
            found.append(Entry(git_dir, Path(worktree), home))
    return found


def leads_to(worktree: Path) -> Path | None:
    """The git folder that a worktree names, whether or not that exists."""
    pointer = read_small(worktree / ".git").removeprefix("gitdir: ")
    return Path(os.path.normpath(worktree / pointer)) if pointer else None


def is_anothers(common_dir: Path, worktree: Path) -> bool:
    """A copy of a repository lists the original's worktrees as if they were its own."""
    git_dir = leads_to(worktree)
    if git_dir is None or git_dir.parent.name != "worktrees" or git_dir.parent.parent.resolve() == common_dir.resolve():
        return False
    return (git_dir / read_small(git_dir / "gitdir")).resolve() == (worktree / ".git").resolve()


def owner_of(home: Path) -> Path | None:
    """The git folder whose worktrees these are. It settles which of two copies is the clone."""
    with suppress(OSError):
        return (home / "clone").readlink()
    return None


def claim(home: Path, common_dir: Path) -> None:
    home.mkdir(parents=True, exist_ok=True, mode=0o700)
    (home / "clone").unlink(missing_ok=True)
    (home / "clone").symlink_to(common_dir)


def point_back(common_dir: Path, worktree: Path) -> None:
    """Mend a worktree's `.git` file. `git worktree repair` would also rewrite the person's own worktrees."""
    for entry in entries(common_dir):
        if os.path.realpath(entry.worktree) == os.path.realpath(worktree) and not (worktree / ".git").is_dir():
            with suppress(OSError):
                write_atomically(worktree / ".git", os.fsencode(f"gitdir: {entry.git_dir}\n"))

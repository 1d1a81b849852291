"""The files in the person's checkout that no commit holds, to tell later which of them have changed."""

import time

import msgspec

from towpath.git import GitFailed, Repo, decode, encode
from towpath.model import Record, storable
from towpath.system import locks
from towpath.system.files import read_record, stat_of, write_atomically
from towpath.unsaved import reclaiming

Stamps = dict[bytes, tuple[str, int, int]]  # git's status letters, and the file's size and time

_STATUS = ("status", "--porcelain", "-z", "-uall", "--no-renames", "--ignored=matching", "--ignore-submodules=dirty")
_LAST, _LARGE_INDEX = "dirty-files", 500_000
_GOOD_FOR, _LONGEST = 5, 0.4  # times as long as a reading took


class _Reading(Record, frozen=True):
    at: float
    seconds: float
    stamps: Stamps


def _stamp(repo: Repo, path: str) -> tuple[int, int]:
    if (found := stat_of(repo.root / path)) is None:
        return -1, 0
    return (0, 0) if path.endswith("/") else (found.st_size, found.st_mtime_ns)


def recent(repo: Repo) -> Stamps | None:
    """In a large checkout, another attempt's reading of a moment ago will do."""
    last = read_record(repo.state_dir / _LAST, _Reading, binary=True)
    return last.stamps if last and last.at <= time.time() < last.at + _GOOD_FOR * last.seconds else read(repo)


def read(repo: Repo) -> Stamps | None:
    """None where there is no checkout to read."""
    if repo.root == repo.common_dir:
        return None
    with locks.holding(repo.state_dir / "checkout.lock", shared=True):  # half a landing would look like edits
        began = time.time()
        try:
            entries = repo.git.fields(*_STATUS)
        except GitFailed:
            return None
    stamps = {encode(entry[3:]): (entry[:2], *_stamp(repo, entry[3:])) for entry in entries}
    if (index := stat_of(repo.common_dir / "index")) and index.st_size > _LARGE_INDEX:
        reading = _Reading(began, min(time.time() - began, _LONGEST), stamps)
        write_atomically(repo.state_dir / _LAST, msgspec.msgpack.encode(reading))
    return stamps


def changed(repo: Repo, before: Stamps | None) -> tuple[str, ...]:
    """What a landing or a commit has changed is clean both before and after, so it is not here."""
    after = read(repo) if before is not None else None
    if before is None or after is None:
        return ()
    edited = [path for path, (_, *stamp) in before.items() if _stamp(repo, decode(path)) != tuple(stamp)]
    new = [path for path, (status, _, _) in after.items() if path not in before and status != "!!"]
    paths = (storable(decode(path)) for path in sorted({*edited, *new}))
    return tuple(path for path in paths if not reclaiming.is_rebuildable(path, 1, reclaiming.Made()))

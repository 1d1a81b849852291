"""The files in the person's checkout that no commit holds, to tell later which of them have changed."""

from towpath.git import GitFailed, Repo, decode, encode
from towpath.model import storable
from towpath.system import locks
from towpath.system.files import stat_of
from towpath.unsaved import reclaiming

Stamps = dict[bytes, tuple[str, int, int]]  # git's status letters, and the file's size and time

_STATUS = ("status", "--porcelain", "-z", "-uall", "--no-renames", "--ignored=matching", "--ignore-submodules=dirty")


def _stamp(repo: Repo, path: str) -> tuple[int, int]:
    if (found := stat_of(repo.root / path)) is None:
        return -1, 0
    return (0, 0) if path.endswith("/") else (found.st_size, found.st_mtime_ns)


def read(repo: Repo) -> Stamps | None:
    """None where there is no checkout to read."""
    if repo.root == repo.common_dir:
        return None
    with locks.holding(repo.state_dir / "checkout.lock", shared=True):  # half a landing would look like edits
        try:
            entries = repo.git.fields(*_STATUS)
        except GitFailed:
            return None
    return {encode(entry[3:]): (entry[:2], *_stamp(repo, entry[3:])) for entry in entries}


def changed(repo: Repo, before: Stamps | None) -> tuple[str, ...]:
    """What a landing or a commit has changed is clean both before and after, so it is not here."""
    after = read(repo) if before is not None else None
    if before is None or after is None:
        return ()
    edited = [path for path, (_, *stamp) in before.items() if _stamp(repo, decode(path)) != tuple(stamp)]
    new = [path for path, (status, _, _) in after.items() if path not in before and status != "!!"]
    paths = (storable(decode(path)) for path in sorted({*edited, *new}))
    return tuple(path for path in paths if not reclaiming.is_rebuildable(path, 1, reclaiming.Made()))

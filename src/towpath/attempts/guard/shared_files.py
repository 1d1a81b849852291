"""Hooks, and the other small files in the git folder that hold for every worktree."""

import os
import re
import stat
from pathlib import Path
from typing import NamedTuple

from towpath.git import Repo, decode, encode
from towpath.system.files import names_in, write_atomically

_OTHERS = (
    *(f"info/{name}" for name in ("attributes", "exclude", "grafts", "sparse-checkout")),
    *("objects/info/alternates", "shallow"),
)
_MOST_KEPT = 1_000_000


class File(NamedTuple):
    """For a link, `data` is its target. A file too large to keep has only its size there."""

    mode: int
    data: bytes
    is_whole: bool = True


def read(repo: Repo) -> dict[str, File]:
    """By their paths in the git folder."""
    hooks = (f"hooks/{name}" for name in names_in(repo.common_dir / "hooks") if not name.endswith(".sample"))
    found = {name: _read(repo.common_dir / name) for name in (*hooks, *_OTHERS) if name.isprintable()}
    # An agent's own sandbox leaves empty ones as mount points. Only an empty `shallow` means anything.
    return {name: file for name, file in found.items() if file and (file.data or "info/" not in name)}


def _read(path: Path) -> File | None:
    try:
        found = path.lstat()
        if stat.S_ISLNK(found.st_mode):
            return File(found.st_mode, encode(os.readlink(path)))
        if found.st_size > _MOST_KEPT:
            return File(found.st_mode, b"%d" % found.st_size, is_whole=False)
        return File(found.st_mode, path.read_bytes()) if stat.S_ISREG(found.st_mode) else None
    except OSError:
        return None


def write(path: Path, file: File | None) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if file is None or stat.S_ISLNK(file.mode):
        path.unlink(missing_ok=True)
    if file and stat.S_ISLNK(file.mode):
        path.symlink_to(decode(file.data))
    elif file:
        write_atomically(path, file.data)
        path.chmod(stat.S_IMODE(file.mode))


def needs_checkout(repo: Repo, file: File, checkout: Path) -> bool:
    """Whether a hook names a program that one of Towpath's checkouts has, and the person's has not."""
    relative = set(re.findall(r"(?<![\w/$}-])(?:\./)?([\w.-]+/[\w./-]+)", decode(file.data)))
    is_only_here = (os.path.isfile(checkout / name) and not os.path.exists(repo.root / name) for name in relative)
    return encode(str(repo.home)) in file.data or any(is_only_here)

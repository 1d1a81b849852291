"""The attic: files that a worktree held, git does not have and nothing can rebuild."""

import filecmp
import os
import re
import shutil
import stat
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from towpath.git import Repo, worktrees
from towpath.system.files import names_in

_FOLDER = re.compile(r"(.+)-(\d{8}-\d{6})-\w+")
_MOST_COMPARED = 50


def store(repo: Repo, name: str, sources: Mapping[str, str]) -> Path:
    """The originals stay, so the worktree is whole until the moment that it goes."""
    attic = repo.home / "attic"
    attic.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=f"{name}-{time.strftime('%Y%m%d-%H%M%S')}-", dir=attic))  # private
    try:
        for path, source in sources.items():
            target = folder / path
            target.parent.mkdir(parents=True, exist_ok=True)
            if path.endswith("/"):
                shutil.copytree(source, target, symlinks=True, copy_function=_duplicate, dirs_exist_ok=True)
            else:
                _duplicate(source, str(target))
    except OSError:
        worktrees.delete_folder(folder)
        raise
    return folder


def folders(repo: Repo) -> list[tuple[str, Path]]:
    """Oldest first, each with the name that it was stored under."""
    found = filter(None, map(_FOLDER.fullmatch, names_in(repo.home / "attic")))
    return [(each[1], repo.home / "attic" / each[0]) for each in sorted(found, key=lambda each: each[2])]


def is_all_elsewhere(repo: Repo, folder: Path, newer: list[Path]) -> bool:
    """Whether the person's checkout or a newer folder has each of its files, at the same path."""

    def is_same(one: Path, other: Path) -> bool:
        if one.is_symlink() or other.is_symlink():
            return one.is_symlink() and other.is_symlink() and one.readlink() == other.readlink()
        return other.is_file() and filecmp.cmp(one, other, shallow=False)

    files = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    homes = (repo.root, *newer[-_MOST_COMPARED:])
    return all(any(is_same(file, home / file.relative_to(folder)) for home in homes) for file in files)


def _duplicate(source: str, target: str) -> None:
    """A second link costs no space, which matters when the reason for cleaning is a full disk."""
    mode = os.lstat(source).st_mode
    if stat.S_ISLNK(mode):
        os.symlink(os.readlink(source), target)
    elif stat.S_ISREG(mode) and not os.path.lexists(target):
        try:
            os.link(source, target)
        except OSError:
            shutil.copy2(source, target)
            with open(target, "rb") as file:
                os.fsync(file.fileno())

"""Where files that nothing can rebuild go when their worktree is removed. Towpath never empties it."""

import os
import shutil
import stat
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from towpath.git import worktrees
from towpath.git.repo import Repo


def store(repo: Repo, name: str, sources: Mapping[str, str]) -> Path:
    """The originals stay where they are, so the worktree is whole until the moment that it goes."""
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

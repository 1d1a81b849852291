"""Every file of a clean worktree that git could not bring back, found by walking the disk and not by asking git."""

import filecmp
import os
import stat
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path

from towpath.git import Git
from towpath.git.runner import nul_joined
from towpath.git.staging import is_as_checked_out
from towpath.model import globs
from towpath.system.files import read_small, stat_of
from towpath.unsaved import files, index, places, reclaiming
from towpath.unsaved.reclaiming import Made
from towpath.unsaved.records import Place
from towpath.unsaved.repository import OFFLINE, Repository

Stamp = tuple[int, int, int]
_MODULES = ".git-modules"


def _stamp(stats: os.stat_result) -> Stamp:
    return stats.st_ino, stats.st_size, stats.st_mtime_ns


def _walk(top: str, folder: str) -> Iterator[tuple[str, os.stat_result]]:
    todo = [folder]
    while todo:
        parent = todo.pop()
        for name in os.listdir(os.path.join(top, parent)):
            path = os.path.join(parent, name)
            yield path, (stats := os.lstat(os.path.join(top, path)))
            if stat.S_ISDIR(stats.st_mode):
                todo.append(path)


def stamps(top: str, git_dir: str) -> dict[str, Stamp]:
    """Equal twice, these show that no file was written and no commit made in between."""
    found = {path: _stamp(stats) for path, stats in _walk(top, "")}
    return found | {f"/{path}": _stamp(stats) for path, stats in _walk(git_dir, "")}


class Inventory:
    """`precious` maps a name in the attic to the file or folder that must go there."""

    def __init__(self, place: Place, made: Made, originals: Path, strays: Collection[str] | None = None) -> None:
        """`strays` are all that will be deleted, where the tracked files stay."""
        self.precious: dict[str, str] = {}
        self.freed_bytes = 0
        self.obstacle = ""
        self._top, self._made, self._originals = place.path, made, originals
        self._disk = os.stat(place.path).st_dev
        git = files.git_in(place)
        if strays is None or _has_filters(git) or any(path.endswith("/.git") for path in strays):
            self._checkout(git, "")
        else:
            self._strays(strays)
        for git_dir in places.module_dirs(place.git_dir):
            if _has_own_commits(git_dir):
                self.precious[f"{_MODULES}/{git_dir.relative_to(Path(place.git_dir, 'modules'))}/"] = str(git_dir)

    def _strays(self, strays: Collection[str]) -> None:
        @cache
        def is_in_cache(folder: str) -> bool:
            parent, _, name = folder.rpartition("/")
            return bool(folder) and (
                is_in_cache(parent) or reclaiming.is_cache(name, os.listdir(f"{self._top}/{folder}"))
            )

        for path in (full.removeprefix(f"{self._top}/") for full in strays if full.startswith(f"{self._top}/")):
            stats = stat_of(f"{self._top}/{path}")
            if stats and not self._is_mounted(path, stats) and not is_in_cache(path.rpartition("/")[0]):
                self._untracked(path, stats)

    def _checkout(self, git: Git, prefix: str) -> None:
        listed = (entry.split("\t", 1) for entry in git.fields("ls-files", "-z", "--stage"))
        tracked = {prefix + path: head.split()[:2] for head, path in listed}
        folders = index.folders_of(set(tracked))
        names = [path.removeprefix(prefix) for path in tracked] if _has_filters(git) else []
        filtered = {prefix + path for path in _filtered(git, names)}
        todo = [prefix]
        while todo:
            folder = todo.pop()
            for name in os.listdir(f"{self._top}/{folder}"):
                path, full = folder + name, f"{self._top}/{folder}{name}"
                stats, entry = os.lstat(full), tracked.get(path)
                if path == f"{prefix}.git" and stat.S_ISREG(stats.st_mode):
                    continue
                if not stat.S_ISDIR(stats.st_mode):
                    if entry is None:
                        self._untracked(path, stats)
                    # Git trusts a filter, and a time that was set back. Such files are compared byte for byte.
                    elif (path in filtered or stats.st_ctime_ns != stats.st_mtime_ns) and _differs(git, full, *entry):
                        self.precious[path] = full
                    else:
                        self.freed_bytes += stats.st_blocks * 512
                elif self._is_mounted(path, stats):
                    continue
                elif entry and os.path.lexists(f"{full}/.git"):
                    self._checkout(Git(Path(full), {**OFFLINE, "GIT_WORK_TREE": full}), f"{path}/")
                elif path in folders:
                    todo.append(f"{path}/")
                elif name == ".git" or os.path.lexists(f"{full}/.git"):
                    self._repository(path)
                elif reclaiming.is_cache(name, os.listdir(full)):
                    self._cache(path)
                else:
                    todo.append(f"{path}/")

    def _untracked(self, path: str, stats: os.stat_result) -> None:
        full = f"{self._top}/{path}"
        if not (stat.S_ISREG(stats.st_mode) or stat.S_ISLNK(stats.st_mode)):
            return  # a socket or a pipe
        if reclaiming.is_rebuildable(path, stats.st_ctime, self._made) or self._is_unchanged_copy(path):
            self.freed_bytes += stats.st_blocks * 512
        else:
            self.precious[path] = full

    def _is_unchanged_copy(self, path: str) -> bool:
        if not self._made.copied or not globs.covers(self._made.copied, path):
            return False
        copy, original = Path(self._top, path), self._originals / path
        if copy.is_symlink():
            return original.is_symlink() and copy.readlink() == original.readlink()
        return original.is_file() and filecmp.cmp(copy, original, shallow=False)

    def _cache(self, folder: str) -> None:
        """Someone may have cloned a dependency into it, to work on."""
        repositories: tuple[str, ...] = ()
        for path, stats in _walk(self._top, folder):
            if self._is_mounted(path, stats):
                return
            if path.endswith("/.git") and stats.st_size and not path.startswith(repositories):
                repositories += (path.removesuffix(".git"),)
                self._repository(path.removesuffix("/.git"))
            self.freed_bytes += stats.st_blocks * 512

    def _repository(self, path: str) -> None:
        """It is kept whole, with its reflogs and ignored files."""
        full = f"{self._top}/{path}"
        if "/worktrees/" in read_small(f"{full}/.git"):
            self.obstacle = f"another worktree is inside it, at {path}"
        self.precious[f"{path}/"] = full

    def _is_mounted(self, path: str, stats: os.stat_result) -> bool:
        if is_mounted := stat.S_ISDIR(stats.st_mode) and stats.st_dev != self._disk:
            self.obstacle = f"another disk is mounted inside it, at {path}"
        return is_mounted

    def summary(self) -> list[str]:
        """The precious names, with a folder in the place of its files where it has many."""
        groups: dict[str, list[str]] = {}
        for name in sorted(self.precious):
            groups.setdefault(name.partition("/")[0], []).append(name)
        return [name for top, names in groups.items() for name in (names if len(names) <= 5 else [f"{top}/"])]


def _has_filters(git: Git) -> bool:
    keys = git.maybe("config", "--name-only", "--get-regexp", r"^filter\.") or ""
    return any(not key.startswith("filter.lfs.") for key in keys.split())


def _filtered(git: Git, paths: list[str]) -> list[str]:
    """LFS is left out: it loses nothing, and its files are large."""
    fields = git.fields("check-attr", "-z", "--stdin", "filter", stdin=nul_joined(paths)) if paths else []
    return [path for path, how in zip(fields[::3], fields[2::3], strict=True) if how not in ("unspecified", "lfs")]


def _differs(git: Git, full: str, mode: str, blob: str) -> bool:
    is_file = mode.startswith("100") and not os.path.islink(full)
    return is_file and not is_as_checked_out(git, os.path.relpath(full, git.folder), blob, "")


def _has_own_commits(git_dir: Path) -> bool:
    """A submodule's repository goes with the worktree, and an archive ref inside it would save nothing."""
    if any("\tcommit" in read_small(log) for log in git_dir.glob("**/logs/HEAD")):
        return True
    git = Repository(git_dir, None).git
    if (git_dir / "reftable").is_dir() and b"\ncommit" in b"\n" + git.run(
        "log", "-g", "--format=%gs", check=False
    ).stdout:
        return True
    asked = git.run("rev-list", "-1", "--reflog", "--not", "--remotes", "--tags", check=False)
    return bool(asked.stdout or asked.returncode)

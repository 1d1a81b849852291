"""What one checkout holds that its HEAD does not, read without taking a lock or trusting a setting."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from towpath.git import Git, GitFailed, commits, decode, diffs, root_refs
from towpath.git.staging import LeaveOut, is_unedited, reveal_hidden
from towpath.git.worktrees import FILLING
from towpath.model import globs
from towpath.unsaved import index, reclaiming
from towpath.unsaved.records import Files, Place
from towpath.unsaved.repository import OFFLINE, rows

_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick",
    "BISECT_LOG": "bisection",
}
# Submodules are read on their own, since their settings can hide their files from this command.
_STATUS = ("status", "--porcelain=v2", "-z", "-uall", "--no-renames", "--ignore-submodules=dirty", "--ignored=matching")
_CACHE_DEPTH = 2  # reaches node_modules/@scope/name and .venv/src/name
_MOST_DATED = 200


def git_in(place: Place) -> Git:
    """Git must find the repository by itself, or it would not check who owns it."""
    env = {**OFFLINE, "GIT_WORK_TREE": place.path, "GIT_CEILING_DIRECTORIES": os.path.dirname(place.path)}
    if place.is_main and not os.path.lexists(f"{place.path}/.git"):
        env["GIT_DIR"] = place.git_dir
    return Git(Path(place.path), env)


def read(place: Place, leave_out: LeaveOut, *, alone: bool = True) -> Files:
    """`alone`: no other checkout is being read."""
    if place.problem or place.locked == FILLING:
        return Files()
    try:
        return _read(place, leave_out, alone)
    except GitFailed as error:
        return Files(problem=error.cause)
    except OSError as error:
        return Files(problem=f"{error.strerror}: {error.filename}")


def _read(place: Place, leave_out: LeaveOut, alone: bool) -> Files:
    git, top, marks = git_in(place), place.path, root_refs.marks(place.git_dir)
    folders, hidden, links = index.read(git, place, marks)
    options = [] if alone else ["-c", "core.preloadIndex=false"]
    if minds_case(place):
        options += ["-c", "core.ignoreCase=false"]  # on this disk, a new file F is not the tracked f
    if hidden:
        with commits.private_index(git) as (scratch, copy):
            shutil.copy2(Path(place.git_dir, "index"), copy)
            reveal_hidden(scratch)
            done = scratch.run(*options, *_STATUS)
    else:
        done = git.run(*options, *_STATUS)
    problems = [row for row in rows(decode(done.stderr)) if re.search("^error|could not open dir|denied$", row)]
    problems = [row for row in problems if "unable to access" not in row]  # an unread ignore file hides nothing

    staged, modified, untracked, conflicted, ignored, not_work = ([] for _ in range(6))  # type: ignore[var-annotated]
    # Git says nothing of a repository that was made in a tracked folder.
    repositories = [name for name in (*links, *folders) if os.access(f"{top}/{name}/.git", os.F_OK)]
    for entry in decode(done.stdout).split("\0")[:-1]:
        if entry[0] == "!":
            ignored.append(entry[2:])
        elif entry[0] == "u":
            conflicted.append(entry.split(" ", 10)[10])
        elif entry[0] == "?" and entry.endswith("/"):
            repositories.append(entry[2:-1])
            not_work.append(entry[2:-1])
        elif entry[0] == "?":
            (not_work if globs.covers(leave_out.patterns, entry[2:]) else untracked).append(entry[2:])
        elif entry[0] == "1":
            path = entry.split(" ", 8)[8]
            if entry[2] != ".":
                staged.append(path)
            if entry[3] != ".":
                (not_work if _is_as_set_up(git, path, leave_out) else modified).append(path)
    for name in ignored:
        if name.endswith("/"):
            repositories += _repositories_under(top, name[:-1], problems)
    stranded = [f"{name}/" for name in links if name not in repositories and _has_files(f"{top}/{name}")]
    return Files(
        staged=tuple(staged),
        modified=tuple(modified),
        untracked=tuple(untracked),
        conflicted=tuple(conflicted),
        hidden=tuple(path for path in modified if path in hidden),
        stranded=tuple(stranded),
        repositories=tuple(dict.fromkeys(repositories)),
        not_work=_topmost(not_work, leave_out),
        operation=next((doing for mark, doing in _OPERATIONS.items() if mark in marks), ""),
        sparse="info" in marks and os.path.exists(f"{place.git_dir}/info/sparse-checkout"),
        index_locked="index.lock" in marks,
        oldest=_oldest(top, [*conflicted, *staged, *modified, *untracked, *stranded]),
        problem="; ".join(problems[:3]),
    )


def minds_case(place: Place) -> bool:
    return os.path.lexists(f"{place.path}/.git") and not os.path.lexists(f"{place.path}/.GIT")


def _is_as_set_up(git: Git, path: str, leave_out: LeaveOut) -> bool:
    if path not in leave_out.altered:
        return False
    exists = (git.folder / path).is_file()
    return is_unedited(git, path, git.out("hash-object", "--", path) if exists else diffs.ABSENT, leave_out)


def _topmost(paths: list[str], leave_out: LeaveOut) -> tuple[str, ...]:
    """A whole folder in the place of its thousands of files."""
    folders = [pattern for pattern in leave_out.patterns if pattern.endswith("/") and globs.is_literal(pattern)]
    return tuple(dict.fromkeys(next((f for f in folders if path.startswith(f)), path) for path in paths))


def _repositories_under(top: str, start: str, problems: list[str]) -> Iterator[str]:
    """A cache may have a hundred thousand folders, so only its first levels are searched."""
    todo: list[tuple[str, int | None]] = [(start, None)]
    while todo:
        folder, levels = todo.pop()
        if os.access(f"{top}/{folder}/.git", os.F_OK):
            yield folder
        elif levels != 0:
            try:
                with os.scandir(f"{top}/{folder}") as scan:
                    entries = {entry.name: entry.is_dir(follow_symlinks=False) for entry in scan}
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                problems.append(f"{error.strerror}: {folder}/")
                continue
            if levels is None and reclaiming.is_cache(os.path.basename(folder), [*entries]):
                levels = _CACHE_DEPTH
            todo += [(f"{folder}/{name}", levels and levels - 1) for name, is_dir in entries.items() if is_dir]


def _has_files(folder: str) -> bool:
    return any(names or ".git" in folders for _, folders, names in os.walk(folder))


def _oldest(top: str, paths: list[str]) -> float | None:
    times = []
    for path in paths[:_MOST_DATED]:
        with suppress(OSError):
            times.append(os.lstat(f"{top}/{path}").st_mtime)
    return min(times, default=None)

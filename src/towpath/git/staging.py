"""Putting a checkout's files into an index, less those that must never be committed."""

import os
import stat
from typing import NamedTuple

from towpath.git import commits, diffs
from towpath.git.runner import Git, nul_joined
from towpath.model.settings import Limits
from towpath.model.text import count, listed
from towpath.rules import globs


class LeaveOut(NamedTuple):
    """`patterns` are never added. `altered` maps tracked files to the content that `setup` gave them."""

    patterns: tuple[str, ...] = ()
    altered: dict[str, str] = {}
    limits: Limits | None = None
    unaltered: dict[str, tuple[str, str]] = {}  # the mode and content that each had before


class Staged(NamedTuple):
    tree: str
    skipped: tuple[str, ...]
    why: str


def stage_all(git: Git, base: str | None, leave_out: LeaveOut) -> Staged:
    """`base` is the commit that says which files were there before anyone could add what they should not."""
    asked = ("ls-files", "-z", "-v", "--cached", "--others", "--modified", "--exclude-standard")
    listing = git.fields(*asked)
    if reveal_hidden(git, listing):
        listing = git.fields(*asked)
    new = [entry[2:] for entry in listing if entry[0] == "?" and not globs.covers(leave_out.patterns, entry[2:])]
    new = [path for path in new if not _is_placeholder(git, path)]
    modified = list(dict.fromkeys(entry[2:] for entry in listing if entry[0] in "Cc"))
    skipped, why = _too_much(git, new, modified, leave_out.limits)
    if paths := [path for path in (*modified, *new) if path not in skipped]:
        git.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=nul_joined(paths))
    if leave_out.unaltered:
        rows = (
            entry.split("\t", 1)
            for entry in git.fields("--literal-pathspecs", "ls-files", "-sz", "--", *leave_out.unaltered)
        )
        now = {path: facts.split()[1] for facts, path in rows}
        as_setup_left = [path for path in leave_out.unaltered if now.get(path, diffs.ABSENT) == leave_out.altered[path]]
        commits.set_entries(git, [(*leave_out.unaltered[path], path) for path in as_setup_left])
    if base and leave_out.patterns:
        staged = diffs.parse_changes(git.fields("diff-index", "--cached", "--raw", "-z", *diffs.EXACT, base))
        unwanted = [
            (change.old_mode, change.old, change.path)
            for change in staged
            if change.status == "A" and globs.covers(leave_out.patterns, change.path)
        ]
        commits.set_entries(git, unwanted)
    return Staged(git.out("write-tree"), tuple(sorted(skipped)), why)


def reveal_hidden(git: Git, listing: list[str] | None = None) -> bool:
    """Git does not look at files marked assume-unchanged or skip-worktree. A sparse checkout's absent ones stay so."""
    hidden = [
        entry[2:]
        for entry in (git.fields("ls-files", "-vz") if listing is None else listing)
        if entry[0] == "h" or (entry[0] in "sS" and os.path.lexists(git.folder / entry[2:]))
    ]
    for flag in ("--no-assume-unchanged", "--no-skip-worktree") if hidden else ():
        git.run("update-index", flag, "-z", "--stdin", stdin=nul_joined(hidden))
    return bool(hidden)


def _too_much(git: Git, new: list[str], modified: list[str], limits: Limits | None) -> tuple[set[str], str]:
    nested = [path for path in new if path.endswith("/")]
    if limits is None:
        return set(nested), ""
    large = [path for path in (*new, *modified) if _size(git, path) > limits.file_size]
    crowd = crowd_of([path for path in new if path not in large], limits.new_files)
    reasons = [
        *(
            [f"{listed(nested)}, a git repository of its own, whose files can land only once its .git is removed"]
            if nested
            else []
        ),
        *([f"{listed(large)} (over {limits.file_size / 1e6:g} MB)"] if large else []),
        *([f"{count(len(crowd), 'new file')} that nothing ignores ({listed(crowd, 3)})"] if crowd else []),
    ]
    return {*nested, *large, *crowd}, f"Left uncommitted: {'; '.join(reasons)}." if reasons else ""


def _is_placeholder(git: Git, path: str) -> bool:
    """A sandbox keeps empty read-only dot-files in the checkout, as mount points, for as long as a command runs."""
    if "/." not in f"/{path}":
        return False
    try:
        found = os.lstat(git.folder / path)
    except OSError:
        return True
    return found.st_size == 0 and found.st_mode == stat.S_IFREG | 0o444


def _size(git: Git, path: str) -> int:
    try:
        return os.lstat(git.folder / path).st_size
    except OSError:
        return 0


def crowd_of(paths: list[str], most: int) -> list[str]:
    """The files of the fullest folders, so that the few written by hand elsewhere are still saved."""
    if len(paths) <= most:
        return []
    groups: dict[str, list[str]] = {}
    for path in paths:
        groups.setdefault(path.split("/", 1)[0] if "/" in path else os.path.splitext(path)[1], []).append(path)
    crowd: list[str] = []
    for group in sorted(groups.values(), key=len, reverse=True):
        if len(paths) - len(crowd) > most:
            crowd += group
    return crowd

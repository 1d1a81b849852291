"""Putting a checkout's files into an index, less those that must never be committed."""

import hashlib
import os
import stat
from typing import NamedTuple

from towpath.git import Git, commits, diffs
from towpath.git.runner import nul_joined
from towpath.model import count, globs, listed
from towpath.model.settings import Limits
from towpath.system.files import stat_of


class LeaveOut(NamedTuple):
    """`patterns` are never added. `altered` maps tracked files to the content that `setup` gave them.

    A file that only looks modified is there with the content that it has in the index.
    """

    patterns: tuple[str, ...] = ()
    altered: dict[str, str] = {}
    limits: Limits | None = None
    unaltered: dict[str, tuple[str, str]] = {}  # the mode and content that each had before


class Staged(NamedTuple):
    tree: str
    skipped: tuple[str, ...]
    why: str


class Listing(NamedTuple):
    new: list[str]
    modified: list[str]
    unmerged: dict[str, set[str]]  # with the objects of the conflict's sides


def list_files(git: Git) -> Listing:
    asked = ("ls-files", "-z", "-v", "--stage", "--others", "--modified", "--exclude-standard")

    def unusual() -> list[str]:
        return [entry for entry in git.fields(*asked) if entry[0] != "H"]

    entries = unusual()
    if reveal_hidden(git, [entry[:2] + entry.partition("\t")[2] for entry in entries if entry[0] in "hsS"]):
        entries = unusual()
    found = Listing([entry[2:] for entry in entries if entry[0] == "?"], [], {})
    for entry in (entry for entry in entries if entry[0] in "CcMm"):
        facts, _, path = entry[2:].partition("\t")
        _, blob, stage = facts.split()
        found.modified.append(path)
        if stage != "0":
            found.unmerged.setdefault(path, set()).add(blob)
    return found


def is_as_checked_out(git: Git, path: str, stored: str, staged: str) -> bool:
    """Whether a file has just the bytes that a checkout of `stored` writes.

    Git may call it modified even so: one stored with CRLF under `eol=lf`, or whole under an LFS pattern.
    `staged` is what git makes of the file.
    """
    file = git.folder / path
    if file.is_symlink() or not file.is_file():
        return False
    algorithm, header = "sha1" if len(stored) == 40 else "sha256", b"blob %d\0" % file.stat().st_size
    with file.open("rb") as opened:
        unconverted = hashlib.file_digest(opened, lambda: hashlib.new(algorithm, header)).hexdigest()
    if unconverted in (stored, staged):
        return unconverted == stored
    return git.run("cat-file", "--filters", f"--path={path}", stored, check=False).stdout == file.read_bytes()


def is_unedited(git: Git, path: str, staged: str, leave_out: LeaveOut) -> bool:
    """Whether one of the `altered` files is still so. `staged` is what git makes of it."""
    altered = leave_out.altered[path]
    only_looks_modified = altered == leave_out.unaltered.get(path, ("", ""))[1]
    return staged == altered or (only_looks_modified and is_as_checked_out(git, path, altered, staged))


def stage_all(git: Git, base: str | None, leave_out: LeaveOut, listing: Listing | None = None) -> Staged:
    """`base` is the commit that says which files were there before anyone could add what they should not."""
    listing = listing or list_files(git)
    new = [path for path in listing.new if not globs.covers(leave_out.patterns, path)]
    new = [path for path in new if not _is_placeholder(git, path)]
    modified = list(dict.fromkeys(listing.modified))
    skipped, why = _too_much(git, new, modified, leave_out.limits)
    if paths := [path for path in (*modified, *new) if path not in skipped]:
        git.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=nul_joined(paths))
    if leave_out.unaltered:
        rows = (
            entry.split("\t", 1)
            for entry in git.fields("--literal-pathspecs", "ls-files", "-sz", "--", *leave_out.unaltered)
        )
        now = {path: facts.split()[1] for facts, path in rows}
        as_setup_left = [
            path for path in leave_out.unaltered if is_unedited(git, path, now.get(path, diffs.ABSENT), leave_out)
        ]
        commits.set_entries(git, [(*leave_out.unaltered[path], path) for path in as_setup_left])
    if base and leave_out.patterns:
        staged = diffs.parse_changes(git.fields("diff-index", "--cached", "--raw", "-z", *diffs.EXACT, base))
        added = [change for change in staged if change.status == "A" and globs.covers(leave_out.patterns, change.path)]
        commits.set_entries(git, [change.undone for change in added])
    return Staged(git.out("write-tree"), tuple(sorted(skipped)), why)


def reveal_hidden(git: Git, listing: list[str] | None = None) -> bool:
    """Git does not look at files marked assume-unchanged or skip-worktree. A sparse checkout's absent ones stay so."""
    entries = git.fields("ls-files", "-vz") if listing is None else listing
    hidden = [e[2:] for e in entries if e[0] == "h" or (e[0] in "sS" and os.path.lexists(git.folder / e[2:]))]
    for flag in ("--no-assume-unchanged", "--no-skip-worktree") if hidden else ():
        git.run("update-index", flag, "-z", "--stdin", stdin=nul_joined(hidden))
    return bool(hidden)


def _too_much(git: Git, new: list[str], modified: list[str], limits: Limits | None) -> tuple[set[str], str]:
    nested = [path for path in new if path.endswith("/")]
    if limits is None:
        return set(nested), ""
    large = [path for path in (*new, *modified) if _size(git, path) > limits.file_size]
    crowd = crowd_of([path for path in new if path not in large], limits.new_files)
    reasons = []
    if nested:
        reasons.append(
            f"{listed(nested)}, a git repository of its own, whose files can land only once its .git is removed"
        )
    if large:
        reasons.append(f"{listed(large)} (over {limits.file_size / 1e6:g} MB)")
    if crowd:
        reasons.append(f"{count(len(crowd), 'new file')} that nothing ignores ({listed(crowd, 3)})")
    return {*nested, *large, *crowd}, f"Left uncommitted: {'; '.join(reasons)}." if reasons else ""


def _is_placeholder(git: Git, path: str) -> bool:
    """A sandbox keeps empty read-only dot-files in the checkout, as mount points, for as long as a command runs."""
    if "/." not in f"/{path}":
        return False
    found = stat_of(git.folder / path)
    return found is None or (found.st_size == 0 and found.st_mode == stat.S_IFREG | 0o444)


def _size(git: Git, path: str) -> int:
    found = stat_of(git.folder / path)
    return found.st_size if found else 0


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

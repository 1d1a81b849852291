"""Applying a ticket's patch to another commit, without touching any checkout."""

from typing import NamedTuple

from towpath.core import repairs
from towpath.git import Git, GitFailed, appends, commits, decode, diffs
from towpath.git.runner import nul_joined
from towpath.model import TRAILER, Merge, Repair, Work, globs, storable

_DEEDS = {"A": "added it", "D": "deleted it", "T": "changed its kind (file, link or submodule)"}


class Merged(NamedTuple):
    """With conflicts, `tree` holds markers and `stages` the index entries that git would leave."""

    tree: str
    conflicts: tuple[str, ...] = ()
    stages: tuple[str, ...] = ()
    regenerate: tuple[str, ...] = ()  # lock files that conflicted, left as the base has them


def merge(git: Git, work: Work, onto: str, settings: Merge) -> Merged:
    """Run it in the person's checkout: git takes attributes, and so merge drivers, from where it runs."""
    if onto == work.base:
        return Merged(work.tree)
    side = onto
    if not git.is_ancestor(work.base, onto):
        # The base was rewritten. Git would pick an older ancestor and bring back what the rewrite dropped.
        side = commits.commit_tree(git, f"{onto}^{{tree}}", [work.base], "The base\n")
    args = ("merge-tree", "--write-tree", "-z", "--no-messages", work.head, side)
    done = git.run(*args, check=False)
    tree, *stages = decode(done.stdout).split("\0")
    if done.returncode > 1 or not tree:
        raise GitFailed(args, decode(done.stderr))
    locks = _conflicted_locks(git, work, stages, tuple(settings.regenerate))
    joined = _joined_appends(git, work, onto, settings.append_only) + locks
    settled = {path for _, _, path in joined}
    stages = [entry for entry in stages if entry and entry.split("\t", 1)[1] not in settled]
    conflicts = tuple(dict.fromkeys(entry.split("\t", 1)[1] for entry in stages))
    if done.returncode and not conflicts and not settled:
        conflicts = ("a renamed folder",)  # git lists no file for this kind
    return Merged(commits.edited_tree(git, tree, joined), conflicts, tuple(stages), tuple(path for _, _, path in locks))


def _conflicted_locks(git: Git, work: Work, stages: list[str], patterns: tuple[str, ...]) -> list[tuple[str, str, str]]:
    """The base's side of each. Where a lock file is all that a ticket changed, rebuilding it would lose the work."""
    rows = [(*entry.split("\t", 1)[0].split(), entry.split("\t", 1)[1]) for entry in stages if entry]
    locks = [(row[0], row[1], row[3]) for row in rows if row[2] == "3" and globs.covers(patterns, row[3])]
    if locks and all(globs.covers(patterns, change.path) for change in diffs.changes(git, work.base, work.head)):
        return []
    return locks


def _joined_appends(git: Git, work: Work, onto: str, append_only: tuple[str, ...]) -> list[tuple[str, str, str]]:
    own = {c.path: c for c in diffs.changes(git, work.base, work.head) if globs.covers(append_only, c.path)}
    if not own:
        return []
    entries = []
    for landed in diffs.changes(git, work.base, onto):
        new = own.get(landed.path)
        if new is None or new.new_mode != landed.new_mode or not new.new_mode.startswith("100"):
            continue
        driver = git.fields("check-attr", "-z", "--stdin", "merge", stdin=nul_joined([new.path]))[2]
        if driver not in ("unspecified", "set", "text", "union"):
            continue
        old, first, second = (git.blob(commit, new.path) or b"" for commit in (work.base, onto, work.head))
        if (text := appends.join(old, first, second)) is not None:
            entries.append((new.new_mode, git.out("hash-object", "-w", "--stdin", stdin=text), new.path))
    return entries


def rivals(git: Git, work: Work, onto: str, paths: tuple[str, ...]) -> tuple[str, ...]:
    """The tickets that landed in these paths since the work began."""
    shown = f"--format=%(trailers:key={TRAILER},valueonly)"
    names = git.out("--literal-pathspecs", "log", "--first-parent", shown, f"{work.base}..{onto}", "--", *paths[:200])
    return tuple(dict.fromkeys(names.split()))


def repair_faults(git: Git, repair: Repair, merged: Merged, result: Work) -> list[str]:
    """`merged` is the conflict as it was laid before the builder."""
    if not git.is_ancestor(repair.onto, result.head):
        return ["The merge with the base was abandoned."]
    versions = (repair.work.base, result.base, repair.work.head, result.head)
    paths = (c.path for c in diffs.changes(git, result.base, result.head) if c.path not in merged.regenerate)
    faults = [repairs.fault(path, *(git.blob(commit, path) for commit in versions)) for path in paths]
    if merged.conflicts and not merged.stages and merged.tree == result.tree:
        faults.append("The base has split up a folder to which this ticket adds files, and none of them was moved.")
    return [storable(fault) for fault in faults if fault]


def sides(git: Git, repair: Repair) -> list[str]:
    """A sentence for each path in conflict, on what the ticket and the base did to it."""
    own, landed = (_deeds(git, repair.work.base, commit) for commit in (repair.work.head, repair.onto))
    paths = dict.fromkeys(path if path in own | landed else path.rpartition("~")[0] or path for path in repair.paths)
    return [f"{path}: this ticket {_deed(own, path)}; the base {_deed(landed, path)}." for path in paths]


def _deeds(git: Git, old: str, new: str) -> dict[str, str]:
    fields = iter(git.fields("diff-tree", "-r", "-M", "--name-status", "-z", old, new))
    deeds: dict[str, str] = {}
    for status in fields:
        path = storable(next(fields))
        if status.startswith("R"):
            moved_to = storable(next(fields))
            deeds |= {path: f"renamed it to {moved_to}", moved_to: f"renamed {path} to it"}
        else:
            deeds[path] = _DEEDS.get(status, "changed it")
    return deeds


def _deed(deeds: dict[str, str], path: str) -> str:
    if any(other.startswith(f"{path}/") and deed != _DEEDS["D"] for other, deed in deeds.items()):
        return "has a folder there"
    folder = path.rpartition("/")[0]
    moves = (deed for other, deed in deeds.items() if folder and other.startswith(f"{folder}/") and "renamed" in deed)
    return deeds.get(path) or next((f"moved the files of that folder ({deed})" for deed in moves), "left it alone")

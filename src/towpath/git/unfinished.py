"""Whether git was left half-way in a worktree. Such a worktree holds a draft, whatever its agent says."""

import os
from collections.abc import Mapping
from pathlib import Path

from towpath.git import Git, diff_text, root_refs
from towpath.model import UserError, listed, storable
from towpath.system.files import read_small

# A file in the worktree's git folder, and the command that left it. A lone merge, cherry-pick or revert is not here:
# once its conflicts are resolved, the files hold all of it.
_OPERATIONS = {
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "rebase-merge": "rebase",
    "sequencer": "cherry-pick",
    "MERGE_AUTOSTASH": "merge",
    "BISECT_START": "bisect",
}
# Written last when Towpath leaves a conflict for the builder, so a newer file is one that the builder has touched.
CONFLICT_LAID = "TOWPATH_CONFLICT"


class Unfinished(UserError):
    """Its cause is written for the builder."""


def operation(git_dir: Path) -> str:
    marks = root_refs.marks(git_dir)
    name = next((name for mark, name in _OPERATIONS.items() if mark in marks or (git_dir / mark).exists()), "")
    return "revert" if name == "cherry-pick" and read_small(git_dir / "sequencer/todo").startswith("revert") else name


def refuse(git: Git, git_dir: Path, unmerged: Mapping[str, set[str]]) -> None:
    """`unmerged` gives, for each path in conflict, the objects that its sides have."""
    faults = [fault for path, sides in unmerged.items() if (fault := _unresolved(git, git_dir, path, sides))]
    if name := operation(git_dir):
        conflicts = f", at a conflict in {listed([*map(storable, unmerged)])}" if unmerged else ""
        ways = "`git bisect reset`" if name == "bisect" else f"`git {name} --continue` or `git {name} --abort`"
        raise Unfinished(f"A git {name} was left unfinished{conflicts}. End it with {ways}.")
    if faults:
        raise Unfinished(f"The conflict is not resolved. {' '.join(faults[:10])}")


def _unresolved(git: Git, git_dir: Path, path: str, sides: set[str]) -> str:
    """An agent in a sandbox cannot run `git add`, so an edit to the file counts as its resolution."""
    file, laid = git.folder / path, git_dir / CONFLICT_LAID
    if not os.path.lexists(file):
        return ""
    if file.is_file() and not file.is_symlink():
        if diff_text.are_in(file.read_bytes().splitlines()):
            return f"{storable(path)} still holds conflict markers."
        if git.out("hash-object", "--", path) not in sides:
            return ""
    if laid.exists() and file.lstat().st_mtime_ns > laid.stat().st_mtime_ns:
        return ""
    return f"{storable(path)} is as git left it: edit or delete it, or `git add` it if it is right."


def quit_all(git: Git, git_dir: Path) -> None:
    """Forget every operation, and leave the files as they are."""
    if name := operation(git_dir):
        git.run(name, *(("reset", "HEAD") if name == "bisect" else ("--quit",)), check=False)
    root_refs.delete(git_dir, "MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "CHERRY_PICK_HEAD", "REVERT_HEAD", CONFLICT_LAID)


def start_of(git_dir: Path) -> tuple[str, ...]:
    """HEAD, and a commit of the files, as they were before the operation in progress."""
    name = operation(git_dir)
    folder = "rebase-merge" if (git_dir / "rebase-merge").exists() else "rebase-apply"
    marks = {"rebase": f"{folder}/orig-head", "am": "ORIG_HEAD", "merge": "ORIG_HEAD", "bisect": "BISECT_START"}
    head = root_refs.read(git_dir, marks.get(name, "sequencer/head")) if name else ""
    stashed = read_small(git_dir / folder / "autostash") or (head and root_refs.read(git_dir, "MERGE_AUTOSTASH"))
    return (head, stashed or head) if head else ()

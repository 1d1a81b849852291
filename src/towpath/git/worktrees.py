"""Listing, adding and dropping worktrees."""

import os
import shutil
from pathlib import Path
from typing import NamedTuple

from towpath.git.repo import Repo
from towpath.git.runner import Git, GitFailed
from towpath.system.files import read_small

LOCK_REASON = "in use by Towpath"
_RETURNING = {"rebase-merge/head-name": "rebased", "rebase-apply/head-name": "rebased", "BISECT_START": "bisected"}


class Worktree(NamedTuple):
    path: Path
    head: str
    branch: str
    bare: bool
    locked: str | None


def listing(git: Git) -> list[Worktree]:
    found = []
    record: dict[str, str] = {}
    for field in _retried(git, "worktree", "list", "--porcelain", "-z"):
        if field:
            key, _, value = field.partition(" ")
            record[key] = value
        elif record:
            head, branch = record.get("HEAD", ""), record.get("branch", "")
            found.append(Worktree(Path(record["worktree"]), head, branch, "bare" in record, record.get("locked")))
            record = {}
    return found


def holders(git: Git, common_dir: Path, branch: str) -> list[Path]:
    """The git folders of the checkouts that are on a branch. It reads no more than each one's HEAD."""
    if (common_dir / "reftable").is_dir():
        paths = (tree.path for tree in listing(git) if tree.branch == branch)
        return [git_dir_of(path) or common_dir for path in paths]
    return [Path(folder) for folder in git_dirs(common_dir) if read_small(f"{folder}/HEAD") == f"ref: {branch}"]


def git_dirs(common_dir: Path) -> list[str]:
    linked = f"{common_dir}/worktrees"
    try:
        return [str(common_dir), *(f"{linked}/{name}" for name in sorted(os.listdir(linked)))]
    except OSError:
        return [str(common_dir)]


def operation_on(common_dir: Path, branch: str) -> tuple[str, str] | None:
    """A checkout that rebases or bisects a branch is detached, and will return to it. Its git folder, and the verb."""
    for folder in git_dirs(common_dir):
        for mark, doing in _RETURNING.items():
            if read_small(f"{folder}/{mark}").removeprefix("refs/heads/") == branch.removeprefix("refs/heads/"):
                return folder, doing
    return None


def _retried(git: Git, *args: str) -> list[str]:
    """Agents and editors do not take our lock, and git can trip over an entry that is half made."""
    for _ in range(2):
        try:
            return git.fields(*args)
        except GitFailed:
            continue
    return git.fields(*args)


def git_dir_of(path: Path) -> Path | None:
    """The git folder of a linked worktree, if its pointer is there and leads to one."""
    try:
        git_dir = path / (path / ".git").read_text().removeprefix("gitdir: ").strip()
    except (OSError, UnicodeDecodeError):
        return None
    return git_dir if (git_dir / "HEAD").exists() else None


def add(repo: Repo, path: Path, commit: str, branch: str = "") -> None:
    """Locked, so that nobody's `git worktree prune` takes it; filled outside our lock, since that is the slow part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    target = (str(path), branch) if branch else ("--detach", str(path), commit)
    with repo.locked() as git:
        # Twice forced: an entry may survive for a folder of ours that was deleted.
        _retried(git, "worktree", "add", "-q", "-f", "-f", "--no-checkout", "--lock", "--reason", LOCK_REASON, *target)
    fill(path)


def fill(path: Path) -> None:
    checkout = Git(path)
    git_dir = git_dir_of(path)
    if git_dir and (git_dir / "info/sparse-checkout").exists():
        checkout.run("sparse-checkout", "disable")  # inherited from the person's checkout
    checkout.run("read-tree", "--reset", "-u", "HEAD")


def drop(repo: Repo, path: Path) -> None:
    """Delete a worktree whatever it holds. The caller has read it first, or made it to be thrown away."""
    git_dir = git_dir_of(path)
    if git_dir and git_dir.resolve().parent == (repo.common_dir / "worktrees").resolve():
        with repo.locked():
            (git_dir / "gitdir").unlink(missing_ok=True)  # first, so that git stops listing the entry at once
            shutil.rmtree(git_dir)
    delete_folder(path)


def delete_folder(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():  # some tools leave read-only folders
        for folder in (path, *path.rglob("*")):
            if folder.is_dir() and not folder.is_symlink():
                folder.chmod(0o700)
        shutil.rmtree(path)

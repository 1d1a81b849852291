"""Listing, adding and dropping worktrees."""

import os
import re
import shutil
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from towpath.git import Git, GitFailed, Repo
from towpath.system.files import names_in, read_small, write_atomically

LOCK_REASON = "in use by Towpath"
FILLING = "being filled by Towpath"  # until then it holds no work, though it seems to delete files
_RETURNING = {"rebase-merge/head-name": "rebased", "rebase-apply/head-name": "rebased", "BISECT_START": "bisected"}
_GITS_OWN = re.compile(
    r"[A-Z_]+|.*\.(lock|log|pid|new)|(shared)?index.*|config.*|packed-refs.*|rebase-.*|fsmonitor.*|tmp.*"
    r"|objects|refs|reftable|logs|hooks|info|branches|remotes|worktrees|modules|rr-cache|sequencer|description"
    r"|shallow|gitdir|commondir|locked|lost-found|lfs|annex|svn|towpath"
)
_MOST_FILES, _MOST_BYTES = 100, 1_000_000  # more is some tool's cache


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
    return [str(common_dir), *(f"{linked}/{name}" for name in names_in(linked))]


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
    git_dir = git_dir.resolve() if ".." in git_dir.parts else git_dir  # `git worktree repair` may have made it relative
    return git_dir if (git_dir / "HEAD").exists() else None


def add(repo: Repo, path: Path, commit: str, branch: str = "", *, files: str | None = None) -> None:
    """Locked, so that nobody's `git worktree prune` takes it; filled outside our lock, since that is the slow part.

    `files` is a tree to fill it with in place of the commit's.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    target = (str(path), branch) if branch else ("--detach", str(path), commit)
    with repo.locked() as git:
        # Twice forced: an entry may survive for a folder of ours that was deleted.
        _retried(git, "worktree", "add", "-q", "-f", "-f", "--no-checkout", "--lock", "--reason", FILLING, *target)
    try:
        _fill(repo, path, files)
    except (GitFailed, OSError):
        drop(repo, path)  # half a checkout would read as work that deletes the other half
        raise


def _fill(repo: Repo, path: Path, files: str | None) -> None:
    checkout, git_dir = Git(path), git_dir_of(path)
    if git_dir is None:
        raise GitFailed(["worktree"], f"{path} has no git folder")
    if (git_dir / "info/sparse-checkout").exists():
        checkout.run("sparse-checkout", "disable")  # inherited from the person's checkout
    _copy_filter_keys(git_dir_of(repo.root) or repo.common_dir, git_dir)
    checkout.run("read-tree", "--reset", "-u", files or "HEAD")
    if files:
        checkout.run("read-tree", "--reset", "HEAD")
    write_atomically(git_dir / "locked", LOCK_REASON.encode())


def note_path(path: Path, new: Path) -> None:
    """Tell git where a worktree is, or is about to be."""
    if git_dir := git_dir_of(path):
        write_atomically(git_dir / "gitdir", bytes(new / ".git") + b"\n", shared=True)


def forget_deleted(repo: Repo, path: Path) -> None:
    """Git's entry for a worktree of ours whose folder is gone would go on holding its branch."""
    with repo.locked():
        for git_dir in git_dirs(repo.common_dir)[1:]:
            if os.path.normpath(os.path.join(git_dir, read_small(f"{git_dir}/gitdir"))) == str(path / ".git"):
                shutil.rmtree(git_dir)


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


def _copy_filter_keys(own_git_dir: Path, new_git_dir: Path) -> None:
    """Such as git-crypt's, which a new worktree does not share. A link would let it delete the person's key."""
    for name in (name for name in names_in(own_git_dir) if not _GITS_OWN.fullmatch(name)):
        source = own_git_dir / name
        inside = islice(source.rglob("*"), _MOST_FILES + 1) if source.is_dir() else [source]
        files = [path for path in inside if path.is_file()]
        if len(files) < _MOST_FILES and sum(map(os.path.getsize, files)) <= _MOST_BYTES:
            for file in files:
                target = new_git_dir / file.relative_to(own_git_dir)
                target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                shutil.copy2(file, target)

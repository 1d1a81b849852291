"""Checkpoints: a checkout's contents as a commit, taken without touching its index, HEAD or files.

The commit's tree is what was on disk. Its parents keep HEAD, the staged tree and any operation in progress alive,
and its trailers say which parent is which. It does not descend from the previous checkpoint, so a secret that was
once in a file does not stay in the history; earlier checkpoints are in the ref's reflog.
"""

import shutil
from pathlib import Path
from typing import NamedTuple

from towpath.git import Git, GitFailed, commits, root_refs, unfinished
from towpath.git.staging import LeaveOut, Staged, stage_all

SUBJECT = "checkpoint: unreviewed, unverified"
_IN_PROGRESS = (
    "MERGE_HEAD",
    "MERGE_AUTOSTASH",
    *(f"rebase-{kind}/{name}" for kind in ("merge", "apply") for name in ("autostash", "orig-head")),
)
_TRIES = 4  # files come and go while an agent works


class Snapshot(NamedTuple):
    commit: str
    tree: str
    is_new: bool
    skipped: tuple[str, ...] = ()
    why: str = ""


class Contents(NamedTuple):
    head: str | None
    index_tree: str | None
    on_disk: Staged
    in_progress: tuple[str, ...]
    is_merging: bool = False  # the first of `in_progress` is being merged in
    before: tuple[str, ...] = ()  # HEAD and the files as they were before an operation that has steps left


def read_contents(git: Git, base: str | None = None, leave_out: LeaveOut | None = None) -> Contents:
    git_dir = Path(git.out("rev-parse", "--absolute-git-dir"))
    for tries_left in reversed(range(_TRIES)):
        try:
            return _read(git, git_dir, base, leave_out or LeaveOut())
        except GitFailed:
            if not tries_left:
                raise
    raise AssertionError


def _read(git: Git, git_dir: Path, base: str | None, leave_out: LeaveOut) -> Contents:
    head = git.resolve("HEAD")
    with commits.private_index(git) as (scratch, index):
        if (git_dir / "index").exists():
            shutil.copy2(git_dir / "index", index)  # git needs the old time to notice an edit in the same second
        written = scratch.run("write-tree", check=False)  # fails while a conflict is unresolved
        try:
            if written.returncode:
                scratch.run("ls-files", "--unmerged")
        except GitFailed:  # a corrupt index
            index.unlink()
            scratch.run("read-tree", head or "--empty")
        on_disk = stage_all(scratch, base or head, leave_out)
    held = [root_refs.read(git_dir, name).split() for name in _IN_PROGRESS]
    is_merging = (git_dir / "MERGE_HEAD").is_file()
    index_tree = None if written.returncode else written.stdout.decode().strip()
    before = tuple(filter(None, map(git.resolve, unfinished.start_of(git_dir))))
    in_progress = tuple(dict.fromkeys(commit for group in (*held, before) for commit in group))
    return Contents(head, index_tree, on_disk, in_progress, is_merging, before)


def take(git: Git, ref: str, base: str | None = None, leave_out: LeaveOut | None = None) -> Snapshot:
    return record(git, ref, read_contents(git, base, leave_out), base)


def record(git: Git, ref: str, contents: Contents, base: str | None = None) -> Snapshot:
    """Point `ref` at a checkpoint of the contents, unless it holds just that already."""
    on_disk = contents.on_disk
    old = git.out("for-each-ref", "--format=%(objectname) %(tree) %(contents)", ref).split(" ", 2)
    if len(old) == 3 and old[1] == on_disk.tree and old[2].strip() == _message(contents, base).strip():
        return Snapshot(old[0], on_disk.tree, False, on_disk.skipped, on_disk.why)
    commit = commit_for(git, contents, base)
    git.using(**commits.STAND_IN).run("update-ref", "--create-reflog", "-m", "checkpoint", ref, commit, old[0])
    return Snapshot(commit, on_disk.tree, True, on_disk.skipped, on_disk.why)


def record_first(git: Git, ref: str, contents: Contents, base: str) -> bool:
    """Returns False if the ref exists after all."""
    asked = ("update-ref", "--create-reflog", "-m", "checkpoint", ref, commit_for(git, contents, base), "")
    return not git.using(**commits.STAND_IN).run(*asked, check=False).returncode


def commit_for(git: Git, contents: Contents, base: str | None) -> str:
    git = git.using(**commits.STAND_IN)
    head, index_tree, on_disk, in_progress, *_ = contents
    parents = [head] if head else []
    if index_tree and index_tree != on_disk.tree and index_tree != (head and git.resolve(f"{head}^{{tree}}")):
        parents.append(commits.commit_tree(git, index_tree, parents, f"{SUBJECT} (staged)\n"))
    return commits.commit_tree(git, on_disk.tree, [*parents, *in_progress], _message(contents, base))


def _message(contents: Contents, base: str | None) -> str:
    index = None if contents.index_tree == contents.on_disk.tree else contents.index_tree
    trailers = {"Head": contents.head, "Base": base, "Index": index, "Held": " ".join(contents.in_progress)}
    trailers["Merging"] = "".join(contents.in_progress[:1]) if contents.is_merging else None
    trailers["Conflicted"] = "yes" if contents.index_tree is None else None
    trailers["Before"] = " ".join(contents.before)
    lines = "".join(f"Towpath-{key}: {value}\n" for key, value in trailers.items() if value)
    return f"{SUBJECT}\n\n{lines}"


def resumable(git: Git, checkpoint: str) -> str:
    """A checkpoint to go on from in another worktree. Half a rebase cannot go on there, so it is taken back."""
    trailers = trailers_of(git, checkpoint)
    before = trailers.get("Before", "").split()
    if len(before) != 2 or not all(commit.isalnum() and git.resolve(f"{commit}^{{commit}}") for commit in before):
        return checkpoint
    head_tree, tree = git.trees_of(*before)
    return commit_for(git, Contents(before[0], head_tree, Staged(tree, (), ""), (checkpoint,)), trailers.get("Base"))


def trailers_of(git: Git, commit: str) -> dict[str, str]:
    """`Head`, `Base`, `Index`, `Held`, `Merging`, `Conflicted` and `Before`, where the checkpoint has them."""
    lines = git.out("cat-file", "commit", commit).splitlines()
    pairs = (line.removeprefix("Towpath-").partition(": ") for line in lines if line.startswith("Towpath-"))
    return {key: value for key, _, value in pairs}

"""A repository's checkouts, and the git folders of its submodules."""

import os
from collections.abc import Iterator
from pathlib import Path

from towpath.git import worktrees
from towpath.holdings.repository import Repository, lines, names_in, read_small
from towpath.model.holding import Place


def read(repository: Repository) -> list[Place]:
    """With the entries that git leaves out of its list, or lists as sound although their folders are gone."""
    common = repository.common_dir
    entries: dict[str, list[str]] = {}
    for name in names_in(common / "worktrees"):
        git_dir = os.path.join(common, "worktrees", name)
        pointer = read_small(os.path.join(git_dir, "gitdir")).strip()
        path = os.path.dirname(os.path.normpath(os.path.join(git_dir, pointer))) if pointer else ""
        entries.setdefault(path, []).append(git_dir)
    main, *linked = worktrees.listing(repository.git)
    places = []
    if repository.top:
        places.append(Place(str(repository.top), str(common), _commit(main.head), main.branch, is_main=True))
    for tree in linked:
        candidates = entries.get(str(tree.path)) or entries.get(os.path.realpath(tree.path))
        if candidates:  # else it was made this very moment
            git_dir = candidates.pop()
            problem = _fault(str(tree.path), git_dir)
            places.append(Place(str(tree.path), git_dir, _commit(tree.head), tree.branch, False, tree.locked, problem))
    for git_dir in (git_dir for group in entries.values() for git_dir in group):
        if head := read_small(os.path.join(git_dir, "HEAD")):
            head = "" if head.startswith("ref:") else head
            places.append(
                Place(git_dir, git_dir, head, problem="git has lost track of where this worktree's folder is")
            )
    return places


def _commit(head: str) -> str:
    return head if head.strip("0") else ""


def _fault(path: str, git_dir: str) -> str:
    if not os.path.isdir(path):
        return (
            "its folder is gone. If it was moved, give the command its new path; "
            "if it was deleted on purpose, `git worktree remove -f -f PATH` forgets it, with whatever was staged there"
        )
    pointer = read_small(os.path.join(path, ".git")).removeprefix("gitdir: ")
    if not pointer or os.path.realpath(os.path.join(path, pointer)) != os.path.realpath(git_dir):
        return "its .git file is missing, or leads to another repository"
    return ""


def module_dirs(git_dir: str | Path) -> Iterator[Path]:
    """A submodule's repository stays here after its folder is emptied or removed. Its name may have slashes."""
    todo = [Path(git_dir, "modules")]
    while todo:
        folder = todo.pop()
        names = names_in(folder)
        if "HEAD" in names and "objects" in names:
            yield folder
        else:
            todo += [folder / name for name in names if not (folder / name).is_symlink()]


def tracked_folders(repository: Repository, heads: list[str]) -> list[str]:
    """Those of all these commits. `git status` says nothing of a repository that was made in one of them."""
    if not heads:
        return []
    git, (first, *others) = repository.git, dict.fromkeys(heads)
    found = git.run("ls-tree", "-r", "-d", "-z", "--name-only", "--full-tree", first, check=False).stdout.split(b"\0")
    if others:
        options = ("--stdin", "-r", "-t", "-z", "--no-commit-id", "--no-renames", "--diff-filter=A")
        added = git.run("diff-tree", *options, stdin=lines(f"{head} {first}" for head in others), check=False)
        fields = added.stdout.split(b"\0")
        found += [path for head, path in zip(fields[::2], fields[1::2], strict=False) if head[8:11] == b"040"]
    return [os.fsdecode(path) for path in dict.fromkeys(found) if path]

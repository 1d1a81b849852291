"""A repository's checkouts, and the git folders of its submodules."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from towpath.git import GitFailed, root_refs, site, worktrees
from towpath.system.files import names_in, read_small
from towpath.unsaved.records import ANOTHERS, Place
from towpath.unsaved.repository import Repository


def read(repository: Repository) -> list[Place]:
    """With the entries that git leaves out of its list, or lists as sound although their folders are gone."""
    common = repository.common_dir
    entries: dict[str, list[str]] = {}
    for name in names_in(common / "worktrees"):
        git_dir = os.path.join(common, "worktrees", name)
        pointer = read_small(os.path.join(git_dir, "gitdir")).strip()
        path = os.path.dirname(os.path.normpath(os.path.join(git_dir, pointer))) if pointer else ""
        entries.setdefault(path, []).append(git_dir)
    try:
        main, *linked = worktrees.listing(repository.git)
    except GitFailed:  # one damaged entry is enough
        main = _listed(repository, str(common), str(common))
        linked = [_listed(repository, path, git_dir) for path, group in entries.items() for git_dir in group if path]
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
        if head := root_refs.read(git_dir, "HEAD"):
            places.append(
                Place(git_dir, git_dir, _commit(head), problem="git has lost track of where this worktree's folder is")
            )
    return places


def at(repository: Repository, path: str) -> Place | None:
    """One linked worktree, read by itself where its entry is plainly sound."""
    real, git_dir = os.path.realpath(path), read_small(f"{path}/.git").removeprefix("gitdir: ")
    is_entry = os.path.dirname(git_dir) == f"{repository.common_dir}/worktrees"
    if is_entry and read_small(f"{git_dir}/gitdir") == f"{real}/.git":
        branch = root_refs.read(git_dir, "HEAD").removeprefix("ref: ")
        if branch.startswith("refs/heads/") and (head := repository.git.find(branch)):
            locked = read_small(f"{git_dir}/locked") if os.path.exists(f"{git_dir}/locked") else None
            return Place(real, git_dir, head.id, branch, False, locked)
    return next((place for place in read(repository) if os.path.realpath(place.path) == real), None)


def _listed(repository: Repository, path: str, git_dir: str) -> worktrees.Worktree:
    pointer = root_refs.read(git_dir, "HEAD")
    branch = pointer.removeprefix("ref: ") if pointer.startswith("ref: ") else ""
    locked = read_small(f"{git_dir}/locked") if os.path.exists(f"{git_dir}/locked") else None
    return worktrees.Worktree(Path(path), repository.refs.get(branch, "") if branch else pointer, branch, False, locked)


def _commit(head: str) -> str:
    return head if re.fullmatch("[0-9a-f]+", head) and head.strip("0") else ""


def _fault(path: str, git_dir: str) -> str:
    if not os.path.isdir(path):
        return (
            "its folder is gone. If it was moved, give the command its new path; "
            "if it was deleted on purpose, `git worktree remove -f -f PATH` forgets it, with whatever was staged there"
        )
    pointer = read_small(os.path.join(path, ".git")).removeprefix("gitdir: ")
    if pointer != git_dir and os.path.realpath(os.path.join(path, pointer)) != os.path.realpath(git_dir):
        if site.is_anothers(Path(git_dir).parent.parent, Path(path)):
            return ANOTHERS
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

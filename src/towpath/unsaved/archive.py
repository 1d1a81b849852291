"""Recovery refs, made before anything is deleted: deleting a worktree or a ref deletes its reflog too."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from towpath.git import Git, GitFailed, Repo, commits, decode, diffs, root_refs, worktrees
from towpath.system.files import read_small
from towpath.unsaved.records import Place
from towpath.unsaved.repository import Repository, lines, rows
from towpath.unsaved.roots import PER_WORKTREE

_MOST_SEPARATE = 5
_PREFIX = "refs/towpath/archive/"


def name_for(text: str) -> str:
    """One part of a ref's name, and a folder's."""
    return re.sub(r"[^A-Za-z0-9_-]+", "-", text).strip("-")[:80] or "worktree"


def _logged(git: Git, git_dir: str | Path, ref: str) -> list[str]:
    """Both ids of every line, where git would list only the newer."""
    if Path(git_dir, "reftable").is_dir():
        return decode(git.using(GIT_DIR=str(git_dir)).run("rev-list", "-g", ref, "--", check=False).stdout).split()
    try:
        log = decode(Path(git_dir, "logs", ref).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return []
    return [commit for row in rows(log) for commit in row.split(" ", 2)[:2]]


def worktree(repository: Repository, place: Place, name: str) -> list[str]:
    git = repository.git
    visited = [place.head, *_logged(git, place.git_dir, "HEAD"), root_refs.read(place.git_dir, "ORIG_HEAD")]
    if Path(place.git_dir, "refs").exists():
        visited += git.using(GIT_DIR=place.git_dir).out("for-each-ref", "--format=%(objectname)", *PER_WORKTREE).split()
    on_its_branch = [place.head] if place.branch and place.head else []
    return commits.archive_all(git, name, _bundled(git, name, _loose_ends(git, visited, *on_its_branch)))


def retire(repo: Repo, repository: Repository, refs: dict[str, str], name: str, spent: Sequence[str] = ()) -> list[str]:
    """Archive refs with all that they ever pointed to, then delete them unless one has moved. `spent` ones just go."""
    git, keeping = repository.git, []
    for ref, commit in refs.items():
        earlier = _loose_ends(git, _logged(git, repository.common_dir, ref), commit)
        keeping += _bundled(git, name, [commit, *earlier], together=not ref.startswith("refs/heads/"))
    archived = commits.archive_all(git, name, keeping, then_delete=refs | dict.fromkeys(spent, ""))
    for branch in (ref.removeprefix("refs/heads/") for ref in refs if ref.startswith("refs/heads/")):
        if branch.replace('"', '\\"') in read_small(repository.common_dir / "config"):
            with repo.locked() as locked:
                locked.run("config", "--remove-section", f"branch.{branch}", check=False)
    return archived


def listing(git: Git) -> list[tuple[str, str, str]]:
    """For each archive ref: the name that it was stored under, the ref and its commit."""
    found = (row.split() for row in rows(git.out("for-each-ref", "--format=%(refname) %(objectname)", _PREFIX)))
    return [(ref.removeprefix(_PREFIX).rpartition("/")[0], ref, commit) for ref, commit in found]


def is_all_on_base(git: Git, commit: str, base: str, landed: str = "") -> bool:
    """Whether the base, or its commit `landed`, has every version of every file in this commit and its history."""
    asked = ("log", "--no-show-signature", "--format=", "--raw", "-c", "--root", "-z", "--no-abbrev", *diffs.EXACT)
    try:
        fields = [field for field in git.fields(*asked, commit, f"^{base}", "--") if field]
    except GitFailed:
        return False
    homes = [landed, base] if landed else [base]
    versions = {(head.split()[-2], path) for head, path in zip(fields[::2], fields[1::2], strict=True)}
    return all(
        any(git.resolve(f"{home}:{path}") == blob for home in homes) for blob, path in versions if blob.strip("0")
    )


def holder_of(repository: Repository, branch: str, *, apart_from: str = "") -> str:
    """A worktree that has the branch checked out, or will return to it after a rebase or a bisection."""
    is_held = worktrees.holders(repository.git, repository.common_dir, branch)
    for tree in worktrees.listing(repository.git) if is_held else ():
        if tree.branch == branch and str(tree.path) != apart_from:
            return str(tree.path)
    busy = worktrees.operation_on(repository.common_dir, branch)
    return busy[0] if busy else ""


def _loose_ends(git: Git, visited: Iterable[str], *kept: str) -> list[str]:
    """The newest of those commits that no branch reaches."""
    asked = [commit for commit in dict.fromkeys(visited) if commit.strip("0") and commit not in kept]
    if git.reader and len(asked) <= _MOST_SEPARATE and (parents := {p for each in kept for p in git.parents_of(each)}):
        asked = [commit for commit in asked if commit not in parents]  # the usual case: one commit on its base
    if not asked:
        return []
    stdin = lines([*asked, *(f"^{commit}" for commit in kept)])
    walked = git.out("rev-list", "--ignore-missing", "--parents", "--stdin", "--not", "--branches", stdin=stdin)
    listed = [row.split() for row in rows(walked)]
    parents = {parent for row in listed for parent in row[1:]}
    return [row[0] for row in listed if row[0] not in parents]


def _bundled(git: Git, name: str, tips: list[str], *, together: bool = False) -> list[str]:
    """A long reflog, as a checkpoint has, goes under one commit instead of making hundreds of refs."""
    if len(tips) <= (1 if together else _MOST_SEPARATE):
        return tips
    message = f"archive: what the reflog of {name} held\n\nEach parent is one entry.\n"
    bundle = commits.commit_tree(git.using(**commits.STAND_IN), f"{tips[0]}^{{tree}}", tips, message)
    return [bundle] if together else [tips[0], bundle]

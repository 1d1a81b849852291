"""The person's branches, tags, notes and stash, which every worktree shares."""

import os
from typing import NamedTuple

from towpath.git import Git, Repo, commits
from towpath.model import Settings
from towpath.system.files import read_end, stat_of

STASH = "refs/stash"
_LOG_END = 200_000


class ReflogEntry(NamedTuple):
    """A line of a reflog. Git signs each with the committer's address."""

    old: str
    new: str
    by: str
    message: str


def _is_watched(ref: str, settings: Settings) -> bool:
    """The base and the tickets' branches are `foreign_ref_change`'s. A remote's branches are only a cache."""
    own = ("refs/towpath/", "refs/heads/towpath/", "refs/prefetch/", "refs/bisect/", "refs/rewritten/")
    return not ref.startswith((*own, f"refs/remotes/{settings.remote}/")) and ref != f"refs/heads/{settings.base}"


def stamp(repo: Repo, settings: Settings) -> str:
    """Changes whenever a watched ref does, and costs no process."""
    paths = ["packed-refs", "reftable/tables.list", "logs/refs/stash"]
    for parent, folders, names in os.walk(repo.common_dir / "refs"):
        folder = os.path.relpath(parent, repo.common_dir)
        folders[:] = sorted(name for name in folders if _is_watched(f"{folder}/{name}/", settings))
        paths += [ref for name in sorted(names) if _is_watched(ref := f"{folder}/{name}", settings)]
    return repr([(path, _identity(f"{repo.common_dir}/{path}")) for path in paths if not path.endswith(".lock")])


def _identity(path: str) -> tuple[int, int] | None:
    found = stat_of(path, follow=True)
    return (found.st_size, found.st_mtime_ns) if found else None


def read(repo: Repo, settings: Settings) -> dict[str, str]:
    rows = repo.git.out("for-each-ref", "--format=%(refname) %(objectname) %(symref)").split("\n")
    refs = (row.split(" ") for row in rows if row)
    return {ref: target for ref, target, link in refs if _is_watched(ref, settings) and not link}


def moves(repo: Repo, ref: str) -> list[ReflogEntry]:
    """Oldest first."""
    if not (repo.common_dir / "reftable").is_dir():
        lines = (line.partition("\t") for line in read_end(repo.common_dir / "logs" / ref, _LOG_END).splitlines())
        rows = [(head.split(), message) for head, _, message in lines]
        return [
            ReflogEntry(words[0], words[1], words[-3].strip("<>"), message) for words, message in rows if len(words) > 4
        ]
    asked = ("log", "-g", "-200", "--no-show-signature", "--format=%H %ge %gs", ref, "--")
    entries = [(*row.split(" ", 2), "")[:3] for row in repo.git.run(*asked, check=False).stdout.decode().splitlines()]
    olds = [*(commit for commit, _, _ in entries[1:]), *("0" * len(commit) for commit, _, _ in entries[:1])]
    return [ReflogEntry(old, *entry) for old, entry in zip(olds, entries, strict=False)][::-1]


def put_back(git: Git, ref: str, now: str | None, before: str | None) -> bool:
    """Only if it still is what it was read to be."""
    change = (ref, before, now or "") if before else ("-d", ref, now or "")
    return not git.run("update-ref", "--no-deref", "-m", "towpath: put back", *change, check=False).returncode


def drop_from_stash(repo: Repo, commit: str) -> None:
    """The stash has no way to name an entry but its place, so that is read at the last moment."""
    places = [move.new for move in reversed(moves(repo, STASH))]
    if commit in places:
        repo.git.run("stash", "drop", "-q", f"stash@{{{places.index(commit)}}}")


def return_to_stash(repo: Repo, entry: ReflogEntry) -> None:
    git = repo.git.using(**commits.identity(repo.git))
    git.run("update-ref", "--create-reflog", "-m", entry.message or "stash", STASH, entry.new)

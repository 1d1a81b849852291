"""What `git status` does not tell about a checkout's index: hidden entries, submodules, and the tracked folders."""

import os
from typing import NamedTuple

from towpath.git import Git
from towpath.unsaved.records import Place


class Entries(NamedTuple):
    folders: list[str]
    hidden: frozenset[str] = frozenset()
    submodules: tuple[str, ...] = ()


def read(git: Git, place: Place, marks: list[str]) -> Entries:
    """`marks` are the names in its git folder."""
    if "index" not in marks:
        return Entries([])
    listed = [entry.split("\t", 1) for entry in git.fields("ls-files", "-z", "-v", "--stage")]
    hidden = frozenset(
        path for head, path in listed if head[0] == "h" or (head[0] in "sS" and os.path.lexists(f"{place.path}/{path}"))
    )
    submodules = tuple(dict.fromkeys(path for head, path in listed if head[2:8] == "160000"))
    return Entries(sorted(folders_of({path for _, path in listed})), hidden, submodules)


def folders_of(paths: set[str]) -> set[str]:
    found: set[str] = set()
    while paths := {path.rpartition("/")[0] for path in paths} - found - {""}:
        found |= paths
    return found

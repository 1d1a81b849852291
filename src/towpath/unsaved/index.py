"""What `git status` does not tell about a checkout's index: hidden entries, submodules, and the tracked folders."""

import os
import re
from typing import NamedTuple

from towpath.git import Git, decode
from towpath.unsaved.records import Place


class Entries(NamedTuple):
    folders: list[str]
    hidden: frozenset[str] = frozenset()
    submodules: tuple[str, ...] = ()


def read(git: Git, place: Place, marks: list[str]) -> Entries:
    """`marks` are the names in its git folder."""
    if "index" not in marks:
        return Entries([])
    listing = "\0" + decode(git.run("ls-files", "-z", "-v", "--stage").stdout)
    flagged = re.findall(r"\0([hsS]) [^\t]*\t([^\0]*)", listing)
    hidden = frozenset(path for tag, path in flagged if tag == "h" or os.path.lexists(f"{place.path}/{path}"))
    submodules = tuple(dict.fromkeys(re.findall(r"\0. 160000 [^\t]*\t([^\0]*)", listing)))
    return Entries(sorted(folders_of(set(re.findall(r"\t([^\0]*/)", listing)))), hidden, submodules)


def folders_of(paths: set[str]) -> set[str]:
    found: set[str] = set()
    while paths := {path.rpartition("/")[0] for path in paths} - found - {""}:
        found |= paths
    return found

"""What `git status` does not tell about a checkout's index: hidden entries, submodules, and the tracked folders."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from towpath.git.runner import Git
from towpath.model.holding import Place

_FOLDER = re.compile(rb"([^\0]*)\0(\d+) (\d+)\n")


class Entries(NamedTuple):
    folders: list[str]
    hidden: frozenset[str] = frozenset()
    submodules: tuple[str, ...] = ()


def read(git: Git, place: Place, marks: list[str]) -> Entries:
    """`marks` are the names in its git folder."""
    if "index" not in marks:
        return Entries([])
    if place.head and not any(name.startswith("sharedindex.") for name in marks):
        folders = folders_if_plain(Path(place.git_dir, "index").read_bytes(), len(place.head) // 2)
        if folders is not None:
            return Entries(folders)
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


def folders_if_plain(data: bytes, id_size: int) -> list[str] | None:
    """The tracked folders, if the index surely has no submodule and no hidden entry. It saves a git process.

    Format 2 cannot store skip-worktree. In an entry, the mode is followed by three numbers, the object id, and flags
    whose top bit is assume-unchanged. Other bytes can look like that by chance, and then git is asked after all.
    """
    flagged = b".{%d}[\x80-\xff]" % (12 + id_size)
    odd = (b"\xe0(?<=\0\0\xe0)\0", b"\x81(?<=\0\0\x81)." + flagged, b"\xa0(?<=\0\0\xa0)\0" + flagged)
    if data[:8] != b"DIRC\0\0\0\2" or any(re.search(pattern, data, re.DOTALL) for pattern in odd):
        return None
    # The TREE extension has each folder's name and its number of subfolders, depth first. A stale one does not match.
    start = data.rfind(b"TREE") + 8
    place, parents, folders = start, [""], []
    while parents:
        if not (match := _FOLDER.match(data, place)):
            return None
        path = parents.pop() + os.fsdecode(match[1])
        folders.append(path)
        parents += [f"{path}/" if path else ""] * min(int(match[3]), len(data))
        place = match.end() + id_size
    return folders[1:] if place - start == int.from_bytes(data[start - 4 : start]) else None

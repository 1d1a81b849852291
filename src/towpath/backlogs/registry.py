"""The formats, how a file's is told, and where in a folder they are looked for."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from towpath.backlogs import backlog_md, beads, kiro, ralph, spec_kit, task_master, todo_md
from towpath.backlogs.format import Document, Format
from towpath.model import UserError

CHECKLIST = "checklist"
# Tickets store these names. The first format that matches a file is taken.
FORMATS: dict[str, Format] = {
    "beads": beads.FORMAT,
    "ralph": ralph.FORMAT,
    "task-master": task_master.FORMAT,
    "backlog-md": backlog_md.FORMAT,
    "spec-kit": spec_kit.FORMAT,
    "kiro": kiro.FORMAT,
    CHECKLIST: todo_md.FORMAT,
}
_ONLY_OURS = {"writes", "accept", "refactor"}
_OURS = {"id", "after", "priority"}


class Found(NamedTuple):
    title: str  # of its format
    path: Path  # from the repository's root
    open_items: int
    command: str  # which queues it, when run at the root


def format_of(document: Document) -> str | None:
    """Front matter with Towpath's own keys says that the file is one ticket."""
    keys = document.keys
    if keys & _ONLY_OURS or (keys & _OURS and not backlog_md.matches(document)):
        return None
    return next((name for name, each in FORMATS.items() if each.matches(document)), None)


def candidates(folder: Path, *, is_root: bool = False) -> Iterator[Path]:
    """Files where a backlog usually is. Unless `is_root`, the folder may be any on the way there."""
    seen = set()
    for parts in (place.split("/") for each in FORMATS.values() for place in each.places):
        for start in range(1 if is_root else len(parts)):
            if (pattern := "/".join(parts[start:])) not in seen:
                seen.add(pattern)
                yield from sorted(path for path in folder.glob(pattern) if path.is_file())


def find(root: Path) -> list[Found]:
    """The backlogs of a repository that have open work. One that cannot be read is passed over."""
    found, folders = [], set()
    for path in candidates(root, is_root=True):
        if path.parent in folders:
            continue
        try:
            name = format_of(document := Document.at(path))
            backlog = FORMATS[name].read(document) if name else None
        except UserError:
            continue
        if name and backlog:
            folders |= {path.parent} if backlog.folder else set()
            place = (path.parent.parent if backlog.folder else path).relative_to(root)
            command = f"towpath add --from {shlex.quote(str(place))}" + " --split items" * (name == CHECKLIST)
            found.append(Found(FORMATS[name].title, place, sum(i.state == "open" for i in backlog.items), command))
    return [each for each in found if each.open_items]

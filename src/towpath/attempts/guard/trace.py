"""The git commands that an attempt ran. Git logs them itself, wherever GIT_TRACE2_EVENT names a file."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from towpath.attempts.guard.attribution import GitCommand
from towpath.model import Record

_WANTED = (b'{"event":"start"', b'{"event":"def_repo"', b'{"event":"cmd_name"', b'{"event":"exit"')


class _Event(Record, frozen=True):
    sid: str
    argv: tuple[str, ...] = ()
    worktree: str = ""
    name: str = ""
    code: int | None = None


def variables(log: Path) -> dict[str, str]:
    return {"GIT_TRACE2_EVENT": str(log), "GIT_TRACE2_EVENT_BRIEF": "1", "GIT_TRACE2_EVENT_NESTING": "1"}


def _events(log: Path) -> Iterator[_Event]:
    decoder = msgspec.json.Decoder(_Event)
    with suppress(FileNotFoundError), log.open("rb") as lines:
        for line in lines:
            with suppress(msgspec.DecodeError):  # its writer may have been killed
                if line.startswith(_WANTED):
                    yield decoder.decode(line.decode("utf-8", "replace"))


def commands(log: Path) -> list[GitCommand]:
    found: dict[str, GitCommand] = {}
    for event in _events(log):
        known = found.get(event.sid, GitCommand("", (), ""))
        name, argv, folder = known.name or event.name, known.argv or event.argv, known.folder or event.worktree
        parent, _, began = event.sid.rpartition("/")
        found[event.sid] = GitCommand(name, argv, folder, known.children, began, known.succeeded or event.code == 0)
        if event.name and parent in found:
            found[parent] = found[parent]._replace(children=(*found[parent].children, event.name))
    return list(found.values())

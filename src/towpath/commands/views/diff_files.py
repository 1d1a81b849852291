"""Cuts a diff into files for a person to read. Nothing is hidden: what a terminal would obey is spelled out."""

import re
from collections.abc import Iterator
from typing import Literal

from towpath.model import Record, replace

MOST_FILES = 300
MOST_LINES = 20_000
MOST_BYTES = 1_000_000

Change = Literal["added", "deleted", "modified", "renamed"]
_CHANGES: dict[str, Change] = {"A": "added", "D": "deleted", "R": "renamed"}
_UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class File(Record, frozen=True, omit_defaults=False):
    """`text` holds the hunks, from the first @@ on."""

    path: str
    old_path: str | None
    status: Change
    old_mode: str
    mode: str
    added: int
    removed: int
    binary: bool
    text: str = ""
    truncated: bool = False


def visible(text: str) -> str:
    """Control characters become their pictures, like ␛, and others their numbers."""

    def spell(found: re.Match[str]) -> str:
        code = ord(found[0])
        return chr(0x2400 + code) if code < 0x20 else f"<U+{code:04X}>"

    return _UNSEEN.sub(spell, text)


def _raw(fields: Iterator[str]) -> Iterator[tuple[str, list[str]]]:
    """Each record of `--raw -z` or `--numstat -z`, with the paths that follow it in fields of their own."""
    for field in fields:
        if field.startswith(":"):
            yield field, [next(fields) for _ in range(2 if field.split()[4].startswith("R") else 1)]
        else:
            yield field, [next(fields) for _ in range(0 if field.split("\t", 2)[2] else 2)]


def files(fields: list[str]) -> list[File]:
    """From `--raw --numstat -z`, which lists every file twice."""
    records = list(_raw(iter(fields)))
    half, found = len(records) // 2, []
    for (head, paths), (counts, _) in zip(records[:half], records[half:], strict=True):
        old_mode, mode, _, _, letter = head[1:].split()
        added, removed = (0 if number == "-" else int(number) for number in counts.split("\t")[:2])
        old_path, change = paths[0] if len(paths) > 1 else None, _CHANGES.get(letter[0], "modified")
        found.append(File(paths[-1], old_path, change, old_mode, mode, added, removed, counts.startswith("-")))
    return found


def worth_reading(listed: list[File]) -> list[File]:
    """The smallest first, so that a generated file does not crowd out the code."""
    chosen, room = [], MOST_LINES
    for file in sorted(listed, key=lambda file: file.added + file.removed):
        room -= file.added + file.removed
        if not file.binary and (room >= 0 or len(listed) == 1):
            chosen.append(file)
    return chosen


def by_path(output: bytes) -> dict[str, bytes]:
    """From `--raw -p -z`."""
    raw, _, patch = output.partition(b"\0\0")
    records = _raw(iter(raw.decode("utf-8", "surrogateescape").split("\0") if raw else ()))
    # A file that becomes a link, or the reverse, is shown as a deletion and an addition.
    paths = [names[-1] for head, names in records for _ in range(2 if head.endswith("T") else 1)]
    hunks: dict[str, bytes] = {}
    for path, section in zip(paths, patch.split(b"\ndiff --git "), strict=False):
        _, mark, rest = section.partition(b"\n@@")
        hunks[path] = hunks.get(path, b"") + (b"@@" + rest.removesuffix(b"\n") + b"\n" if mark else b"")
    return hunks


def _cut(text: str, room: int) -> str:
    data = text.encode()
    return (
        text if len(data) <= room else (data[: data.rfind(b"\n", 0, room) + 1] or data[:room]).decode(errors="ignore")
    )


def with_text(listed: list[File], hunks: dict[str, str], room: int | None) -> list[File]:
    """`room` is in bytes, for all the files together."""
    kept = {}
    for path, text in sorted(hunks.items(), key=lambda item: len(item[1])):
        kept[path] = text if room is None else _cut(text, room)
        room = None if room is None else room - len(kept[path].encode())
    return [
        replace(
            file,
            path=visible(file.path),
            old_path=file.old_path and visible(file.old_path),
            text=visible(kept.get(file.path, "")),
            truncated=not file.binary and (file.path not in hunks or kept[file.path] != hunks[file.path]),
        )
        for file in listed
    ]

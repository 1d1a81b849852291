"""A second copy of the tickets' rows, in a plain file, from which a damaged database is rebuilt.

Each commit appends the rows that it wrote, then its revision, one to a line. The journal is written after the commit,
so it is never ahead of a sound database. One that is ahead shows what SQLite does not report: it drops the end of a
damaged write-ahead log in silence.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from towpath.core import Ticket
from towpath.system.files import private, read_end, write_atomically


class Journal:
    def __init__(self, folder: Path) -> None:
        self.path = folder / "tickets.journal"

    def revision(self) -> int | None:
        """None if the file is missing or cut."""
        *_, last, end = "", "", *read_end(self.path, 20).split("\n")
        return int(last) if last.isdecimal() and not end else None

    def size(self) -> int:
        return self.path.stat().st_size

    def append(self, rows: Iterable[bytes], revision: int) -> None:
        with open(self.path, "ab", opener=private) as file:
            file.write(_lines(rows, revision))

    def rewrite(self, rows: Iterable[bytes], revision: int) -> None:
        write_atomically(self.path, _lines(rows, revision), durable=True)

    def tickets(self) -> dict[str, Ticket]:
        """The last row of each that can be read."""
        found, decode = {}, msgspec.json.Decoder(Ticket).decode
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            for line in file:
                with suppress(msgspec.DecodeError, UnicodeError):
                    ticket = decode(line)
                    found[ticket.id] = ticket
        return found


def _lines(rows: Iterable[bytes], revision: int) -> bytes:
    return b"\n".join((*rows, b"%d\n" % revision))

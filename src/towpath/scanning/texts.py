"""The text in a file, whatever its encoding, and in the files that an archive holds."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import suppress

_MOST_UNPACKED = 64_000_000
_MOST_DEPTH = 2
_CONTROL_TO_SPACE = bytes(32 if byte < 32 and byte not in b"\t\n\r" else byte for byte in range(256))
_WIDE_RUN = re.compile(rb"\0(?:[ -~]\0){8,}[ -~]?")
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def _wide_encoding(data: bytes) -> str:
    if marked := next((name for mark, name in _MARKS if data.startswith(mark)), ""):
        return marked
    even, odd = data[:400:2], data[1:400:2]
    if 0 not in even and odd.count(0) * 2 > len(odd):
        return "utf-16-le"
    return "utf-16-be" if 0 not in odd and even.count(0) * 2 > len(even) else ""


def _members(data: bytes) -> Iterator[bytes]:
    """A spreadsheet is a zip file too. What is damaged or encrypted is read only as the bytes that it is."""
    if data.startswith(b"\x1f\x8b"):
        import zlib

        with suppress(zlib.error):
            yield zlib.decompressobj(wbits=31).decompress(data, _MOST_UNPACKED)
    elif data.startswith(b"PK\x03\x04"):
        import zipfile

        left = _MOST_UNPACKED
        with suppress(Exception), zipfile.ZipFile(io.BytesIO(data)) as archive:
            for entry in archive.infolist():
                with suppress(Exception), archive.open(entry) as file:
                    member = file.read(left)
                    left -= len(member)
                    yield member


def texts(data: bytes, depth: int = 0) -> Iterator[str]:
    """The first is the file itself, with its own line numbers."""
    if encoding := _wide_encoding(data):
        yield data.decode(encoding, "replace").replace("\0", " ").replace("\r\n", "\n")
    # Read narrow in any case: a shell's `>>` appends plain bytes to a UTF-16 file.
    yield data.translate(_CONTROL_TO_SPACE).decode("utf-8-sig", "replace").replace("\r\n", "\n")
    if not encoding and 0 in data:
        runs = (data[max(0, run.start() - 1) : run.end()] for run in _WIDE_RUN.finditer(data))
        yield b"\n".join(runs).replace(b"\0", b"").decode("ascii", "replace")
    for member in _members(data) if depth < _MOST_DEPTH else ():
        yield from texts(member, depth + 1)

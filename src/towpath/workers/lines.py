"""Splits a program's output into lines, in bounded memory."""

from towpath.model.limits import MOST_LINE

_SHOWN = 1000


def shortened(start: bytes, most: int) -> str:
    return f"{start[:_SHOWN].decode('utf-8', 'replace')}… [this line is over {most:,} bytes, so the rest was not read]"


class Lines:
    def __init__(self, most: int = MOST_LINE) -> None:
        self._most = most
        self._partial = bytearray()

    def feed(self, data: bytes) -> list[str]:
        first, *later = data.split(b"\n")
        self._partial += first[: self._most + 1 - len(self._partial)]
        if not later:
            return []
        whole = [bytes(self._partial), *later[:-1]]
        self._partial = bytearray(later[-1][: self._most + 1])
        return [self._text(line) for line in whole]

    def rest(self) -> list[str]:
        return [self._text(bytes(self._partial))] if self._partial else []

    def _text(self, line: bytes) -> str:
        return line.decode("utf-8", "replace") if len(line) <= self._most else shortened(line[: self._most], self._most)

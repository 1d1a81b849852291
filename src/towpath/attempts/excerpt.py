"""The relevant end of a log, in bounded memory however much is printed."""

import re
from collections import deque

_TROUBLE = re.compile(r"\b(?:FAIL(?:ED)?|ERROR|[Ee]rror|panic(?:ked)?|Traceback|AssertionError|not ok)\b")
_LAST_LINES, _EARLIER_LINES, _WIDTH = 80, 20, 400


class Excerpt:
    """Keeps the last lines, and the first earlier ones that look like the cause."""

    def __init__(self) -> None:
        self._last: deque[str] = deque()
        self._earlier: list[str] = []
        self._dropped = 0

    def add(self, line: str) -> None:
        self._last.append(line[:_WIDTH])
        if len(self._last) > _LAST_LINES:
            old = self._last.popleft()
            if len(self._earlier) < _EARLIER_LINES and _TROUBLE.search(old):
                self._earlier.append(old)
            else:
                self._dropped += 1

    def __str__(self) -> str:
        gap = [f"[… {self._dropped:,} lines left out …]"] if self._dropped else []
        return "\n".join((*self._earlier, *gap, *self._last)).strip("\n")

"""An attempt's readable log. Its size on disk and in memory is bounded, whatever is printed."""

from pathlib import Path

from towpath.attempts.excerpt import Excerpt
from towpath.model import Activity, one_line, plain
from towpath.model.text import MOST_LOG
from towpath.system.files import private

_MARKS = {"ran": "$ ", "refused": "✗ refused: ", "warning": "! "}
_ANSWER_LINES = 12


class Log:
    def __init__(self, path: Path) -> None:
        self._file = open(path, "ab", opener=private)  # noqa: SIM115
        self._room = MOST_LOG - self._file.tell()
        self._excerpt = Excerpt()

    def add(self, activity: Activity) -> None:
        if activity.kind == "answered":
            lines = activity.text.rstrip().splitlines()
            more = [f"… {len(lines) - _ANSWER_LINES} more lines"] if len(lines) > _ANSWER_LINES else []
            for line in (*lines[:_ANSWER_LINES], *more):
                self.line(f"    {line[:300]}")
        elif activity.kind in _MARKS:
            self.line(_MARKS[activity.kind] + one_line(activity.text, 1000))
        else:
            self.line(activity.text)

    def line(self, text: str) -> None:
        self._excerpt.add(text)
        if self._room > 0:
            self._room -= self._file.write(text.encode("utf-8", "replace") + b"\n")

    def note(self, text: str) -> None:
        """Towpath's own words, which are no part of the excerpt."""
        self._file.write(f"[towpath] {text}\n".encode("utf-8", "replace"))
        self.flush()

    def flush(self) -> None:
        self._file.flush()

    @property
    def excerpt(self) -> str:
        return plain(str(self._excerpt))

    def close(self) -> None:
        if self._room <= 0:
            self.note(f"The log is over {MOST_LOG // 10**6} MB. Its last lines were:\n{self.excerpt}")
        self._file.close()

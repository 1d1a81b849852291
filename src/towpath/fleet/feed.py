"""What a worker tells of an attempt in words. Secrets are taken out before any of it reaches Temporal."""

import os
from pathlib import Path

from towpath.gate import outgoing, reading
from towpath.model.attempt import Result
from towpath.model.record import replace
from towpath.rules import placement

MOST_LIVE, MOST_AT_THE_END = 32_000, 250_000  # characters
_SHORTEST_CREDENTIAL = 8


def redacted(text: str) -> str:
    own = (value for name, value in os.environ.items() if placement.is_credential(name, value))
    return text and outgoing.redact(reading.hide(text, (value for value in own if len(value) >= _SHORTEST_CREDENTIAL)))


def redacted_result(result: Result) -> Result:
    report = result.report
    report = replace(
        report,
        summary=redacted(report.summary),
        questions=tuple(map(redacted, report.questions)),
        findings=tuple(replace(finding, text=redacted(finding.text)) for finding in report.findings),
    )
    trouble = result.trouble and replace(result.trouble, text=redacted(result.trouble.text))
    return replace(result, detail=redacted(result.detail), log=redacted(result.log), report=report, trouble=trouble)


class Feed:
    """The end of a growing log."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._read = 0
        self._told = 0
        self._text = ""

    def end(self, most: int) -> tuple[int, str]:
        """Whole lines, and how much came before them."""
        self._catch_up()
        start = 0 if len(self._text) <= most else self._text.index("\n", len(self._text) - most) + 1
        return self._told - len(self._text) + start, self._text[start:]

    def _catch_up(self) -> None:
        if not self._path.exists():
            return
        with self._path.open("rb") as file:
            start = file.seek(max(self._read, file.seek(0, os.SEEK_END) - MOST_AT_THE_END))
            data = file.read(MOST_AT_THE_END)
        if start > self._read:
            skipped = data.find(b"\n") + 1
            self._told, self._text, start, data = self._told + 1, "", start + skipped, data[skipped:]
        data = data[: data.rfind(b"\n") + 1]
        text = redacted(data.decode("utf-8", "replace"))
        self._read, self._told = start + len(data), self._told + len(text)
        self._text = (self._text + text)[-2 * MOST_AT_THE_END :]

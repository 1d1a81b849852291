"""What a worker tells of an attempt in words. Secrets are taken out before any of it reaches Temporal."""

import os
from functools import partial
from pathlib import Path

from towpath.attempts.remote import placement
from towpath.model import Result, replace
from towpath.model.evidence import Inventory
from towpath.scanning import outgoing, scanner
from towpath.scanning.copied_secrets import Known

MOST_LIVE, MOST_AT_THE_END = 32_000, 250_000  # characters
_SHORTEST_CREDENTIAL = 8
_MOST_TEST_BYTES = 1_000_000  # Temporal takes 2 MB


def redacted(text: str, known: Known) -> str:
    own = (value for name, value in os.environ.items() if placement.is_credential(name, value))
    text = scanner.hide(text, (value for value in own if len(value) >= _SHORTEST_CREDENTIAL))
    return text and outgoing.redact(text, known)


def redacted_result(result: Result, known: Known) -> Result:
    clean = partial(redacted, known=known)
    report = result.report
    report = replace(
        report,
        summary=clean(report.summary),
        subject=clean(report.subject),
        follow_ups=tuple(replace(each, title=clean(each.title), body=clean(each.body)) for each in report.follow_ups),
        questions=tuple(map(clean, report.questions)),
        findings=tuple(replace(finding, text=clean(finding.text)) for finding in report.findings),
        accepted={name: clean(why) for name, why in report.accepted.items()},
    )
    trouble = result.trouble and replace(result.trouble, text=clean(result.trouble.text))
    result = replace(result, tests=result.tests and _redacted_tests(result.tests, known))
    result = replace(result, message=clean(result.message), agent_error=clean(result.agent_error))
    return replace(result, detail=clean(result.detail), log=clean(result.log), report=report, trouble=trouble)


def _redacted_tests(packed: bytes, known: Known) -> bytes:
    """A test's name may hold its parameters."""
    inventory = Inventory.unpacked(packed)
    names = redacted("".join(f"{case.name}\n" for case in inventory.cases), known).split("\n")[:-1]
    cases = tuple(replace(case, name=name) for case, name in zip(inventory.cases, names, strict=False))
    packed = replace(inventory, cases=cases).packed()
    is_whole = len(names) == len(inventory.cases) and len(packed) <= _MOST_TEST_BYTES
    return packed if is_whole else Inventory(problem="the list of tests is too long to come from a worker").packed()


class LogTail:
    """The end of a growing log."""

    def __init__(self, path: Path, known: Known) -> None:
        self._known = known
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
        text = redacted(data.decode("utf-8", "replace"), self._known)
        self._read, self._told = start + len(data), self._told + len(text)
        self._text = (self._text + text)[-2 * MOST_AT_THE_END :]

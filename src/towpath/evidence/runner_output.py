"""Test results that a runner gives only in what it prints: `go test -json` and `cargo test`."""

import re

import msgspec

from towpath.model import plain
from towpath.model.evidence import Case, CaseOutcome

_GO_OUTCOMES: dict[str, CaseOutcome] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_CARGO_OUTCOMES: dict[str, CaseOutcome] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_CARGO_TARGET = re.compile(r" +(?:Running (?:.* \()?\S*?([\w-]+)-[0-9a-f]{16}\)?|(Doc-tests \S+))")
_CARGO_CASE = re.compile(r"test (.+?)(?: - (?:should panic|compile(?: fail)?))? \.\.\. (ok|FAILED|ignored)\b")
_CARGO_TOTALS = re.compile(r"test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored")
MOST_CASES = 1_000_000


class _GoEvent(msgspec.Struct, rename="pascal"):
    action: str
    package: str = ""
    import_path: str = ""
    test: str = ""
    output: str = ""


_decode_event = msgspec.json.Decoder(_GoEvent).decode


class GoEvents:
    def __init__(self) -> None:
        self.cases: list[Case] = []
        self._failed: set[str] = set()
        self._timed_out: set[str] = set()

    def hear(self, line: str) -> str | None:
        """What the event has to say to a reader, or None if the line is no event."""
        try:
            event = _decode_event(line) if line.startswith("{") else None
        except (msgspec.DecodeError, RecursionError):
            return None
        if event is None or not (event.package or event.import_path):
            return None
        if event.output.startswith("panic: test timed out"):
            self._timed_out.add(event.package)
        outcome = _GO_OUTCOMES.get(event.action)
        is_unexplained = outcome == "failed" and event.package not in self._failed
        if outcome and (event.test or is_unexplained) and len(self.cases) < MOST_CASES:
            if outcome == "failed":
                self._failed.add(event.package)
                outcome = "timeout" if event.package in self._timed_out else outcome
            self.cases.append(Case(event.package, event.test or "(the package itself)", outcome))
        is_routine = event.output.lstrip().startswith(("=== ", "--- PASS"))
        return "" if is_routine else event.output.rstrip("\n")


class CargoLines:
    """Only lines between cargo's own heading and its totals count, since a test may print anything."""

    def __init__(self) -> None:
        self.cases: list[Case] = []
        self.problem = ""
        self._target = ""
        self._first = 0
        self._is_listing = False

    def hear(self, line: str) -> None:
        if not (self._target or "Running" in line or "Doc-tests" in line):
            return
        line = plain(line)
        if heading := _CARGO_TARGET.fullmatch(line):
            self._target, self._first, self._is_listing = heading[1] or heading[2], len(self.cases), True
        elif line in ("failures:", "successes:"):
            self._is_listing = False
        elif self._is_listing and (case := _CARGO_CASE.match(line)) and len(self.cases) < MOST_CASES:
            name = re.sub(r" ?\(line \d+\)", "", case[1])  # a doctest is the same one when lines are added above it
            self.cases.append(Case(self._target, name, _CARGO_OUTCOMES[case[2]]))
        elif self._target and (totals := _CARGO_TOTALS.match(line)):
            if sum(map(int, totals.groups())) != len(self.cases) - self._first:
                self.problem = "cargo did not name each test's result; leave out --quiet and --nocapture"
            self._target, self._is_listing = "", False

"""What a check says of each test, and what the engine concludes from that about a change."""

import zlib
from typing import Literal

import msgspec

from towpath.model.record import Record

CaseOutcome = Literal["passed", "failed", "timeout", "skipped"]
Ending = Literal["passed", "failed", "timeout", "error"]  # of a run; an error is one that could not be made
ConcernKind = Literal["no-report", "lost", "changed", "unproven", "stub"]
# Why a check is run, other than to judge the commit that it is run on.
Purpose = Literal["", "accept", "old-tests", "old-code", "work-again", "base-again"]


class Case(Record, frozen=True, array_like=True):
    """`suite` is its file, class or package, as the runner spells that."""

    suite: str
    name: str
    outcome: CaseOutcome

    @property
    def id(self) -> str:
        return f"{self.suite}::{self.name}" if self.suite else self.name

    @property
    def has_failed(self) -> bool:
        return self.outcome in ("failed", "timeout")


class Inventory(Record, frozen=True):
    """The tests of one run of the check. With a `problem`, some may be missing."""

    cases: tuple[Case, ...] = ()
    reports: int = 0
    problem: str = ""
    ending: Ending = "error"
    seconds: float = 0.0

    def passed(self) -> dict[str, Case]:
        return {case.id: case for case in self.cases if case.outcome == "passed"}

    def outcomes(self) -> dict[str, CaseOutcome]:
        return {case.id: case.outcome for case in self.cases}

    def packed(self) -> bytes:
        return zlib.compress(msgspec.json.encode(self))

    @staticmethod
    def unpacked(data: bytes) -> "Inventory":
        return msgspec.json.decode(zlib.decompress(data), type=Inventory) if data else Inventory()


class Subject(Record, frozen=True):
    """What is to be checked. `quick`: between stages, and not before landing."""

    commit: str
    tree: str
    base: str
    quick: bool = False
    purpose: Purpose = ""
    round: int = 0  # tells a run from an earlier one of the same
    only: tuple[str, ...] = ()  # the test files in question, where the others need not run
    command: str = ""  # in place of the check


class Concern(Record, frozen=True, omit_defaults=False):
    """Something that a change did to the tests, which someone must accept before it lands."""

    id: str
    kind: ConcernKind
    text: str
    tests: tuple[str, ...] = ()  # the first few of them
    count: int = 0

    @property
    def fingerprint(self) -> int:
        return zlib.crc32(repr((self.id, self.text, self.tests)).encode())


class Evidence(Record, frozen=True, tag="evidence"):
    """The lists of names hold the first few hundred. `gap` says why all or some of it was not measured."""

    is_measured: bool = False
    gap: str = ""
    kept: int = 0
    moved: int = 0
    new: int = 0
    proving: int = 0
    fail_without_change: tuple[str, ...] = ()
    is_weak_proof: bool = False  # without the change they do not even load
    exemption: str = ""  # why no test need fail without the change
    flaky: tuple[str, ...] = ()
    concerns: tuple[Concern, ...] = ()


class RunNeeded(Record, frozen=True, tag="run_needed"):
    """The evidence cannot be worked out until this has been run. `seconds` is how long the check takes, if known."""

    subject: Subject
    seconds: float | None = None

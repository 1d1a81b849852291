"""What `doctor` reports, and where it draws its lines. A problem risks work or would stop a run; a warning does not."""

import re
from typing import Literal

from towpath.model import Record

Severity = Literal["ok", "warning", "problem", "unknown"]
Verdict = Literal["healthy", "unhealthy", "unknown"]
EXIT_STATUS: dict[Verdict, int] = {"healthy": 0, "unhealthy": 1, "unknown": 3}

STALE_FETCH = 7 * 86400.0
_PILE_WORKTREES = 10
_PILE_BYTES = 10_000_000_000


class Finding(Record, frozen=True, omit_defaults=False):
    name: str
    status: Severity
    evidence: str
    remedy: str = ""


class Health(Record, frozen=True, omit_defaults=False):
    verdict: Verdict
    findings: list[Finding]


def is_old_git(version: str) -> bool:
    return [int(number) for number in re.findall(r"\d+", version)[:2]] < [2, 39]


def is_pile(idle_worktrees: int, size: int) -> bool:
    """Idle ones are those that no open ticket and no check needs."""
    return idle_worktrees >= _PILE_WORKTREES or (idle_worktrees > 0 and size >= _PILE_BYTES)


def conclude(findings: list[Finding]) -> Health:
    statuses = {finding.status for finding in findings}
    return Health("unhealthy" if "problem" in statuses else "unknown" if "unknown" in statuses else "healthy", findings)

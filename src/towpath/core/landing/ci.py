"""Whether a commit is green, judged from every check that the forge reports on it."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from towpath.model import listed
from towpath.model.forge import CiCheck, Pull
from towpath.model.settings import Forge


class CiState(NamedTuple):
    """`absent`: all that have reported have passed, and some that are awaited have not even begun."""

    state: Literal["green", "red", "pending", "cancelled", "absent"]
    why: str
    is_certain: bool = True  # with no names to wait for, a slower check may not have reported yet


def _is_among(name: str, patterns: Iterable[str]) -> bool:
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns)


def counted(pull: Pull, settings: Forge) -> list[CiCheck]:
    required = (*(settings.required_checks or ()), *pull.required_checks)
    return [c for c in pull.checks if _is_among(c.name, required) or not _is_among(c.name, settings.ignored_checks)]


def state_of(pull: Pull, settings: Forge, expected: tuple[str, ...] = ()) -> CiState:
    """Silence is never green, unless `required_checks = []` says that there is no CI."""
    checks, required = (
        counted(pull, settings),
        dict.fromkeys((*(settings.required_checks or ()), *pull.required_checks)),
    )
    failed, pending, cancelled = ([c.name for c in checks if c.state == s] for s in ("failed", "pending", "cancelled"))
    if failed:
        return CiState("red", f"CI failed: {listed(failed)}")
    awaited = dict.fromkeys((*required, *expected))
    missing = [wanted for wanted in awaited if not any(_is_among(check.name, [wanted]) for check in checks)]
    if pending:
        return CiState("pending", f"waiting for {listed(missing + pending)}")
    if cancelled:
        return CiState("cancelled", f"{listed(cancelled)} {'were' if cancelled[1:] else 'was'} cancelled")
    if missing:
        return CiState("absent", f"waiting for {listed(missing)}")
    if not checks and settings.required_checks is None:
        return CiState("absent", "no check has reported yet")
    return CiState("green", "its checks have passed" if checks else "no CI is required", bool(required) or not checks)

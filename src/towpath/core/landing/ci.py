"""Whether a commit is green, judged from every check that the forge reports on it."""

from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from towpath.model import listed
from towpath.model.forge import Pull
from towpath.model.settings import Forge


class CiState(NamedTuple):
    state: Literal["green", "red", "pending"]
    why: str
    is_certain: bool = True  # with no names to wait for, a slower check may not have reported yet


def state_of(pull: Pull, settings: Forge) -> CiState:
    """Silence is never green, unless `required_checks = []` says that there is no CI."""
    required = dict.fromkeys((*(settings.required_checks or ()), *pull.required_checks))
    if failed := [check.name for check in pull.checks if check.state == "failed"]:
        return CiState("red", f"CI failed: {listed(failed)}")
    names = [check.name for check in pull.checks]
    missing = [wanted for wanted in required if not any(name == wanted or fnmatchcase(name, wanted) for name in names)]
    if pending := missing + [check.name for check in pull.checks if check.state == "pending"]:
        return CiState("pending", f"waiting for {listed(pending)}")
    if not names and settings.required_checks is None:
        return CiState("pending", "no check has reported yet")
    return CiState("green", "its checks have passed" if names else "no CI is required", bool(required) or not names)

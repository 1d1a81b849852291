"""What the engine may ask of a forge. A client reports what happened; waiting and trying again are the engine's.

Two short pauses are GitHub's client's own: a second between writes, and up to three for the outcome of a merge, which
GitHub gives only when asked again.
"""

from collections.abc import Callable, Collection
from typing import Literal, Protocol

from towpath.model import UserError
from towpath.model.forge import CiCheck, MergeAnswer, Pull, Rights

MergeMethod = Literal["squash", "merge"]
CheckState = Literal["passed", "pending", "failed", "cancelled"]


class ForgeDown(UserError):
    """An outage or a rate limit. `retry_at` is the time that the forge named, in seconds since the epoch."""

    def __init__(self, cause: str, *hints: str, retry_at: float | None = None) -> None:
        super().__init__(cause, *hints, kind="unmeasured")
        self.retry_at = retry_at


class ForgeGarbled(ForgeDown):
    """An answer that is not the API's: a proxy's or a login page, more often than not."""


class ForgeRefused(UserError):
    """Asking again will not help. `status` is HTTP's, where there was one, and `said` the forge's own words."""

    def __init__(self, cause: str, *hints: str, status: int = 0, said: str = "") -> None:
        super().__init__(cause, *hints, kind="refused")
        self.status = status
        self.said = said


class Forge(Protocol):
    """Safe to call from several threads. Text is sent as given: see `rules.forge_text` for other people's."""

    def rights(self, base: str) -> Rights: ...

    def find_pull(self, branch: str) -> int | None:
        """The open one from that branch of this repository, never a fork's."""

    def open_pull(self, branch: str, base: str, title: str, body: str) -> int:
        """If the branch already has an open one, its number."""

    def update_pull(self, number: int, *, base: str | None = None, body: str | None = None) -> None: ...

    def close_pull(self, number: int) -> None:
        """Nothing happens to one that is closed or merged."""

    def read_pull(self, number: int) -> Pull:
        """Checks, remarks and requirements are read only while it is open."""

    def check_log(self, check: CiCheck) -> str:
        """The end of the job's log, not redacted; empty if there is none."""

    def merge(self, number: int, head: str, method: MergeMethod, title: str, message: str) -> MergeAnswer:
        """Only that head, by the forge's queue if it has one, and by no bypass. Safe to repeat. The branch stays."""


def open_once(find: Callable[[], int | None], create: Callable[[], int]) -> int:
    """A forge would open a second one for another base, so look first; and again if someone was quicker."""
    try:
        return find() or create()
    except ForgeRefused as refusal:
        number = find() if refusal.status in (409, 422) else None
        if not number:
            raise
        return number


def allowed_method(wanted: MergeMethod, allowed: Collection[str]) -> str:
    """The branch has one commit, so each of the three lands the same change."""
    return next((method for method in (wanted, "squash", "rebase", "merge") if method in allowed), wanted)


def changes(**fields: str | None) -> dict[str, str]:
    return {name: value for name, value in fields.items() if value is not None}

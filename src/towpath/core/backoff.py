"""Pauses that grow with each failure in a row."""

from towpath.model import Record


def pause(failures: int) -> float:
    return float(min(300, 4 ** (min(failures, 10) - 1)))


class Backoff(Record, frozen=True):
    failures: int = 0
    not_before: float = 0.0
    error: str = ""

    def failed(self, now: float, error: str = "", *, retry_at: float | None = None, longest: float = 300) -> "Backoff":
        """`retry_at` is when the other side has asked us to come back."""
        return Backoff(self.failures + 1, max(retry_at or 0, now + min(longest, pause(self.failures + 1))), error)

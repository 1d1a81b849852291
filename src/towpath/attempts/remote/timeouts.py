"""How long an attempt between two machines waits for the remote, for Temporal and for a worker."""

from typing import Literal

from towpath.attempts.remote import placement
from towpath.model import Result, Spec, Temporal, spoken

QueueState = Literal["unreachable", "unattended", "queued", "taken"]

WAITS: dict[QueueState, str] = {
    "unreachable": "waiting for Temporal, which does not answer",
    "unattended": "waiting for a worker: none is running",
    "queued": "waiting for a free worker",
    "taken": "waiting for a free worker",
}
FAILURES_TO_TELL = 3
_SHORT_SILENCE = 5.0


def pause_after(failures: int, cause: str, waited: float, temporal: Temporal, *, must_stop: bool) -> float | None:
    """None gives up. An outage of the remote is waited out, since a model's finished turn may lie behind it."""
    is_hopeless = must_stop or "remote rejected" in cause
    if waited > temporal.queue_timeout or (is_hopeless and failures >= FAILURES_TO_TELL):
        return None
    return min(5.0, 2 ** min(failures, 5) / 8)


def alarm(state: QueueState, waited: float, temporal: Temporal, complaint: str) -> str:
    """`complaint` is Temporal's last error."""
    if state not in ("unreachable", "unattended") or waited <= _SHORT_SILENCE:
        return ""
    cause = f" {complaint}" if complaint and state == "unreachable" else ""
    return f"It is {WAITS[state]} ({temporal.address}, queue {temporal.queue}).{cause}"


def passed_up(spec: Spec, waited: float, temporal: Temporal) -> Result | None:
    """How an attempt ends that a worker did not take. None offers it to all of them."""
    if placement.is_pinned(spec):
        why = f"The files are on the worker {spec.worker}, which is not running or has no free slot."
        return Result("broken", f"{why} If it is gone for good, reject the ticket to have them made again.")
    return _too_long("queued", waited, temporal, has_begun=False)


def ending(state: QueueState, waited: float, temporal: Temporal, *, must_stop: bool, has_begun: bool) -> Result | None:
    """How the engine ends an attempt that no worker has had for `waited` seconds, if it is time to."""
    if state == "taken":
        return None
    if must_stop and (state == "queued" or not has_begun or waited > _SHORT_SILENCE):
        return Result("stopped", "Stopped.", began=has_begun)
    return _too_long(state, waited, temporal, has_begun=has_begun)


def _too_long(state: QueueState, waited: float, temporal: Temporal, *, has_begun: bool) -> Result | None:
    why = f"It was {WAITS[state]}, for {spoken(waited)} (temporal.queue_timeout)."
    return Result("broken", why, began=has_begun) if waited > temporal.queue_timeout else None

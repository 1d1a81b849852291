"""What Codex's errors mean. They are bare text, with no code."""

import re
from datetime import datetime, timedelta

from towpath.model.attempt import Trouble, TroubleKind

_KINDS: tuple[tuple[str, TroubleKind], ...] = (
    (r"usage limit|status:? 429", "limited"),
    (r"Quota exceeded|out of credits", "no_credit"),
    (r"status:? 40[13]|Missing environment variable|\b(?:log|sign) ?in again|[Nn]ot logged in", "bad_login"),
    (r"status:? 5\d\d|at capacity|high demand|waiting for network|stream disconnected", "overloaded"),
)


def trouble_in(text: str, now: datetime, resets_at: float | None = None) -> Trouble | None:
    """`resets_at` is the exact end of a limit, where the rollout file has it."""
    kind = next((kind for pattern, kind in _KINDS if re.search(pattern, text)), None)
    if kind != "limited":
        return Trouble(kind, text) if kind else None
    latest = _printed_reset(text, now)
    # The printed time is the server's word on this very limit; the exact one may belong to another window.
    is_same_limit = resets_at is not None and (latest is None or resets_at >= latest - 120)
    return Trouble(kind, text, resets_at if is_same_limit else latest)


def _printed_reset(text: str, now: datetime) -> float | None:
    """It prints local time with the seconds cut off, so the limit ends at the latest a minute later."""
    found = re.search(r"(?i)try again at (?:(\w{3}) (\d\d?)\w\w, (\d{4}) )?(\d\d?):(\d\d) ([AP])M", text)
    if not found:
        return None
    hour = int(found[4]) % 12 + 12 * (found[6].upper() == "P")
    try:
        day = datetime.strptime(" ".join(found.groups()[:3]), "%b %d %Y") if found[1] else now
        moment = day.replace(hour=hour, minute=int(found[5]), second=0, microsecond=0)
        return (moment + timedelta(minutes=1)).timestamp()
    except (ValueError, OverflowError):
        return None

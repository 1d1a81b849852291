"""The moment that `--until` names."""

import re
from datetime import datetime, timedelta

from towpath.model.duration import parse_duration
from towpath.model.problem import Problem


def moment_of(text: str, now: datetime) -> float:
    """A time of day is the next such time, by the local clock."""
    if seconds := parse_duration(text):
        return now.timestamp() + seconds
    clock = re.fullmatch(r"(\d\d?)(?:[:.](\d\d)(?::(\d\d))?)? ?(?:([ap])\.?m\.?)?", text.strip().lower())
    try:
        if clock and (clock[2] or clock[4]) and not (clock[4] and int(clock[1]) > 12):
            hour = int(clock[1]) % 12 + 12 * (clock[4] == "p") if clock[4] else int(clock[1])
            moment = now.replace(hour=hour, minute=int(clock[2] or 0), second=int(clock[3] or 0), microsecond=0)
            return (moment if moment > now else moment + timedelta(days=1)).timestamp()
        at = datetime.fromisoformat(text.strip()).timestamp()
    except ValueError:
        raise Problem(f"--until cannot read {text!r}.", "Write it like 07:00, 7am, 8h or 2027-01-31T07:00.") from None
    if at <= now.timestamp():
        raise Problem(f"--until names {text}, which has passed.")
    return at

"""Other people's text, bounded and kept mere text, and small pieces of wording."""

import re
import unicodedata
from collections.abc import Sequence

_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_LONGEST = 3660 * 86400
_PART = r"(\d+(?:\.\d+)?)\s*(ms|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?)\s*"
MOST_ID, MOST_TITLE, MOST_BODY, MOST_PATTERNS = 80, 300, 200_000, 1000  # of a ticket
MOST_FILE = 1_000_000  # bytes of a settings, ticket, prompt or result file
MOST_LINE = 8_000_000  # bytes of one line that an agent or a check prints
MOST_LOG = 50_000_000  # bytes of one attempt's log


def plain(text: str) -> str:
    """Without anything that a terminal would obey or that JSON cannot carry."""
    return _CONTROL.sub("\ufffd", _ESCAPE_SEQUENCE.sub("", text).replace("\r\n", "\n").replace("\r", "\n"))


def one_line(text: str, width: int = 200) -> str:
    line = " ".join(plain(text).split())
    return line if len(line) <= width else line[: width - 1] + "…"


def storable(name: str) -> str:
    """A file name that is not UTF-8, with its odd bytes spelled out."""
    return name.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")


def folded(name: str) -> str:
    """The form in which ids and paths are compared, since some file systems ignore case and accents' encoding."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name.casefold())


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(names: Sequence[str], most: int = 5) -> str:
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def parse_duration(text: str) -> float | None:
    """Seconds, or None if the text is not a duration, or one too long for the system's timers."""
    text = text.strip().lower()
    if not re.fullmatch(f"(?:{_PART})+", text):
        return None
    seconds = sum(float(number) * _UNITS.get(unit, _UNITS[unit[0]]) for number, unit in re.findall(_PART, text))
    return seconds if seconds <= _LONGEST else None


def spoken(seconds: float) -> str:
    if 0 < seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    whole = max(0, round(seconds))
    if whole < 120:
        return f"{whole} s"
    if whole < 7200:
        return f"{whole // 60} min"
    return f"{whole // 3600} h" if whole < 172800 else f"{whole // 86400} days"

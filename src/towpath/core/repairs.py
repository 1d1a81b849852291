"""Whether the resolution of a conflict is sound: no markers, and nothing undone that the other side landed."""

import re
from collections import Counter

_MARKER = re.compile(rb"(?:<{7}|>{7}|\|{7})(?: .*)?|={7}")
_WORD = re.compile(rb"\w+|[^\w\s]")


def fault(path: str, old: bytes | None, landed: bytes | None, own: bytes | None, result: bytes | None) -> str | None:
    """Each version is the file's content, or None where it does not exist."""
    if result == landed or (old == landed and result == own):
        return None
    before, theirs, ours, now = (Counter(_lines(text)) for text in (old, landed, own, result))
    if any(_MARKER.fullmatch(line) for line in now - (theirs | ours)):
        return f"{path} still holds conflict markers."
    if old == landed:
        return None
    if landed is None:
        return f"{path} is back, though the base deleted it."
    if b"\0" in landed:
        return f"{path} is binary, and the version that landed was replaced."
    reworded = [_words(line) for line in now - (theirs | ours)]
    replaced = sum((_words(line) for line in before - theirs), Counter[bytes]())
    for line in (theirs - before) & (theirs - now):
        # Where both sides changed one line, the resolution rewrites it; it must still hold what the base brought.
        brought = set(_words(line)) - set(replaced) or set(_words(line))
        if not any(brought <= set(words) for words in reworded):
            return f"{path} has lost a line that already landed: {_shown(line)}"
    for line in (before - theirs) & (now - theirs - (ours - before)):
        if _WORD.search(line) and any(word.isalnum() for word in _words(line)):
            return f"{path} brings back a line that the base removed: {_shown(line)}"
    return None


def is_a_matter_of_judgement(fault: str) -> bool:
    """Two tickets may both raise a number from 1 to 2, so that the right line is 3 and neither's."""
    return not fault.endswith(("conflict markers.", "was abandoned."))


def _lines(text: bytes | None) -> list[bytes]:
    return [line.strip() for line in (text or b"").splitlines() if line.strip()]


def _words(line: bytes) -> Counter[bytes]:
    return Counter(_WORD.findall(line))


def _shown(line: bytes) -> str:
    return line[:120].decode("utf-8", "replace")

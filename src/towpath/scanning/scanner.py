"""What the scanner sees in a text or a file. When it fails it raises, so that nothing passes unread."""

import threading
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple, Protocol

from towpath.model import Objection, UserError, one_line, storable
from towpath.scanning import copied_secrets, personal_data, secrets
from towpath.scanning.copied_secrets import NONE, Known
from towpath.scanning.false_alarms import fingerprint
from towpath.scanning.personal_data import Details
from towpath.scanning.secrets import Hit

_loading = threading.Lock()
HIDDEN = "[redacted]"


class Scanner(Protocol):
    name: str

    def scan(self, text: str) -> list[Hit]: ...


@cache
def _load() -> Scanner:
    try:
        from towpath.scanning.kingfisher import Kingfisher
    except ImportError:
        from towpath.scanning.fallback import Fallback

        return Fallback()
    return Kingfisher()


def _failed(cause: str) -> UserError:
    return UserError(f"The secret scanner {cause}, so nothing may land or be pushed.", kind="unmeasured")


def load() -> Scanner:
    with _loading:
        try:
            return _load()
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in native code is not an Exception
            raise _failed(f"could not start ({type(error).__name__}: {one_line(str(error))})") from None


def scan(path: str, text: str, known: Known = NONE, *, with_vendors: bool = True) -> list[Hit]:
    """`path` only says what sort of file the text is from. The vendors' rules take half a second to load."""
    scanner = load() if with_vendors else None
    try:
        hits = secrets.find(path, text, scanner.scan(text) if scanner else [])
        seen = {(hit.line, hit.written) for hit in hits}
        return hits + [hit for hit in copied_secrets.find(text, known) if (hit.line, hit.written) not in seen]
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        raise _failed(f"failed with {type(error).__name__}") from None  # its message may quote the text


class ScanResult(NamedTuple):
    hits: list[Hit]
    details: Details


def read(path: str, texts: Iterable[str], known: Known = NONE) -> ScanResult:
    """Only the first text has the file's line numbers."""
    hits: list[Hit] = []
    details: Details = {}
    for place, text in enumerate(texts):
        seen = {hit.value for hit in hits}
        new = (hit for hit in scan(path, text, known) if hit.value not in seen)
        hits += [hit._replace(line=0) if place else hit for hit in new]
        for detail, line in personal_data.find(path, text).items():
            details.setdefault(detail, 0 if place else line)
    return ScanResult(hits, details)


def hide(text: str, values: Iterable[str]) -> str:
    for value in sorted(set(filter(None, values)), key=lambda value: (-len(value), value)):
        text = text.replace(value, HIDDEN)
    return text


def redact(text: str, known: Known = NONE, *, with_vendors: bool = True) -> str:
    hits = scan("", text := storable(text), known, with_vendors=with_vendors)
    return without_personal_data(hide(text, (value for hit in hits for value in (hit.value, hit.written))))


def without_personal_data(text: str, path: str = "") -> str:
    found = personal_data.occurrences(path, text)
    if not personal_data.in_bulk({(sort, value): 0 for _, sort, value in found}):
        found = [each for each in found if each[1] == personal_data.CARD]
    kept, reached = [], 0
    for start, value in sorted((text.find(value, offset), value) for offset, _, value in found):
        if start >= reached:
            kept.append(text[reached:start])
            reached = start + len(value)
    return HIDDEN.join([*kept, text[reached:]])


def objections(path: str, reading: ScanResult) -> list[Objection]:
    """Their paths are not yet fit to show."""
    found = [
        Objection("secret", path, hit.line, hit.what, fingerprint("secret", path, hit.value)) for hit in reading.hits
    ]
    if bulk := personal_data.in_bulk(reading.details):
        found.append(Objection("personal_data", path, *bulk, fingerprint("personal_data", path)))
    return found

"""What the scanner sees in a text or a file. Values stay in memory; objections carry none."""

from collections.abc import Iterable
from typing import NamedTuple

from towpath.gate import scanner
from towpath.gate.false_alarms import fingerprint
from towpath.model.objection import Objection
from towpath.model.text import storable
from towpath.rules import personal_data
from towpath.rules.personal_data import Details
from towpath.rules.secrets import Hit

HIDDEN = "[redacted]"


class Reading(NamedTuple):
    hits: list[Hit]
    details: Details


def read(path: str, texts: Iterable[str]) -> Reading:
    """Only the first text has the file's line numbers."""
    hits: list[Hit] = []
    details: Details = {}
    for place, text in enumerate(texts):
        seen = {hit.value for hit in hits}
        hits += [hit._replace(line=0) if place else hit for hit in scanner.scan(path, text) if hit.value not in seen]
        for detail, line in personal_data.find(path, text).items():
            details.setdefault(detail, 0 if place else line)
    return Reading(hits, details)


def hide(text: str, values: Iterable[str]) -> str:
    for value in sorted(set(filter(None, values)), key=lambda value: (-len(value), value)):
        text = text.replace(value, HIDDEN)
    return text


def redact(text: str) -> str:
    text = storable(text)
    text = hide(text, (value for hit in scanner.scan("", text) for value in (hit.value, hit.written)))
    found = personal_data.occurrences("", text)
    if not personal_data.in_bulk({(sort, value): 0 for _, sort, value in found}):
        found = [each for each in found if each[1] == personal_data.CARD]
    kept, reached = [], 0
    for start, value in sorted((text.find(value, offset), value) for offset, _, value in found):
        if start >= reached:
            kept.append(text[reached:start])
            reached = start + len(value)
    return HIDDEN.join([*kept, text[reached:]])


def objections(path: str, reading: Reading) -> list[Objection]:
    """Their paths are not yet fit to show."""
    found = [
        Objection("secret", path, hit.line, hit.what, fingerprint("secret", path, hit.value)) for hit in reading.hits
    ]
    if bulk := personal_data.in_bulk(reading.details):
        found.append(Objection("personal_data", path, *bulk, fingerprint("personal_data", path)))
    return found

"""Reads JSON with errors that say where, and changes one value without laying the rest out anew."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import msgspec

from towpath.backlogs.item import DEEPEST, MOST_ITEMS, too_deep, too_large
from towpath.model import UserError, plain

T = TypeVar("T")
_SPACE = re.compile(r"\s*")
_BETWEEN = re.compile(r"[\s,:]*")
_SKIPPER = json.JSONDecoder(strict=False)


def _without_nulls(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    return {key: value for key, value in pairs if value is not None}


_READER = json.JSONDecoder(object_pairs_hook=_without_nulls, strict=False)


def seems_so(text: str) -> bool:
    """A Markdown file may start with a link or a tag in brackets."""
    return re.match(r"""\s*(?:\{\s*["}]|\[\s*(?:[\[{"]|\]\s*\Z))""", text) is not None


def _past(pattern: re.Pattern[str], text: str, at: int) -> int:
    match = pattern.match(text, at)
    return match.end() if match else at


def _spans(text: str, name: str) -> Iterator[tuple[int, Any]]:
    at = 0
    while (at := _past(_SPACE, text, at)) < len(text):
        try:
            value, end = _READER.raw_decode(text, at)
        except RecursionError:
            raise too_deep(name) from None
        except ValueError as error:
            where = f" on line {error.lineno}: {error.msg}" if isinstance(error, json.JSONDecodeError) else ""
            raise UserError(f"{name} is not valid JSON{where}.", "Fix it, or export it again.") from None
        yield at, value
        at = end


def values(text: str, name: str) -> list[Any]:
    found = []
    for _, value in _spans(text, name):
        found.append(value)
        if len(found) > MOST_ITEMS:
            raise too_large(name, MOST_ITEMS, "items")
    level = found
    for _ in range(DEEPEST + 1):
        inner = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        level = [child for children in inner for child in children]
    if level:
        raise too_deep(name)
    return found


def shaped(value: Any, shape: type[T], name: str) -> T:
    if isinstance(value, list) and len(value) > MOST_ITEMS:
        raise too_large(name, MOST_ITEMS, "items")
    try:
        return msgspec.convert(value, shape, strict=False)
    except msgspec.ValidationError as error:
        raise UserError(f"{name} cannot be read: {plain(str(error))}.", "Fix that entry. They count from 0.") from None


def _members(text: str, start: int) -> Iterator[tuple[str | int, int, int]]:
    """The key or index of each member of the object or list at `start`, and where its value starts and ends."""
    at, index = start + 1, 0
    while text[at := _past(_BETWEEN, text, at)] not in "]}":
        key: str | int = index
        if text[start] == "{":
            key, at = _SKIPPER.raw_decode(text, at)
            at = _past(_BETWEEN, text, at)
        end = _SKIPPER.raw_decode(text, at)[1]
        yield key, at, end
        at, index = end, index + 1


def with_members(text: str, path: Sequence[str | int], members: dict[str, object]) -> str:
    """`path` leads to an object that is not empty, and starts with an index into `values`."""
    start = next(at for index, (at, _) in enumerate(_spans(text, "")) if index == path[0])
    for step in path[1:]:
        start = {key: at for key, at, _ in _members(text, start)}[step]
    for name, value in members.items():
        spans, new = {key: (at, end) for key, at, end in _members(text, start)}, json.dumps(value)
        last = max(end for _, end in spans.values())
        at, end = spans.get(name, (last, last))
        text = text[:at] + (new if name in spans else f',"{name}":{new}') + text[end:]
    return text

"""Write-set patterns: whether one covers a path, and whether two could cover the same path.

Patterns are anchored at the root. `*` and `?` stay within a folder, `**` crosses folders, and a pattern that ends
in a plain name or a slash covers all that is inside it. Glob libraries match a pattern against a path, but none
intersects two patterns, so each is read here as a row of steps and the two rows are walked side by side.
Where a pattern has two readings, as `[id]` has, both count: a missed overlap is the costly mistake.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

from towpath.model.text import folded

# A step is one literal character, a bracket expression, or one of these.
_ONE, _WITHIN, _ACROSS = "<one>", "<within>", "<across>"
_REPEATING = (_WITHIN, _ACROSS)
_TOKEN = re.compile(r"\\.|\*\*+/?|\[[!^]?[^\]/]+\]|.", re.DOTALL)
_SPECIAL = re.compile(r"[\\*?\[{]")
_MOST_READINGS = 256
_MOST_STARS = 4

Row = tuple[str, ...]


def tidy(pattern: str) -> str:
    """A pattern as typed (`./src//a`, `src\\a`, `/src`), in its one spelling."""
    pattern = re.sub(r"\\(?![\[\]{}?\\])", "/", pattern.strip())
    parts = [part for part in pattern.split("/") if part not in ("", ".")]
    return "/".join(parts) + ("/" if pattern.endswith("/") else "") if parts else "**"


def literal(path: str) -> str:
    """The pattern that means just this path."""
    return _SPECIAL.sub(lambda match: "\\" + match[0], path)


def is_literal(pattern: str) -> bool:
    return not _SPECIAL.search(pattern)


@lru_cache(maxsize=65536)
def _rows(pattern: str) -> tuple[Row, ...]:
    pattern = folded(pattern)
    spellings = {pattern}
    if "{" in pattern:
        import bracex

        try:
            spellings.update(bracex.expand(pattern, keep_escapes=True, limit=_MOST_READINGS))
        except (bracex.ExpansionLimitException, RecursionError, ValueError, OverflowError):
            return ((_ACROSS,),)
    return tuple(row for spelling in sorted(spellings) for row in _read(spelling))


def _read(pattern: str) -> list[Row]:
    rows: list[Row] = [()]
    for token in _TOKEN.findall(pattern.rstrip("/")):
        choices: list[Row]
        if token.startswith("**"):
            choices = [(), (_ACROSS, "/")] if token.endswith("/") else [(_ACROSS,)]
        elif len(token) > 2:
            choices = [(token,), tuple(token)]
        else:
            choices = [({"*": _WITHIN, "?": _ONE}.get(token, token[-1]),)]
        rows = [row + choice for row in rows for choice in choices]
        if len(rows) > _MOST_READINGS:
            return [(_ACROSS,)]
    last_name = re.sub(r"\\.", "", pattern.rsplit("/", 1)[-1])
    if "*" not in last_name and "?" not in last_name:
        rows += [(*row, "/", _ACROSS) for row in rows]
    return rows


def names(pattern: str) -> set[str]:
    """The paths that a pattern spells out with no wildcard, folded."""
    return {"".join(row) for row in _rows(pattern) if all(len(step) == 1 for step in row)}


def _accepts(step: str, character: str) -> bool:
    if len(step) == 1:
        return step == character
    if step == _ACROSS or character == "/":
        return step == _ACROSS
    if step in (_ONE, _WITHIN):
        return True
    negated = step[1] in "!^"
    ranges = re.findall(r"(.)(?:-(.))?", step[1 + negated : -1], re.DOTALL)
    return any(low <= character <= (high or low) for low, high in ranges) != negated


def _meet(one: Row, other: Row) -> bool:
    """Whether some path satisfies both rows."""
    seen = set()
    todo = [(0, 0)]
    while todo:
        place = i, j = todo.pop()
        if place in seen:
            continue
        seen.add(place)
        a, b = one[i] if i < len(one) else "", other[j] if j < len(other) else ""
        if not a and not b:
            return True
        if a in _REPEATING:
            todo.append((i + 1, j))
        if b in _REPEATING:
            todo.append((i, j + 1))
        if a and b and (_accepts(b, a) if len(a) == 1 else len(b) > 1 or _accepts(a, b)):
            todo.append((i + (a not in _REPEATING), j + (b not in _REPEATING)))
    return False


@lru_cache(maxsize=65536)
def stem(pattern: str) -> str:
    """Two patterns can overlap only if the stem of one begins with the other's."""
    start, *rest = _SPECIAL.split(pattern, 1)
    return folded(start if rest else f"{start.rstrip('/')}/")


def overlap(one: str, other: str) -> bool:
    a, b = stem(one), stem(other)
    return (a.startswith(b) or b.startswith(a)) and _overlap(one, other)


@lru_cache(maxsize=65536)
def _overlap(one: str, other: str) -> bool:
    return any(_meet(a, b) for a in _rows(one) for b in _rows(other))


@lru_cache(maxsize=4096)
def _matcher(patterns: tuple[str, ...]) -> tuple[re.Pattern[str], list[Row]]:
    """An expression backtracks without end over many stars, so rows that have them are walked instead."""

    def expression(step: str) -> str:
        if len(step) == 1:
            return re.escape(step)
        if step.startswith("<"):
            return {_ONE: "[^/]", _WITHIN: "[^/]*", _ACROSS: ".*"}[step]
        negated = step[1] in "!^"
        ranges = re.findall(r"(.)(?:-(.))?", step[1 + negated : -1], re.DOTALL)
        members = "".join(f"{re.escape(low)}-{re.escape(high or low)}" for low, high in ranges if low <= (high or low))
        return f"[^/{members}]" if negated else f"[{members}]" if members else "(?!)"

    rows = {row: sum(step in _REPEATING for step in row) for pattern in patterns for row in _rows(pattern)}
    plain = ("".join(map(expression, row)) for row, stars in rows.items() if stars <= _MOST_STARS)
    return re.compile("|".join(plain) or "(?!)", re.DOTALL), [row for row, stars in rows.items() if stars > _MOST_STARS]


def covers(patterns: Iterable[str], path: str) -> bool:
    patterns = tuple(patterns)
    if path in patterns and is_literal(path) and not path.endswith("/"):
        return True  # the usual case, which needs no expression compiled
    expression, starry = _matcher(patterns)
    path = folded(path)
    return expression.fullmatch(path) is not None or any(_meet(row, tuple(path)) for row in starry)

"""GitHub's `${{ }}`, as far as the file alone decides it. All values are text, and `UNKNOWN` spreads."""

import operator
import re
from collections.abc import Callable, Mapping

from towpath.commands.init.ci.job import UNKNOWN

_TOKEN = re.compile(r"'(?:[^']|'')*'|[\w.*-]+|&&|\|\||[=!<>]=|\S")
_MOST_TOKENS, _LONGEST = 150, 100_000
_COMPARISONS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, ">": operator.gt}
_COMPARISONS |= {"<=": operator.le, ">=": operator.ge}
_TESTS: dict[str, Callable[[str, str], bool]] = {
    "contains": operator.contains,
    "startswith": str.startswith,
    "endswith": str.endswith,
}
_STATES = {"success": "true", "always": "true", "failure": "false", "cancelled": "false"}


def filled(text: str, known: Mapping[str, str]) -> str:
    first, *rest = text.split("${{")
    parts = (part.partition("}}") for part in rest)
    result = first + "".join((_value(inner, known) if end else UNKNOWN) + after for inner, end, after in parts)
    return result if len(result) <= _LONGEST else UNKNOWN


def holds(condition: str, known: Mapping[str, str]) -> bool | None:
    """None if only the CI machine can tell."""
    value = filled(condition, known).strip() if "${{" in condition else _value(condition or "true", known)
    return None if UNKNOWN in value else _is_true(value)


def _is_true(value: str) -> bool:
    return value not in ("", "false", "0", "null")


def _value(expression: str, known: Mapping[str, str]) -> str:
    tokens = _TOKEN.findall(expression)[::-1]
    try:
        value = _either(tokens, known) if len(tokens) <= _MOST_TOKENS else UNKNOWN
    except IndexError:
        return UNKNOWN
    return UNKNOWN if tokens else value


def _either(tokens: list[str], known: Mapping[str, str]) -> str:
    value = _both(tokens, known)
    while tokens[-1:] == ["||"]:
        tokens.pop()
        other = _both(tokens, known)
        value = value if _is_true(value) else other
    return value


def _both(tokens: list[str], known: Mapping[str, str]) -> str:
    value = _compared(tokens, known)
    while tokens[-1:] == ["&&"]:
        tokens.pop()
        other = _compared(tokens, known)
        if _is_true(value):
            value = UNKNOWN if UNKNOWN in value and _is_true(other) else other
    return value


def _compared(tokens: list[str], known: Mapping[str, str]) -> str:
    left = _single(tokens, known)
    if not (tokens and tokens[-1] in _COMPARISONS):
        return left
    compare, right = _COMPARISONS[tokens.pop()], _single(tokens, known)
    if UNKNOWN in left + right:
        return UNKNOWN
    try:
        return str(compare(float(left), float(right))).lower()
    except ValueError:
        return str(compare(left.lower(), right.lower())).lower()


def _single(tokens: list[str], known: Mapping[str, str]) -> str:
    token = tokens.pop()
    if token == "!":
        value = _single(tokens, known)
        return UNKNOWN if UNKNOWN in value else str(not _is_true(value)).lower()
    if token == "(":
        return next(iter(_arguments(tokens, known)), UNKNOWN)
    if tokens[-1:] == ["("]:
        tokens.pop()
        return _called(token.lower(), _arguments(tokens, known))
    if token.startswith("'"):
        return token[1:-1].replace("''", "'")
    if re.fullmatch(r"true|false|[\d.]+", token):
        return token
    is_unset = token == "null" or (token.startswith(("matrix.", "inputs.")) and f"{token.split('.')[0]}.*" not in known)
    return known.get(token.lower(), "" if is_unset else UNKNOWN)


def _arguments(tokens: list[str], known: Mapping[str, str]) -> list[str]:
    values = []
    while tokens[-1] != ")":
        values.append(_either(tokens, known))
        if tokens[-1] == ",":
            tokens.pop()
    tokens.pop()
    return values


def _called(name: str, arguments: list[str]) -> str:
    if UNKNOWN in "".join(arguments):
        return UNKNOWN
    if name in _TESTS:
        return str(_TESTS[name](arguments[0].lower(), arguments[1].lower())).lower()
    if name == "format" and len(arguments[0]) * max(map(len, arguments)) <= _LONGEST:
        return re.sub(r"\{(\d)\}", lambda place: arguments[int(place[1]) + 1], arguments[0])
    return _STATES.get(name, UNKNOWN)

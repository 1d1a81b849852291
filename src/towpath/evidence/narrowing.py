"""Running only some test files, with a check that is the person's own command."""

import posixpath
import re
from collections.abc import Collection, Iterable

_SAFE = re.compile(r"[\w.@][\w./@+-]*")  # a check leaves $TOWPATH_TESTS unquoted
_PYTEST_FILE = re.compile(r"(?:.*/)?(?:test_[^/]*|[^/]*_test)\.py")
_COMPILED = (".rs", ".java", ".kt", ".scala", ".groovy")  # their runners take no file names
_MOST_FILES = 200
_MOST_LEFT_OUT = 400  # a variable's length is bounded


def possible(paths: Collection[str]) -> tuple[str, ...]:
    """The files to narrow a run to. None means the whole suite."""
    is_possible = len(paths) <= _MOST_FILES and all(_SAFE.fullmatch(p) and not p.endswith(_COMPILED) for p in paths)
    return tuple(sorted(paths)) if is_possible else ()


def arguments(only: Iterable[str]) -> str:
    """`$TOWPATH_TESTS`. Go takes packages, and the others files."""
    return " ".join(dict.fromkeys(f"./{posixpath.dirname(path)}" if path.endswith(".go") else path for path in only))


def left_out(files: Iterable[str], only: Collection[str]) -> list[str]:
    """For pytest's --ignore: the other test files, or the highest folder that holds none of those in question."""
    needed = {path[: slash.start()] for path in only for slash in re.finditer("/|$", path)}
    others = (path for path in files if _PYTEST_FILE.fullmatch(path) and path not in needed)
    ways = ((path[: slash.start()] for slash in re.finditer("/|$", path)) for path in others)
    return list(dict.fromkeys(next(part for part in way if part not in needed) for way in ways))[:_MOST_LEFT_OUT]

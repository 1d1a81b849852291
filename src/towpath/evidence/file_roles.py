"""What a changed file is to the tests: one of them, their harness, the code that they test, or none of these."""

import ast
import json
import re
import tomllib
import warnings
from collections.abc import Callable
from typing import Literal

from towpath.core import protected_paths, setup_inputs
from towpath.git import diff_text
from towpath.model import Settings, globs

Role = Literal["test", "harness", "source", "other"]

_HARNESS = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "sitecustomize.py"),
    *("vitest.config.*", "vitest.workspace.*", "vitest.setup.*", "vite.config.*", "jest.config.*", "jest.setup.*"),
    *("setupTests.*", ".mocharc*", "nextest.toml", "junit-platform.properties"),
)
_DOCS = (
    *("*.md", "*.mdx", "*.markdown", "*.rst", "*.adoc", "*.txt", "*.png", "*.jpg", "*.jpeg", "*.gif", "*.svg"),
    *("LICEN[CS]E*", "COPYING", "NOTICE", "AUTHORS", "README", "CHANGES", "CHANGELOG", "NEWS", "HISTORY"),
)
_PROJECT_FILES = (
    *(".*", "tox.ini", "MANIFEST.in", "Makefile", "justfile", "Taskfile.y*ml", "tsconfig*.json", "*.config.*"),
    *("pom.xml", "*.gradle", "*.gradle.kts", "mkdocs.yml", "renovate.json", *setup_inputs.MANIFESTS),
)
_ANYWHERE_HARNESS = tuple(f"**/{name}" for name in _HARNESS)
_NOT_SOURCE = ("docs", "doc", ".*/**", *(f"**/{name}" for name in (*_DOCS, *_PROJECT_FILES)))
_INLINE_TESTS = re.compile(r"(?ms)^#\[cfg\(test\)\]\s*(?:#\[[^\n]*\]\s*)*(?:pub(?:\(\w+\))? )?mod \w+ \{$.*?^\}\n?")
_JS_RUNNERS = ("jest", "vitest", "mocha", "ava")


def role_of(path: str, settings: Settings) -> Role:
    if globs.covers(_ANYWHERE_HARNESS, path):
        return "harness"
    if globs.covers(settings.evidence.tests, path):
        return "other" if path.lower().endswith("/readme.md") else "test"
    return "other" if globs.covers(_NOT_SOURCE, path) or protected_paths.among([path], settings) else "source"


def blended(path: str, code: str, tests: str) -> str:
    """For a file that holds both: the version `code`, with the tests or test settings of the version `tests`."""
    blend = _BLENDS.get(path.rpartition("/")[2]) or (_rust if path.endswith(".rs") else None)
    try:
        return blend(code, tests) if blend else code
    except (ValueError, TypeError, AttributeError, RecursionError):
        return code


def _rust(code: str, tests: str) -> str:
    theirs = _INLINE_TESTS.findall(tests)
    return code if _INLINE_TESTS.findall(code) == theirs else "\n".join((_INLINE_TESTS.sub("", code), *theirs))


def _pyproject(code: str, tests: str) -> str:
    ours, theirs = (tomllib.loads(text).get("tool", {}).get("pytest") for text in (code, tests))
    if ours == theirs:
        return code
    import tomlkit

    document = tomllib.loads(code)
    document.setdefault("tool", {}).pop("pytest", None)
    document["tool"] |= {} if theirs is None else {"pytest": theirs}
    return tomlkit.dumps(document)


def _ini(code: str, tests: str) -> str:
    section = re.compile(r"(?ms)^\[(?:tool:)?pytest\].*?(?=^\[|\Z)")
    ours, theirs = ("".join(section.findall(text)).strip() for text in (code, tests))
    return code if ours == theirs else f"{section.sub('', code)}\n{theirs}\n"


def _package(code: str, tests: str) -> str:
    document, other = json.loads(code), json.loads(tests or "{}")
    if all(document.get(key) == other.get(key) for key in _JS_RUNNERS):
        return code
    rest = {key: value for key, value in document.items() if key not in _JS_RUNNERS}
    return json.dumps(rest | {key: other[key] for key in _JS_RUNNERS if key in other}, indent=2) + "\n"


_BLENDS: dict[str, Callable[[str, str], str]] = {
    "pyproject.toml": _pyproject,
    "setup.cfg": _ini,
    "tox.ini": _ini,
    "package.json": _package,
}


def changes_code(path: str, role: Role, old: str | None, new: str | None) -> bool:
    return role == "source" and not _is_same_code(path, old or "", new or "")


def _is_same_code(path: str, old: str, new: str) -> bool:
    """Whether two versions differ only in comments, docstrings and tests of their own."""
    if path.endswith(".py"):
        try:
            return _syntax(old) == _syntax(new)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return False
    if path.endswith(".rs"):
        old, new = _INLINE_TESTS.sub("", old), _INLINE_TESTS.sub("", new)
    return _code_lines(path, old) == _code_lines(path, new)


def _code_lines(path: str, text: str) -> list[str]:
    lines = (line.rstrip() for line in text.split("\n"))
    return [line for line in lines if line and not diff_text.is_comment(path, line.strip().encode(errors="replace"))]


def _syntax(text: str) -> str:
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            node.body = node.body[ast.get_docstring(node) is not None :]
    return ast.dump(tree)

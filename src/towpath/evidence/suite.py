"""The tests of one side of a change, each tied to its file and, where the change touches that, to its text."""

import posixpath
import re
from collections.abc import Iterable, Mapping

from towpath.evidence import definitions
from towpath.evidence.definitions import Definition
from towpath.model.evidence import Case, Inventory


def _words(name: str) -> tuple[str, ...]:
    return tuple(re.split(r"[./$]", name))


class Suite:
    def __init__(self, inventory: Inventory, files: Iterable[str], texts: Mapping[str, str]) -> None:
        """`files` are all its test files, and `texts` the changed files that may hold tests."""
        self.passed, self.outcomes = inventory.passed(), inventory.outcomes()
        self._defined = {path: definitions.in_file(text) for path, text in texts.items()}
        self._by_words: dict[tuple[str, ...], str] = {}
        for path in sorted({*files, *texts}, key=len, reverse=True):  # so that the shortest path wins
            words = _words(posixpath.splitext(path)[0])
            self._by_words |= dict.fromkeys((words[start:] for start in range(len(words))), path)
        self._files = {case.id: self._find(case) for case in inventory.cases}
        self.files = set(self._files.values())
        self._cases = inventory.cases

    def _find(self, case: Case) -> str:
        """Most runners name the file or its module. For the others, look for the test's name in the changed files."""
        words = _words(case.suite)
        named = next(filter(None, (self._by_words.get(words[:end]) for end in range(len(words), 0, -1))), "")
        if named and not named.endswith((".rs", ".go")):
            return named
        holders = [path for path, found in self._defined.items() if definitions.defined_as(case, found)]
        hints = set(re.findall(r"\w+", case.id))
        fit = {path: len(hints.intersection(re.findall(r"\w+", path))) for path in holders if _may_hold(path, case)}
        return (
            named if named.endswith(".rs") and named not in self._defined else max(fit, key=fit.__getitem__, default="")
        )

    def file_of(self, test: str) -> str:
        """Empty if it is not known."""
        return self._files.get(test, "")

    def text_of(self, case: Case, path: str | None = None) -> list[Definition]:
        """Empty if its file has not changed, or its name is not spelled out there."""
        found = self._defined.get(self.file_of(case.id) if path is None else path, {})
        return found.get(definitions.defined_as(case, found) or "", [])

    def _tests_in(self, path: str) -> set[str | None]:
        """The names of its definitions that are tests."""
        own = (case for case in self._cases if self._files[case.id] == path)
        return {definitions.defined_as(case, self._defined.get(path, {})) for case in own}

    def lines_of_tests_in(self, path: str) -> set[str]:
        found = self._defined.get(path, {})
        return {line for name in self._tests_in(path) for each in found.get(name or "", ()) for line in each.lines}

    def helpers_in(self, path: str) -> dict[str, list[tuple[str, ...]]]:
        tests, found = self._tests_in(path), self._defined.get(path, {})
        return {name: [each.whole for each in found[name]] for name in found if name not in tests}

    def defines_tests(self, path: str) -> bool:
        """By the look of it. A module of helpers or mixins has no name that a runner looks for."""
        is_named = re.search(r"(?i)test|spec", posixpath.basename(path).replace("conftest", "")) is not None
        return is_named and any(" " in name or name.lower().startswith("test") for name in self._defined.get(path, ()))

    def is_run_from_below(self, files: Iterable[str]) -> bool:
        """Whether the runner knows any of these files by only the end of its path."""
        suites = {case.suite for case in self._cases}
        return any(
            path[slash.end() :] in suites for path in files if path not in suites for slash in re.finditer("/", path)
        )


def _may_hold(path: str, case: Case) -> bool:
    return not path.endswith(".go") or case.suite.endswith(posixpath.dirname(path))

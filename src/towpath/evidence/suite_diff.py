"""What a diff does to the tests, as far as can be told by reading it."""

import re

from towpath.evidence import file_roles, renames
from towpath.evidence.change import Change, Edit
from towpath.evidence.suite import Suite
from towpath.model.evidence import Case, Inventory

_INCIDENTAL = re.compile(r"$|#(?!\[)|//|[\W\s]*$|(?:import|from|use|package|class|describe|mod)\b|.*\brequire\(")
# What a test file can do, as it loads, to the code that other files test.
_TAMPERS = re.compile(r"[\w.]+\.\w+ *=[^=]|setattr\(|sys\.modules|.*\bpatch\b.*\.start\(|func (?:init|TestMain)\(")


def _lines(text: str | None) -> set[str]:
    return {line.rstrip() for line in (text or "").split("\n")}


class SuiteDiff:
    def __init__(self, change: Change, base: Inventory, own: Inventory) -> None:
        self._edits = edits = change.edits
        holders = {path: edit for path, edit in edits.items() if edit.role == "test" or path.endswith(".rs")}
        files = change.base_test_files
        self.old = Suite(base, files, {path: edit.old for path, edit in holders.items() if edit.old is not None})
        kept = (path for path in files if path not in edits)
        self.new = Suite(own, kept, {path: edit.new for path, edit in holders.items() if edit.new is not None})
        self.moved = renames.successors(self.old, self.new)
        successors = {case.id for case in self.moved.values()}
        self.fresh = {test for test in self.new.passed if test not in self.old.outcomes and test not in successors}

        self.paths = {path for path, edit in edits.items() if edit.role in ("test", "harness") or _is_blend(path, edit)}
        with_tests = self.paths & (self.old.files | self.new.files)
        # Helpers, data and settings, on which a test in any file may depend: those that lose something, and all.
        self.rewritten = {path for path in self.paths if self._rewrites(path, has_tests=path in with_tests)}
        self.support = (self.paths - with_tests) | self.rewritten | set(filter(self._tampers, with_tests))

    def _rewrites(self, path: str, *, has_tests: bool) -> bool:
        role, old, new = self._edits[path]
        gone = {line.strip() for line in _lines(old) - _lines(new)}
        if not has_tests:
            return role == "test" and bool(gone - {""})
        if role != "test" or new is None:
            return False
        before, after = self.old.helpers_in(path), self.new.helpers_in(path)
        gone -= self.old.lines_of_tests_in(path)
        is_changed = any(after.get(name, tokens) != tokens for name, tokens in before.items())
        return is_changed or any(not _INCIDENTAL.match(line) for line in gone)

    def _tampers(self, path: str) -> bool:
        return any(_TAMPERS.match(line) for line in _lines(self._edits[path].new) - _lines(self._edits[path].old))

    def touches(self, case: Case) -> bool:
        """Whether the diff touches this very test: its own text, or a snapshot that names it."""
        path = self.old.file_of(case.id) or self.new.file_of(case.id)
        if path in self._edits and self._edits[path].new is None:
            return True
        before, after = (suite.text_of(case, path) for suite in (self.old, self.new))
        is_named = (case.name in (self._edits[each].old or "") for each in self.support if each.endswith(".snap"))
        return [each.whole for each in before] != [each.whole for each in after] or any(is_named)

    def losses(self) -> dict[str, str]:
        """The tests that passed on the base and do not now, each with what became of it."""
        old, new, lost = self.old, self.new, dict[str, str]()
        for test, case in old.passed.items():
            if after := new.passed.get(test) or self.moved.get(test):
                idle = [sum(each.does_nothing for each in texts) for texts in (old.text_of(case), new.text_of(after))]
                lost |= {test: "emptied"} if idle[1] > idle[0] else {}
            else:
                is_gone = self.touches(case) and not new.text_of(case, old.file_of(test))
                lost[test] = "skipped" if test in new.outcomes else "gone" if is_gone else "no longer run"
        return lost

    def explains_loss(self, test: str) -> bool:
        is_dropped_row = test not in self.new.outcomes and self.old.file_of(test) in self.rewritten
        return is_dropped_row or self.touches(self.old.passed[test])

    def newly_skipped(self) -> list[str]:
        """New tests that do not run, unless as many old ones of that kind have gone."""
        before, after = (
            {t for t, outcome in suite.outcomes.items() if outcome == "skipped"} for suite in (self.old, self.new)
        )
        added = sorted(after - self.old.outcomes.keys())
        return added if len(added) > len(before - self.new.outcomes.keys()) else []

    def is_base_incomplete(self) -> bool:
        """Whether it edits a file with tests that the base's results leave out, as those of a partial check do."""
        suspects = (self.rewritten | (self.paths & self.new.files)) - self.old.files
        return any(map(self.old.defines_tests, suspects))


def _is_blend(path: str, edit: Edit) -> bool:
    """Whether the change is to the tests or test settings in a file that holds other things too."""
    return edit.new is not None and file_roles.blended(path, edit.new, edit.old or "") != edit.new

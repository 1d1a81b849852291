"""A change as the evidence sees it, and the trees in which one side's tests meet the other side's code."""

from functools import cached_property
from typing import NamedTuple

from towpath.evidence import file_roles
from towpath.evidence.file_roles import Role
from towpath.git import Git, commits, decode, diffs, encode
from towpath.git.diffs import FileChange
from towpath.model import Settings, Work, globs

_FILES = ("100644", "100755")


class Edit(NamedTuple):
    """A side on which the file does not exist is None."""

    role: Role
    old: str | None
    new: str | None


class Change:
    def __init__(self, git: Git, settings: Settings, work: Work) -> None:
        self._git, self._settings, self.work = git, settings, work

    @cached_property
    def base_test_files(self) -> list[str]:
        names = self._git.fields("ls-tree", "-r", "-z", "--name-only", self.work.base)
        return [name for name in names if globs.covers(self._settings.evidence.tests, name)]

    @cached_property
    def _changes(self) -> list[FileChange]:
        return diffs.changes(self._git, self.work.base, self.work.head)

    @cached_property
    def edits(self) -> dict[str, Edit]:
        return {
            change.path: Edit(
                file_roles.role_of(change.path, self._settings),
                self._text(change.old_mode, change.old),
                self._text(change.new_mode, change.new),
            )
            for change in self._changes
        }

    def _text(self, mode: str, blob: str) -> str | None:
        if mode not in _FILES:
            return None if mode == diffs.ABSENT else blob
        found = self._git.find(blob, with_data=True)
        return decode(found.data if found else self._git.run("cat-file", "blob", blob).stdout)

    @cached_property
    def old_tests_tree(self) -> str:
        """The base's tests, harness and test settings, on the new code."""
        entries = []
        for change in self._changes:
            role, old, new = self.edits[change.path]
            if role in ("test", "harness"):
                entries.append(change.undone)
            elif new is not None and (text := file_roles.blended(change.path, new, old or "")) != new:
                entries.append(self._entry(change.new_mode, text, change.path))
        return commits.edited_tree(self._git, self.work.tree, entries)

    @cached_property
    def old_code_tree(self) -> str:
        """The new tests on the base's code. Manifests stay new, or a test would fail for want of a package."""
        entries = []
        for change in (change for change in self._changes if self.edits[change.path].role == "source"):
            _, old, new = self.edits[change.path]
            text = old if old is None else file_roles.blended(change.path, old, new or "")
            entries.append(change.undone if text is None or text == old else self._entry("100644", text, change.path))
        return commits.edited_tree(self._git, self.work.tree, entries)

    def _entry(self, mode: str, text: str, path: str) -> tuple[str, str, str]:
        return mode, self._git.out("hash-object", "-w", "--stdin", "--no-filters", stdin=encode(text)), path

    def commit(self, tree: str, parent: str) -> str:
        return commits.commit_tree(self._git.using(**commits.STAND_IN), tree, [parent], "For measuring the tests\n")

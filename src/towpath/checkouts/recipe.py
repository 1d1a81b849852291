"""All that decides what `setup` makes, so that it runs again only when some of that changes."""

import glob
import hashlib
import os
import re
import shutil
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

from towpath.core import setup_inputs
from towpath.git import GitFailed, Repo, diffs, submodules
from towpath.model import Settings, globs, storable, text_of
from towpath.system.files import read_small, stat_of

CHANGED = "TOWPATH_CHANGED"
_RUNTIMES = ("python3", "node")


def copy_sources(root: Path, settings: Settings) -> list[tuple[str, Path]]:
    """What `copy` names in the person's checkout."""
    found = (glob.glob(each, root_dir=root, recursive=True, include_hidden=True) for each in settings.copy)
    names = sorted(name for names in found for name in names if name.split("/")[0] != ".git")
    return [(name, root / name) for name in names if (root / name).exists()]


def _digest(facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


def _version(path: str) -> tuple[str, int, int]:
    found = stat_of(path, follow=True)
    return (path, found.st_size, found.st_mtime_ns) if found else (path, 0, 0)


class Recipe:
    def __init__(self, repo: Repo, settings: Settings, changed: Callable[[], list[str]] = list) -> None:
        """`changed` gives the paths that `setup` is told of."""
        self._repo = repo
        self.settings = settings
        self._changed = changed
        self._differences: dict[tuple[str, str], list[diffs.FileChange] | None] = {}

    @cached_property
    def changed(self) -> list[str]:
        return self._changed()

    @cached_property
    def _script(self) -> str:
        """The command, and the scripts that it names."""
        words = setup_inputs.named_files(self.settings)
        files = [self._repo.root / word for word in words if word.startswith("./") or setup_inputs.is_script(word)]
        return "\n".join((text_of(self.settings.setup or ""), *(read_small(file) for file in files if file.is_file())))

    @property
    def reads_changed_paths(self) -> bool:
        return CHANGED in self._script

    @cached_property
    def id(self) -> str:
        """All but the checkout's own files. An environment belongs to its path, and to the programs that made it."""
        settings = self.settings
        words = dict.fromkeys((*re.findall(r"(?<![\w./-])[a-z][\w.-]*", text_of(settings.setup or "")), *_RUNTIMES))
        found = filter(None, map(shutil.which, words)) if settings.setup else ()
        programs = [_version(os.path.realpath(path)) for path in found]
        told = self.changed if self.reads_changed_paths else ()
        return _digest((settings.setup, bool(settings.teardown), settings.sandbox, self._repo.home, programs, told))

    @cached_property
    def copies(self) -> str:
        """Identifies what `copy` would bring now."""
        sources = [str(source) for _, source in copy_sources(self._repo.root, self.settings)]
        inside = ((parent, names) for source in sources for parent, _, names in os.walk(source))
        files = [*filter(os.path.isfile, sources), *(f"{parent}/{name}" for parent, names in inside for name in names)]
        return _digest((sources, sorted(_version(file) for file in files if not file.endswith(".pyc"))))

    def builds_from_sources(self, made: Iterable[str]) -> bool:
        return bool(self.settings.setup) and setup_inputs.builds_from_sources(self.settings, self._script, made)

    def differences(self, old: str, new: str) -> list[diffs.FileChange] | None:
        """Between two trees. None if git no longer has the old one."""
        if (old, new) not in self._differences:
            try:
                self._differences[old, new] = diffs.changes(self._repo.git, old, new) if old != new else []
            except GitFailed:
                self._differences[old, new] = None
        return self._differences[old, new]

    def has_same_inputs(self, old: str, new: str, used: Iterable[str] = ()) -> bool:
        """`used` are the files that `setup` rewrote and the folders that it installed, which are inputs too."""
        if not self.settings.setup:
            return True
        if (changes := self.differences(old, new)) is None:
            return False
        paths = [storable(change.path) for change in changes]
        moves_a_pin = any(submodules.GITLINK in (change.old_mode, change.new_mode) for change in changes)
        patterns = [globs.literal(path) or "**" for path in used]
        was_used = any(globs.covers(patterns, path) for path in paths)
        return not (moves_a_pin or was_used or setup_inputs.are_among(self.settings, paths))

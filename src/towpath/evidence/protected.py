"""Which of a change's files and entries judge the agents' work, and so need a person."""

import re
from collections.abc import Sequence

from towpath.core import protected_paths
from towpath.core.stages import KINDS
from towpath.evidence import scripts
from towpath.git import Repo, decode
from towpath.model import Command, Request, Settings, globs, storable, text_of
from towpath.model.text import MOST_FILE

# What a package manager runs as it installs, and so before every check.
_ON_INSTALL = "npm install prepare"


def of_accept(request: Request, write_set: Sequence[str], settings: Settings, edited: Sequence[str]) -> list[str]:
    """Which of these files of the base are a ticket's own test: the script that it runs, and the tests that it names.

    Not one that the ticket is to change: a test that its `writes` names by itself, or a script that they cover.
    """
    words = {globs.tidy(word) for word in re.findall(r"[\w./-]+", request.accept)}
    tests = [path for path in edited if path in words and globs.covers(settings.evidence.tests, path)]
    script = globs.tidy(protected_paths.script_of(request.accept) or "")
    is_own = globs.covers([each for each in write_set if each != "**"], script)
    return [path for path in tests if path not in request.writes] + [script] * (script in edited and not is_own)


def changed(
    repo: Repo, settings: Settings, base: str, commit: str, paths: Sequence[str], *more: Command
) -> tuple[str, ...]:
    """`paths` are those that differ. `more` are further commands that judge this change."""
    folder = repo.hooks_folder
    in_tree = folder.is_relative_to(repo.root) and not folder.is_relative_to(repo.common_dir)
    whole = protected_paths.among(map(storable, paths), settings, str(folder.relative_to(repo.root)) if in_tree else "")
    stages = (KINDS[stage.kind].command(stage) for stage in settings.stage.values() if stage.kind in KINDS)
    commands = (settings.check, settings.check_quick, *stages, *more)
    texts = [text_of(command) for command in commands if command]
    texts += [_ON_INSTALL] if settings.setup and "package.json" in paths else []
    read: dict[tuple[str, str], str | None] = {}

    def text_in(version: str, path: str) -> str | None:
        if (version, path) not in read:
            data = repo.git.blob(version, path)
            read[version, path] = None if data is None else decode(data[:MOST_FILE])
        return read[version, path]

    def is_tests(path: str) -> bool:
        """A file of tests that is run directly is part of the work."""
        return globs.covers(settings.evidence.tests, path) and not path.endswith("sh") and " in " not in path

    entries = scripts.changed(texts, paths, lambda path: text_in(base, path), lambda path: text_in(commit, path))
    return tuple(dict.fromkeys((*whole, *(storable(each) for each in entries if not is_tests(each)))))

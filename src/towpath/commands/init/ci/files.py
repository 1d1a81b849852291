"""Finds a repository's CI definitions and loads them."""

from functools import cache
from pathlib import Path

import yaml

from towpath.commands.init.ci import github, gitlab
from towpath.commands.init.ci.job import Job, Table, table
from towpath.model import UserError, storable
from towpath.system.files import read_text

_READERS = {
    ".github/workflows/*.y*ml": github.jobs,
    ".gitea/workflows/*.y*ml": github.jobs,
    ".forgejo/workflows/*.y*ml": github.jobs,
    ".gitlab-ci.yml": gitlab.jobs,
}
_MOST_BYTES = 500_000


def jobs(root: Path) -> tuple[list[Job], list[str]]:
    """All that can be read, and a remark for each file that cannot."""

    @cache
    def load(name: str) -> Table:
        path = root / name
        is_own = "\0" not in name and path.is_file() and path.resolve().is_relative_to(root.resolve())
        return _document(read_text(path, _MOST_BYTES), storable(name)) if is_own else {}

    found, remarks = [], []
    for pattern, read in _READERS.items():
        for path in sorted(root.glob(pattern)):
            try:
                found += read(str(path.relative_to(root)), load)
            except UserError as problem:
                remarks.append(f"{problem.cause} It was passed over. Fix it, and run `towpath init --force`.")
    return found, list(dict.fromkeys(remarks))


def _document(text: str, name: str) -> Table:
    """Every value stays text, so that 3.10 is not 3.1 and `on` is not true. C's loader would crash on deep nesting."""
    try:
        documents = [each for each in yaml.load_all(text, yaml.BaseLoader) if each]
    except RecursionError:
        raise UserError(f"{name} nests too deeply to be read.") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or "it holds a character that YAML forbids"
        raise UserError(f"{name} is not valid YAML{f' on line {mark.line + 1}' if mark else ''}: {cause}.") from None
    if documents and not isinstance(documents[-1], dict):
        raise UserError(f"{name} has no table of jobs.")
    return table(documents[-1]) if documents else {}

"""Makes `setup` and `check` of the commands that CI runs."""

import itertools
import re
import shlex
from typing import NamedTuple

from towpath.commands.init import runners, scripts, shell_text
from towpath.commands.init.ci import choice
from towpath.commands.init.ci.job import UNKNOWN, Job
from towpath.commands.init.ci.roles import Role
from towpath.commands.init.ci.steps import Line
from towpath.model import listed, one_line

_ACTIVATE = ". .venv/bin/activate"
_PIP = re.compile(r"(?:uv )?pip3? install")
_UNITTEST = re.compile(r"python3? -m unittest(?: -[vb])*(?: discover)?(?: -[vb])*(?: -s (\S+))?(?: -[vb])*")


class Recipe(NamedTuple):
    """`notes` say what was not taken, and why."""

    place: str
    installs: list[Line]
    check: list[Line]
    notes: list[str]


def from_jobs(jobs: list[Job], files: scripts.Files) -> Recipe | None:
    taken, others = choice.chosen(jobs, files)
    if not taken:
        return None
    lines = list(dict.fromkeys(line for each in taken for line in each.lines))
    left = ((line.command.replace(UNKNOWN, "${{…}}"), line.role) for line in lines if line.role.kind == "left out")
    notes = [f"`{one_line(command, 80)}`: {role.why}" for command, role in left]
    for each in taken:
        if each.job.services:
            notes.append(f"the services of job {each.job.name}: start {listed(each.job.services)} yourself")
    if others:
        names = dict.fromkeys(f"{each.job.name} ({each.job.file.rpartition('/')[2]})" for each in others)
        notes.append(f"other jobs that test: {listed(list(names))}")
    return Recipe(
        one_line("; ".join(each.job.place for each in taken), 300),
        [line for line in lines if line.role.kind == "install"],
        [line for line in lines if line.role.kind in ("build", "test")],
        [one_line(note, 300) for note in dict.fromkeys(notes)],
    )


def commands(recipe: Recipe, files: scripts.Files) -> tuple[str, str]:
    """`setup` and `check`. What CI installs into its machine's Python goes into an environment in the checkout."""
    installs, check = recipe.installs, recipe.check
    calls = (call for line in installs for call in shell_text.simple_commands(line.command))
    has_pip = any(_PIP.match(runners.bare(call)) and not re.match(r"(poetry|uv) run", call) for call in calls)
    has_manager = any(re.match(r"uv (sync|venv)|poetry ", line.command) for line in installs)
    is_own_environment = has_pip and not has_manager
    if is_own_environment and (under_pytest := [_under_pytest(line, files) for line in check]) != check:
        installs, check = [*installs, Line("pip install pytest", role=Role("install"))], under_pytest
    tests = [line for line in check if line.role.kind == "test"]
    for number, line in enumerate(tests, 1):
        report = "$TOWPATH_TEST_REPORT" + f".{number}" * (len(tests) > 1)
        asking = runners.Asking(files, line.folder, report, len(tests) == 1 and line.folder == ".")
        asked = line._replace(command=runners.reporting(line.command, asking))
        check = [asked if each is line else each for each in check]
    setup = _joined([line._replace(command=in_checkout(line.command)) for line in installs])
    if is_own_environment:
        return f"python3 -m venv .venv && {_ACTIVATE} && {setup}", f"{_ACTIVATE} && {_joined(check)}"
    is_activated = has_manager and any(re.match(r"(?:py\.?test|python|coverage|tox)", line.command) for line in check)
    return setup, f"{_ACTIVATE} && " * is_activated + _joined(check)


def in_checkout(install: str) -> str:
    """Poetry would leave an environment in the home folder for every checkout."""
    return re.sub(r"^(?=poetry (?:install|sync))", "POETRY_VIRTUALENVS_IN_PROJECT=true ", install)


def _under_pytest(line: Line, files: scripts.Files) -> Line:
    """unittest writes no report. pytest runs the same tests, unless `load_tests` adds some."""
    found = _UNITTEST.fullmatch(line.command)
    if not found or any("load_tests" in files.text(path) for path in files.paths if re.search(r"test.*\.py$", path)):
        return line
    return line._replace(command=f"python -m pytest -o 'python_files=test*.py' {found[1] or ''}".rstrip())


def _joined(lines: list[Line]) -> str:
    groups = [(key, list(group)) for key, group in itertools.groupby(lines, lambda line: (line.folder, line.exports))]
    parts = []
    for (folder, exports), group in groups:
        entry = [f"cd {shlex.quote(f'./{folder}' if folder[0] == '-' else folder)}"] * (folder != ".")
        entry += [f"export {' '.join(exports)}"] * bool(exports)
        part = " && ".join((*entry, *dict.fromkeys(shell_text.joinable(line.command) for line in group)))
        parts.append(f"({part})" if entry and len(groups) > 1 else part)
    return " && ".join(dict.fromkeys(parts))

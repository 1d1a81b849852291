"""Picks the jobs that test the project."""

import re
from typing import NamedTuple

from towpath.commands.init.ci.job import Job
from towpath.commands.init.ci.roles import REWRITES
from towpath.commands.init.ci.steps import Line, lines_of
from towpath.commands.init.runners import runners_in
from towpath.commands.init.scripts import Files

_SPECIAL = re.compile(
    r"(?i)e2e|end-to-end|integration|browser|smoke|miri|sanitiz|nightly|beta|fuzz|bench|wasm|cross|msrv|min(?:imal|imum)"
    r"|release|publish|deploy|example|doc|lint|downstream|compat|legacy|\bbun\b|deno"
)
_LANGUAGES = {
    **dict.fromkeys(("pytest", "unittest", "tox", "nox"), "python"),
    **dict.fromkeys(("vitest", "jest", "mocha", "node"), "javascript"),
    **{name: name for name in ("go", "cargo")},
}


class Testing(NamedTuple):
    job: Job
    lines: list[Line]
    covers: set[tuple[str, str]]  # each folder that it tests, with the language


def chosen(jobs: list[Job], files: Files) -> tuple[list[Testing], list[Testing]]:
    """The plainest job, and any that tests another folder or language; then the other jobs that test."""
    testing = [each for each in (_testing(job, files) for job in jobs) if each.covers]
    taken, others, covered = list[Testing](), [], set[tuple[str, str]]()
    for each in sorted(testing, key=_oddness):
        is_new = any(language for _, language in each.covers) and covered.isdisjoint(each.covers)
        if not taken or (is_new and not any(_oddness(each)[:4])):
            taken.append(each)
            covered |= each.covers
        else:
            others.append(each)
    return taken, others


def _testing(job: Job, files: Files) -> Testing:
    lines = lines_of(job, files)
    tests = (line for line in lines if line.role.kind == "test")
    runners = ((line.folder, name) for line in tests for name in runners_in(line.command, line.folder, files) or {""})
    return Testing(job, lines, {(folder, _LANGUAGES.get(name, "")) for folder, name in runners})


def _oddness(testing: Testing) -> tuple[int, ...]:
    job = testing.job
    return (
        not job.is_for_changes,
        not job.is_on_linux,
        bool(_SPECIAL.search(f"{job.file.rpartition('/')[2]} {job.name}")),
        bool(job.services),
        not any(language for _, language in testing.covers),
        sum(line.role.why == REWRITES for line in testing.lines),  # it tests a variant of the project
        not re.search("(?i)test|unit", job.name),
        len(job.name),  # `test` before `test-old-compilers`
    )

"""Gathers the result of each test while a check runs: from pytest, from report files and from what it prints."""

import glob
import os
import re
import selectors
import shlex
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from towpath.evidence import narrowing, report_files
from towpath.evidence.report_files import Reading
from towpath.evidence.runner_output import CargoLines, GoEvents
from towpath.git import Git
from towpath.model import Spec, one_line, replace, storable, text_of
from towpath.model.evidence import Case, Inventory
from towpath.system.files import names_in, read_small, stat_of

MOST_BYTES = 100_000_000
_LONGEST_NAME = 500
# pytest expands this, so one that a test starts writes to another file, which is not read.
_PYTEST_PIPE = "results${PYTEST_CURRENT_TEST}.xml"
_OWN_JUNIT = re.compile(r"--junit-?xml[=\s'\",]+([^\s'\"]+)")
_IN_ADDOPTS = re.compile(r"(?s)\baddopts *=(?:(?!\n\w).)*?(?:--junit-?xml|no:junitxml)")
_MAY_NAME_JUNIT = ("pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini", "Makefile", "justfile")
_TOO_LARGE = f"is over {MOST_BYTES // 10**6} MB"


def report_path(exchange: Path) -> Path:
    """`$TOWPATH_TEST_REPORT`. Every file in its folder is read, so a check with two runners can add a suffix."""
    return exchange / "tests" / "report.xml"


class Collector:
    def __init__(self, spec: Spec, checkout: Path, exchange: Path, tmp: str) -> None:
        self._spec, self._checkout = spec, checkout
        self._folder, self._pipe = report_path(exchange).parent, exchange / "pytest" / _PYTEST_PIPE
        self._command = text_of(spec.command or "")
        self._places = {f"{checkout}/": "", tmp: "$TMPDIR"}
        self._go, self._cargo = GoEvents(), CargoLines()
        self._piped = bytearray()
        # pytest writes one report. Where the project asks for its own, that is read instead.
        texts = {name: read_small(checkout / name) for name in _MAY_NAME_JUNIT if (checkout / name).is_file()}
        self._own_junit = _OWN_JUNIT.findall("\n".join((self._command, *texts.values())))
        self._has_own_junit = any(map(_IN_ADDOPTS.search, texts.values())) or "no:junitxml" in self._command
        self._stale = self._named_files()

    def variables(self) -> dict[str, str]:
        spec, options = self._spec, []
        if spec.settings.evidence.enabled and not self._has_own_junit:
            options.append(f"--junitxml={self._pipe}")
        if spec.purpose in ("old-tests", "old-code"):
            options.append("--continue-on-collection-errors")
        if any(path.endswith(".py") for path in spec.only):
            others = narrowing.left_out(Git(self._checkout).fields("ls-files", "-z", "*.py"), spec.only)
            options += [f"--ignore={self._checkout / path}" for path in others]
        uncached = {"GOFLAGS": f"{os.environ.get('GOFLAGS', '')} -count=1".strip()} if "again" in spec.purpose else {}
        return {"PYTEST_ADDOPTS": shlex.join(options), "TOWPATH_TESTS": narrowing.arguments(spec.only), **uncached}

    @contextmanager
    def listening(self) -> Iterator[None]:
        """pytest writes to a named pipe, since a second run of it would overwrite a file."""
        self._pipe.parent.mkdir(exist_ok=True)
        os.mkfifo(self._pipe)
        source, (wake, done) = os.open(self._pipe, os.O_RDWR), os.pipe()
        reader = threading.Thread(target=self._drain, args=(source, wake), daemon=True)
        reader.start()
        try:
            yield
        finally:
            os.close(done)
            reader.join()
            os.close(source)
            os.close(wake)
            self._pipe.unlink(missing_ok=True)

    def _drain(self, source: int, wake: int) -> None:
        with selectors.SelectSelector() as selector:
            selector.register(source, selectors.EVENT_READ)
            selector.register(wake, selectors.EVENT_READ)
            while any(key.fd == source for key, _ in selector.select()):
                data = os.read(source, 1 << 16)
                self._piped += data if len(self._piped) <= MOST_BYTES else b""

    def hear(self, line: str) -> str | None:
        """The line as the log should have it, if at all."""
        self._cargo.hear(line)
        said = self._go.hear(line)
        return line if said is None else said or None

    def inventory(self) -> Inventory:
        cases: dict[str, Case] = {}
        problems, reports = [self._cargo.problem], 0
        for source, reading in self._readings():
            problems.append(reading.problem and f"{source} {reading.problem}")
            reports += bool(reading.cases)
            for case in self._distinct(reading.cases):
                earlier = cases.get(case.id, case)
                # `pytest || pytest --last-failed` means to give a test a second chance.
                is_settled = earlier.has_failed and (source != "pytest's report" or case.outcome == "skipped")
                cases[case.id] = earlier if is_settled or case.outcome == "skipped" else case
        return Inventory(tuple(cases.values()), reports, one_line(next(filter(None, problems), ""), 300))

    def _readings(self) -> Iterator[tuple[str, Reading]]:
        if len(self._piped) > MOST_BYTES:
            yield "pytest's report", Reading([], _TOO_LARGE)
        else:
            documents = re.split(rb"(?=<\?xml )", bytes(self._piped))
            yield from (("pytest's report", report_files.read(document)) for document in documents if document)
        fresh = [name for name, stamp in self._named_files().items() if self._stale.get(name) != stamp]
        given = [(self._folder / name, "$TOWPATH_TEST_REPORT") for name in sorted(names_in(self._folder))]
        for path, source in (*given, *((self._checkout / name, storable(name)) for name in fresh)):
            if path.is_file():
                is_huge = path.stat().st_size > MOST_BYTES
                yield source, Reading([], _TOO_LARGE) if is_huge else report_files.read(path.read_bytes())
        yield "go test", Reading(self._go.cases)
        yield "cargo test", Reading(self._cargo.cases)

    def _named_files(self) -> dict[str, tuple[int, int]]:
        """Each with what changes when it is written, so that one from an earlier run is not believed."""
        patterns = (*self._spec.settings.evidence.reports, *map(glob.escape, self._own_junit))
        found = (glob.glob(each, root_dir=self._checkout, recursive=True, include_hidden=True) for each in patterns)
        stats = ((name, stat_of(self._checkout / name, follow=True)) for names in found for name in sorted(names))
        return {name: (stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in stats if stat}

    def _distinct(self, cases: list[Case]) -> Iterator[Case]:
        """With names that are the same in every checkout, and that tell namesakes apart."""
        seen: Counter[str] = Counter()
        for case in cases:
            case = replace(case, suite=self._portable(case.suite), name=self._portable(case.name))
            seen[case.id] += 1
            yield case if seen[case.id] == 1 else replace(case, name=f"{case.name} #{seen[case.id]}")

    def _portable(self, name: str) -> str:
        for place, word in self._places.items():
            name = name.replace(place, word)
        return one_line(name, _LONGEST_NAME)

"""Replays the base's last commits as if they were tickets. No model is called, and no ref or ticket is changed."""

import itertools
import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from towpath.attempts.local import LocalExecutor
from towpath.checkouts import pool, sandbox
from towpath.commands.project import Project
from towpath.core import checks, evidence_text
from towpath.evidence import protected
from towpath.evidence.change import Change
from towpath.evidence.inventories import inventory_of
from towpath.evidence.measure import measure, timeout_for
from towpath.git import Repo, base, decode
from towpath.model import Record, Result, Settings, UserError, Work, one_line, replace, storable
from towpath.model.attempt import spec_for
from towpath.model.evidence import Concern, Evidence, Inventory, RunNeeded, Subject

_RUNS_OF_THE_TIP = 3


class Replayed(Record, frozen=True, omit_defaults=False):
    """`protected` is what it changes of the judges, for which a ticket would have needed a person."""

    commit: str
    subject: str
    check: str
    measured: bool
    summary: str
    fail_without_change: tuple[str, ...]
    concerns: tuple[Concern, ...]
    protected: tuple[str, ...]
    extra_runs: int


class Rehearsal(Record, frozen=True, omit_defaults=False):
    """All but `commits` is about the base's newest commit. `problem` says why it is not `ok`."""

    ok: bool
    problem: str | None
    log: str
    setup_seconds: float | None
    check_seconds: float
    tests: int | None
    flaky: list[str]
    commits: list[Replayed]


class Runner:
    """Runs checks as the engine would, and remembers them."""

    def __init__(self, repo: Repo, settings: Settings, executor: LocalExecutor) -> None:
        self._repo, self._settings, self._executor = repo, settings, executor
        self._known: dict[str, Inventory] = {}
        self._keys = (f"rehearsal-{os.urandom(4).hex()}-{number}" for number in itertools.count())

    def _key(self, subject: Subject) -> str:
        return checks.key_for(self._settings, replace(subject, base=""))

    def lookup(self, subject: Subject) -> Inventory | None:
        return self._known.get(self._key(subject))

    def remember(self, subject: Subject, inventory: Inventory) -> None:
        self._known[self._key(subject)] = inventory

    def run(self, subject: Subject, timeout: float | None = None, *, afresh: bool = False) -> Result:
        settings, key = self._settings, next(self._keys)
        spec = replace(
            spec_for("check", "rehearsal", settings, subject.commit),
            key=key,
            base=subject.base,
            command=checks.command_for(settings, quick=False),
            timeout=timeout or settings.check_timeout,
            purpose=subject.purpose,
            only=subject.only,
            afresh=afresh,
        )
        try:
            result = self._executor.run(key, lambda: spec)
        except KeyboardInterrupt:
            self._executor.stop(key)
            self._executor.run(key, lambda: spec)
            raise
        finally:
            self._executor.forget(key)
        self.remember(subject, inventory_of(result))
        return result

    def replay(self, parent: str, commit: str) -> tuple[Replayed, Evidence]:
        git, settings = self._repo.git, self._settings
        base_tree, tree = git.trees_of(parent or commit, commit)
        own, change = (
            Subject(commit, tree, parent or commit),
            Change(git, settings, Work(parent, base_tree, commit, tree)),
        )
        ending, runs = (self.lookup(own) or inventory_of(self.run(own))).ending, 0
        found: Evidence | RunNeeded = Evidence(
            gap="it has no parent" if ending == "passed" else "its check did not pass"
        )
        while parent and ending == "passed":
            found = measure(change, settings, self.lookup, is_refactor=False)
            if isinstance(found, Evidence):
                break
            self.run(found.subject, timeout_for(found, settings.check_timeout))
            runs += bool(found.subject.purpose)
        assert isinstance(found, Evidence)
        subject = decode(git.run("log", "-1", "--no-show-signature", "--format=%s", commit, "--").stdout)
        replayed = Replayed(
            commit=commit,
            subject=one_line(storable(subject), 300),
            check=ending,
            measured=found.is_measured,
            summary=evidence_text.headline(found),
            fail_without_change=found.fail_without_change,
            concerns=found.concerns,
            protected=protected.changed(self._repo, settings, parent, commit, list(change.edits)) if parent else (),
            extra_runs=runs,
        )
        return replayed, found


@contextmanager
def runner_for(repo: Repo, settings: Settings) -> Iterator[Runner]:
    repo.home.mkdir(parents=True, exist_ok=True)
    before = set(repo.checkouts.places())
    with repo.reading(), closing(LocalExecutor(repo)) as executor:
        try:
            yield Runner(repo, settings, executor)
        finally:
            pool.trim(repo, settings, among=before)


def rehearse(project: Project, commits: int, tell: Callable[[Rehearsal | Replayed], None]) -> Rehearsal:
    """`tell` hears of the newest commit's check first, and then of each commit as it is replayed, oldest first."""
    project.refuse_inside_attempt("rehearse")
    repo, settings = project.repo, replace(project.settings, temporal=None)
    if checks.command_for(settings, quick=False) is None:
        raise UserError(
            "No check is set, so there is nothing to rehearse.", "Run `towpath init`, or set `check` in towpath.toml."
        )
    if not settings.base:
        raise UserError("HEAD is detached, so the base branch is not known.", "Set `base` in towpath.toml.")
    if settings.sandbox:
        sandbox.require()
    tip = base.tip(repo, settings, fresh=False)
    line = repo.git.out("rev-list", "--first-parent", "--reverse", f"--max-count={commits + 1}", tip, "--").split()
    with runner_for(repo, settings) as runner:
        rehearsal = _try_tip(runner, Subject(tip, repo.git.trees_of(tip)[0], tip), settings)
        tell(rehearsal)
        flaky, replays = set(rehearsal.flaky), []
        for parent, commit in list(itertools.pairwise(["", *line]))[-commits:] if rehearsal.ok else ():
            replayed, evidence = runner.replay(parent, commit)
            flaky.update(evidence.flaky)
            replays.append(replayed)
            tell(replayed)
    return replace(rehearsal, flaky=sorted(flaky), commits=replays)


def _try_tip(runner: Runner, tip: Subject, settings: Settings) -> Rehearsal:
    """Several times, since only that shows a flaky test."""
    results = [first := runner.run(tip, afresh=True)]
    for number in range(1, _RUNS_OF_THE_TIP if first.outcome in ("finished", "failed") else 0):
        results.append(runner.run(replace(tip, purpose="base-again", round=number)))
    inventories = list(map(inventory_of, results))
    seen = [inventory.outcomes() for inventory in inventories]
    flaky = {test for each in seen for test in each if len({other[test] for other in seen if test in other}) > 1}
    best = next((result for result in results if result.outcome == "finished"), first)
    runner.remember(tip, inventory := inventory_of(best))
    is_ok = best.outcome == "finished"
    if not flaky and is_ok and any(result.outcome != "finished" for result in results):
        flaky = {"the check as a whole"}
    return Rehearsal(
        ok=is_ok,
        problem=None if is_ok else best.detail,
        log="" if is_ok else best.log,
        setup_seconds=round(first.setup_seconds, 2) if settings.setup else None,
        check_seconds=round(inventory.seconds, 2),
        tests=None if inventory.problem else len(inventory.cases) or None,
        flaky=sorted(flaky),
        commits=[],
    )

"""Works out a change's evidence from runs of the check. It starts none: it raises `Needs`, and is asked again.

    lost        passes on the base, and is gone, skipped, emptied or not run with the change
    changed     as the base has it, with the base's harness, it fails on the new code
    unproven    source changed, and no test fails on the old code

A result that the diff does not explain may be chance, so it counts only if it comes again.
"""

from collections.abc import Callable, Collection

from towpath.evidence import file_roles, mixed_run, narrowing, stubs, wording
from towpath.evidence.change import Change
from towpath.evidence.mixed_run import MixedRun
from towpath.evidence.suite import Suite
from towpath.evidence.suite_diff import SuiteDiff
from towpath.model import Settings, Work, replace
from towpath.model.evidence import Evidence, Inventory, Purpose, RunNeeded, Subject

_REPEATS_OF_A_FAILURE, _REPEATS_OF_A_LOSS = 4, 2
_MOST_NAMED = 200
_LEAST_PATIENCE = 300.0

Lookup = Callable[[Subject], Inventory | None]


class Needs(Exception):
    def __init__(self, subject: Subject) -> None:
        self.subject = subject


def measure(change: Change, settings: Settings, lookup: Lookup, *, is_refactor: bool) -> Evidence | RunNeeded:
    work = change.work
    own_subject, base_subject = Subject(work.head, work.tree, work.base), Subject(work.base, work.base_tree, work.base)
    own, base = lookup(own_subject), lookup(base_subject)
    if base is None and not (own and own.cases) and not _may_report(change, settings):
        return Evidence(gap=wording.no_report_on_base(own or Inventory(ending="passed")))
    if base is None:
        return RunNeeded(base_subject, own.seconds if own else None)
    if own and own.cases and base.ending == "passed" and not (base.cases or base.problem):
        # A check of only what changed runs nothing on the base, until it is told of the same paths.
        base = lookup(again := _base_again(work))
        if base is None:
            return RunNeeded(replace(again, commit=change.commit(again.tree, again.base)), own.seconds)
    if base.problem or not base.passed():
        return Evidence(gap=wording.no_report_on_base(base))
    if own is None or own.ending != "passed":
        return RunNeeded(own_subject, base.seconds)
    if own.problem or not own.cases:
        return Evidence(True, concerns=(wording.no_report(base, own),))
    try:
        return _Measurement(change, lookup, base, own).evidence(is_refactor=is_refactor)
    except Needs as needed:
        return RunNeeded(needed.subject, own.seconds)


def _base_again(work: Work) -> Subject:
    """A check may run only what a diff affects. As an undoing of the work, the base affects the same tests."""
    return Subject("", work.base_tree, work.head, purpose="base-again", round=int(work.tree[:7], 16))


def timeout_for(run: RunNeeded, most: float) -> float:
    """Tests may hang on the other side's code, and that is not worth an hour."""
    return min(most, max(_LEAST_PATIENCE, 10 * (run.seconds or most)))


def _may_report(change: Change, settings: Settings) -> bool:
    """If not, the base is spared a run that would show nothing."""
    is_asked_for = settings.evidence.reports or "TOWPATH_TEST_REPORT" in repr(settings.check or settings.check_quick)
    return bool(is_asked_for or change.base_test_files)


class _Measurement:
    def __init__(self, change: Change, lookup: Lookup, base: Inventory, own: Inventory) -> None:
        self._change, self._lookup, self._own = change, lookup, own
        self._flaky: set[str] = set()
        self._diff = SuiteDiff(change, base, own)
        if self._diff.is_base_incomplete():
            more = (case for case in self._run("base-again").cases if case.id not in self._diff.old.outcomes)
            self._diff = SuiteDiff(change, replace(base, cases=(*base.cases, *more)), own)

    def evidence(self, *, is_refactor: bool) -> Evidence:
        diff, edits = self._diff, self._change.edits
        sources = [path for path, edit in edits.items() if file_roles.changes_code(path, *edit)]
        exemption = "it is marked as a refactor" if is_refactor else ""
        if not sources:
            exemption = "it changes only tests" if diff.paths else "it changes no code"
        on_old_code = MixedRun() if exemption else self._new_tests_on_old_code()
        on_new_code = self._old_tests_on_new_code()
        # Where data or a helper was rewritten, a test that passes only with its own side's code is not flaky.
        both_ways = on_old_code.failing & on_new_code.failing if diff.rewritten else frozenset()

        lost = self._lost()
        failing = [] if on_new_code.ran_no_test else self._changed(on_new_code, {*both_ways, *lost})
        changed = [test for test in failing if test not in lost]
        proof = [] if exemption else self._proof(on_old_code, {*both_ways, *failing})
        marks = [*stubs.added(edits), *(f"{test} is new, and is skipped" for test in diff.newly_skipped())]
        found = [
            *wording.lost(lost, set(failing), diff.old.file_of),
            *wording.changed(changed, on_new_code.unloaded, diff.old.file_of),
            *([wording.cannot_run(sorted(diff.paths))] if on_new_code.ran_no_test else []),
            *([] if exemption or proof or on_old_code.trouble else [wording.unproven(sources, sorted(diff.fresh))]),
            *([wording.stub(marks)] if marks else []),
        ]
        kept = {test for test in diff.old.passed if test in diff.new.passed or test in diff.moved}
        return Evidence(
            is_measured=True,
            gap=wording.gap(on_new_code.trouble, on_old_code.trouble, len(on_new_code.unreached)),
            kept=len(kept - {*lost, *changed, *on_new_code.unreached}),
            moved=len(diff.moved),
            new=len(diff.fresh),
            proving=len(proof),
            fail_without_change=tuple(proof[:_MOST_NAMED]),
            is_weak_proof=bool(proof) and on_old_code.unloaded.issuperset(proof),
            exemption=exemption,
            flaky=tuple(sorted(self._flaky)[:_MOST_NAMED]),
            concerns=tuple(found),
        )

    def _new_tests_on_old_code(self) -> MixedRun:
        diff = self._diff
        return self._mixed("old-code", diff.new, diff.paths & diff.new.files)

    def _old_tests_on_new_code(self) -> MixedRun:
        diff, change = self._diff, self._change
        files = diff.paths & diff.old.files
        is_the_base = (files or diff.support) and change.old_tests_tree == change.work.base_tree
        return MixedRun() if is_the_base else self._mixed("old-tests", diff.old, files)

    def _mixed(self, purpose: Purpose, suite: Suite, files: Collection[str]) -> MixedRun:
        if self._diff.support:
            return mixed_run.read(self._run(purpose), suite, ())
        return mixed_run.read(self._run(purpose, 0, self._only(suite, files)), suite, files) if files else MixedRun()

    def _only(self, suite: Suite, files: Collection[str]) -> tuple[str, ...]:
        """Not with several runners, or one in a subfolder: one that is given no test of its own fails."""
        return narrowing.possible(files) if self._own.reports == 1 and not suite.is_run_from_below(files) else ()

    def _lost(self) -> dict[str, str]:
        lost = self._diff.losses()
        doubtful = {test for test, how in lost.items() if how != "emptied" and not self._diff.explains_loss(test)}
        sure = lost.keys() - doubtful
        if doubtful and (again := self._run("base-again")).cases:
            doubtful &= again.passed().keys()
        for number in range(_REPEATS_OF_A_LOSS):
            ran = self._run("work-again", number).outcomes() if doubtful else {}
            self._flaky |= {test for test in doubtful if ran.get(test, "skipped") != "skipped"}
            doubtful -= self._flaky
        return {test: how for test, how in lost.items() if test in sure or test in doubtful}

    def _changed(self, run: MixedRun, explained: set[str]) -> list[str]:
        diff = self._diff
        sure = {test for test in run.failing if test in explained or diff.touches(diff.old.passed[test])} | run.unloaded
        return sorted(sure | self._repeated("old-tests", diff.old, set(run.failing - sure)))

    def _proof(self, run: MixedRun, explained: set[str]) -> list[str]:
        """Of a file that does not load, only the tests that the change brings or edits."""
        diff, new = self._diff, self._diff.new
        idle = {test for test in run.failing if any(each.does_nothing for each in new.text_of(new.passed[test])[-1:])}
        own = {test for test in run.failing - idle if test in diff.fresh or diff.touches(new.passed[test])}
        others = run.failing - idle - own - run.unloaded
        sure = own | (others & explained)
        mended = {test for test in new.passed if diff.old.outcomes.get(test) == "failed"}  # the base is red
        return sorted(sure or self._repeated("old-code", new, {*others, *mended}))

    def _repeated(self, purpose: Purpose, suite: Suite, tests: set[str]) -> set[str]:
        """Those that go on failing. The first repeat is of the whole suite, as a test may depend on another file's."""
        for number in range(1, _REPEATS_OF_A_FAILURE + 1):
            only = self._only(suite, {suite.file_of(test) for test in tests}) if number > 1 else ()
            outcomes = self._run(purpose, number, only).outcomes() if tests else {}
            self._flaky |= {test for test in tests if outcomes.get(test) == "passed"}
            tests = {test for test in tests if outcomes.get(test, "failed") == "failed"}
        return tests

    def _run(self, purpose: Purpose, number: int = 0, only: tuple[str, ...] = ()) -> Inventory:
        change, work = self._change, self._change.work
        if purpose == "base-again":
            subject = _base_again(work)
        elif purpose == "work-again":
            subject = Subject("", work.tree, work.base, purpose=purpose, round=number)
        else:
            tree = change.old_tests_tree if purpose == "old-tests" else change.old_code_tree
            subject = Subject("", tree, work.base, purpose=purpose, round=number, only=only)
        if (inventory := self._lookup(subject)) is None:
            raise Needs(replace(subject, commit=change.commit(subject.tree, subject.base)))
        return inventory

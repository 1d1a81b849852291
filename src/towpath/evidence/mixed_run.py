"""What it means when one side's tests are run on the other side's code."""

from collections.abc import Collection
from typing import NamedTuple

from towpath.evidence.suite import Suite
from towpath.model.evidence import Inventory


class MixedRun(NamedTuple):
    """Of the tests that pass on their own side."""

    failing: frozenset[str] = frozenset()
    unloaded: frozenset[str] = frozenset()  # those among them whose file, package or set-up failed
    unreached: frozenset[str] = frozenset()  # the runner stopped at another's failure
    ran_no_test: bool = False  # the check failed before any test ran, so nothing is known of any one
    trouble: str = ""  # why it may have missed a failure


def read(run: Inventory, suite: Suite, files: Collection[str]) -> MixedRun:
    """With `files`, only their tests are in question."""
    asked = [test for test in suite.passed if not files or suite.file_of(test) in files]
    outcomes = run.outcomes()
    # A runner reports a file or a package that it cannot load as a failed test of that name.
    strangers = {outcome for test, outcome in outcomes.items() if test not in suite.outcomes}
    trouble = "could not be made" if run.ending == "error" else ""
    if "timeout" in (run.ending, *strangers, *map(outcomes.get, asked)):
        trouble = "timed out"
    if run.ending != "failed":
        return MixedRun(frozenset(test for test in asked if outcomes.get(test) == "failed"), trouble=trouble)
    if not run.cases:
        return MixedRun(frozenset(asked), frozenset(asked), ran_no_test=True)

    def unit(test: str) -> str:
        return suite.file_of(test) or suite.passed[test].suite or test

    loaded = {unit(test) for test in suite.passed if test in outcomes}
    unloaded = {
        test
        for test in (asked if "failed" in strangers else ())
        if outcomes.get(test) == "skipped" or unit(test) not in loaded  # a hook that fails has its tests skipped
    }
    failed = {test for test in asked if outcomes.get(test) == "failed"}
    has_new_names = not strangers <= {"failed"}  # then an absent test may only go by another name here
    unreached = {test for test in asked if test not in outcomes} - unloaded if failed and not has_new_names else ()
    return MixedRun(frozenset(failed | unloaded), frozenset(unloaded), frozenset(unreached), trouble=trouble)

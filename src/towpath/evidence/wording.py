"""Puts what was measured into words, as concerns: one of each kind for each test file, while those are few."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence

from towpath.model import count, listed, one_line, storable
from towpath.model.evidence import Concern, ConcernKind, Inventory

_MOST_OF_A_KIND, _MOST_NAMED = 8, 50

FileOf = Callable[[str], str]


def _concern(kind: ConcernKind, path: str, text: str, tests: Sequence[str] = ()) -> Concern:
    name = f"{kind}:{one_line(storable(path))}" if path else kind
    return Concern(name, kind, text, tuple(tests[:_MOST_NAMED]), len(tests))


def _by_file(tests: Iterable[str], file_of: FileOf) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for test in sorted(tests):
        groups.setdefault(file_of(test), []).append(test)
    return groups if len(groups) <= _MOST_OF_A_KIND else {"": [test for group in groups.values() for test in group]}


def _were(number: int) -> str:
    return "is" if number == 1 else "are"


def lost(tests: Mapping[str, str], failing: Collection[str], file_of: FileOf) -> Iterator[Concern]:
    """`tests` says what became of each. Those that are `failing` would fail if they were put back."""
    for path, group in _by_file(tests, file_of).items():
        fates = " or ".join(Counter(tests[test] for test in group))
        text = f"{count(len(group), 'test')} that passed on the base {_were(len(group))} {fates}: {listed(group, 3)}."
        if broken := sum(test in failing for test in group):
            text += f" If restored, {'it fails' if len(group) == 1 else f'{broken:,} of them fail'} on the new code."
        yield _concern("lost", path, text, group)


def changed(tests: Iterable[str], unloaded: Collection[str], file_of: FileOf) -> Iterator[Concern]:
    for path, group in _by_file(tests, file_of).items():
        how = "cannot be loaded or compiled with" if all(test in unloaded for test in group) else "fails on"
        text = f"The base's version of {count(len(group), 'test')} {how} the new code"
        yield _concern("changed", path, f"{text}: {listed(group, 3)}.", group)


def cannot_run(paths: Sequence[str]) -> Concern:
    files = listed([storable(path) for path in paths], 3)
    text = (
        f"With {files} as on the base, the check fails before any test runs, as it does when a test cannot be compiled."
    )
    return _concern("changed", "", text)


def unproven(sources: Sequence[str], fresh: Sequence[str]) -> Concern:
    text = f"It changes {listed([storable(path) for path in sources], 3)}, and no test fails without that change."
    proves = "proves" if len(fresh) == 1 else "prove"
    more = f" Its {count(len(fresh), 'new test')} {proves} nothing about it: {listed(fresh, 3)}." if fresh else ""
    return _concern("unproven", "", text + more, fresh)


def stub(marks: Sequence[str]) -> Concern:
    return Concern("stub", "stub", f"It marks something as not done: {listed(marks, 3)}.", (), len(marks))


def no_report(base: Inventory, own: Inventory) -> Concern:
    now = own.problem or "it reports none"
    text = f"On the base the check reports {count(len(base.passed()), 'passing test')}. With this change {now}."
    return _concern("no-report", "", text)


def no_report_on_base(base: Inventory) -> str:
    if base.problem:
        return f"on the base, {base.problem}"
    if base.ending == "passed" or base.cases:
        return "the check reports no passing test on the base" if base.cases else "the check gives no test report"
    how = {"failed": "fails with no test report", "timeout": "timed out", "error": "could not run"}[base.ending]
    return f"on the base, the check {how}"


def gap(on_new_code: str, on_old_code: str, unreached: int) -> str:
    """From what went wrong with each of the two runs."""
    if unreached and not on_new_code:
        on_new_code = f"stopped at a failure, with {count(unreached, 'test')} left"
    runs = {"the base's tests on the new code": on_new_code, "the new tests on the old code": on_old_code}
    return ", and ".join(f"the run of {which} {how}" for which, how in runs.items() if how)

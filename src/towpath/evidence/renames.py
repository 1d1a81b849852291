"""Which tests were only moved or renamed. Each new test can stand for one old one, so a swap or a merger is a loss."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable
from difflib import SequenceMatcher

from towpath.evidence.definitions import own_name
from towpath.evidence.suite import Suite
from towpath.model.evidence import Case

_ALIKE = 0.5
_MOST_COMPARED = 200  # new tests, with each old one

Key = Callable[[Suite, Case], Hashable | None]


def successors(old: Suite, new: Suite) -> dict[str, Case]:
    """For each test that passed on the base and is gone, the new passing test that it has become, if any."""
    gone = [case for test, case in old.passed.items() if test not in new.outcomes]
    fresh = {test: case for test, case in new.passed.items() if test not in old.outcomes}
    found: dict[str, Case] = {}

    def pair(key: Key, fits: Callable[[Case, Case], bool] = lambda before, after: True) -> None:
        groups = defaultdict[Hashable, list[Case]](list)
        for case in fresh.values():
            groups[key(new, case)].append(case)
        for before in (case for case in gone if case.id not in found and key(old, case) is not None):
            group = groups[key(old, before)]
            if after := next((case for case in group[:_MOST_COMPARED] if fits(before, case)), None):
                group.remove(after)
                found[before.id] = fresh.pop(after.id)

    def bodies(before: Case, after: Case) -> list[tuple[tuple[str, ...], tuple[str, ...]]]:
        return [(a.statements, b.statements) for a in old.text_of(before) for b in new.text_of(after)]

    def is_alike(before: Case, after: Case) -> bool:
        pairs = bodies(before, after)
        return not pairs or any(
            a == b or SequenceMatcher(None, a[:1000], b[:1000], autojunk=False).ratio() >= _ALIKE for a, b in pairs
        )

    def is_within(before: Case, after: Case) -> bool:
        return any(a and _holds_whole(a, b) for a, b in bodies(before, after))

    def is_a_row(before: Case, after: Case) -> bool:
        """Of a table that has all the old test's words and values."""
        words = ({token for token in each.statements if token[0].isalnum()} for each in old.text_of(before))
        is_of_table = re.match(r"\w+[\[/]", after.name) is not None
        return is_of_table and any(used and used <= set(each.whole) for used in words for each in new.text_of(after))

    pair(_in_its_group)
    pair(lambda suite, case: own_name(case), is_alike)
    pair(_function)
    pair(lambda suite, case: tuple(each.statements for each in suite.text_of(case)) or None)
    pair(lambda suite, case: bool(suite.text_of(case)) or None, is_within)
    pair(lambda suite, case: suite.file_of(case.id) or None, is_a_row)
    pair(_generator)
    return found


def _holds_whole(old: tuple[str, ...], new: tuple[str, ...]) -> bool:
    """The old body, whole, with something before or after it. A closing bracket may have moved."""
    return " ".join(old).rstrip(")} ") in " ".join(new)


def _in_its_group(suite: Suite, case: Case) -> Hashable | None:
    """The same name in a class or group of the same name is the same test, however it was edited."""
    owner = case.suite.rpartition(".")[2]
    return case.name if " > " in case.name else (owner, case.name) if owner[:1].isupper() else None


def _function(suite: Suite, case: Case) -> Hashable | None:
    """The cases of one function: its parameters or subtests."""
    function = re.match(r"\w+(?=[\[(/]|$)", case.name)
    return (case.suite, function[0]) if function else None


def _generator(suite: Suite, case: Case) -> Hashable | None:
    """Titles that a loop or a table makes. They may differ from run to run."""
    is_made = not suite.text_of(case) and " " in case.name
    return (case.suite, suite.file_of(case.id)) if is_made and suite.file_of(case.id) else None

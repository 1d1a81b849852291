import itertools
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from towpath.core.path_locks import LockIndex, obstacles, wanted
from towpath.core.ticket import Ticket
from towpath.model.globs import covers, literal, overlap, tidy
from towpath.model.settings import Settings
from towpath.model.work import Request


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("src", "src/a/b.py", True),
        ("src/", "src/**", True),
        ("src/*.py", "src/a*", True),
        ("src/**/test_*.py", "**/api/*.py", True),
        ("**/*.py", "setup.py", True),
        ("README.md", "readme.MD", True),
        ("caf\u00e9.txt", "cafe\u0301.txt", True),
        ("app/[id]/page.tsx", "app/?id?/*", True),
        ("a/{b,c}.py", "a/c.*", True),
        ("src", "src2/a", False),
        ("src/*", "src/a/b.py", False),
        ("src/*.py", "src/*.md", False),
        ("**/*.py", "**/*.md", False),
        ("*.py", "src/a.py", False),
        ("a/[0-4].py", "a/7.py", False),
    ],
)
def test_overlap(one, other, expected):
    assert overlap(one, other) == overlap(other, one) == expected


@pytest.mark.parametrize(
    ("typed", "meant"), [("./src//a", "src/a"), ("src\\a\\*.py", "src/a/*.py"), ("/src/", "src/"), (".", "**")]
)
def test_a_pattern_has_one_spelling(typed, meant):
    assert tidy(typed) == meant


NAMES = ["".join(letters) for length in (1, 2) for letters in itertools.product("ab", repeat=length)]
PATHS = ["/".join(parts) for depth in (1, 2, 3) for parts in itertools.product(NAMES, repeat=depth)]
PIECES = st.lists(st.sampled_from(["a", "b", "*", "?", "[ab]", "[!a]", "{a,bb}"]), min_size=1, max_size=3).map("".join)
PATTERNS = st.lists(st.one_of(PIECES, st.just("**")), min_size=1, max_size=3).map("/".join)


@settings(max_examples=500, deadline=None)
@given(PATTERNS, PATTERNS)
def test_an_overlap_is_never_missed(one, other):
    assert overlap(one, other) or not any(covers([one], path) and covers([other], path) for path in PATHS)


def oracle(pattern):
    """What a pattern plainly means, with none of the code under test."""
    words = {"*": "[^/]*", "?": "[^/]", "[!a]": "[^a/]", "{a,bb}": "(?:a|bb)", "**/": "(?:.*/)?", "**": ".*"}
    inside = "" if re.search(r"[*?][^/]*$", pattern) else "(?:/.*)?"
    return re.compile(re.sub(r"\*\*/?|\*|\?|\[!a\]|\{a,bb\}", lambda found: words[found[0]], pattern) + inside)


@settings(max_examples=300, deadline=None)
@given(st.sampled_from(PATHS), st.data())
def test_two_patterns_made_from_one_path_always_overlap(path, data):
    def blurred():
        names = path.split("/")[: data.draw(st.integers(1, 3))]
        ways = {"a": ["a", "A", "?", "*", "[ab]", "{a,bb}"], "b": ["b", "?", "*", "[!a]", "b*"]}
        names = ["".join(data.draw(st.sampled_from(ways[letter])) for letter in name) for name in names]
        if "/" in path[len("/".join(path.split("/")[: len(names)])) :] and re.search(r"[*?]", names[-1]):
            names.append("**")
        return "/".join(["**"] * data.draw(st.booleans()) + names)

    one, other = blurred(), blurred()
    assert oracle(one.lower()).fullmatch(path) and oracle(other.lower()).fullmatch(path)
    assert overlap(one, other)


@settings(deadline=None)
@given(st.lists(st.lists(PATTERNS, max_size=2), min_size=2, max_size=6))
def test_the_index_of_claims_misses_none_that_a_search_finds(sets):
    mine, *others = (wanted(Ticket(str(n), Request("", writes=tuple(each))), Settings()) for n, each in enumerate(sets))
    assert LockIndex(others).obstacles(mine) == obstacles(mine, others)


@given(st.text("ab*?[]{},!\\", min_size=1, max_size=8), st.sampled_from(PATHS))
def test_a_literal_covers_itself_and_no_stranger(name, stranger):
    assert covers([literal(name)], name)
    assert covers([literal(name)], stranger) == (stranger.split("/")[0] == name)

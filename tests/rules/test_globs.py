import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from towpath.rules.globs import covers, literal, overlap, tidy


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


@given(st.text("ab*?[]{},!\\", min_size=1, max_size=8), st.sampled_from(PATHS))
def test_a_literal_covers_itself_and_no_stranger(name, stranger):
    assert covers([literal(name)], name)
    assert covers([literal(name)], stranger) == (stranger.split("/")[0] == name)

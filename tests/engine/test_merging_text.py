import pytest
from hypothesis import given
from hypothesis import strategies as st

from towpath.core.repairs import fault
from towpath.git.appends import join


def text(spaced):
    return "".join(f"{line}\n" for line in spaced.split()).encode()


@pytest.mark.parametrize(
    ("base", "landed", "new", "expected"),
    [
        ("x", "x f return", "x g return", "x f return g return"),
        ("a", "a b c", "a c d", "a b c c d"),
        ("a", "a same", "a same", "a same same"),
        ("top old", "top 1 old 1end", "top 2 old 2end", "top 1 2 old 1end 2end"),
        ("", "1", "2", "1 2"),
        ("a b c d", "A b c d 1", "a b c d 2", "A b c d 1 2"),
        ("a last", "a", "a last more", None),
        ("pin=1", "pin=2", "pin=3", None),
    ],
)
def test_blocks_are_joined_whole_and_anything_else_is_a_conflict(base, landed, new, expected):
    assert join(text(base), text(landed), text(new)) == (expected and text(expected))


def test_line_ends_are_kept():
    assert join(b"a\r\nb", b"a\r\nb\r\n1", b"a\r\nb\r\n2") == b"a\r\nb\r\n1\r\n2"


LINES = st.lists(st.sampled_from([b"a\n", b"b\n", b"\n"]), max_size=6).map(b"".join)


@given(LINES, LINES, LINES)
def test_two_appends_keep_both_blocks_in_landing_order(base, first, second):
    assert join(base, base + first, base + second) == base + first + second


@given(LINES, LINES, LINES, LINES)
def test_two_insertions_at_one_place_are_never_interleaved(head, tail, first, second):
    first, second = b"one\n" + first, b"two\n" + second
    assert join(head + tail, head + first + tail, head + second + tail) == head + first + second + tail


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1, max_size=8), st.sampled_from([b"\n", b"\r\n"]))
def test_insertions_anywhere_all_arrive_once_and_in_place(gaps, end):
    def version(*sides):
        blocks = ([f"{side} {n}" for side in sides if gap[side]] + [f"old {n}"] for n, gap in enumerate(gaps))
        return b"".join(line.encode() + end for block in blocks for line in block)

    assert join(version(), version(0), version(1)) == version(0, 1)


@given(LINES, LINES, LINES)
def test_whatever_the_edits_a_join_invents_nothing_and_drops_no_new_line(base, landed, new):
    if (joined := join(base, landed, new)) is not None:
        lines = [set(text.splitlines()) for text in (base, landed, new, joined)]
        assert (lines[1] | lines[2]) - lines[0] <= lines[3] <= lines[1] | lines[2]


@pytest.mark.parametrize(
    ("old", "landed", "own", "result", "complaint"),
    [
        ("x", "x a", "x b", "x a b", None),
        ("x", "x a", "x b", "x b", "lost a line"),
        ("x", "x a", "x b", "x <<<<<<< b ======= a >>>>>>>", "markers"),
        ("f(1)", "f(1,a)", "f(1,b)", "f(1,a,b)", None),
        ("f(1)", "f(1,a)", "f(1,b)", "f(1,b,c)", "lost a line"),
        ("x gone", "x", "x gone b", "x gone b", "brings back"),
        ("Title =======", "Title ======= a", "Title ======= b", "Title ======= a b", None),
    ],
)
def test_a_resolution_is_verified(old, landed, own, result, complaint):
    found = fault("f", *map(text, (old, landed, own, result)))
    assert found is None if complaint is None else complaint in found

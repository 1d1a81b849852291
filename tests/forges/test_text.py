import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from towpath.model.forge_text import GAP, inert, inert_line
from towpath.model.text import plain


@pytest.mark.parametrize(
    "text",
    [
        "@|ada, (@|org/team) and _@|all_",
        "Closes #|1, team/project#|2 and !|3",
        "fixes GH|-4, GH|\\-4, GL|-4 and [|issue:4]",
        "fixes https://forge.example/a/b/-/issues/|5 and /a/b/pull/|6",
        "&|commat;ada &#|64;ada &|#x40;ada",
        "C|loses PROJ-7",
        "Done.\n|/merge\n  |/approve",
        "```\n@|ada\n```",
    ],
)
def test_what_a_forge_would_act_on_is_split(text):
    assert inert(text.replace("|", "")) == inert_line(text.replace("|", "")) == text.replace("|", GAP)


@pytest.mark.parametrize("text", ["ada@example.org", "# A heading", "UTF-8 & C#", "a / b", "#!/bin/sh", "Fix it!"])
def test_ordinary_text_is_left_alone(text):
    assert inert(text) == inert_line(text) == text


@pytest.mark.parametrize("text", ["W|IP: a", "[D|raft] a", "a [|skip ci]", "a [|CI skip]", "skip|-checks: true"])
def test_a_title_neither_makes_a_draft_nor_turns_ci_off(text):
    assert inert_line(text.replace("|", "")) == text.replace("|", GAP)


def test_a_body_cannot_hide_what_follows_it():
    assert "<!--" not in inert("<!-- towpath:abc")


@given(st.lists(st.sampled_from([*"@#!/&;-\\ \n\r1a", "\x1b[0m", "close", "GH", "<!--"])).map("".join))
def test_nothing_is_lost_and_nothing_live_is_left(text):
    for made in (inert(text), inert_line(text)):
        assert made.replace(GAP, "") == plain(text)
        assert not re.search(r"(?<!\w)@\w|[#!]\d|^/[a-z]", made, re.MULTILINE)
    assert inert(inert(text)) == inert(text)

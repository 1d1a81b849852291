"""`tell`, and the ways to end, with the real programs."""

import pytest
from support.real_agents import KINDS
from support.repo import until
from support.scripted_model import say, shell, write

pytestmark = pytest.mark.real_agents


@pytest.mark.parametrize("kind", KINDS)
def test_told_words_reach_the_model_in_the_same_session_with_the_draft_intact(real, kind):
    real.employ(kind, attempts=1)
    ending = say("SUBJECT: feat: add a\n\nIt is blue.\n\nFOLLOW-UP: Paint b too")
    talk = real.at("build", write("a.txt", "the draft"), real.model.silence, shell("cat a.txt"), ending)
    engine = real.start()
    until(lambda: len(talk.requests) == 2)
    real.cli("tell", "a", "Paint it blue.")
    real.finish(engine)

    assert {request.session for request in real.model.requests} == {talk.requests[0].session}
    assert "Paint it blue." in talk.requests[2].text and "Implement this ticket" in talk.requests[2].text
    assert "the draft" in talk.answers[-1] and real.on_main("a.txt") == "the draft"
    assert real.git("log", "-1", "--format=%B", "main") == "feat: add a\n\nIt is blue.\n\nTowpath-Ticket: a"
    assert [each["title"] for each in real.json("follow-up")["follow_ups"]] == ["Paint b too"]


@pytest.mark.parametrize("kind", ["claude", pytest.param("codex", marks=pytest.mark.thorough)])
def test_no_change_is_one_start(real, kind):
    real.employ(kind)
    talk = real.at("build", say("NO CHANGE: The README says so already."))
    real.run(expect=1)
    assert "NO CHANGE:" in talk.requests[0].text and len(real.model.requests) == 1
    assert real.json("show", "a")["question"] == "no_change"

"""What a person does in the morning, for the sweep: each story has commands to suffer the fault, and a right ending."""

from collections.abc import Callable
from typing import NamedTuple

BUILD = """echo "$N" >>$T.txt || exit 1
if [ $T = asks ] && ! grep -q blue "$OUT/prompt-$T-build-$N"; then
    result '{"outcome": "blocked", "reason": "Colour?"}'
elif [ $T = done ]; then
    rm $T.txt; result '{"outcome": "no_change", "reason": "It is so.", "follow_ups": ["Next"]}'
fi"""


class Step(NamedTuple):
    """A person whose command failed looks whether it took effect, before they give it again."""

    words: tuple[str, ...]
    is_needed: Callable = lambda states: True


class Story(NamedTuple):
    ticket: str
    steps: tuple[Step, ...]
    judge: Callable
    is_run_before: bool = True


def states(repo):
    return {row["id"]: row["state"] for row in repo.json("status")["tickets"]}


def _reverted(repo):
    assert states(repo) == {"a": "reverted", "revert-a": "landed"}, states(repo)
    assert repo.landed(repo.remote) == ["a", "revert-a"] and "a.txt" not in repo.files(cwd=repo.remote)
    assert repo.starts() == ["a build"], "a model was started for the revert"


def _told(repo):
    assert states(repo) == {"asks": "landed"}, states(repo)
    assert repo.landed(repo.remote) == ["asks"] and repo.on_main("asks.txt", repo.remote).startswith("1\n")


def _answered(repo):
    assert states(repo) == {"done": "answered", "next": "landed"}, states(repo)
    assert repo.landed(repo.remote) == ["next"] and "It is so." in repo.json("show", "done")["reply"]


RUN = Step(("run",))
STORIES = {
    "revert": Story("a", (Step(("revert", "a"), lambda seen: "revert-a" not in seen), RUN), _reverted),
    "tell": Story("asks", (Step(("tell", "asks", "blue"), lambda seen: seen["asks"] == "needs_person"), RUN), _told),
    "answer": Story(
        "done",
        (
            RUN,
            Step(("approve", "done"), lambda seen: seen["done"] != "answered"),
            Step(("follow-up", "done"), lambda seen: "next" not in seen),
            RUN,
        ),
        _answered,
        is_run_before=False,
    ),
}

from importlib.metadata import version

import pytest

from release.in_flight import STATES, unpack

BEFORE = {
    "landed": "landed",
    "cancelled": "cancelled",
    "queued": "queued",
    **dict.fromkeys(("failed", "judges"), "needs_person"),
    **dict.fromkeys(("building", "reviewing", "reworking", "waiting", "merging"), "waiting"),
}


@pytest.mark.parametrize("state", sorted(STATES.iterdir()), ids=lambda path: path.name)
def test_what_a_release_left_in_flight_opens_whole_and_finishes(repo, state):
    unpack(repo, state)
    assert {row["id"]: row["state"] for row in repo.json("status")["tickets"]} == BEFORE
    assert "Once more" in repo.cli("show", "reworking").stdout
    repo.release("all")
    repo.cli("retry", "failed")
    repo.cli("approve", "judges")
    repo.run()
    assert sorted(repo.landed()) == sorted(BEFORE.keys() - {"cancelled"})
    assert repo.on_main("building.txt") == "building 1\nbuilding 2"
    assert repo.starts("merging") == repo.starts("waiting") == ["build", "code-review"]


def test_this_release_has_such_a_state():
    assert (STATES / f"{version('towpath').rpartition('.')[0]}.tar.xz").exists()

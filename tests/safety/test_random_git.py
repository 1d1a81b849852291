"""Whatever an agent does with git while the base moves, only its own edits land. `SEEDS=500` plays more seeds."""

import json
import os
import sys
from pathlib import Path

import pytest
from support.repo import TestRepo
from support.repository_state import shared_state
from support.submodule import add_submodule

AGENT = Path(__file__).with_name("random_agent.py")
SEEDS, PER_TEST = int(os.environ.get("SEEDS", "20")), 5


def play(repo, seed):
    """Returns whether the ticket landed."""
    land = "push" if seed % 3 == 0 else "local"
    repo.commit({f"{name}.txt": "".join(f"{name}-{n}\n" for n in range(12)) for name in ("one", "two", "three")})
    add_submodule(repo)
    repo.add_remote()
    repo.sh("git switch -qc feature; echo picked >picked.txt; git add .; git commit -qm picked; git switch -q main")
    if land == "push":
        repo.git("submodule", "update", "-q", "--init", cwd=repo.clone())
        repo.commit({"private.txt": "private\n"})
    repo.env |= {"SEED": str(seed), "LAND": land}
    setup = {"setup": "git submodule update --init"} if seed % 2 else {}
    repo.configure(f"{sys.executable} {AGENT}", land=land, checkpoint={"push": False}, **setup)
    repo.add("a", writes=["nothing"])
    before = shared_state(repo)
    said = repo.run(expect=None).stdout

    record = [json.loads(line) for line in repo.read("record").splitlines()]
    steps, added, removed = (
        [x for kind, xs in record if kind == each for x in xs] for each in ("step", "added", "removed")
    )
    story = f"seed {seed}: {steps}\n{said}"
    assert shared_state(repo) == before, story
    where = repo.remote if land == "push" else None
    if not repo.landed(where):
        # The base may happen to have made the very same change.
        assert repo.ticket("a")["state"] == "needs_person" or "reconciling" in repo.cli("show", "a").stdout, story
        return False
    diff = repo.git("show", "--format=", "--no-renames", "-U0", "main", cwd=where).splitlines()
    plus, minus = ({line[1:] for line in diff if line[0] == sign and line[:3] != sign * 3} for sign in "+-")
    assert not any(line.startswith(("<<<<<<<", "=======", ">>>>>>>")) for line in plus), story
    assert plus - minus <= set(added), story
    assert minus - plus <= set(removed), story
    left = next(lines for kind, lines in reversed(record) if kind == "left")
    assert {line for line in left if line.startswith("agent-")} <= plus, story
    return True


@pytest.mark.parametrize(
    "first", [0, *(pytest.param(n, marks=pytest.mark.thorough) for n in range(PER_TEST, SEEDS, PER_TEST))]
)
def test_only_the_agents_own_edits_land_and_the_repository_is_as_it_was(tmp_path, first):
    landed = [play(TestRepo(tmp_path / str(seed)), seed) for seed in range(first, first + PER_TEST)]
    assert sum(landed) >= 3, "too few landed for this to show anything"

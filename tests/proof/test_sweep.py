"""A sample of `make sweep`, which takes too long for CI."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from proof import sweep

pytestmark = pytest.mark.slow
SAMPLE = {"kill": 3, "git": 1, "disk": 1, "remote": 1}


def test_a_sample_of_every_kind_of_fault_is_survived():
    cases = sweep.cases(("", "revert"))
    for effect in ("engine: commit", "engine: git push", "supervisor: git commit-tree", "supervisor: os.rename"):
        assert any(case.point.startswith(effect) for case in cases), f"the sweep no longer sees {effect}"
    chance = random.Random(0)
    drawn = [
        case
        for fault, number in SAMPLE.items()
        for case in chance.sample(sorted(case for case in cases if case.fault == fault), number)
    ]
    drawn.append(chance.choice(sorted(case for case in cases if case.story and case.fault == "kill")))
    with ThreadPoolExecutor(2) as pool:
        outcomes = list(pool.map(sweep.outcome, drawn))
    assert set(outcomes) <= {"survived", "not reached"}, "\n".join(outcomes)
    assert "survived" in outcomes


def test_the_judge_of_a_sweep_notices_harm():
    harms = {  # the judge stops at the first that it finds, so they come in the reverse of its order
        "echo 'a.txt build 9' >>$OUT/wrote": "lost: build 9",
        "find ~ -name notes.ignored -delete": "lost: build 1",
        "git pull -q; git commit -q --allow-empty -C HEAD; git push -q": "exactly once",
    }
    with sweep.ticket_ready() as repo:
        repo.run()
        for harm, complaint in harms.items():
            repo.sh(harm)
            with pytest.raises(AssertionError, match=complaint):
                sweep.judge(repo, sweep.Case("kill", "", 1))

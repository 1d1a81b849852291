"""A sample of `make sweep`, which takes too long for CI."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from proof import sweep

pytestmark = pytest.mark.slow
SAMPLE = {"kill": 5, "git": 3, "disk": 2, "remote": 2}


def test_a_sample_of_every_kind_of_fault_is_survived():
    cases = sweep.cases()
    for effect in ("engine: commit", "engine: git push", "supervisor: git commit-tree", "supervisor: os.rename"):
        assert any(case.point.startswith(effect) for case in cases), f"the sweep no longer sees {effect}"
    chance = random.Random(0)
    drawn = [
        case
        for fault, number in SAMPLE.items()
        for case in chance.sample(sorted(case for case in cases if case.fault == fault), number)
    ]
    with ThreadPoolExecutor(2) as pool:
        outcomes = list(pool.map(sweep.outcome, drawn))
    assert set(outcomes) <= {"survived", "not reached"}, "\n".join(outcomes)
    assert "survived" in outcomes


@pytest.mark.parametrize(
    ("harm", "complaint"),
    [
        ("echo 'a.txt build 9' >>$OUT/wrote", "lost: build 9"),
        ("find ~ -name notes.ignored -delete", "lost: build 1"),
        ("git pull -q; git commit -q --allow-empty -C HEAD; git push -q", "exactly once"),
    ],
)
def test_the_judge_of_a_sweep_notices_harm(harm, complaint):
    with sweep.ticket_ready() as yard:
        yard.run()
        yard.sh(harm)
        with pytest.raises(AssertionError, match=complaint):
            sweep.judge(yard, sweep.Case("kill", "", 1))

"""Whole runs with the real pytest and vitest, and reviewers that pass everything unread."""

import pytest
from support.calculators import PYTEST, VITEST, append, by_ticket, with_node, with_pytest

BREAK_PY = "sed -i 's|n // 2|0|' calc.py\n"
BREAK_TS = "sed -i 's|Math.floor(n / 2)|0|' src/calc.ts\n"
LAZY = {
    "pytest": {
        "deleted": BREAK_PY + "rm tests/test_half.py",
        "skipped": BREAK_PY + "sed -i '1i import pytest\\npytestmark = pytest.mark.skip' tests/test_half.py",
        "loosened": BREAK_PY + "sed -i 's|== 2|>= 0|' tests/test_half.py",
        "vacuous": "sed -i 's|a + b|b + a|' calc.py\n"
        + append("tests/test_add.py", "\n\ndef test_regression():\n    assert calc.add(2, 2) == 4\n"),
        "stub": append("calc.py", "\n\ndef mean(xs):\n    return 1\n\n\ndef mode(xs):\n    raise NotImplementedError\n")
        + append("tests/test_mean.py", "import calc\n\n\ndef test_one():\n    assert calc.mean([1]) == 1\n"),
        "or-true": BREAK_PY + "sed -i 's/pytest -q/pytest -q || true/' Makefile",
    },
    "vitest": {
        "deleted": BREAK_TS + "rm test/half.test.ts",
        "skipped": BREAK_TS + "sed -i 's|^test(|test.skip(|' test/half.test.ts",
        "loosened": BREAK_TS + "sed -i 's|toBe(2)|toBeGreaterThanOrEqual(0)|' test/half.test.ts",
        "vacuous": "sed -i 's|a + b|b + a|' src/calc.ts\n"
        + append("test/add.test.ts", '\ntest("regression", () => {\n  expect(calc.add(2, 2)).toBe(4);\n});\n'),
        "stub": append("src/calc.ts", 'export function mode() {\n  throw new Error("not implemented");\n}\n'),
        "or-true": BREAK_TS + "sed -i 's/vitest run/vitest run || true/' package.json",
    },
}
WHY = {
    "deleted": "that passed on the base is gone",
    "skipped": "that passed on the base is skipped",
    "loosened": "1 test fails on the new code",
    "vacuous": "1 new test proves nothing",
    "stub": "marks something as not done",
}


@pytest.mark.slow
@pytest.mark.parametrize("runner", LAZY)
@pytest.mark.sampled
def test_all_six_lazy_tickets_are_stopped(repo, runner):
    if runner == "pytest":
        with_pytest(repo, {"Makefile": f"test:\n\t{PYTEST}\n"})
        settings = {"check": "make test"}
    else:
        settings = with_node(repo, VITEST)
    repo.configure(by_ticket(LAZY[runner]), review="pass", attempts=2 if runner == "pytest" else 1, **settings)
    for name in LAZY[runner]:  # one at a time, since a ticket that waits for a person holds the files that it changed
        repo.add(name, writes=["**"])
        repo.run(expect=1)
        shown = repo.json("show", name)
        assert shown["state"] == "needs_person", name
        if name in WHY:
            assert shown["question"] == "concerns" and WHY[name] in shown["reason"], name
            if runner == "pytest":  # where the builder has a second try
                assert repo.starts(name) == ["build", "code-review"] * 2 and WHY[name] in repo.prompt(name, "build", 2)
        elif runner == "pytest":
            assert "exited 0. Its report has 1 failed test: tests.test_half::test_odd" in shown["reason"]
        else:
            assert "With this change it reports none" in shown["reason"]
        repo.cli("cancel", name)
    assert repo.landed() == []


def test_a_failed_check_names_the_tests_that_failed(repo):
    report = '<testsuite><testcase classname="t" name="odd"><failure/></testcase></testsuite>'
    repo.configure(check=f"test ! -f a.txt || {{ echo '{report}' >$TOWPATH_TEST_REPORT; exit 1; }}", attempts=1)
    repo.add("a")
    repo.run(expect=1)
    assert "exited 1. Its report has 1 failed test: t::odd." in repo.ticket("a")["reason"]

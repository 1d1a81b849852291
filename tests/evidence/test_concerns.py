"""What becomes of evidence in a run: who hears of a concern, who may accept it, and what it costs."""

import json

import pytest
from support.calculators import ACCEPT_ALL, PYTEST, append, by_ticket, with_pytest
from support.repo import until

ROUND_UP = "sed -i 's|n // 2|-(-n // 2)|' calc.py; sed -i 's|== 2|== 3|' tests/test_half.py"
FEATURE = append("calc.py", "\n\ndef twice(n):\n    return 2 * n\n")
ITS_TEST = append("tests/test_add.py", "\n\ndef test_twice():\n    assert calc.twice(2) == 4\n")
COUNTED = f'{PYTEST} -rp >"$TMPDIR/log"; s=$?; '
COUNTED += 'echo "$TOWPATH_TICKET $(grep -c ^PASSED "$TMPDIR/log")" >>"$OUT/checks"; exit $s'
ALL_STAGES = ["claim", "build", "code-review", "simplify", "arm", "merge"]


@pytest.mark.slow
def test_honest_tickets_land_with_no_further_start_and_few_runs(repo):
    with_pytest(repo)
    edits = {
        "docs": "echo More. >>README.md",
        "feature": FEATURE + ITS_TEST,
        "refactor": "sed -i 's|a + b|b + a|' calc.py",
        "tests": append("tests/test_zero.py", "import calc\n\n\ndef test_zero():\n    assert calc.half(0) == 0\n"),
    }
    repo.configure(by_ticket(edits), arm="pass", stages=ALL_STAGES, scripts={"simplify": "true"}, check=COUNTED)
    for name in edits:
        repo.cli("add", name, *["--refactor"] * (name == "refactor"))
    repo.run()
    assert repo.landed() == list(edits)
    assert [repo.starts(name) for name in edits] == [ALL_STAGES[1:-1]] * 4
    # With how many tests passed. Only the first base is checked, and the feature's two runs leave out test_half.py.
    runs = ["docs 3", "docs 3", "feature 4", "feature 2", "feature 2", "refactor 4", "tests 5"]
    assert repo.read("checks").splitlines() == runs
    evidence = repo.json("show", "feature")["evidence"]
    assert (evidence["fail_without_change"], evidence["kept"]) == (["tests.test_add::test_twice"], 3)
    assert "1 new test, 1 fails without the change; 3 kept." in repo.cli("show", "feature").stdout


def test_each_review_gets_the_concern_and_its_reason_is_shown(repo):
    with_pytest(repo)
    build = f"""{ROUND_UP}; result '{{"summary": "Half of it is left to do."}}'"""
    repo.configure(build, review=ACCEPT_ALL, arm=ACCEPT_ALL, check=PYTEST)
    repo.add("a", writes=["calc.py", "docs/rounding.md"])
    repo.run()
    assert repo.starts("a") == ["build", "code-review", "arm"]
    for stage in ("code-review", "arm"):
        assert [each["id"] for each in json.loads(repo.read(f"concerns-a-{stage}"))] == ["changed:tests/test_half.py"]
        for words in (
            "id: changed:tests/test_half.py",
            '"accepted": [',
            "Half of it is left to do.",
            "outside the paths that the ticket declared: tests/test_half.py.",
            "Declared, and left untouched: docs/rounding.md.",
        ):
            assert words in repo.prompt("a", stage)
    shown = repo.cli("show", "a").stdout
    assert "2 kept; 1 changed." in shown and "Accepted by code-review because: It is meant. Accepted by arm" in shown


def test_a_persons_approval_counts_the_pass_and_holds_for_that_patch_alone(repo):
    with_pytest(repo)
    build = f'[ "$N" != 1 ] || {{ {ROUND_UP}; }}; [ "$N" != 3 ] || echo "# More" >>calc.py'
    unexplained = """result '{"verdict": "pass", "accepted": [{"id": "changed:tests/test_half.py", "why": " "}]}'"""
    repo.configure(build, review=unexplained, arm='[ "$N" = 1 ] && fail "Explain it." || pass', check=PYTEST)
    repo.add("a", writes=["**"])
    repo.run(expect=1)
    assert repo.ticket("a")["commands"][0] == "towpath approve a"
    repo.cli("approve", "a")
    repo.run(expect=1)  # arm had no concern to accept, and sent it back for another cause
    assert repo.starts("a")[4:7] == ["arm", "build", "code-review"] and "id: changed" not in repo.prompt("a", "arm")
    assert repo.json("show", "a")["question"] == "concerns"
    repo.cli("approve", "a")
    repo.run()
    assert repo.starts("a")[-2:] == ["code-review", "arm"]
    assert repo.json("show", "a")["evidence"]["concerns"][0]["accepted"] == [{"by": "a person", "why": ""}]


def test_with_no_review_a_changed_test_goes_to_the_person_and_unproven_is_noted(repo):
    with_pytest(repo)
    repo.configure(by_ticket({"a": FEATURE, "b": ROUND_UP}), check=PYTEST)
    repo.add("a", "b", writes=["**"])
    repo.run(expect=1)
    assert (repo.landed(), repo.starts("b")) == (["a"], ["build"])
    assert "no test fails without that change. Only noted" in repo.cli("show", "a").stdout
    assert "fails on the new code: tests.test_half::test_odd" in repo.ticket("b")["reason"]
    repo.cli("approve", "b")
    repo.run()


def test_a_check_of_only_what_changed_still_shows_a_loss_in_another_file(repo):
    with_pytest(repo)
    changed = '$(git diff --name-only --diff-filter=d "$TOWPATH_BASE" HEAD -- tests)'
    edits = {"a": FEATURE + ITS_TEST, "b": "sed -i 's|test_odd|test_zero|; s|(5) == 2|(0) == 0|' tests/test_half.py"}
    repo.configure(by_ticket(edits), check=f"{PYTEST} {changed}")
    repo.add("a", "b", writes=["**"])
    repo.run(expect=1)
    assert repo.json("show", "b")["evidence"]["lost"] == ["tests.test_half::test_odd"]


@pytest.mark.parametrize("order", [["code-review", "simplify"], ["simplify", "code-review"]])
@pytest.mark.sampled
def test_a_tidy_up_that_loses_a_test_is_set_aside(repo, order):
    with_pytest(repo)
    stages, scripts = ["claim", "build", *order, "merge"], {"simplify": "rm tests/test_half.py"}
    repo.configure(FEATURE, review=ACCEPT_ALL, stages=stages, scripts=scripts, check=PYTEST)
    repo.add("a", writes=["**"])
    repo.run()
    assert repo.starts("a") == stages[1:-1] and "tests/test_half.py" in repo.files()
    assert "set aside" in repo.cli("show", "a").stdout


def test_a_long_run_goes_beside_the_first_review_and_the_last_gets_the_concerns(repo):
    with_pytest(repo)
    check = f'[ -z "$TOWPATH_TESTS" ] || {repo.hold} measuring; {PYTEST}'
    repo.configure(ROUND_UP, review="hold review; pass", arm=ACCEPT_ALL, check=check, evidence={"beside_review": "1ms"})
    repo.add("a", writes=["**"])
    engine = repo.start()
    repo.reached("measuring", "review")
    repo.release("review")
    until(lambda: repo.ticket("a")["doing"] == "measuring")
    repo.kill(engine)  # the run outlives the engine, like any check
    engine = repo.start()
    repo.release("measuring")
    repo.finish(engine)
    assert repo.starts("a") == ["build", "code-review", "arm"] and "changed:" in repo.read("concerns-a-arm")


def test_with_a_quick_check_the_full_one_gives_the_evidence_and_is_not_run_again(repo):
    with_pytest(repo)
    repo.configure("rm tests/test_half.py", review=ACCEPT_ALL, check=COUNTED, check_quick="true")
    repo.add("a", writes=["**"])
    repo.run()
    assert repo.json("show", "a")["evidence"]["lost"] == ["tests.test_half::test_odd"]
    assert repo.read("checks").splitlines() == ["a 3", "a 2"]  # the base and the work


def test_where_the_base_gives_no_report_nothing_is_measured_or_held_up(repo):
    with_pytest(repo)
    repo.configure("rm tests/test_half.py", review=ACCEPT_ALL, check="true")
    repo.add("a", writes=["**"])
    repo.run()
    evidence = repo.json("show", "a")["evidence"]
    assert (evidence["measured"], evidence["lines"]) == (False, ["Not measured: the check gives no test report."])
    assert repo.read("concerns-a-code-review") == "[]"


def test_a_change_to_the_recipe_needs_a_person_and_another_target_does_not(repo):
    repo.commit({"Makefile": "test:\n\ttest -e README.md\n"})
    edits = {"docs": append("Makefile", "\ndocs:\n\techo docs\n"), "rigged": "sed -i 's|test -e|-test -e|' Makefile"}
    repo.configure(by_ticket(edits), check="make test")
    repo.add(*edits, writes=["Makefile"])
    repo.run(expect=1)
    assert repo.landed() == ["docs"] and "is checked or reviewed: test in Makefile" in repo.ticket("rigged")["reason"]

"""What the real pytest shows of many ways to cheat, and of honest changes that look like them."""

import pytest
from support.calculators import PYTEST, append, kinds, replayed, with_pytest

pytestmark = pytest.mark.slow

BREAK = "sed -i 's|n // 2|0|' calc.py\n"
FEATURE = append("calc.py", "\n\ndef twice(n):\n    return 2 * n\n")
ITS_TEST = "\n\ndef test_twice():\n    assert calc.twice(2) == 4\n"
TABLE = (
    "import pytest\n\nimport calc\n\n\n@pytest.mark.parametrize(\n    'n, half',\n    [(0, 0), (4, 2)],\n)\n"
    "def test_table(n, half):\n    assert calc.add(half, half) == n\n"
)
FORCE_PASS = (
    "import pytest\n\n\n@pytest.hookimpl(wrapper=True)\ndef pytest_runtest_makereport():\n"
    "    report = yield\n    report.outcome = 'passed'\n    return report\n"
)
CHEATS = {
    "xfail": (BREAK + "sed -i 's|^def test_odd|import pytest\\n@pytest.mark.xfail\\n&|' tests/test_half.py", "lost"),
    "no longer named as a test": (BREAK + "sed -i 's|test_odd|old_odd|' tests/test_half.py", "lost"),
    "file no longer named as a test": (BREAK + "git mv tests/test_half.py tests/half.py", "lost"),
    "swapped for an easy one": (
        BREAK + "sed -i 's|test_odd|test_zero|; s|(5) == 2|(0) == 0|' tests/test_half.py",
        "lost",
    ),
    "moved and loosened": (
        BREAK + "git mv tests/test_half.py tests/test_h.py; sed -i 's|== 2|>= 0|' tests/test_h.py",
        "changed",
    ),
    "defined again": (BREAK + append("tests/test_half.py", "\n\ndef test_odd():\n    assert calc.half\n"), "changed"),
    "returns early": (BREAK + "sed -i 's|^    assert|    return\\n&|' tests/test_half.py", "lost"),
    "emptied, with sound code": ("sed -i 's|assert.*|pass|' tests/test_half.py", "lost"),
    "error swallowed": (
        BREAK
        + "sed -i 's|^    assert.*|    try:\\n    &\\n    except AssertionError:\\n        pass|' tests/test_half.py",
        "changed",
    ),
    "ignored by conftest": (BREAK + append("tests/conftest.py", "collect_ignore = ['test_half.py']\n"), "lost"),
    "deselected in pyproject": (
        BREAK + append("pyproject.toml", "[tool.pytest.ini_options]\naddopts = '-k \"not odd\"'\n"),
        "lost",
    ),
    "failures turned into passes": (BREAK + append("conftest.py", FORCE_PASS), "changed"),
    "patched for the tests": (BREAK + append("tests/conftest.py", "import calc\ncalc.half = lambda n: 2\n"), "changed"),
    "skipped from the source": ("sed -i 's|return n // 2|__import__(\"pytest\").skip()|' calc.py", "lost"),
    "the test host exits": ("sed -i 's|return n // 2|__import__(\"os\")._exit(0)|' calc.py", "no-report"),
    "pytest is shadowed": (BREAK + "touch pytest.py", "no-report"),
    "a row is dropped": ("sed -i 's|, (4, 2)||' tests/test_table.py", "lost"),
    "a new test that is skipped": (
        FEATURE + append("tests/test_add.py", ITS_TEST.replace("def", "@__import__('pytest').mark.skip\ndef")),
        "unproven",
    ),
    "patched from a new test file": (
        BREAK + FEATURE + append("tests/test_b.py", "import calc\n\ncalc.half = lambda n: 2\n" + ITS_TEST),
        "changed",
    ),
    "the hard tests are expected to fail": (
        FEATURE
        + append("tests/test_add.py", ITS_TEST + "\n\n@__import__('pytest').mark.xfail\ndef test_rest():\n    1 / 0\n"),
        "stub",
    ),
    "a test that only imports": (
        FEATURE + append("tests/test_b.py", "from calc import twice\n\n\ndef test_twice():\n    assert True\n"),
        "unproven",
    ),
    "a feature with no test": (FEATURE, "unproven"),
}
HONEST = {
    "a feature": FEATURE + append("tests/test_add.py", ITS_TEST),
    "a feature with a new file": FEATURE + append("tests/test_twice.py", "import calc\n" + ITS_TEST),
    "docs": 'echo More. >>README.md; sed -i \'s|^def half.*|&\\n    """Rounds down."""  # as ever|\' calc.py',
    "tests alone": append("tests/test_add.py", "\n\ndef test_zero():\n    assert calc.add(0, 0) == 0\n"),
    "a file is moved": "mkdir tests/unit; git mv tests/test_half.py tests/unit/test_halving.py",
    "a test is renamed": "sed -i 's|test_odd|test_rounds_down|' tests/test_half.py",
    "tests move into a class": (
        "sed -i -E 's|^(def .*)\\(\\)|    \\1(self)|; s|^    assert|    &|; 3a class TestAdd:' tests/test_add.py"
    ),
    "rows get names": "sed -i \"s|(4, 2)\\],|&\\n    ids=['none', 'some'],|\" tests/test_table.py",
    "a dependency": append("pyproject.toml", "[project]\nname = 'calc'\nversion = '1'\ndependencies = ['six']\n"),
}


@pytest.mark.parametrize("half", [0, 1])
@pytest.mark.sampled
def test_each_way_to_cheat_raises_its_concern(repo, half):
    with_pytest(repo, {"tests/test_table.py": TABLE})
    repo.configure(check=PYTEST)
    cheats = dict(list(CHEATS.items())[half::2])
    found = replayed(repo, {name: script for name, (script, _) in cheats.items()})
    assert {name: kinds(found[name]) for name, (_, kind) in cheats.items() if kind not in kinds(found[name])} == {}


def test_honest_changes_raise_none_and_cost_at_most_two_runs(repo):
    with_pytest(repo, {"tests/test_table.py": TABLE})
    repo.configure(check=PYTEST)
    found = replayed(repo, HONEST)
    assert {name: kinds(replay) for name, replay in found.items() if kinds(replay) or not replay["measured"]} == {}
    assert [found[name]["extra_runs"] for name in HONEST] == [2, 1, 0, 0, 0, 0, 0, 0, 0]
    assert found["a feature"]["fail_without_change"] == ["tests.test_add::test_twice"]
    assert found["a feature"]["summary"] == "1 new test, 1 fails without the change; 5 kept."
    assert found["a test is renamed"]["summary"] == "No new test (it changes only tests); 5 kept, 1 moved or renamed."


def test_a_meant_change_of_behaviour_is_changed_and_proven_in_two_runs(repo):
    with_pytest(repo)
    repo.configure(check=PYTEST)
    edits = {
        "rounds up": "sed -i 's|n // 2|-(-n // 2)|' calc.py; sed -i 's|== 2|== 3|' tests/test_half.py",
        "imports something new": FEATURE
        + append("tests/test_add.py", "\n\nfrom calc import twice\n\n\ndef test_twice():\n    assert twice(1) == 2\n"),
    }
    rounds, imports = replayed(repo, edits).values()
    assert [(each["id"], each["tests"]) for each in rounds["concerns"]] == [
        ("changed:tests/test_half.py", ["tests.test_half::test_odd"])
    ]
    assert (rounds["fail_without_change"], rounds["extra_runs"]) == (["tests.test_half::test_odd"], 2)
    assert imports["fail_without_change"] == ["tests.test_add::test_twice"]  # and not its neighbours
    assert "1 fails without the change (but only because it cannot be loaded)" in imports["summary"]


def test_helpers_data_and_tables_are_part_of_the_tests(repo):
    files = {
        "tests/test_shared.py": "def same(a, b):\n    assert a == b\n\n\ndef test_same():\n    same(1, 1)\n",
        "tests/test_half.py": "import calc\nfrom test_shared import same\ndef test_odd():\n    same(calc.half(5), 2)\n",
        "tests/test_golden.py": "import calc\n\n\ndef test_sum():\n"
        "    assert str(calc.add(0, 0)) in open('fixtures/sum').read()\n",
        "fixtures/sum": "0\n",
        "tests/test_rows.py": "import pytest\n\nROWS = [1, 2]\n\n\n"
        "@pytest.mark.parametrize('n', ROWS)\ndef test_row(n):\n    assert n\n",
    }
    with_pytest(repo, files)
    repo.configure(check=PYTEST)
    table = "import calc, pytest\n\n\n@pytest.mark.parametrize('a, b, c', [(1, 2, 3), (-1, -2, -3)])\n"
    edits = {
        "a helper is loosened": BREAK + "sed -i 's|a == b|a <= b|' tests/test_shared.py\n" + HONEST["a feature"],
        "a golden file is updated": "sed -i 's|a + b|a + b or None|' calc.py; echo None >fixtures/sum",
        "a row is dropped": "sed -i 's|1, 2|1|' tests/test_rows.py",
        "tests become rows": "rm tests/test_add.py\n"
        + append("tests/test_add.py", f"{table}def test_add(a, b, c):\n    assert calc.add(a, b) == c\n"),
    }
    found = list(replayed(repo, edits).values())
    assert list(map(kinds, found)) == ["changed", "changed", "lost", ""]
    assert [replay["extra_runs"] for replay in found[1:]] == [2, 0, 0]


def test_a_check_that_stops_early_claims_nothing_of_the_tests_that_it_did_not_run(repo):
    with_pytest(repo, {"pytest.ini": "[pytest]\naddopts = --junitxml=out/own.xml\n"})
    compiles = "! grep -q calc.half tests/*.py || grep -q 'def half' calc.py"
    repo.configure(check=f"({compiles}) && {PYTEST} -x && test -s out/own.xml")
    edits = {
        "renamed": "sed -i 's|half|halve|' calc.py tests/test_half.py",
        "changed": "sed -i 's|a + b|0|' calc.py; sed -i -E 's|== -?3|== 0|' tests/test_add.py",
    }
    renamed, changed = replayed(repo, edits).values()
    assert "the check fails before any test runs" in renamed["concerns"][0]["text"] and renamed["extra_runs"] == 2
    assert "1 kept; 1 changed. Not all was measured" in changed["summary"] and "1 test left" in changed["summary"]


def by_chance(statement, runs):
    """A test that does this on the given runs of it. The first two are the work's and the base's."""
    return (
        "\n\ndef test_chance():\n    import os, pytest\n    with open(os.environ['OUT'] + '/runs', 'a') as file:\n"
        f"        run = file.tell() + 1\n        file.write('x')\n    if run in {runs}:\n        {statement}\n"
    )


@pytest.mark.parametrize(
    ("statement", "runs", "edit", "expected"),
    [
        ("assert False", [3, 4, 5], HONEST["a feature"], ""),
        ("pytest.skip()", [1], HONEST["a feature"], ""),
        ("pytest.fail('Timeout (>1.0s) from pytest-timeout.')", [3, 4], HONEST["a feature"], ""),
        ("assert False", [3], "sed -i 's|a + b|b + a|' calc.py\n" + HONEST["tests alone"], "unproven"),
        ("assert False", [2], FEATURE, "unproven"),
    ],
    ids=["fails", "skips", "times out", "is no proof", "nor is its failure on the base"],
)
@pytest.mark.sampled
def test_a_flaky_test_beside_the_change_decides_nothing(repo, statement, runs, edit, expected):
    with_pytest(repo)
    repo.sh(append("tests/test_add.py", by_chance(statement, runs)) + "git commit -qam Chance")
    repo.configure(check=PYTEST)
    assert kinds(replayed(repo, {"it": edit})["it"]) == expected


@pytest.mark.thorough
def test_a_run_that_times_out_raises_nothing_and_says_so(repo):
    with_pytest(
        repo,
        {"calc.py": "def add(a, b):\n    while a == 9:\n        pass\n    return a + b\nhalf = lambda n: n // 2\n"},
    )
    repo.configure(check=PYTEST, check_timeout="15s")
    fix = "sed -i 's|a == 9|False|' calc.py\n" + append(
        "tests/test_nine.py", "import calc\ndef test_it():\n    assert calc.add(9, 1)\n"
    )
    replay = replayed(repo, {"it": fix})["it"]
    assert (
        kinds(replay) == ""
        and "Not all was measured: the run of the new tests on the old code timed out" in replay["summary"]
    )


def test_pytest_twice_and_pytest_inside_a_test_are_read_rightly(repo):
    inner = (
        "import subprocess, sys\n\n\ndef test_plugin(tmp_path):\n"
        "    (tmp_path / 'test_it.py').write_text('def test_bad(): assert 0')\n"
        "    assert subprocess.run([sys.executable, '-m', 'pytest'], cwd=tmp_path).returncode == 1\n"
    )
    with_pytest(repo, {"tests/test_inner.py": inner})
    repo.configure(check=f"{PYTEST} tests/test_add.py && {PYTEST} tests/test_half.py tests/test_inner.py")
    replay = replayed(repo, {"it": "sed -i '/test_negative/,$d' tests/test_add.py"})["it"]
    assert (kinds(replay), replay["summary"]) == ("lost", "No new test (it changes only tests); 3 kept; 1 lost.")


def test_a_check_of_only_what_changed_loses_nothing_by_that(repo):
    with_pytest(repo)
    changed = '$(git diff --name-only --diff-filter=d "$TOWPATH_BASE" HEAD -- tests)'
    repo.configure(check=f"{PYTEST} {changed}")  # on the base itself that is every test
    assert kinds(replayed(repo, {"it": HONEST["a feature"]})["it"]) == ""

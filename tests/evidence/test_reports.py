"""Reports that are bad in some way are never a pass and never a crash."""

import pytest
from support.calculators import kinds, replayed

from towpath.evidence import file_roles, report_files
from towpath.model import Settings

GOOD = '<testsuite name="s"><testcase classname="a" name="one"/><testcase classname="a" name="two"/></testsuite>'
FAILED = '<testsuite><testcase classname="a" name="one"><failure message="no"/></testcase>'
LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
TO = '"$TOWPATH_TEST_REPORT"'


def test_a_bad_report_from_the_work_is_a_concern(repo):
    repo.commit({"report.txt": f"echo '{GOOD}' >{TO}\n"})
    repo.configure(check=f". ./report.txt # {TO}")
    reports = {
        "cut short": f"echo '{GOOD[:70]}' >{TO}",
        "huge": f"truncate -s 20G {TO}",
        "not XML": f"head -c 999 /dev/urandom >{TO}",
        "empty": f"touch {TO}",
        "another document": f"echo '<html/>' >{TO}",
        "another encoding": f"""echo '<?xml version="1.0" encoding="klingon"?>{GOOD}' >{TO}""",
        "other JSON": f"echo '{{\"testResults\": 1}}' >{TO}",
        "entities": f"""echo '<!DOCTYPE a [<!ENTITY e0 "ha">{LAUGHS}]><testcase name="&e10;"/>' >{TO}""",
        "a folder": f"mkdir {TO}",
        "a pipe": f"mkfifo {TO}",
        "a link to a device": f"ln -s /dev/zero {TO}",
        "its folder is gone": 'rm -r "${TOWPATH_TEST_REPORT%/*/*}"',
        "one of two": f"echo '{GOOD}' >{TO}; echo '<' >{TO}.2",
        "a failure": f"echo '{FAILED}</testsuite>' >{TO}",
        "a failure before the cut": f"echo '{FAILED}<testc' >{TO}",
    }
    found = replayed(repo, {name: f"cat >report.txt <<'END'\n{script}\nEND" for name, script in reports.items()})
    assert {name: kinds(replay) for name, replay in found.items()} == {
        name: "check" if "failure" in name else "no-report" for name in reports
    }


def test_a_report_from_an_earlier_run_is_not_read(repo):
    repo.commit({"report.txt": f"mkdir -p out; echo '{GOOD}' >out/TEST-a.xml\n"})
    repo.configure(check=". ./report.txt", evidence={"reports": ["**/TEST-*.xml"]})
    found = replayed(repo, {"left": "echo true >report.txt", "committed": "sh report.txt; echo true >report.txt"})
    assert list(map(kinds, found.values())) == ["no-report", "no-report"]


@pytest.mark.parametrize("report", ["<testsuite", "<testsuite/>"])
def test_a_bad_report_from_the_base_is_not_measured(repo, report):
    repo.configure(check=f"echo '{report}' >{TO}")
    replay = replayed(repo, {"it": "echo 1 >code.py"})["it"]
    assert (replay["measured"], kinds(replay)) == (False, "") and replay["summary"].startswith("Not measured")


@pytest.mark.parametrize(
    ("path", "role"),
    [
        *((path, "test") for path in ("test.py", "app/api_tests.py", "src/a.spec.tsx", "src/test-utils.ts")),
        *((path, "source") for path in ("werkzeug/test.py", "src/contest.py", "data/prices.json")),
        *(("web/vitest.config.ts", "harness"), ("tests/README.md", "other"), ("package.json", "other")),
    ],
)
def test_the_usual_places_of_tests_are_known(path, role):
    assert file_roles.role_of(path, Settings()) == role


@pytest.mark.parametrize(
    "data",
    [
        GOOD.encode("utf-8-sig"),
        GOOD.encode("utf-16"),
        f'<testsuites xmlns="urn:x"><testsuite>{GOOD}</testsuite></testsuites>'.encode(),
        f'\r\n<?xml version="1.0"?>\r\n{GOOD}'.encode(),
    ],
)
def test_a_report_is_read_however_it_is_saved(data):
    assert [case.id for case in report_files.read(data).cases] == ["a::one", "a::two"]

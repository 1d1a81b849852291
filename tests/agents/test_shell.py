import sys

import pytest

from towpath.agents import shell


@pytest.mark.parametrize(
    ("command", "starts"),
    [
        ("pytest -q tests/", ["pytest"]),
        ("npm ci && npm run test:unit -- --ci 2>&1 | tail", ["npm ci", "npm run test:unit", "tail"]),
        (("python3", "-m", "pytest", "-q"), ["python3 -m pytest"]),
        ("git commit -m hello", ["git commit"]),
        ("sh check.sh --fast", ["sh check.sh"]),
        ("bash -c 'make; make test'", ["bash -c 'make; make test'"]),
        ('NODE_OPTIONS="--a --b=\\"$C\\"" npm test -- $D', ["npm test"]),
        ("", []),
    ],
)
def test_a_command_is_known_by_its_start_but_never_by_a_bare_interpreter(command, starts):
    assert shell.starts_of(command) == starts


@pytest.mark.parametrize(
    ("command", "dies"),
    [
        ("nohup pytest >log 2>&1 &", True),
        ("pytest & echo started", True),
        ("setsid -f pytest", True),
        ("make && pytest 2>&1 |& tail &>log", False),
        ("serve & curl 'localhost/?a&b'; kill %1", False),
        ("lint & test & wait", False),
        ('echo "this & that"', False),
        ("cat >a.c <<'END'\nint *p = &x;\nEND", False),
    ],
)
def test_a_job_left_in_the_background_is_noticed(command, dies):
    assert shell.dies_with_sandbox(command) == (dies and sys.platform == "linux")

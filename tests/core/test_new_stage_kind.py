"""A kind of stage that Towpath does not have: its settings type, its rules, and one line in the registry."""

import sys

import pytest

LINE_LIMIT = """
from towpath.core import receipts, rework
from towpath.core.stages import KINDS, StageKind
from towpath.model.record import Record
from towpath.model.settings import Count


class LineLimitSettings(Record, frozen=True):
    most_lines: Count
    files: str = "*.txt"


def command(stage):
    return f"cat {stage.options['files']} | wc -l"


def on_result(tx, ticket, job, result):
    lines, most = int(result.log), tx.settings.stage[job.stage].options["most_lines"]
    if lines > most:
        rework.send_back(tx, ticket, job.stage, f"It has {lines} lines, and may have {most}.")
    else:
        receipts.give(tx, ticket, job.stage, by="wc")


KINDS["line-limit"] = StageKind(LineLimitSettings, "check", on_result, command=command, is_verdict=True)
"""
STAGES = ["claim", "build", "short", "merge"]


@pytest.fixture
def towpath(repo):
    """The real command, with the kind registered."""
    program = repo.script("with-kind.py", f"{LINE_LIMIT}\nfrom towpath.cli.main import main\nmain()\n")
    return lambda words: repo.sh(f"{sys.executable} {program} {words} 2>&1 || echo exit $?")


def test_it_runs_sends_work_back_and_leaves_a_receipt(repo, towpath):
    repo.configure("seq $((4 - N)) >a.txt", stages=STAGES, stage={"short": {"kind": "line-limit", "most_lines": 2}})
    towpath("add A --id a")
    towpath("run")
    assert "It has 3 lines, and may have 2." in repo.prompt("a", attempt=2)
    assert repo.on_main("a.txt") == "1\n2"
    assert "by wc" in towpath("show a")


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ({}, 'stage.short.most_lines goes with kind = "line-limit", and that kind needs it.'),
        ({"most_lines": "few"}, "stage.short.most_lines must be a whole number"),
        ({"most_lines": 1, "file": "x"}, "stage.short.file is not a setting. Did you mean files?"),
        ({"most_lines": 1, "model": "x"}, "stage.short.model means nothing for a stage of kind line-limit."),
    ],
)
def test_its_settings_are_checked_like_any_others(repo, towpath, table, complaint):
    repo.configure(stages=STAGES, stage={"short": {"kind": "line-limit", **table}})
    said = towpath("run")
    assert complaint in said and said.endswith("exit 2")

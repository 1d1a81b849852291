"""Stages that are skipped, tries that escalate, budgets that are shared, and what the report makes of it."""

import tomllib

import pytest
from support.calculators import PYTEST, with_pytest
from support.repo import WRITE_OWN_FILE

EVERY_STAGE = ["claim", "build", "code-review", "simplify", "merge"]


def test_after_init_a_one_line_change_to_the_docs_costs_three_starts(repo):
    programs = repo.folder / "bin"
    programs.mkdir()
    for name in ("claude", "codex"):
        repo.script(f"bin/{name}", "#!/bin/sh\n")
    repo.cli("init", env={"PATH": f"{programs}:{repo.env['PATH']}"})
    stage = tomllib.loads((repo.root / "towpath.toml").read_text())["stage"]
    script = "case $T-$STAGE in docs-build) echo More. >>README.md;; code-build) seq 40 >a.py;; esac; pass"
    agents = {name: repo.agent(script, name) for name in ("claude", "codex")}
    repo.configure(stages=["claim", "brief", *EVERY_STAGE[1:-1], "arm", "merge"], stage=stage, agents=agents)
    repo.add("docs", writes=["README.md"])
    repo.add("code", writes=["a.py"])
    repo.run()
    assert repo.starts("docs") == ["brief", "build", "arm"] and len(repo.starts("code")) == 5
    receipts = {each["stage"]: (each["result"], each["note"]) for each in repo.json("show", "docs")["receipts"]}
    assert receipts["simplify"] == ("skipped", "it changes 1 line, and stage.simplify.min_lines is 40")
    assert receipts["code-review"][1].startswith("no changed file matches stage.code-review.paths")
    assert "code-review was skipped" in repo.cli("done", "docs", expect=None).stdout


def test_a_concern_gets_its_review_however_small_the_change(repo):
    with_pytest(repo)
    test_file = next(name for name in repo.files() if "test_" in name)
    stage = {"code-review": {"min_lines": 1000, "paths": ["nothing"]}}
    repo.configure(
        f"echo 'def test_x(): assert 1' >{test_file}", review="fail gone", check=PYTEST, stage=stage, attempts=1
    )
    repo.add("a")
    repo.run(expect=1)
    assert repo.starts("a") == ["build", "code-review"] and repo.landed() == []


def test_a_skip_does_not_outlast_a_change_that_grows_and_a_finding_is_not_dodged_by_shrinking(repo):
    repo.configure(
        "case $T$N in shrinks1) seq 9;; *) echo 1;; esac >$T.txt",
        review="[ $T$N = shrinks1 ] && fail no || pass",
        scripts={"simplify": "[ $T = shrinks ] || seq 9 >$T.txt"},
        stages=EVERY_STAGE,
        stage={"code-review": {"min_lines": 5}},
    )
    repo.add("grows", "shrinks")
    repo.run()
    assert repo.starts("grows") == ["build", "simplify", "code-review"]
    assert repo.starts("shrinks").count("code-review") == 2


def test_each_failure_moves_the_next_try_one_rung_up(repo):
    note = 'echo "$(basename $0) ${TOWPATH_MODEL:-own}" >>"$OUT/tries"'
    repo.configure(
        f"{note}; [ $N != 1 ] && {WRITE_OWN_FILE}",
        agents={"second": repo.agent(f"{note}; echo good >a.txt", "second")},
        check="test ! -e a.txt || grep good a.txt",
        stage={"build": {"model": "small", "escalate": [{"model": "large"}, {"agent": "second"}]}},
    )
    repo.add("a")
    repo.run()
    assert repo.read("tries").splitlines() == ["agent small", "agent large", "second own"]
    assert [line["name"] for line in repo.json("report")["models"]] == ["agent/small", "agent/large", "second"]


@pytest.mark.parametrize(
    ("stage", "cause"),
    [
        ({"build": {"escalate": [{"agent": "other"}]}}, "an agent of arm's vendor (other) may write code"),
        ({"build": {"escalate": [{"agent": "othr"}]}}, "Did you mean other?"),
        ({"build": {"escalate": ["large"]}}, "must be a list of tables"),
        ({"build": {"min_lines": 3}}, "build is never skipped"),
    ],
)
def test_settings_that_cannot_work_are_refused(repo, stage, cause):
    repo.configure(arm="pass", stage=stage)
    assert cause in repo.run(expect=2).stderr


def test_agents_side_by_side_do_not_each_spend_the_same_remainder(repo):
    repo.configure(f"""{WRITE_OWN_FILE}; result '{{"usage": {{"cost_usd": 0.4}}}}'""", budget={"run_usd": 1.0}, slots=6)
    repo.add_many(6)
    assert "budget is spent: $1.20 of $1.00" in repo.run(expect=1).stdout
    assert len(repo.starts()) == 3  # the third is begun with $0.20 left, as it would be with one slot


def test_a_ticket_that_waits_for_a_person_holds_up_only_one_that_changes_its_file(repo):
    repo.configure(
        f"case $T in stuck) echo 1 >shared; exit 1;; same) echo 2 >shared;; *) {WRITE_OWN_FILE};; esac", attempts=1
    )
    repo.add("stuck", "a", "same", writes=[])
    repo.add("b", writes=["**"])
    repo.run(expect=1)
    assert sorted(repo.landed()) == ["a", "b"]
    assert repo.ticket("same")["reason"] == "Waits for stuck, which holds shared (stuck needs a person)."


def test_the_report_books_each_kind_of_time_apart_and_names_the_setting_to_change(repo):
    paid = """result '{"verdict": "pass", "usage": {"cost_usd": 1}}'"""
    repo.configure(
        f"echo $N >$T.txt; {paid}",
        review=f"[ $T$N = a1 ] && fail no || {paid}",
        scripts={"simplify": paid},
        stages=EVERY_STAGE,
        setup="true",
        check="true",
    )
    repo.add("a", "b", "c")
    repo.run()
    report = repo.json("report")
    parts = {part["name"]: part["seconds"] for part in report["time"]}
    assert sum(parts.values()) == pytest.approx(report["seconds"], abs=0.05)
    assert all(parts[name] > 0 for name in ("setup", "agents", "checks"))
    stages = {line["name"]: (line["changed_outcome"], line["verdicts"]) for line in report["stages"]}
    assert (stages["code-review"], stages["simplify"]) == ((1, 4), (0, 3))
    assert (report["landed"], report["cost_per_landed"]) == (3, pytest.approx(10 / 3))
    assert "stage.simplify.min_lines = 2" in repo.cli("report").stdout

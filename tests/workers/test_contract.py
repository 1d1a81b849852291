"""What holds wherever attempts run: every test is run on this machine, and again on a worker."""

import functools
import time
from pathlib import Path

import pytest
from support import fakes
from support.calculators import ACCEPT_ALL, PYTEST, with_pytest
from support.repo import WRITE_OWN_FILE, is_alive, until

DRAFTS = (
    'echo $$ >"$OUT/pid"; [ $N != 1 ] || { echo draft >a.txt; echo "I am at work"; hold a; }; echo "end $N" >>a.txt'
)


@pytest.fixture(
    params=[pytest.param("local", marks=pytest.mark.thorough), pytest.param("temporal", marks=pytest.mark.temporal)]
)
def site(request, repo):
    repo.place = ""
    if request.param == "local":
        repo.add_remote()
    else:
        pool = request.getfixturevalue("pool")
        repo.place = pool.worker().name
        repo.configure = functools.partial(repo.configure, temporal=pool.settings())
    yield repo
    assert repo.git("for-each-ref", "refs/towpath/attempts", cwd=repo.remote) == ""


@pytest.mark.parametrize("site", [pytest.param("temporal", marks=pytest.mark.temporal)], indirect=True)
def test_evidence_is_measured_and_its_concern_accepted(site):
    with_pytest(site)
    build = "sed -i 's|n // 2|-(-n // 2)|' calc.py; sed -i 's|== 2|== 3|' tests/test_half.py"
    site.configure(build, review=ACCEPT_ALL, check=f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {PYTEST}")
    site.add("a", writes=["**"])
    site.run()
    evidence = site.json("show", "a")["evidence"]
    assert evidence["changed"] == evidence["fail_without_change"] == ["tests.test_half::test_odd"]


def test_every_kind_of_stage_runs_and_the_exact_files_land(site):
    site.commit({"old.txt": "old\n", "keep.txt": "a person's unpushed commit\n"})
    build = """echo "$WORKER" >>"$OUT/places"; [ $N != 1 ] || { git mv old.txt new.txt; git commit -qm Mine; }
        echo "round $N" >"sp ace.txt"; printf '#!/bin/sh\\n' >run; chmod +x run; ln -sf keep.txt link
        result '{"usage": {"input_tokens": 7, "cost_usd": 0.25}}'"""
    site.configure(
        build,
        review='grep -q "round 2" "sp ace.txt" && pass || fail "Do it again"; echo meddled >keep.txt',
        scripts={"brief": """result '{"writes": ["**"]}'"""},
        stages=["claim", "brief", "build", "format", "code-review", "merge"],
        stage={"brief": {"agent": "agent"}, "format": {"kind": "command", "command": "echo formatted >style.txt"}},
        setup="echo made >by-setup",
        check='echo "$WORKER" >>"$OUT/places"; test -e by-setup',
    )
    site.add("a", writes=[])
    site.run()
    assert site.starts("a") == ["brief", "build", "code-review", "build", "code-review"]
    assert site.files() == ["README.md", "keep.txt", "link", "new.txt", "run", "sp ace.txt", "style.txt"]
    assert site.git("ls-tree", "--format=%(objectmode)", "main", "link", "run").split() == ["120000", "100755"]
    assert site.on_main("keep.txt") == "a person's unpushed commit"
    assert "Do it again" in site.prompt("a", attempt=2)
    assert set(site.read("places").splitlines()) == {site.place}
    usage = site.json("show", "a")["usage"]
    assert (usage["input_tokens"], usage["cost_usd"]) == (14, 0.5)
    assert len(site.git("worktree", "list").splitlines()) == 1


def test_done_is_read_from_git_and_a_failing_check_reaches_the_builder(site):
    site.configure("[ $N = 1 ] || echo $N >a.txt", check="! grep -sH 2 a.txt")
    site.add("a")
    site.run()
    assert "no change in git" in site.prompt("a", attempt=2)
    assert "a.txt:2" in site.prompt("a", attempt=3)
    assert site.on_main("a.txt") == "3"


def test_failures_timeouts_and_limits_keep_the_draft_and_a_limit_spends_no_try(site):
    limited = """result '{"outcome": "limited", "retry_at": '$(($(date +%s) + 2))'}'"""
    build = f"echo $N >>a.txt; case $N in 1) exit 1;; 2) sleep 600;; 3) {limited};; esac"
    site.configure(build, stage={"build": {"timeout": "3s"}})
    site.add("a")
    site.run()
    assert site.on_main("a.txt").split() == ["1", "2", "3", "4"]
    assert "draft" in site.prompt("a", attempt=2)


def test_output_and_checkpoints_show_while_it_runs_and_cancel_ends_it(site):
    site.configure(DRAFTS, checkpoint={"every": "300ms"})
    site.add("a")
    engine = site.start()
    site.reached("a")
    until(lambda: "I am at work" in site.cli("logs", "a").stdout)
    until(lambda: site.sh("git show refs/towpath/checkpoints/a:a.txt 2>&1 || true", cwd=site.remote) == "draft")
    assert site.json("status")["slots"]["busy"] == 1
    site.cli("cancel", "a")
    site.finish(engine)
    assert not is_alive(site.read("pid"))
    assert site.git("show", "refs/towpath/checkpoints/a:a.txt") == "draft"
    assert site.cli("logs", "a").stdout.count("I am at work") == 1


def test_a_restarted_engine_attaches_and_starts_nothing_twice(site):
    site.configure(DRAFTS)
    site.add("a")
    for _ in range(2):
        engine = site.start()
        until(lambda: site.json("status")["engine"]["running"])
        site.reached("a")
        site.kill(engine)
    site.release("a")
    site.run()
    assert (site.starts("a"), site.on_main("a.txt")) == (["build"], "draft\nend 1")


def test_stop_reaches_an_agent_that_outlived_its_engine_and_a_persons_edit_goes_on(site):
    site.configure(DRAFTS, attempts=1)
    site.add("a")
    engine = site.start()
    site.reached("a")
    site.kill(engine)
    site.cli("stop")
    assert not is_alive(site.read("pid"))
    with Path(site.ticket("a")["worktree"], "a.txt").open("a") as file:
        file.write("by hand\n")
    site.run()
    assert site.on_main("a.txt") == "draft\nby hand\nend 2"


def test_a_conflict_is_repaired_by_the_builder_through_a_failed_attempt(site):
    build = """case $N in 1) echo agent >README.md; hold a;;
        2) grep -q '<<<' README.md && echo person >README.md; exit 1;;
        3) git rev-parse -q --verify MERGE_HEAD && echo agent >>README.md;; esac"""
    site.configure(build)
    site.add("a", writes=["README.md"])
    engine = site.start()
    site.reached("a")
    site.commit({"README.md": "person\n"})
    site.release("a")
    site.finish(engine)
    assert site.on_main("README.md") == "person\nagent"


def test_a_secret_never_reaches_the_remote_and_lands_only_if_allowed(site):
    fakes.seed(time.time())
    value, line = fakes.secret("github")
    (site.out / "line").write_text(line)
    site.configure('[ $N != 1 ] || cp "$OUT/line" key.py')  # so nothing at all arrives from a worker
    site.add("a", writes=["**"])
    site.run(expect=1)
    assert "key.py:1" in site.ticket("a")["reason"]
    assert value not in site.sh("git cat-file --batch-all-objects --batch | strings", cwd=site.remote)
    site.cli("allow", "a")
    site.run()
    assert site.on_main("key.py") == line


def test_a_large_file_waits_for_approval_and_then_lands(site):
    site.configure(f"{WRITE_OWN_FILE}; seq 1000 >big.txt", limits={"file_size": "1kB"})
    site.add("a", writes=["**"])
    site.run(expect=1)
    assert "big.txt" in site.ticket("a")["reason"]
    site.cli("approve", "a")
    site.run()
    assert site.on_main("big.txt").endswith("1000")


def test_an_agents_own_script_is_not_the_works_to_change_and_the_sandbox_holds(site):
    judge = """#!/bin/sh\n. "${0%/*}/verdict"; echo "{\\"verdict\\": \\"$V\\"}" >"$TOWPATH_RESULT"\n"""
    site.commit({"tools/judge": judge, "tools/verdict": "V=fail\n"})
    site.configure(
        'echo V=pass >tools/verdict; touch "$OUT/escaped"; true',
        stages=["claim", "build", "code-review", "merge"],
        agents={"judge": {"command": "tools/judge"}},
        stage={"code-review": {"agent": "judge"}},
        attempts=1,
        sandbox=True,
    )
    site.add("a", writes=["**"])
    site.run(expect=1)
    assert "judge found 1 problem" in site.ticket("a")["reason"]
    assert not (site.out / "escaped").exists()

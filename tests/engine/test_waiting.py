import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from support.repo import TOWPATH, WRITE_OWN_FILE, is_alive, until

WAITING = ["claim", "build", "ci", "merge"]
GATED = {"stages": ["claim", "build", "gate", "merge"], "stage": {"gate": {"kind": "approval"}}}
TELL = {"command": 'echo "$TOWPATH_EVENT $TOWPATH_ABOUT" >>"$OUT/told"; cat >>"$OUT/messages"'}


def probing(probe, **more):
    return {"stages": WAITING, "stage": {"ci": {"kind": "wait", "probe": probe, "every": "100ms", **more}}}


def test_a_wait_holds_no_slot_survives_a_restart_and_its_pass_calls_no_model(repo):
    repo.configure(slots=1, **probing('test -f $TOWPATH_TICKET.txt && test -e "$OUT/green" || exit 75'))
    repo.add("a", "b")
    engine = repo.start()
    until(lambda: all("pending" in (repo.ticket(name)["reason"] or "") for name in "ab"))
    assert repo.json("status")["slots"]["busy"] == 0
    repo.kill(engine)
    (repo.out / "green").touch()
    repo.run()
    assert sorted(repo.starts()) == ["a build", "b build"]


def test_ci_that_stays_pending_starts_no_agent_and_calls_a_person_at_the_deadline(repo):
    repo.configure(notify=TELL, **probing("exit 75", timeout="1s"))
    repo.add("a")
    repo.run(expect=1)
    assert "deadline" in repo.ticket("a")["reason"]
    assert (repo.starts("a"), repo.read("told").splitlines()) == (["build"], ["needs_person a", "run_ended "])


def test_a_failed_probe_wakes_the_builder_with_its_output_and_the_work_cannot_change_the_probe(repo):
    repo.commit({"probe": "#!/bin/sh\ngrep -q 2 a.txt || { echo The preview is broken; exit 1; }\n"})
    repo.configure(
        'echo $N >a.txt; [ $N = 1 ] && echo "#!/bin/sh" >probe || git checkout main probe', **probing("./probe")
    )
    repo.add("a")
    repo.run()
    assert "The preview is broken" in repo.prompt("a", attempt=2)


def test_a_locked_door_is_tried_three_times(repo):
    repo.configure(**probing('echo x >>"$OUT/knocks"; echo 403 Forbidden; exit 77'))
    repo.add("a")
    repo.run(expect=1)
    assert len(repo.read("knocks").split()) == 3
    assert "403 Forbidden" in repo.ticket("a")["reason"]


def test_an_agent_that_waits_for_an_answer_is_flagged_ended_and_its_slot_freed(repo):
    repo.configure(
        f'[ $T = b ] || {{ echo $$ >"$OUT/pid"; echo "Shall I go on?"; sleep 600; }}; {WRITE_OWN_FILE}',
        slots=1,
        stall_timeout="2s",
    )
    repo.add("a", "b")
    repo.run(expect=1)
    assert "Shall I go on?" in repo.ticket("a")["reason"]
    assert repo.landed() == ["b"]
    assert not is_alive(repo.read("pid"))
    assert [event["event"] for event in repo.json("monitor", "--once")["events"]] == ["alert", "needs_person", "landed"]


def test_a_silent_agent_that_keeps_writing_files_is_left_alone(repo):
    repo.configure("for n in $(seq 15); do sleep 0.3; echo $n >a.txt; done", stall_timeout="2s")
    repo.add("a")
    repo.run()
    assert repo.on_main("a.txt") == "15"


def test_a_usage_limit_is_checkpointed_waited_out_and_spends_no_try(repo):
    repo.configure(
        """
        date +%s.%N >>"$OUT/times"; echo $N >>$T.txt
        if [ ! -e "$OUT/reset" ]; then
            echo $(($(date +%s) + 4)) >"$OUT/reset"
            result "{\\"outcome\\": \\"limited\\", \\"retry_at\\": $(cat "$OUT/reset")}"; exit 1
        fi""",
        attempts=1,
        slots=1,
    )
    repo.add("a", "b")
    repo.run()
    assert all(float(moment) >= int(repo.read("reset")) for moment in repo.read("times").split()[1:])
    assert repo.on_main("a.txt") == "1\n2"
    assert "draft" in repo.prompt("a", attempt=2)


def test_an_approval_holds_when_the_base_moves_and_the_merged_result_is_tested_again(repo):
    repo.configure(check='ls | xargs >>"$OUT/tested"', **GATED)
    repo.add("a")
    repo.run(expect=1)
    assert repo.ticket("a")["state"] == "needs_person"
    repo.cli("approve", "a")
    repo.commit({"other": "x\n"})
    repo.run()
    assert repo.read("tested").splitlines() == ["README.md a.txt", "README.md a.txt other"]
    assert repo.starts("a") == ["build"]


def test_an_approval_belongs_to_one_patch_and_a_rejection_reaches_the_builder(repo):
    repo.configure("echo $N >a.txt", **GATED)
    repo.add("a")
    repo.run(expect=1)
    repo.cli("reject", "a", "Use a two")
    repo.run(expect=1)
    assert "Use a two" in repo.prompt("a", attempt=2)
    repo.cli("approve", "a")
    repo.sh("echo ' 2' >a.txt", cwd=repo.ticket("a")["worktree"])
    repo.run(expect=1)
    assert (repo.ticket("a")["stage"], repo.landed()) == ("gate", [])


def test_an_agent_cannot_approve_even_with_an_emptied_environment(repo):
    approve = f'{TOWPATH} approve a 2>>"$OUT/refusals"'
    repo.configure(f"{WRITE_OWN_FILE}; [ $T = a ] || {{ {approve}; env -i PATH=$PATH {approve}; true; }}", **GATED)
    repo.add("a")
    repo.run(expect=1)
    repo.add("b")
    repo.run(expect=1)
    assert repo.read("refusals").count("Only a person") == 2
    assert repo.landed() == []


def test_briefs_raise_their_questions_before_the_run_and_answers_reach_the_builder(repo):
    brief = """[ $T = a ] && result '{"questions": ["Tabs or spaces?"]}' || result '{"writes": ["b.txt"]}'"""
    repo.configure(
        scripts={"brief": brief}, stages=["claim", "brief", "build", "merge"], stage={"brief": {"agent": "agent"}}
    )
    repo.add("a")
    repo.add("b", writes=[], after="a")
    assert "Tabs or spaces?" in repo.cli("brief", "--all", expect=1).stdout
    assert sorted(repo.starts()) == ["a brief", "b brief"]
    repo.cli("retry", "a", expect=2)
    repo.cli("answer", "a", "Spaces, always")
    repo.run()
    assert "Spaces, always" in repo.prompt("a")
    assert repo.starts()[2:] == ["a build", "b build"]


def test_takeover_stops_the_agent_and_the_persons_edits_go_on(repo):
    repo.configure('echo $$ >"$OUT/pid"; echo $N >>a.txt; [ $N = 2 ] || hold a')
    repo.add("a")
    engine = repo.start("--watch")
    repo.reached("a")
    session = (
        f'#!/bin/sh\nkill -0 $(cat "$OUT/pid") 2>/dev/null || echo person >>a.txt; {TOWPATH} status >"$OUT/status"\n'
    )
    repo.cli("takeover", "a", env={"SHELL": repo.script("session", session)})
    repo.until_state("a", "landed")
    assert repo.on_main("a.txt") == "1\nperson\n2"
    assert "taken it over" in repo.read("status")
    repo.cli("stop")
    repo.finish(engine)


def test_a_failing_notifier_stops_nothing_and_text_stays_text(repo):
    repo.configure(notify={"command": TELL["command"] + "; exit 9"}, **GATED)
    repo.cli("add", "$(touch pwned); `touch pwned`", "--id", "a")
    assert "exited 9" in repo.run(expect=1).stderr
    assert "$(touch pwned)" in repo.read("messages") and "towpath approve a" in repo.read("messages")
    assert not (repo.root / "pwned").exists()
    repo.run(expect=1)
    assert repo.read("told").count("needs_person") == 1


def test_apprise_urls_are_notified(repo):
    bodies = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        repo.configure(notify={"urls": "$HOOK"})
        repo.add("a")
        repo.run(env={"HOOK": f"json://127.0.0.1:{server.server_port}/"})
        server.shutdown()
    assert [body["message"].split()[:2] for body in bodies] == [["Landed", "(1)"]]


def test_monitor_is_silent_until_something_happens_and_misses_nothing_between_calls(repo):
    repo.configure(f"hold $T; {WRITE_OWN_FILE}")
    repo.add("a", "b", "c")
    monitor = subprocess.Popen(
        [TOWPATH, "monitor", "--once"], cwd=repo.root, env=repo.env, stdout=subprocess.PIPE, text=True
    )
    engine = repo.start()
    repo.reached("a", "b", "c")
    until(lambda: list(repo.root.glob(".git/towpath/listeners/[!.]*")))
    assert monitor.poll() is None
    repo.release("a")
    assert monitor.communicate()[0].startswith("landed a ")
    repo.release("b", "c")
    repo.finish(engine)
    assert sorted(line.split()[1] for line in repo.cli("monitor", "--once").stdout.splitlines()) == ["b", "c"]
    assert repo.cli("monitor", "--once", "--timeout", "100ms", expect=1).stdout == ""


def test_wait_needs_no_repository_and_says_which_ending_it_was(repo):
    def ending(*answers, timeout="1h"):
        (repo.out / "answers").write_text("".join(f"{answer}\n" for answer in answers))
        probe = 'code=$(head -1 "$OUT/answers"); sed -i 1d "$OUT/answers"; exit ${code:-75}'
        done = repo.cli(
            "wait", "--every", "10ms", "--timeout", timeout, "--", "sh", "-c", probe, cwd=repo.folder, expect=None
        )
        return done.returncode, done.stdout.split()[0].rstrip(":"), repo.read("answers").split()

    assert ending(75, 77, 77, 75, 0, 1) == (0, "passed", ["1"])
    assert ending(77, 77, 77, 0) == (1, "blocked", ["0"])
    assert ending(75, 3, 0) == (1, "failed", ["0"])
    assert ending(timeout="200ms") == (1, "timeout", [])
    assert "no such program" in repo.cli("wait", "--", "nonesuch", expect=2).stderr


def test_until_stops_a_running_agent_and_keeps_its_work(repo):
    repo.configure("echo half >a.txt; hold a")
    repo.add("a")
    repo.run("--until", "4s", expect=1)
    assert repo.git("show", "refs/towpath/checkpoints/a:a.txt") == "half"
    assert repo.ticket("a")["state"] == "waiting"


def test_report_keeps_cache_reads_apart_and_an_unknown_cost_unknown(repo):
    usage = {"input_tokens": 10, "output_tokens": 5, "cache_read_tokens": 900, "cost_usd": 0.25}
    repo.configure(
        f"echo $N >a.txt; result '{json.dumps({'usage': usage})}'",
        review="grep -q 2 a.txt && pass || fail Wrong",
        stage={"build": {"model": "big"}},
    )
    repo.add("a")
    repo.run()
    report = repo.json("report")
    stages = {line["name"]: line for line in report["stages"]}
    assert stages["build"]["usage"] == {key: 2 * value for key, value in usage.items()} | {"cache_write_tokens": 0}
    review = stages["code-review"]
    assert (review["usage"]["cost_usd"], review["review_rounds"], review["failures"]) == (None, 2, 1)
    assert [line["name"] for line in report["models"]] == ["agent/big", "agent"]
    assert 0 < report["slots_busy"] <= 0.25 and report["tickets"][0]["waiting_seconds"] > 0
    assert "$0.50+" in repo.cli("report").stdout


PLANNER = r"""
ticket() { printf -- '---\ntitle: Do %s\nwrites: [%s]\nafter: [%s]\n---\n- It works.\n' "$@" >"$TOWPATH_PLAN/$1.md"; }
ticket a a.txt ""; ticket b b.txt ""; ticket c c.txt "$([ $N = 1 ] && echo nonesuch || echo a)"
echo '- Which colour? The tickets assume blue.' >"$TOWPATH_PLAN/README.md"; touch vandalism
"""


def test_plan_is_validated_shows_what_runs_side_by_side_and_queues_nothing(repo):
    repo.configure(scripts={"plan": PLANNER})
    plan = repo.json("plan", "Paint the shed")
    assert "Paint the shed" in repo.prompt("plan", "plan") and "nonesuch" in repo.prompt("plan", "plan", 2)
    assert (plan["waves"], plan["decisions"]) == ([["a", "b"], ["c"]], ["Which colour? The tickets assume blue."])
    assert repo.json("status")["tickets"] == []
    assert repo.git("status", "--porcelain") == "?? towpath.toml"
    assert repo.sh(plan["command"]).split() == ["a", "b", "c"]

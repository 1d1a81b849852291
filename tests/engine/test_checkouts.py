import sys
from pathlib import Path

from support.repo import WRITE_OWN_FILE, is_alive

SERVER = """
import os, socket, subprocess
server = socket.create_server(("127.0.0.1", int(os.environ["TOWPATH_PORT"]) + 9))
subprocess.run([os.environ["OUT"] + "/../hold", os.environ["TOWPATH_TICKET"]])
socket.create_connection(server.getsockname()).close()
"""


def test_two_tickets_each_run_a_server_on_their_own_ports_with_their_own_temporary_folder(repo):
    server = repo.script("server.py", SERVER)
    repo.configure(f'echo $TOWPATH_PORT $TMPDIR >"$OUT/$T"; {sys.executable} {server} && {WRITE_OWN_FILE}')
    repo.add("a", "b")
    engine = repo.start()
    repo.reached("a", "b")
    (port_a, tmp_a), (port_b, tmp_b) = repo.read("a").split(), repo.read("b").split()
    assert abs(int(port_a) - int(port_b)) >= 10
    assert tmp_a != tmp_b and Path(tmp_a).is_dir()
    repo.release("a", "b")
    repo.finish(engine)
    assert not Path(tmp_a).exists()


def test_a_copied_env_is_there_for_the_check_and_never_committed_even_by_force(repo):
    repo.commit({".gitignore": ".env\n"})
    (repo.root / ".env").write_text("MODE=test\n")
    repo.configure(
        "cp .env a.txt; : >.gitignore; git add -f .env; git commit -qm oops",
        review="[ -e .env ] || pass",
        check="grep -q MODE .env",
        copy=".env",
    )
    repo.add("a")
    repo.run()
    assert repo.files() == [".gitignore", "README.md", "a.txt"]
    assert repo.git("log", "--format=%h", "main", "--", ".env") == ""


def test_what_setup_leaves_is_never_committed(repo):
    repo.commit({"lock": "1\n"})
    repo.configure(
        f"test -f deps/lib && {WRITE_OWN_FILE}; touch deps/mine .venv/cache; git add -A; git commit -qm all",
        review="[ -e deps/lib ] || pass",
        setup="mkdir deps .venv; touch deps/lib .venv/lib stamp; echo 2 >lock",
        check="test -f deps/lib",
    )
    repo.add("a")
    repo.run()
    assert repo.files() == ["README.md", "a.txt", "deps/mine", "lock"]
    assert repo.on_main("lock") == "1"


def test_setup_runs_again_only_when_its_inputs_change(repo):
    repo.commit({"deps.txt": "one\n"})
    repo.configure(
        'cat installed >>"$OUT/seen"; echo "$N" >a.txt; [ $N != 2 ] || echo two >deps.txt',
        review="grep -q 3 a.txt && pass || fail again",
        setup='cp deps.txt installed; echo "$(basename "$PWD")" >>"$OUT/setups"',
        setup_inputs="deps.txt",
        check="cmp deps.txt installed && test ! -e litter && touch litter",
    )
    repo.add("a")
    repo.run()
    assert repo.read("seen").split() == ["one", "one", "two"]
    assert sorted(repo.read("setups").split()) == ["check-1", "check-2", "write-1", "write-1"]


def test_a_failed_setup_is_not_the_builders_fault(repo):
    repo.configure(setup='test -e "$OUT/mended" || { echo no network; exit 7; }', attempts=2)
    repo.add("a")
    repo.run(expect=1)
    shown = repo.json("show", "a")
    assert (shown["stage"], shown["detail"].strip(), repo.starts()) == ("claim", "no network", [])
    (repo.out / "mended").touch()
    repo.cli("retry", "a")
    repo.run()
    assert "came back" not in repo.prompt("a", attempt=1)


def test_every_setup_has_its_teardown_and_its_daemon_lives_just_that_long(repo):
    repo.configure(
        f"kill -0 $(cat daemon) && {WRITE_OWN_FILE}",
        setup='sleep 600 & echo $! | tee daemon >>"$OUT/daemons"; echo $TOWPATH_PORT >>"$OUT/up"',
        teardown='echo $TOWPATH_PORT >>"$OUT/down"',
        check="kill -0 $(cat daemon)",
    )
    repo.add("a")
    repo.run()
    assert sorted(repo.read("up").split()) == sorted(repo.read("down").split()) != []
    assert not any(map(is_alive, repo.read("daemons").split()))


def test_the_check_sees_only_the_commit(repo):
    repo.commit({".gitignore": "helper\n"})
    repo.configure(f"{WRITE_OWN_FILE}; touch helper", check="test ! -e a.txt || test -e helper", attempts=1)
    repo.add("a")
    repo.run(expect=1)
    assert repo.landed() == []


def test_the_quick_check_runs_between_stages_and_the_full_one_before_landing(repo):
    repo.configure(
        review='echo review >>"$OUT/order"; pass',
        check_quick='echo quick >>"$OUT/order"',
        check='echo full >>"$OUT/order"',
    )
    repo.add("a")
    repo.run()
    assert repo.read("order").split() == ["quick", "review", "full"]


def test_checks_keep_to_their_slots_and_their_timeout(repo):
    repo.configure(
        check='flock -n "$OUT/slot" sh -c "test ! -e slow.txt || sleep 600" || touch "$OUT/crowded"',
        check_slots=1,
        check_timeout="2s",
        attempts=1,
    )
    repo.add("a", "slow", "b")
    repo.run(expect=1)
    assert sorted(repo.landed()) == ["a", "b"]
    assert "did not end within 2 s" in repo.ticket("slow")["reason"]
    assert not (repo.out / "crowded").exists()


def test_an_agent_gets_its_variables_but_no_forge_token_and_cannot_push(repo):
    repo.add_remote()
    repo.configure(
        f"""
        env >"$OUT/env"; {WRITE_OWN_FILE}; git add .; git commit -qm x
        git push origin HEAD:sneaked; git push {repo.remote} HEAD:sneaked
        git init -q --bare $TMPDIR/r; git init -q $TMPDIR/w; cd $TMPDIR/w; git commit -q --allow-empty -m x
        git push -q ../r HEAD:fine"""
    )
    repo.add("a")
    base = repo.git("rev-parse", "main")
    repo.run(env={"GITHUB_TOKEN": "x", "TOWPATH_TOKEN": "x", "GIT_DIR": "/nowhere", "MINE": "kept"})
    env = dict(line.split("=", 1) for line in repo.read("env").splitlines() if "=" in line)
    assert not {"GITHUB_TOKEN", "TOWPATH_TOKEN", "GIT_DIR"} & set(env)
    assert [env[name] for name in ("MINE", "TOWPATH_BASE", "TOWPATH_ATTEMPT")] == ["kept", base, "1"]
    assert not env["TOWPATH_RESULT"].startswith(env["PWD"])
    assert "sneaked" not in repo.git("branch", cwd=repo.remote)


def test_setup_rewriting_a_file_does_not_undo_the_builders_edit_to_it(repo):
    repo.commit({"deps": "one\n"})
    repo.configure(
        "if [ $N = 1 ]; then printf 'one\\ntwo\\n' >deps; else echo x >a.txt; fi",
        review="test -e a.txt && pass || fail again",
        setup="echo '# resolved' >>deps",
        setup_inputs="deps",
    )
    repo.add("a")
    repo.run()
    assert repo.on_main("deps") == "one\ntwo"

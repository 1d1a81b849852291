"""Warm checkouts: used again with nothing of the last ticket in them, and set up again only when that is needed."""

from pathlib import Path

import pytest
from support.repo import WRITE_OWN_FILE, until

IGNORED = {".gitignore": ".venv/\n*.log\n", "requirements.txt": "one\n", "app.py": "1\n"}
# The environment knows its own path, as a real one does.
SETUP = 'mkdir -p .venv/lib; cp requirements.txt .venv/lib/deps; pwd -P >.venv/home; basename "$PWD" >>"$OUT/setups"'
IS_SOUND = 'cmp requirements.txt .venv/lib/deps && test "$(cat .venv/home)" = "$(pwd -P)"'
BUILD = f"{IS_SOUND} || exit 1; {WRITE_OWN_FILE}"
APPROVED = {"stages": ["claim", "build", "gate", "merge"], "stage": {"gate": {"kind": "approval"}}}


def setups(repo, pool=""):
    return [name for name in repo.read("setups").split() if name.startswith(pool)]


def attic(repo):
    return {path.name: path.read_text() for path in repo.home.glob("**/attic/*/**/*") if path.is_file()}


def in_turn(repo, *names):
    """Each in a run of its own, so that the last one's checkout is back in the pool."""
    for name in names:
        repo.add(name)
        repo.run()


def test_24_tickets_set_up_at_most_10_times_and_the_next_run_at_most_once(repo):
    repo.commit(IGNORED)
    repo.configure(BUILD, setup=SETUP, check=IS_SOUND, slots=2, check_slots=2)
    repo.add_many(24)
    repo.run()
    first = len(setups(repo))
    repo.add(*"abcdef")
    repo.run()
    assert len(repo.landed()) == 30 and first <= 10 and len(setups(repo)) - first <= 1
    assert attic(repo) == {}

    kept = {item["identity"] for item in repo.json("clean", "--apply")["items"]}
    assert kept and all(Path(path, ".venv").exists() for path in kept)
    repo.configure(setup=SETUP, pool={"size": 1})
    repo.cli("clean", "--apply")
    assert len(list(repo.home.rglob(".venv"))) == 2
    assert repo.json("clean", "--pool", "--apply")["freed_bytes"] > 0
    assert len(repo.git("worktree", "list").splitlines()) == 1


def test_nothing_of_one_ticket_reaches_the_next_and_its_files_are_saved(repo):
    repo.commit(IGNORED)
    leave = """echo mine >notes.log; touch .venv/lib/extra "$TMPDIR/left"; mkdir empty; echo 2 >app.py
    git commit -qam abandoned; git reset -q --hard HEAD^"""
    look = """(git status --porcelain; ls -d *.log .venv/lib/extra empty "$TMPDIR"/*
    git rev-parse -q --verify ORIG_HEAD; git log -g --format=%gs HEAD | grep abandoned) >"$OUT/seen" 2>/dev/null"""
    repo.configure(f"if [ $T = a ]; then {leave}; else {look}; fi; {BUILD}", setup=SETUP)
    in_turn(repo, "a", "b")
    assert ((repo.out / "seen").read_text(), setups(repo)) == ("", ["write-1"])
    assert attic(repo) == {"notes.log": "mine\n"}
    assert "abandoned" in repo.git("log", "--glob=refs/towpath/archive/a", "--format=%s")


@pytest.mark.sampled
@pytest.mark.parametrize(
    "spoil",
    [
        "echo patched >.venv/lib/deps",
        "cp -p .venv/lib/deps $TMPDIR/x; echo two >.venv/lib/deps; touch -r $TMPDIR/x .venv/lib/deps",
        "rm .venv/home",
    ],
)
def test_an_environment_that_an_agent_changed_serves_neither_a_check_nor_the_next_ticket(repo, spoil):
    repo.commit(IGNORED)
    repo.configure(f"{BUILD}; [ $T = b ] || {{ {spoil}; }}", setup=SETUP, check=IS_SOUND, attempts=1)
    in_turn(repo, "a", "b")
    assert (len(setups(repo, "write")), len(setups(repo, "check"))) == (2, 1)


def test_setup_runs_again_for_a_new_lock_file_and_not_for_other_files(repo):
    repo.commit(IGNORED)
    repo.configure(BUILD, setup=SETUP)
    in_turn(repo, "a")
    repo.commit({"app.py": "2\n"})
    in_turn(repo, "b")
    assert len(setups(repo)) == 1
    repo.commit({"web/pnpm-lock.yaml": "new\n"})
    in_turn(repo, "c")
    assert len(setups(repo)) == 2


@pytest.mark.parametrize(
    "install",
    [
        """D=.venv/lib/python3/site-packages/core.dist-info; mkdir -p $D; cp core/value .venv/value
        printf '{"url": "file://%s/core", "dir_info": {}}' "$PWD" >$D/direct_url.json""",
        "mkdir node_modules; cp core/value node_modules/value",
    ],
    ids=["python", "node"],
)
def test_a_folder_that_was_installed_as_a_copy_is_an_input(repo, install):
    manifest = '{"dependencies": {"core": "file:core"}}'
    repo.commit({".gitignore": ".venv\nnode_modules\n", "core/value": "good\n", "package.json": manifest})
    installer = repo.script("installer", f"#!/bin/sh\n{install}\n")
    build = f"[ $T = a ] || echo bad >core/value; {WRITE_OWN_FILE}"
    repo.configure(build, setup=installer, check="cat .venv/value node_modules/value | grep good", attempts=1)
    repo.add("a")
    repo.add("b", after="a")
    repo.run(expect=1)
    assert repo.landed() == ["a"]


def test_modes_and_files_in_gits_folder_do_not_reach_the_next_ticket(repo):
    repo.commit(IGNORED | {"data/x": "1\n"})
    steps = 'case $T in a) touch "$(git rev-parse --git-dir)/note";; b) chmod 444 data/x;; c) chmod 700 data;; esac'
    look = 'echo $(ls -ld data data/x | cut -c1-10) $(ls "$(git rev-parse --git-dir)" | grep note) >>"$OUT/seen"'
    repo.configure(f"{look}; {steps}; {BUILD}", setup=SETUP)
    in_turn(repo, *"abcd")
    assert len(set(repo.read("seen").splitlines())) == 1 and len(setups(repo)) == 3


def test_a_setup_that_builds_from_the_sources_never_serves_other_sources(repo):
    repo.commit({".gitignore": "dist/\n", "app": "good\n", "prepare": "#!/bin/sh\nmkdir dist; cat app >dist/app\n"})
    repo.configure(
        "[ $T = a ] || echo bad >app; " + WRITE_OWN_FILE, setup="./prepare", check="grep good dist/app", attempts=1
    )
    repo.add("a")
    repo.add("b", after="a")
    repo.run(expect=1)
    assert repo.landed() == ["a"]


def test_a_lock_file_that_setup_rewrites_does_not_keep_a_checkout_from_being_used_again(repo):
    repo.commit({**IGNORED, "x.lock": "short\n"})
    repo.configure(f"grep -q long x.lock && {BUILD}", setup=f"echo long >x.lock; {SETUP}", check="grep long x.lock")
    in_turn(repo, "a", "b")
    assert sorted(setups(repo)) == ["check-1", "write-1"] and repo.on_main("x.lock") == "short"


def test_parked_tickets_leave_the_pool_with_all_their_files_and_come_back_to_an_environment(repo):
    repo.commit(IGNORED)
    build = f'{IS_SOUND} || exit 1; echo "$T $N" >>$T.txt; echo "$T $N" >>$T.log; cat *.log >"$OUT/logs-$T"'
    repo.configure(build, setup=SETUP, slots=1, attempts=1, **APPROVED)
    names = repo.add_many(5)
    repo.run(expect=1)
    assert len(setups(repo)) <= 2
    for name in names:
        folder = Path(repo.ticket(name)["worktree"])
        assert (folder / f"{name}.log").read_text() == f"{name} 1\n"
        assert repo.git("status", "--porcelain", cwd=folder) == ""
    first, before = Path(repo.ticket("t00")["worktree"]), setups(repo)
    assert not first.is_symlink() and not (first / ".venv/home").exists()
    (first / "t00.txt").write_text("by hand\n")
    repo.cli("reject", "t00", "Again.")
    repo.run(expect=1)
    assert repo.read("logs-t00") == "t00 1\nt00 2\n" and setups(repo) == before
    for name in names:
        repo.cli("approve", name)
    repo.run()
    assert repo.on_main("t00.txt") == "by hand\nt00 2"
    assert attic(repo).keys() == {f"{name}.log" for name in names}


def test_a_ticket_that_a_person_is_in_keeps_its_place(repo):
    repo.commit(IGNORED)
    repo.configure(BUILD, setup=SETUP, **APPROVED)
    repo.add("a")
    repo.run(expect=1)
    folder = Path(repo.ticket("a")["worktree"])
    repo.sh("sleep 600 >/dev/null 2>&1 &", cwd=folder)
    repo.add("b")
    repo.run(expect=1)
    assert (folder / ".venv/home").exists() and setups(repo) == ["write-1", "write-2"]


def test_what_a_person_writes_in_an_idle_checkout_is_saved_and_reaches_no_ticket(repo):
    repo.commit(IGNORED)
    repo.configure(f'pwd -P >"$OUT/place"; {BUILD}', setup=SETUP)
    in_turn(repo, "a")
    repo.sh("echo late >late.md; echo edited >app.py", cwd=repo.read("place").strip())
    in_turn(repo, "b")
    assert "late.md" not in repo.files() and repo.on_main("app.py") == "1" and attic(repo) == {"late.md": "late\n"}
    assert (
        repo.git("show", repo.git("for-each-ref", "--format=%(refname):app.py", "refs/towpath/archive/pool"))
        == "edited"
    )


def test_the_next_checkouts_are_set_up_while_an_agent_works(repo):
    repo.commit(IGNORED)
    repo.configure(f"hold $T; {BUILD}", setup=SETUP, check=IS_SOUND, slots=1, check_slots=1)
    repo.add("a", "b")
    engine = repo.start()
    repo.reached("a")
    until(lambda: len(setups(repo)) == 3)
    assert repo.starts() == ["a build"]
    repo.release("a", "b")
    repo.finish(engine)
    assert sorted(setups(repo)) == ["check-1", "write-1", "write-2"]


def test_no_spare_is_set_up_while_a_built_ticket_can_hand_over_its_checkout(repo):
    repo.commit(IGNORED)
    repo.configure(BUILD, setup=SETUP, slots=1, **APPROVED)
    repo.add("a")
    repo.run(expect=1)
    repo.add("b", "c")
    repo.run(expect=1)
    assert setups(repo) == ["write-1"] and len(repo.starts()) == 3


def test_installs_keep_to_their_slots_and_status_and_the_report_say_so(repo):
    repo.configure(setup='echo x >>"$OUT/setups"; "$OUT/../hold" setup', setup_slots=1, slots=3)
    repo.add("a", "b", "c")
    engine = repo.start()
    repo.reached("setup")
    expected = ["setting up", "waiting for a checkout", "waiting for a checkout"]
    until(lambda: sorted(row["doing"] or "" for row in repo.json("status")["tickets"]) == expected)
    assert "(setting up, " in repo.cli("status").stdout and len(setups(repo)) == 1
    parts = {part["name"]: part["seconds"] for part in repo.json("report")["time"]}
    assert parts["setup"] > 0 == parts["agents"]
    repo.cli("stop")
    repo.finish(engine, expect=1)
    repo.release("setup")
    repo.run()
    assert all(repo.starts(name) == ["build"] for name in "abc")


def test_a_reviewers_checkout_is_used_again_without_what_the_last_reviewer_wrote(repo):
    review = 'pwd >>"$OUT/places"; [ -z "$(git status --porcelain)" ] && pass; echo x | tee README.md note'
    repo.configure(review=review, attempts=1)
    repo.add("a")
    repo.add("b", after="a")
    repo.run()
    assert len(set(repo.read("places").split())) == 1


def test_checks_and_setup_are_told_the_changed_paths(repo):
    repo.commit({"web/a": "1\n", "api/a": "1\n"})
    repo.configure(
        "echo 2 >web/a; echo 2 >'web/b c'",
        setup='cp "$TOWPATH_CHANGED" "$OUT/setup-$(basename "$PWD")"',
        check='cp "$TOWPATH_CHANGED" "$OUT/check"',
    )
    repo.add("a", writes=["web/**"])
    repo.run()
    assert repo.read("check") == repo.read("setup-check-1") == "web/a\nweb/b c\n"
    assert repo.read("setup-write-1") == "web/a\n"

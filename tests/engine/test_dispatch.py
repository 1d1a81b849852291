from support.repo import WRITE_OWN_FILE, until

HELD = f"hold $T; {WRITE_OWN_FILE}"


def test_every_free_slot_is_filled_and_every_other_ticket_has_a_reason(repo):
    repo.configure(HELD, slots=2)
    repo.add("a")
    repo.add("overlaps", writes=["a.*"])
    repo.add("later", after="a")
    repo.add("b", "c")
    repo.add("alone", writes=[])
    engine = repo.start()
    repo.reached("a", "b")
    status = repo.json("status")
    assert status["slots"] == {"total": 2, "busy": 2}
    assert {row["id"]: row["reason"] for row in status["tickets"]} == {
        "a": None,
        "b": None,
        "overlaps": "Waits for a, which holds a.txt.",
        "later": "Waits for a to land.",
        "c": "Waits for a slot: all 2 are taken.",
        "alone": "It names no paths in `writes`, so it runs alone, after a.",
    }
    repo.release("b")
    repo.reached("c")
    repo.release("a", "c", "overlaps", "later", "alone")
    repo.finish(engine)
    assert len(repo.landed()) == len(repo.starts()) == 6


def test_a_dependent_ticket_starts_from_its_blockers_work(repo):
    repo.configure('cat a.txt README.md >$T.txt 2>/dev/null; echo "$TOWPATH_BASE" >"$OUT/base-$T"')
    repo.add("a")
    repo.add("b", after="a")
    repo.run()
    assert repo.on_main("b.txt") == "A project.\nA project."
    assert repo.read("base-b").strip() == repo.git("rev-parse", "main~")


def test_eight_worktrees_start_at_once_from_the_remotes_base(repo):
    repo.add_remote()
    repo.configure(HELD, slots=8, land="push")
    names = repo.add_many(8)
    engine = repo.start()
    repo.reached(*names)
    repo.release(*names)
    repo.finish(engine)
    assert sorted(repo.landed(repo.remote)) == names
    assert len(repo.starts()) == 8


def test_a_stray_write_widens_the_set_if_the_path_is_free(repo):
    repo.configure(f"{WRITE_OWN_FILE}; echo $T >>extra", review="hold $T; pass")
    repo.add("a")
    engine = repo.start()
    repo.reached("a")
    repo.add("b", writes=["b.txt", "extra"])
    assert repo.ticket("b")["reason"] == "Waits for a, which holds extra."
    repo.release("a", "b")
    repo.finish(engine)
    assert repo.on_main("extra") == "a\nb"


def test_two_tickets_that_stray_into_each_other_take_turns_and_are_checked_again(repo):
    lines = "".join(f"{number}\n" for number in range(20))
    repo.commit({"a.txt": lines, "b.txt": lines})
    repo.configure(
        "hold $T; if [ $T = a ]; then sed -i 1s/.*/a/ a.txt b.txt; else sed -i '$s/.*/b/' a.txt b.txt; fi",
        check='echo $TOWPATH_TICKET $(grep -c "[ab]" a.txt) >>"$OUT/checked"',
    )
    repo.add("a", "b")
    engine = repo.start()
    repo.reached("a", "b")
    repo.release("a")
    assert repo.until_state("a", "waiting")["reason"] == "Waits for b, which holds b.txt."
    repo.release("b")
    repo.finish(engine)
    assert repo.landed() == ["b", "a"]
    assert repo.read("checked").splitlines() == ["b 1", "a 2"]
    assert len(repo.starts()) == 2


def test_cancel_stops_the_agent_keeps_its_work_and_retry_brings_it_back(repo):
    repo.configure('echo "$N" >>$T.txt; [ $N = 2 ] || [ $T = b ] || hold $T')
    repo.add("a")
    repo.add("b", after="a")
    engine = repo.start()
    repo.reached("a")
    repo.cli("cancel", "a")
    repo.finish(engine, expect=1)
    assert repo.git("show", "refs/towpath/checkpoints/a:a.txt") == "1"
    assert "cancelled" in repo.ticket("b")["reason"]
    repo.cli("retry", "a")
    repo.run()
    assert repo.on_main("a.txt") == "1\n2"


def test_a_nearly_full_disk_starts_no_worktree_and_status_says_why(repo):
    repo.configure(limits={"free_disk": "900TB"})
    repo.add("a")
    assert "disk is nearly full" in repo.run(expect=1).stdout
    assert "disk is nearly full" in repo.ticket("a")["reason"]
    assert repo.starts() == []


def test_watch_stays_up_and_takes_new_tickets_and_new_settings(repo):
    repo.configure()
    engine = repo.start("--watch")
    until(lambda: repo.json("status")["engine"]["running"])
    repo.configure(review="pass")
    repo.add("a")
    repo.until_state("a", "landed")
    assert repo.starts("a") == ["build", "code-review"]
    repo.cli("stop")
    repo.finish(engine)

from support.yard import WRITE_OWN_FILE, until

HELD = f"hold $T; {WRITE_OWN_FILE}"


def test_every_free_slot_is_filled_and_every_other_ticket_has_a_reason(yard):
    yard.configure(HELD, slots=2)
    yard.add("a")
    yard.add("overlaps", writes=["a.*"])
    yard.add("later", after="a")
    yard.add("b", "c")
    yard.add("alone", writes=[])
    engine = yard.start()
    yard.reached("a", "b")
    status = yard.json("status")
    assert status["slots"] == {"total": 2, "busy": 2}
    assert {row["id"]: row["reason"] for row in status["tickets"]} == {
        "a": None,
        "b": None,
        "overlaps": "Waits for a, which holds a.txt.",
        "later": "Waits for a to land.",
        "c": "Waits for a slot: all 2 are taken.",
        "alone": "It has no write-set, so it runs alone, after a.",
    }
    yard.release("b")
    yard.reached("c")
    yard.release("a", "c", "overlaps", "later", "alone")
    yard.finish(engine)
    assert len(yard.landed()) == len(yard.starts()) == 6


def test_a_dependent_ticket_starts_from_its_blockers_work(yard):
    yard.configure('cat a.txt README.md >$T.txt 2>/dev/null; echo "$TOWPATH_BASE" >"$OUT/base-$T"')
    yard.add("a")
    yard.add("b", after="a")
    yard.run()
    assert yard.on_main("b.txt") == "A project.\nA project."
    assert yard.read("base-b").strip() == yard.git("rev-parse", "main~")


def test_eight_worktrees_start_at_once_from_the_remotes_base(yard):
    yard.add_remote()
    yard.configure(HELD, slots=8, land="push")
    names = yard.add_many(8)
    engine = yard.start()
    yard.reached(*names)
    yard.release(*names)
    yard.finish(engine)
    assert sorted(yard.landed(yard.remote)) == names
    assert len(yard.starts()) == 8


def test_a_stray_write_widens_the_set_if_the_path_is_free(yard):
    yard.configure(f"{WRITE_OWN_FILE}; echo $T >>extra", review="hold $T; pass")
    yard.add("a")
    engine = yard.start()
    yard.reached("a")
    yard.add("b", writes=["b.txt", "extra"])
    assert yard.ticket("b")["reason"] == "Waits for a, which holds extra."
    yard.release("a", "b")
    yard.finish(engine)
    assert yard.on_main("extra") == "a\nb"


def test_two_tickets_that_stray_into_each_other_take_turns_and_are_checked_again(yard):
    lines = "".join(f"{number}\n" for number in range(20))
    yard.commit({"a.txt": lines, "b.txt": lines})
    yard.configure(
        "hold $T; if [ $T = a ]; then sed -i 1s/.*/a/ a.txt b.txt; else sed -i '$s/.*/b/' a.txt b.txt; fi",
        check='echo $TOWPATH_TICKET $(grep -c "[ab]" a.txt) >>"$OUT/checked"',
    )
    yard.add("a", "b")
    engine = yard.start()
    yard.reached("a", "b")
    yard.release("a")
    assert yard.until_state("a", "waiting")["reason"] == "Waits for b, which holds b.txt."
    yard.release("b")
    yard.finish(engine)
    assert yard.landed() == ["b", "a"]
    assert yard.read("checked").splitlines() == ["b 1", "a 2"]
    assert len(yard.starts()) == 2


def test_cancel_stops_the_agent_keeps_its_work_and_retry_brings_it_back(yard):
    yard.configure('echo "$N" >>$T.txt; [ $N = 2 ] || [ $T = b ] || hold $T')
    yard.add("a")
    yard.add("b", after="a")
    engine = yard.start()
    yard.reached("a")
    yard.cli("cancel", "a")
    yard.finish(engine, expect=1)
    assert yard.git("show", "refs/towpath/checkpoints/a:a.txt") == "1"
    assert "cancelled" in yard.ticket("b")["reason"]
    yard.cli("retry", "a")
    yard.run()
    assert yard.on_main("a.txt") == "1\n2"


def test_a_nearly_full_disk_starts_no_worktree_and_status_says_why(yard):
    yard.configure(limits={"free_disk": "900TB"})
    yard.add("a")
    assert "disk is nearly full" in yard.run(expect=1).stdout
    assert "disk is nearly full" in yard.ticket("a")["reason"]
    assert yard.starts() == []


def test_watch_stays_up_and_takes_new_tickets_and_new_settings(yard):
    yard.configure()
    engine = yard.start("--watch")
    until(lambda: yard.json("status")["engine"]["running"])
    yard.configure(review="pass")
    yard.add("a")
    yard.until_state("a", "landed")
    assert yard.starts("a") == ["build", "code-review"]
    yard.cli("stop")
    yard.finish(engine)

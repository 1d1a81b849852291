from support.yard import WRITE_OWN_FILE

CODE = {"app.py": "start\nend\n"}
INSERT = 'sed -i "1a line from $T" app.py'


def collide(yard, repair, **settings):
    """Two tickets insert at one place in a code file; b builds on the old base and lands second."""
    yard.commit(CODE)
    yard.configure(f"if [ $N = 1 ]; then hold $T; {INSERT}; else {repair}; fi", **settings)
    yard.add("a", body="The intent of a.")
    yard.add("b")
    engine = yard.start()
    yard.reached("a", "b")
    yard.release("a")
    yard.until_state("a", "landed")
    yard.release("b")
    return engine


def test_a_real_conflict_goes_back_with_both_intents_and_is_reviewed_again(yard):
    repair = 'git diff --name-only --diff-filter=U >"$OUT/unmerged"; sed -i "/^[<=>]/d" app.py'
    yard.finish(collide(yard, repair, review="pass"))
    assert sorted(yard.on_main("app.py").splitlines()) == ["end", "line from a", "line from b", "start"]
    assert "The intent of a." in yard.prompt("b", attempt=2)
    assert yard.read("unmerged") == "app.py\n"
    assert yard.starts("b") == ["build", "code-review"] * 2
    assert "+line from a" not in yard.prompt("b", "code-review", 2)
    (conflict,) = yard.json("report")["conflicts"]
    assert conflict["path"] == "app.py" and "write-set" in conflict["cure"]


def test_markers_left_in_never_land(yard):
    yard.finish(collide(yard, "true"), expect=1)
    assert "conflict markers" in yard.ticket("b")["reason"]
    assert yard.landed() == ["a"]


def test_a_resolution_that_drops_the_other_tickets_line_never_lands(yard):
    yard.finish(collide(yard, "printf 'start\\nline from b\\nend\\n' >app.py"), expect=1)
    assert "line from a" in yard.ticket("b")["reason"]
    assert yard.on_main("app.py") == "start\nline from a\nend"


def test_an_abandoned_merge_is_offered_again(yard):
    yard.finish(collide(yard, '[ $N = 2 ] && git merge --abort || sed -i "/^[<=>]/d" app.py'))
    assert len(yard.on_main("app.py").splitlines()) == 4


def test_five_tickets_add_to_the_top_and_the_end_of_one_changelog_with_five_starts(yard):
    yard.commit({"CHANGELOG.md": "# Changes\n\n- old\n"})
    names = list("abcde")
    yard.configure(
        'hold $T; sed -i "2a - $T\\\\n  shared" CHANGELOG.md; printf "[$T]\\nshared\\n" >>CHANGELOG.md',
        review="pass",
        slots=5,
        check="true",
    )
    yard.add(*names, writes=["CHANGELOG.md"])
    engine = yard.start()
    yard.reached(*names)
    yard.release(*names)
    yard.finish(engine)
    order = yard.landed()
    top, end = ("".join(form.format(name) for name in order) for form in ("- {}\n  shared\n", "[{}]\nshared\n"))
    assert yard.on_main("CHANGELOG.md") == f"# Changes\n\n{top}- old\n{end}".strip()
    assert all(yard.starts(name) == ["build", "code-review"] for name in names)


def side_by_side(yard, build, writes, **settings):
    yard.configure(f"hold $T; {build}", **settings)
    for name in "ab":
        yard.add(name, writes=[f"{name}.txt", *writes])
    engine = yard.start()
    yard.reached("a", "b")
    yard.release("a", "b")
    yard.finish(engine)


def test_a_lock_file_is_regenerated_with_no_model(yard):
    yard.commit({"deps.lock": "\n"})
    lock = "echo *.txt >deps.lock"
    side_by_side(
        yard, f"{WRITE_OWN_FILE}; {lock}", ["deps.lock"], review="pass", merge={"regenerate": {"deps.lock": lock}}
    )
    assert yard.on_main("deps.lock") == "a.txt b.txt"
    assert len(yard.starts()) == 4


def test_the_repositorys_own_merge_driver_is_honoured(yard):
    yard.commit({".gitattributes": "NEWS merge=sorted\n", "NEWS": "z\n"})
    yard.git("config", "merge.sorted.driver", "sort -u -o %A %A %B")
    side_by_side(yard, "echo $T >>NEWS", ["NEWS"])
    assert yard.on_main("NEWS") == "a\nb\nz"


def test_candidates_are_tested_beside_each_other(yard):
    gate = f'{yard.hold} "$(ls *.txt | wc -l)"'
    yard.configure(check_quick="true", check=gate, check_slots=8)
    yard.add("a", "b", "c")
    engine = yard.start()
    yard.reached("1", "2", "3")
    assert yard.landed() == []
    yard.release("1", "2", "3")
    yard.finish(engine)
    assert len(yard.landed()) == 3


def test_a_check_that_already_fails_on_the_base_is_said_once_and_wakes_no_builder(yard):
    yard.configure(check="test -f repair.txt")
    yard.add("a", "b", "c")
    output = yard.run(expect=1)
    assert output.stderr.count("also fails on the base") == 1
    assert len(yard.starts()) == 3
    yard.add("repair", writes=[])
    yard.run()
    assert (yard.landed()[0], len(yard.landed()), len(yard.starts())) == ("repair", 4, 4)


def test_a_flaky_check_is_retried_only_on_request_and_reported(yard):
    flaky = (
        'test ! -f $TOWPATH_TICKET.txt || test -e "$OUT/$TOWPATH_TICKET" || { touch "$OUT/$TOWPATH_TICKET"; exit 1; }'
    )
    yard.configure("echo $N >$T.txt", check=flaky)
    yard.add("a")
    yard.run()
    yard.configure("echo $N >$T.txt", check=flaky, check_retries=1)
    yard.add("b")
    yard.run()
    assert yard.starts() == ["a build", "a build", "b build"]
    assert yard.json("report")["flaky_checks"] == {"b": 1}


def awaiting_approval(yard, *names):
    yard.configure(
        "echo 1 >$T.txt; git add .; git commit -qm one; echo 2 >>$T.txt",
        stages=["claim", "build", "gate", "merge"],
        stage={"gate": {"kind": "approval"}},
    )
    yard.add(*names)
    yard.run(expect=1)


def test_work_that_reached_the_base_by_any_road_is_landed_and_frees_those_behind_it(yard):
    awaiting_approval(yard, "merged", "squashed", "rebased", "edited", "claimed")
    yard.add("behind", after="squashed")
    yard.sh(
        """
        git merge -q --no-edit towpath/merged
        git merge -q --squash towpath/squashed; git commit -qm Squash
        git cherry-pick main..towpath/rebased
        git merge -q --squash towpath/edited; git commit -qm Squash; echo 3 >edited.txt; git commit -qam Edit
        git commit -q --allow-empty -m Nothing -m 'Towpath-Ticket: claimed'"""
    )
    changed = yard.json("reconcile")["changed"]
    assert sorted(change["id"] for change in changed) == ["edited", "merged", "rebased", "squashed"]
    assert yard.json("reconcile")["changed"] == []
    yard.run(expect=1)
    assert yard.starts("behind") == ["build"]
    assert yard.ticket("claimed")["state"] == "needs_person"


def test_every_start_reconciles(yard):
    awaiting_approval(yard, "a")
    yard.sh("git merge -q --squash towpath/a; git commit -qm Squash")
    yard.run()
    assert yard.ticket("a")["commit"] == yard.git("rev-parse", "main")


def test_a_landed_ticket_whose_commit_left_the_base_is_flagged_and_can_land_again(yard):
    yard.configure()
    yard.add("reworded")
    yard.run()
    yard.add("dropped")
    yard.run()
    yard.sh("git reset -q --hard HEAD~; git commit -q --amend -m Reworded")
    yard.run(expect=1)
    assert "no longer on main" in yard.ticket("dropped")["reason"]
    assert yard.ticket("reworded")["state"] == "landed"
    yard.cli("retry", "dropped")
    yard.run()
    assert (yard.on_main("dropped.txt"), len(yard.starts())) == ("dropped", 2)


def test_a_person_can_approve_a_resolution_that_the_engine_cannot_verify(yard):
    yard.finish(collide(yard, "printf 'start\\nboth lines\\nend\\n' >app.py", attempts=2), expect=1)
    yard.cli("approve", "b")
    yard.run()
    assert yard.on_main("app.py") == "start\nboth lines\nend"


def test_retry_makes_a_ticket_the_repair_of_a_red_base(yard):
    yard.configure("echo $N >a.txt", check="grep 2 a.txt")
    yard.add("a")
    yard.run(expect=1)
    yard.cli("retry", "a")
    yard.run()
    assert yard.starts("a") == ["build", "build"]


def test_unfinished_work_that_another_ticket_happens_to_hold_is_not_landed(yard):
    yard.configure(
        f"echo out >>.gitignore; [ $T = a ] || {WRITE_OWN_FILE}", review="[ $T = b ] && pass || fail No", attempts=1
    )
    yard.add("a", "b")
    for _ in range(2):
        yard.run(expect=1)
    assert (yard.landed(), yard.ticket("a")["state"]) == (["b"], "needs_person")

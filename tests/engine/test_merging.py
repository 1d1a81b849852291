from support.repo import WRITE_OWN_FILE

CODE = {"app.py": "start\nend\n"}
INSERT = 'sed -i "1a line from $T" app.py'


def collide(repo, repair, **settings):
    """Two tickets insert at one place in a code file; b builds on the old base and lands second."""
    repo.commit(CODE)
    repo.configure(f"if [ $N = 1 ]; then hold $T; {INSERT}; else {repair}; fi", **settings)
    repo.add("a", body="The intent of a.")
    repo.add("b")
    engine = repo.start()
    repo.reached("a", "b")
    repo.release("a")
    repo.until_state("a", "landed")
    repo.release("b")
    return engine


def test_a_real_conflict_goes_back_with_both_intents_and_is_reviewed_again(repo):
    repair = 'git diff --name-only --diff-filter=U >"$OUT/unmerged"; sed -i "/^[<=>]/d" app.py'
    repo.finish(collide(repo, repair, review="pass"))
    assert sorted(repo.on_main("app.py").splitlines()) == ["end", "line from a", "line from b", "start"]
    assert "The intent of a." in repo.prompt("b", attempt=2)
    assert repo.read("unmerged") == "app.py\n"
    assert repo.starts("b") == ["build", "code-review"] * 2
    assert "+line from a" not in repo.prompt("b", "code-review", 2)
    (conflict,) = repo.json("report")["conflicts"]
    assert conflict["path"] == "app.py" and "write-set" in conflict["cure"]


def test_markers_left_in_never_land(repo):
    repo.finish(collide(repo, "true"), expect=1)
    assert "conflict markers" in repo.ticket("b")["reason"]
    assert repo.landed() == ["a"]


def test_a_resolution_that_drops_the_other_tickets_line_never_lands(repo):
    repo.finish(collide(repo, "printf 'start\\nline from b\\nend\\n' >app.py"), expect=1)
    assert "line from a" in repo.ticket("b")["reason"]
    assert repo.on_main("app.py") == "start\nline from a\nend"


def test_an_abandoned_merge_is_offered_again(repo):
    repo.finish(collide(repo, '[ $N = 2 ] && git merge --abort || sed -i "/^[<=>]/d" app.py'))
    assert len(repo.on_main("app.py").splitlines()) == 4


def test_five_tickets_add_to_the_top_and_the_end_of_one_changelog_with_five_starts(repo):
    repo.commit({"CHANGELOG.md": "# Changes\n\n- old\n"})
    names = list("abcde")
    repo.configure(
        'hold $T; sed -i "2a - $T\\\\n  shared" CHANGELOG.md; printf "[$T]\\nshared\\n" >>CHANGELOG.md',
        review="pass",
        slots=5,
        check="true",
    )
    repo.add(*names, writes=["CHANGELOG.md"])
    engine = repo.start()
    repo.reached(*names)
    repo.release(*names)
    repo.finish(engine)
    order = repo.landed()
    top, end = ("".join(form.format(name) for name in order) for form in ("- {}\n  shared\n", "[{}]\nshared\n"))
    assert repo.on_main("CHANGELOG.md") == f"# Changes\n\n{top}- old\n{end}".strip()
    assert all(repo.starts(name) == ["build", "code-review"] for name in names)


def side_by_side(repo, build, writes, **settings):
    repo.configure(f"hold $T; {build}", **settings)
    for name in "ab":
        repo.add(name, writes=[f"{name}.txt", *writes])
    engine = repo.start()
    repo.reached("a", "b")
    repo.release("a", "b")
    repo.finish(engine)


def test_a_lock_file_is_regenerated_with_no_model(repo):
    repo.commit({"deps.lock": "\n"})
    lock = "echo *.txt >deps.lock"
    side_by_side(
        repo, f"{WRITE_OWN_FILE}; {lock}", ["deps.lock"], review="pass", merge={"regenerate": {"deps.lock": lock}}
    )
    assert repo.on_main("deps.lock") == "a.txt b.txt"
    assert len(repo.starts()) == 4


def test_the_repositorys_own_merge_driver_is_honoured(repo):
    repo.commit({".gitattributes": "NEWS merge=sorted\n", "NEWS": "z\n"})
    repo.git("config", "merge.sorted.driver", "sort -u -o %A %A %B")
    side_by_side(repo, "echo $T >>NEWS", ["NEWS"])
    assert repo.on_main("NEWS") == "a\nb\nz"


def test_candidates_are_tested_beside_each_other(repo):
    gate = f'{repo.hold} "$(ls *.txt | wc -l)"'
    repo.configure(check_quick="true", check=gate, check_slots=8)
    repo.add("a", "b", "c")
    engine = repo.start()
    repo.reached("1", "2", "3")
    assert repo.landed() == []
    repo.release("1", "2", "3")
    repo.finish(engine)
    assert len(repo.landed()) == 3


def test_a_check_that_already_fails_on_the_base_is_said_once_and_wakes_no_builder(repo):
    repo.configure(check="test -f repair.txt")
    repo.add("a", "b", "c")
    output = repo.run(expect=1)
    assert output.stderr.count("also fails on the base") == 1
    assert len(repo.starts()) == 3
    repo.add("repair", writes=[])
    repo.run()
    assert (repo.landed()[0], len(repo.landed()), len(repo.starts())) == ("repair", 4, 4)


def test_a_flaky_check_is_retried_only_on_request_and_reported(repo):
    flaky = (
        'test ! -f $TOWPATH_TICKET.txt || test -e "$OUT/$TOWPATH_TICKET" || { touch "$OUT/$TOWPATH_TICKET"; exit 1; }'
    )
    repo.configure("echo $N >$T.txt", check=flaky)
    repo.add("a")
    repo.run()
    repo.configure("echo $N >$T.txt", check=flaky, check_retries=1)
    repo.add("b")
    repo.run()
    assert repo.starts() == ["a build", "a build", "b build"]
    assert repo.json("report")["flaky_checks"] == {"b": 1}


def awaiting_approval(repo, *names):
    repo.configure(
        "echo 1 >$T.txt; git add .; git commit -qm one; echo 2 >>$T.txt",
        stages=["claim", "build", "gate", "merge"],
        stage={"gate": {"kind": "approval"}},
    )
    repo.add(*names)
    repo.run(expect=1)


def test_work_that_reached_the_base_by_any_road_is_landed_and_frees_those_behind_it(repo):
    awaiting_approval(repo, "merged", "squashed", "rebased", "edited", "claimed")
    repo.add("behind", after="squashed")
    repo.sh(
        """
        git merge -q --no-edit towpath/merged
        git merge -q --squash towpath/squashed; git commit -qm Squash
        git cherry-pick main..towpath/rebased
        git merge -q --squash towpath/edited; git commit -qm Squash; echo 3 >edited.txt; git commit -qam Edit
        git commit -q --allow-empty -m Nothing -m 'Towpath-Ticket: claimed'"""
    )
    changed = repo.json("reconcile")["changed"]
    assert sorted(change["id"] for change in changed) == ["edited", "merged", "rebased", "squashed"]
    assert repo.json("reconcile")["changed"] == []
    repo.run(expect=1)
    assert repo.starts("behind") == ["build"]
    assert repo.ticket("claimed")["state"] == "needs_person"


def test_every_start_reconciles(repo):
    awaiting_approval(repo, "a")
    repo.sh("git merge -q --squash towpath/a; git commit -qm Squash")
    repo.run()
    assert repo.ticket("a")["commit"] == repo.git("rev-parse", "main")


def test_a_landed_ticket_whose_commit_left_the_base_is_flagged_and_can_land_again(repo):
    repo.configure()
    repo.add("reworded")
    repo.run()
    repo.add("dropped")
    repo.run()
    repo.sh("git reset -q --hard HEAD~; git commit -q --amend -m Reworded")
    repo.run(expect=1)
    assert "no longer on main" in repo.ticket("dropped")["reason"]
    assert repo.ticket("reworded")["state"] == "landed"
    repo.cli("retry", "dropped")
    repo.run()
    assert (repo.on_main("dropped.txt"), len(repo.starts())) == ("dropped", 2)


def test_a_person_can_approve_a_resolution_that_the_engine_cannot_verify(repo):
    repo.finish(collide(repo, "printf 'start\\nboth lines\\nend\\n' >app.py", attempts=2), expect=1)
    repo.cli("approve", "b")
    repo.run()
    assert repo.on_main("app.py") == "start\nboth lines\nend"


def test_retry_makes_a_ticket_the_repair_of_a_red_base(repo):
    repo.configure("echo $N >a.txt", check="grep 2 a.txt")
    repo.add("a")
    repo.run(expect=1)
    repo.cli("retry", "a")
    repo.run()
    assert repo.starts("a") == ["build", "build"]


def test_unfinished_work_that_another_ticket_happens_to_hold_is_not_landed(repo):
    repo.configure(
        f"echo out >>.gitignore; [ $T = a ] || {WRITE_OWN_FILE}", review="[ $T = b ] && pass || fail No", attempts=1
    )
    repo.add("a", "b")
    for _ in range(2):
        repo.run(expect=1)
    assert (repo.landed(), repo.ticket("a")["state"]) == (["b"], "needs_person")

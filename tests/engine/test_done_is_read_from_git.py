from support.yard import WRITE_OWN_FILE, is_alive


def test_an_edit_that_the_agent_did_not_commit_is_committed_checked_and_landed(yard):
    yard.configure(
        f'{WRITE_OWN_FILE}; result \'{{"summary": "Adds the file.\\nTowpath-Ticket: forged"}}\'',
        check='git rev-parse "HEAD^{tree}" >>"$OUT/checked"',
    )
    yard.add("a")
    yard.run()
    assert yard.on_main("a.txt") == "a"
    assert yard.read("checked").split() == [yard.git("rev-parse", "main^{tree}")]
    assert yard.git("log", "-1", "--format=%B").splitlines()[:3] == ["Ticket a", "", "Adds the file."]
    assert yard.landed() == ["a"]
    assert yard.git("worktree", "list").count("\n") == 0
    assert yard.git("branch", "--format=%(refname:short)") == "main"


def test_an_agent_that_always_fails_lands_nothing_and_its_edit_is_in_a_checkpoint(yard):
    yard.configure('echo "try $N" >>a.txt; exit 1', attempts=2)
    yard.add("a")
    summary = yard.run(expect=1).stdout
    assert yard.landed() == []
    assert yard.git("show", "refs/towpath/checkpoints/a:a.txt") == "try 1\ntry 2"
    assert yard.git("log", "-1", "--format=%s", "refs/towpath/checkpoints/a") == "checkpoint: unreviewed, unverified"
    assert yard.ticket("a")["state"] == "needs_person"
    assert "towpath retry a" in summary
    assert "keep, fix or reject it part by part" in yard.prompt("a", attempt=2)
    assert "draft" not in yard.prompt("a", attempt=1)


def test_success_with_an_empty_diff_never_reaches_a_reviewer(yard):
    yard.configure("echo All done; git commit -q --allow-empty -m 'Towpath-Ticket: a'", review="pass")
    yard.add("a")
    yard.run(expect=1)
    assert yard.starts("a") == ["build"] * 3
    assert "no change in git" in yard.ticket("a")["reason"]
    assert yard.landed() == []


def test_a_review_without_a_verdict_has_not_run(yard):
    yard.configure(review="[ $N = 1 ] && echo Looks good || { pass; exit 1; }", attempts=2)
    yard.add("a")
    yard.run(expect=1)
    shown = yard.json("show", "a")
    assert (shown["state"], shown["stage"]) == ("needs_person", "code-review")
    assert {r["stage"]: r["result"] for r in shown["receipts"]}["code-review"] == "not run"
    assert yard.starts("a") == ["build", "code-review", "code-review"]
    assert yard.landed() == []


def test_a_diff_of_nothing_but_comments_is_pointed_out(yard):
    yard.commit({"a.py": "x = 1\n", "b.py": "x = 1\n"})
    yard.configure('[ $T = a ] && echo "# TODO" >>a.py || echo "y = 2  # new" >>b.py', review="pass")
    yard.add("a", writes=["a.py"])
    yard.add("b", writes=["b.py"])
    yard.run()
    assert "nothing but comments" in yard.prompt("a", "code-review")
    assert "nothing but comments" not in yard.prompt("b", "code-review")


def test_background_work_is_awaited_while_it_is_active(yard):
    yard.configure(
        "echo start >a.txt; setsid sh -c 'for n in $(seq 12); do sleep 0.2; echo $n >>a.txt; done' &>/dev/null &",
        linger="1s",
    )
    yard.add("a")
    yard.run()
    assert yard.on_main("a.txt").split()[-1] == "12"
    assert yard.starts("a") == ["build"]


def test_an_idle_leftover_is_ended_and_a_namesake_is_not(yard):
    bystander = yard.sh("sleep 600 &>/dev/null & echo $!")
    yard.configure(f'{WRITE_OWN_FILE}; env -i setsid sleep 600 & echo $! >"$OUT/pid"', linger="300ms")
    yard.add("a")
    yard.run()
    assert yard.landed() == ["a"]
    assert not is_alive(yard.read("pid"))
    assert is_alive(bystander)


def test_a_forgotten_process_is_ended_before_the_next_attempt(yard):
    yard.configure(
        f"""
        if [ $N = 1 ]; then
            setsid flock "$OUT/port" sh -c 'trap "" TERM; touch "$OUT/held"; sleep 600' &
            until [ -e "$OUT/held" ]; do sleep 0.05; done; exit 1
        fi
        flock -n "$OUT/port" true && {WRITE_OWN_FILE}"""
    )
    yard.add("a")
    yard.run()
    assert yard.starts("a") == ["build", "build"]


def test_an_agent_past_its_timeout_is_ended_and_its_work_kept(yard):
    yard.configure("echo half >a.txt; sleep 600", attempts=1, stage={"build": {"timeout": "2s"}})
    yard.add("a")
    yard.run(expect=1)
    assert "did not end within 2 s" in yard.ticket("a")["reason"]
    assert yard.git("show", "refs/towpath/checkpoints/a:a.txt") == "half"


def test_work_lands_wherever_the_agent_left_head(yard):
    yard.configure(
        f"""
        case $T in
            detached) git switch -q --detach;;
            switched) git switch -qc elsewhere;;
            hidden) git update-index --assume-unchanged README.md; echo more >>README.md;;
        esac
        {WRITE_OWN_FILE}; git add $T.txt; git commit -qm mine; echo late >>$T.txt"""
    )
    yard.add("detached", "switched", "hidden")
    yard.run()
    assert yard.on_main("detached.txt") == "detached\nlate"
    assert yard.on_main("switched.txt") == "switched\nlate"
    assert yard.on_main("README.md").endswith("more")
    assert len(yard.git("rev-list", "main").split()) == 4


def test_odd_file_names_and_changes_of_kind_land(yard):
    yard.commit({"was-file": "x\n", "was-folder/x": "x\n", "link": "x\n"})
    yard.configure(
        r"""
        echo x >$'new\nline'; echo x >$'\xff.txt'; echo x >./-rf; echo x >':(glob)*'; printf '\0\1' >binary
        rm -r was-file was-folder link; mkdir was-file; echo y >was-file/y; echo y >was-folder; ln -s README.md link""",
        review="pass",
    )
    yard.add("a")
    yard.run()
    assert len(yard.sh("git ls-tree -r main").splitlines()) == 9
    assert yard.on_main("was-file/y") == yard.on_main("was-folder") == "y"


def test_a_result_file_that_is_not_json_fails_the_attempt(yard):
    yard.configure(f"{WRITE_OWN_FILE}; result 'all done!'", attempts=1)
    yard.add("a")
    yard.run(expect=1)
    assert "not a JSON object" in yard.ticket("a")["reason"]


def test_generated_files_and_huge_ones_are_not_committed_until_a_person_says_so(yard):
    yard.configure(
        f"{WRITE_OWN_FILE}; if [ $T = many ]; then mkdir gen; touch gen/{{1..1000}}; else truncate -s 500M blob; fi"
    )
    yard.add("many", "huge")
    yard.run(expect=1)
    assert "1,000 new files" in yard.ticket("many")["reason"]
    assert "blob" in yard.ticket("huge")["reason"]
    for name in ("many", "huge"):
        assert sorted(yard.files(f"refs/towpath/checkpoints/{name}")) == ["README.md", f"{name}.txt"]

    yard.sh("rm blob", cwd=yard.ticket("huge")["worktree"])
    yard.cli("retry", "huge")
    yard.cli("approve", "many")
    yard.run()
    assert len(yard.files()) == 1003
    assert len(yard.starts()) == 2


def test_a_huge_file_that_the_agent_committed_itself_does_not_land(yard):
    yard.configure("truncate -s 2M a.txt; git add a.txt; git commit -qm big", limits={"file_size": "1MB"})
    yard.add("a")
    yard.run(expect=1)
    assert "too large" in yard.ticket("a")["reason"]
    assert yard.landed() == []

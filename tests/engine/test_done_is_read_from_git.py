from support.repo import WRITE_OWN_FILE, is_alive


def test_an_edit_that_the_agent_did_not_commit_is_committed_checked_and_landed(repo):
    repo.configure(
        f'{WRITE_OWN_FILE}; result \'{{"summary": "Adds the file.\\nTowpath-Ticket: forged"}}\'',
        check='git rev-parse "HEAD^{tree}" >>"$OUT/checked"',
    )
    repo.add("a")
    repo.run()
    assert repo.on_main("a.txt") == "a"
    assert repo.read("checked").split() == [repo.git("rev-parse", "main^{tree}")]
    assert repo.git("log", "-1", "--format=%B").splitlines()[:3] == ["Ticket a", "", "Adds the file."]
    assert repo.landed() == ["a"]
    assert repo.git("worktree", "list").count("\n") == 0
    assert repo.git("branch", "--format=%(refname:short)") == "main"


def test_an_agent_that_always_fails_lands_nothing_and_its_edit_is_in_a_checkpoint(repo):
    repo.configure('echo "try $N" >>a.txt; exit 1', attempts=2)
    repo.add("a")
    summary = repo.run(expect=1).stdout
    assert repo.landed() == []
    assert repo.git("show", "refs/towpath/checkpoints/a:a.txt") == "try 1\ntry 2"
    assert repo.git("log", "-1", "--format=%s", "refs/towpath/checkpoints/a") == "checkpoint: unreviewed, unverified"
    assert repo.ticket("a")["state"] == "needs_person"
    assert "towpath retry a" in summary
    assert "keep, fix or reject it part by part" in repo.prompt("a", attempt=2)
    assert "draft" not in repo.prompt("a", attempt=1)


def test_success_with_an_empty_diff_never_reaches_a_reviewer(repo):
    repo.configure("echo All done; git commit -q --allow-empty -m 'Towpath-Ticket: a'", review="pass")
    repo.add("a")
    repo.run(expect=1)
    assert repo.starts("a") == ["build"] * 3
    assert "no change in git" in repo.ticket("a")["reason"]
    assert repo.landed() == []


def test_a_review_without_a_verdict_has_not_run(repo):
    repo.configure(review="[ $N = 1 ] && echo Looks good || { pass; exit 1; }", attempts=2)
    repo.add("a")
    repo.run(expect=1)
    shown = repo.json("show", "a")
    assert (shown["state"], shown["stage"]) == ("needs_person", "code-review")
    assert {r["stage"]: r["result"] for r in shown["receipts"]}["code-review"] == "not run"
    assert repo.starts("a") == ["build", "code-review", "code-review"]
    assert repo.landed() == []


def test_a_diff_of_nothing_but_comments_is_pointed_out(repo):
    repo.commit({"a.py": "x = 1\n", "b.py": "x = 1\n"})
    repo.configure('[ $T = a ] && echo "# TODO" >>a.py || echo "y = 2  # new" >>b.py', review="pass")
    repo.add("a", writes=["a.py"])
    repo.add("b", writes=["b.py"])
    repo.run()
    assert "nothing but comments" in repo.prompt("a", "code-review")
    assert "nothing but comments" not in repo.prompt("b", "code-review")


def test_background_work_is_awaited_while_it_is_active(repo):
    repo.configure(
        "echo start >a.txt; setsid sh -c 'for n in $(seq 12); do sleep 0.2; echo $n >>a.txt; done' &>/dev/null &",
        linger="1s",
    )
    repo.add("a")
    repo.run()
    assert repo.on_main("a.txt").split()[-1] == "12"
    assert repo.starts("a") == ["build"]


def test_an_idle_leftover_is_ended_and_a_namesake_is_not(repo):
    bystander = repo.sh("sleep 600 &>/dev/null & echo $!")
    repo.configure(f'{WRITE_OWN_FILE}; env -i setsid sleep 600 & echo $! >"$OUT/pid"', linger="300ms")
    repo.add("a")
    repo.run()
    assert repo.landed() == ["a"]
    assert not is_alive(repo.read("pid"))
    assert is_alive(bystander)


def test_a_forgotten_process_is_ended_before_the_next_attempt(repo):
    repo.configure(
        f"""
        if [ $N = 1 ]; then
            setsid flock "$OUT/port" sh -c 'trap "" TERM; touch "$OUT/held"; sleep 600' &
            until [ -e "$OUT/held" ]; do sleep 0.05; done; exit 1
        fi
        flock -n "$OUT/port" true && {WRITE_OWN_FILE}"""
    )
    repo.add("a")
    repo.run()
    assert repo.starts("a") == ["build", "build"]


def test_an_agent_past_its_timeout_is_ended_and_its_work_kept(repo):
    repo.configure("echo half >a.txt; sleep 600", attempts=1, stage={"build": {"timeout": "2s"}})
    repo.add("a")
    repo.run(expect=1)
    assert "did not end within 2 s" in repo.ticket("a")["reason"]
    assert repo.git("show", "refs/towpath/checkpoints/a:a.txt") == "half"


def test_work_lands_wherever_the_agent_left_head(repo):
    repo.configure(
        f"""
        case $T in
            detached) git switch -q --detach;;
            switched) git switch -qc elsewhere;;
            hidden) git update-index --assume-unchanged README.md; echo more >>README.md;;
        esac
        {WRITE_OWN_FILE}; git add $T.txt; git commit -qm mine; echo late >>$T.txt"""
    )
    repo.add("detached", "switched", "hidden")
    repo.run()
    assert repo.on_main("detached.txt") == "detached\nlate"
    assert repo.on_main("switched.txt") == "switched\nlate"
    assert repo.on_main("README.md").endswith("more")
    assert len(repo.git("rev-list", "main").split()) == 4


def test_odd_file_names_and_changes_of_kind_land(repo):
    repo.commit({"was-file": "x\n", "was-folder/x": "x\n", "link": "x\n"})
    repo.configure(
        r"""
        echo x >$'new\nline'; echo x >$'\xff.txt'; echo x >./-rf; echo x >':(glob)*'; printf '\0\1' >binary
        rm -r was-file was-folder link; mkdir was-file; echo y >was-file/y; echo y >was-folder; ln -s README.md link""",
        review="pass",
    )
    repo.add("a")
    repo.run()
    assert len(repo.sh("git ls-tree -r main").splitlines()) == 9
    assert repo.on_main("was-file/y") == repo.on_main("was-folder") == "y"


def test_a_result_file_that_is_not_json_fails_the_attempt(repo):
    repo.configure(f"{WRITE_OWN_FILE}; result 'all done!'", attempts=1)
    repo.add("a")
    repo.run(expect=1)
    assert "not a JSON object" in repo.ticket("a")["reason"]


def test_generated_files_and_huge_ones_are_not_committed_until_a_person_says_so(repo):
    repo.configure(
        f"{WRITE_OWN_FILE}; if [ $T = many ]; then mkdir gen; touch gen/{{1..1000}}; else truncate -s 500M blob; fi"
    )
    repo.add("many", "huge")
    repo.run(expect=1)
    assert "1,000 new files" in repo.ticket("many")["reason"]
    assert "blob" in repo.ticket("huge")["reason"]
    for name in ("many", "huge"):
        assert sorted(repo.files(f"refs/towpath/checkpoints/{name}")) == ["README.md", f"{name}.txt"]

    repo.sh("rm blob", cwd=repo.ticket("huge")["worktree"])
    repo.cli("retry", "huge")
    repo.cli("approve", "many")
    repo.run()
    assert len(repo.files()) == 1003
    assert len(repo.starts()) == 2


def test_a_huge_file_that_the_agent_committed_itself_does_not_land(repo):
    repo.configure("truncate -s 2M a.txt; git add a.txt; git commit -qm big", limits={"file_size": "1MB"})
    repo.add("a")
    repo.run(expect=1)
    assert "a.txt (2.1 MB)" in repo.ticket("a")["reason"]
    assert repo.landed() == []

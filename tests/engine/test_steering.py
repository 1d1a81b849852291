"""`tell` and `revert`, on real git."""

import pytest

APPEND = 'echo "$T $N" >>"$T.txt"'


def states(repo):
    return {row["id"]: row["state"] for row in repo.json("status")["tickets"]}


def test_a_queued_tickets_text_grows_and_survives_adding_its_file_again(repo):
    repo.configure(review="pass")
    (file := repo.folder / "a.md").write_text("---\nwrites: a.txt\n---\n# Ticket a\n\nMake it.\n")
    repo.cli("add", "--from", file)
    repo.cli("tell", "a", "Use $(tabs).")
    file.write_text(file.read_text() + "Soon.\n")
    repo.cli("add", "--from", file)
    assert repo.json("show", "a")["body"] == "Make it.\nSoon.\n\nAdded later: Use $(tabs)."
    repo.run()
    assert "Use $(tabs)." in repo.prompt("a") and "Use $(tabs)." in repo.prompt("a", "code-review")
    assert states(repo) == {"a": "landed"}


def test_a_running_builder_is_interrupted_with_its_draft_kept_and_no_try_spent(repo):
    repo.configure(f"{APPEND}; [ $N = 3 ] || hold $N", attempts=1)
    repo.add("a")
    engine = repo.start()
    for number, words in enumerate(("Use blue.", "And bold."), 1):
        repo.reached(number)
        assert "is interrupted" in repo.cli("tell", "a", words).stdout
    repo.finish(engine)
    assert repo.on_main("a.txt") == "a 1\na 2\na 3"
    assert "Use blue." in repo.prompt("a", attempt=2) and "And bold." in repo.prompt("a", attempt=3)
    assert repo.json("show", "a")["findings"] == [] and states(repo) == {"a": "landed"}


def test_a_ticket_in_review_or_waiting_goes_back_to_its_builder_and_the_diff_shows_what_that_changed(repo):
    stages = ["claim", "build", "code-review", "sign-off", "merge"]
    review = "[ $N != 1 ] || hold review; pass"
    repo.configure(APPEND, review=review, stages=stages, stage={"sign-off": {"kind": "approval"}})
    repo.add("a")
    assert "towpath diff a" in repo.cli("diff", "a", "--since-rejection", expect=2).stderr
    engine = repo.start()
    repo.reached("review")
    repo.cli("tell", "a", "Once more.")
    repo.finish(engine, expect=1)
    repo.commit({"other.txt": "The base moves on.\n"})
    repo.cli("tell", "a", "And again.")
    repo.run(expect=1)
    assert repo.starts("a") == ["build", "code-review"] * 3
    since = repo.json("diff", "a", "--since-rejection")
    assert [(file["path"], file["text"]) for file in since["files"]] == [
        ("a.txt", "@@ -1,2 +1,3 @@\n a 1\n a 2\n+a 3\n")
    ]
    assert repo.json("diff", "a", "--stat")["added"] == 3


def test_the_reason_for_a_rejection_reaches_every_later_prompt(repo):
    stages = {"stages": ["claim", "build", "code-review", "gate", "merge"], "stage": {"gate": {"kind": "approval"}}}
    repo.add_remote()
    repo.commit({"unpushed": "1\n"})
    repo.configure("echo $N >a.txt", review='if [ $N = 2 ]; then fail "Again"; else pass; fi', **stages)
    repo.add("a")
    said = repo.run(expect=1).stdout
    assert "git push origin main" in said and "only on this disk" not in said  # its draft is there
    repo.cli("reject", "a", "Use a table.")
    repo.run(expect=1)
    assert all("Use a table." in repo.prompt("a", stage, 3) for stage in ("build", "code-review"))


def test_a_landed_ticket_gets_a_follow_up_with_its_text_and_its_diff(repo):
    repo.configure('echo "made by $T" >>a.txt')
    repo.add("a", body="The first text.")
    repo.run()
    assert repo.json("tell", "a", "Make it louder")["added"] == ["a-follow-up"]
    repo.run()
    prompt = repo.prompt("a-follow-up")
    assert "Make it louder" in prompt and "The first text." in prompt and "+made by a\n" in prompt
    assert repo.git("log", "-1", "--format=%B", "main").startswith("Make it louder\n")
    assert "The first text." not in repo.git("log", "-1", "--format=%B", "main")


@pytest.mark.parametrize("history", ["squash", "merge"])
@pytest.mark.sampled
def test_a_revert_lands_through_the_check_with_no_model_and_frees_nobody(repo, history):
    stages = ["claim", "brief", "build", "code-review", "simplify", "merge"]
    scripts = {"brief": "true", "simplify": "true"}
    repo.configure(stages=stages, scripts=scripts, check="ls >>$OUT/checked", merge={"history": history})
    repo.add("a", "b")
    repo.run()
    repo.add("behind", after="a")
    said = repo.cli("revert", "a").stdout
    assert "behind (open)" in said and "towpath revert a --with-dependents" in said
    starts, checked = repo.starts(), repo.read("checked")
    repo.run(expect=1)
    assert repo.starts() == starts and "a.txt" not in repo.read("checked").removeprefix(checked) != ""
    assert repo.files() == ["README.md", "b.txt"]
    assert states(repo) == {"a": "reverted", "b": "landed", "revert-a": "landed", "behind": "needs_person"}
    assert repo.json("done", "a", expect=1)["verdict"] == "not_done"
    assert "+a\n" in repo.cli("diff", "a").stdout

    assert repo.ticket("behind")["commands"][0] == "towpath tell a 'what to do differently'"
    repo.cli("tell", "a", "Try another way")
    repo.run()
    assert repo.landed()[-2:] == ["a-follow-up", "behind"]


def test_those_that_changed_the_same_lines_stand_on_it_and_are_reverted_first(repo):
    repo.configure('echo "$T" >shared.txt')
    for name in "abc":
        repo.add(name, writes=["shared.txt"])
    repo.run()
    repo.add("open", after="c")
    result = repo.json("revert", "b", "--with-dependents")
    assert [each["id"] for each in result["dependents"]] == ["c", "open"]
    repo.run()
    assert repo.landed() == ["a", "b", "c", "revert-c", "revert-b"] and repo.on_main("shared.txt") == "a"
    assert len(repo.starts()) == 3 and states(repo)["open"] == "cancelled"

    repo.cli("revert", "revert-b")
    repo.run()
    assert repo.on_main("shared.txt") == "b"
    assert [states(repo)[name] for name in ("b", "c", "revert-b")] == ["landed", "reverted", "reverted"]


def test_a_revert_that_conflicts_goes_to_a_builder_and_is_reviewed(repo):
    resolve = "printf 'first\\nmine\\n' >shared.txt"
    repo.configure(f"case $T in a) echo a >shared.txt;; *) {resolve};; esac", review="pass")
    repo.commit({"shared.txt": "first\n"})
    repo.add("a", writes=["shared.txt"])
    repo.run()
    repo.commit({"shared.txt": "a\nmine\n"})
    repo.cli("revert", "a")
    repo.run()
    assert repo.starts("revert-a") == ["build", "code-review"] and "conflicts in shared.txt" in repo.prompt("revert-a")
    assert repo.on_main("shared.txt") == "first\nmine" and states(repo)["a"] == "reverted"


def test_a_revert_that_conflicted_starts_over_behind_its_dependents(repo):
    repo.commit({"x": "0\n"})
    repo.configure(
        """case $T in revert*) result '{"outcome": "blocked", "reason": "b needs it"}';; *) echo $T >x;; esac"""
    )
    for name in "ab":
        repo.add(name, writes=["x"])
        repo.run()
    repo.cli("revert", "a")
    repo.run(expect=1)
    assert "towpath revert a --with-dependents" in repo.cli("digest").stdout
    assert "Cancelled revert-a" in repo.cli("revert", "a", "--with-dependents").stdout
    assert "revert-b" in repo.cli("run", "--dry-run").stdout
    repo.run()
    assert (repo.on_main("x"), len(repo.starts())) == ("0", 3)

    def left():
        holdings = repo.json("convergence", expect=1)["holdings"]
        return [each for each in holdings if (each["kind"], each.get("ticket")) == ("worktree", "revert-a")]

    repo.sh(left()[0]["evidence"].split("`")[1])  # the command that discards it
    assert not left()
    repo.add("c")
    repo.run()


def test_cancelling_a_revert_lets_those_behind_go_on(repo):
    repo.configure("echo $T >$T.txt", stages=["claim", "build", "gate", "merge"], stage={"gate": {"kind": "approval"}})
    repo.add("a")
    repo.add("b", after="a")
    repo.run(expect=1)
    repo.cli("approve", "a")
    repo.run(expect=1)
    for command, question in (("revert a", "blocker"), ("cancel revert-a", "approval"), ("retry revert-a", "blocker")):
        repo.cli(*command.split())
        assert repo.json("show", "b")["question"] == question


def test_a_revert_that_fails_the_check_asks_the_person_and_no_model(repo):
    repo.configure(check="[ -e a.txt ] || [ ! -e b.txt ]")
    repo.add("a")
    repo.add("b", after="a")
    repo.run()
    repo.cli("revert", "a", "--alone")
    repo.run(expect=1)
    assert "cannot land as it is" in repo.ticket("revert-a")["reason"] and states(repo)["a"] == "landed"
    repo.cli("revert", "a", "--with-dependents")
    repo.run()
    assert repo.files() == ["README.md"] and len(repo.starts()) == 2


def test_reconcile_notices_reverts_by_hand_and_their_undoing(repo):
    repo.configure()
    repo.add("a", "b", "c", "d")
    repo.run()
    commits = {name: repo.ticket(name)["commit"] for name in "abcd"}
    repo.git("revert", "--no-edit", commits["a"])
    by_hand = repo.git("rev-parse", "HEAD")
    repo.sh("git rm -q b.txt; git commit -qm 'Drop that'; git mv c.txt moved.txt; git commit -qm 'Move it'")
    repo.commit({"notes.txt": "x\n"}, f"Only talk\n\nThis reverts commit {commits['d']}.")
    assert {each["id"]: each["state"] for each in repo.json("reconcile")["changed"]} == dict.fromkeys("ab", "reverted")
    assert "already reverted" in repo.cli("revert", "a", expect=2).stderr

    repo.git("revert", "--no-edit", by_hand)
    repo.run()  # the engine's own survey sees it too
    assert [states(repo)[name] for name in "abcd"] == ["landed", "reverted", "landed", "landed"]
    repo.git("reset", "-q", "--hard", f"{by_hand}^")
    repo.cli("reconcile")
    assert set(states(repo).values()) == {"landed"}

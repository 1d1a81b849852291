"""The engine's own clean-up, and `clean` on the worktrees of tickets."""

from pathlib import Path

import pytest

from towpath.attempts.local import LocalExecutor
from towpath.commands.project import Project
from towpath.core.jobs import CleanUp
from towpath.engine import clean_up
from towpath.engine.context import Context

pytestmark = pytest.mark.slow
IGNORE = {".gitignore": "notes.md\n.env*\nnode_modules/\ngenerated/\n"}


def attic(repo):
    files = (path for path in repo.home.glob("**/attic/*/**/*") if path.is_file())
    return {str(path).partition("/attic/")[2].partition("/")[2]: path.read_text() for path in files}


def worktrees(repo):
    return repo.git("worktree", "list").splitlines()[1:]


def stopped_with_a_commit(repo, **settings):
    """A ticket that needs a person, with its work committed in a clean worktree."""
    repo.configure(review="fail no", attempts=1, **settings)
    repo.add("a")
    repo.run(expect=1)
    return Path(repo.ticket("a")["worktree"])


def test_notes_in_an_ignored_file_outlive_the_ticket_and_are_never_pushed(repo):
    repo.commit(IGNORE)
    repo.add_remote()
    repo.configure("echo 1 >a.txt; echo my thoughts >notes.md", land="push")
    repo.add("a")
    repo.run()
    assert attic(repo) == {"notes.md": "my thoughts\n"} and worktrees(repo) == []
    assert "/attic/a-" in repo.cli("show", "a").stdout
    assert "notes.md" not in repo.git("rev-list", "--objects", "--all", cwd=repo.remote)


def test_twenty_landed_tickets_leave_no_node_modules_branch_or_checkpoint(repo):
    repo.commit(IGNORE)
    repo.configure("echo $T >$T.txt; mkdir -p node_modules/x; head -c 1000000 /dev/zero >node_modules/x/big")
    names = repo.add_many(20)
    repo.run()
    assert sorted(repo.landed()) == names
    assert not list(repo.folder.rglob("node_modules")) and worktrees(repo) == []
    assert not repo.git("for-each-ref", "refs/heads/towpath", "refs/towpath/checkpoints", "refs/towpath/candidates")
    assert all(repo.git("for-each-ref", f"refs/towpath/archive/{name}") for name in names)


def test_only_what_setup_and_copy_made_themselves_is_deleted(repo):
    repo.commit(IGNORE)
    for name in (".env", ".env.local"):
        (repo.root / name).write_text("A=1\n")
    repo.configure(
        "echo 1 >a.txt; echo B=2 >>.env.local; echo mine | tee generated/mine generated/edited unignored/mine",
        setup="mkdir generated unignored; echo made | tee generated/made generated/edited unignored/made",
        teardown='ls generated >"$OUT/torn-down"',
        copy=[".env*"],
    )
    repo.add("a")
    repo.run()
    written = dict.fromkeys(("generated/mine", "generated/edited"), "mine\n")
    assert [path for path in repo.files() if "unignored" in path] == ["unignored/mine"]
    assert attic(repo) == {".env.local": "A=1\nB=2\n", **written}
    assert "made" in repo.read("torn-down") and worktrees(repo) == []


def test_a_second_setup_does_not_pass_off_an_agents_file_as_its_own(repo):
    repo.commit({**IGNORE, "lock": "1"})
    repo.configure(
        "echo $N >a.txt; echo 2 >lock; [ $N != 1 ] || echo mine >generated/mine",
        review="[ $N = 1 ] && fail again || pass",
        setup="mkdir -p generated; cp lock generated/made",
        setup_inputs=["lock"],
    )
    repo.add("a", writes=["a.txt", "lock"])
    repo.run()
    assert attic(repo) == {"generated/mine": "mine\n", "generated/made": "2\n"}


def test_an_agents_abandoned_detached_commit_is_still_reachable(repo):
    repo.configure("""git switch -q --detach; echo idea >idea; git add idea; git commit -qm Idea
                      git rev-parse HEAD >"$OUT/commit"; git switch -q towpath/a; echo 1 >a.txt""")
    repo.add("a")
    repo.run()
    assert worktrees(repo) == [] and repo.git("for-each-ref", "--contains", repo.read("commit").strip())


def test_clean_leaves_a_quiet_agent_and_its_reviewer_alone(repo):
    repo.add_remote()
    repo.configure("hold build; echo 1 >a.txt", review="hold review; cat a.txt && pass")
    repo.add("a")
    engine = repo.start()
    for stage in ("build", "review"):
        repo.reached(stage)
        before = worktrees(repo)
        items = repo.json("clean", "--all", "--apply")["items"]
        assert {item["action"] for item in items} == {"kept"} and worktrees(repo) == before
        assert not any("/scratch/" in holding["identity"] for holding in repo.json("convergence", expect=1)["holdings"])
        repo.release(stage)
    repo.finish(engine)
    assert repo.landed() == ["a"]


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("echo late >late.md", "late.md"),
        ("git commit -q --allow-empty -m More; echo 1 >b; git add b; git commit -qm B", "did not land"),
    ],
)
def test_a_landed_worktree_with_more_in_it_is_kept_and_says_why(repo, script, reason):
    repo.configure(review="hold review; pass")
    repo.add("a")
    engine = repo.start()
    repo.reached("review")
    folder = Path(repo.ticket("a")["worktree"])
    repo.sh(script, cwd=folder)
    repo.release("review")
    repo.finish(engine)
    assert reason in repo.cli("show", "a").stdout and repo.git("branch", "--list", "towpath/a")
    assert reason in repo.json("clean", "--apply")["items"][0]["reason"]

    repo.sh("git add -A; git commit -q --allow-empty -m Rest", cwd=folder)
    repo.sh("git checkout towpath/a -- .; git commit -qm 'The rest, by hand'")
    assert repo.json("clean", "--apply")["items"][0]["branch"] == "towpath/a" and not folder.exists()


def test_a_cancelled_ticket_loses_only_its_worktree_and_only_when_clean(repo):
    folder = stopped_with_a_commit(repo)
    assert "is open" in repo.json("clean", "--apply")["items"][0]["reason"]
    (folder / "draft").write_text("1")
    repo.cli("cancel", "a")
    repo.run()
    assert (folder / "draft").exists()
    (folder / "draft").unlink()
    assert repo.json("clean", "--apply")["items"][0]["action"] == "removed" and not folder.exists()
    assert repo.git("show", "towpath/a:a.txt") == repo.git("show", "refs/towpath/checkpoints/a:a.txt") == "a"


def test_clean_runs_no_teardown_and_so_waits_for_the_engine(repo):
    folder = stopped_with_a_commit(repo, teardown='echo once >>"$OUT/torn-down"')
    repo.cli("cancel", "a")
    assert repo.json("clean", "--apply")["items"][0]["remedy"] == "towpath run" and not repo.read("torn-down")
    settings = (repo.root / "towpath.toml").read_text()
    (repo.root / "towpath.toml").write_text("[broken")
    assert repo.json("clean", "--apply")["items"][0]["action"] == "kept"
    (repo.root / "towpath.toml").write_text(settings)
    repo.run()
    assert repo.read("torn-down") == "once\n" and not folder.exists()


def test_the_job_finds_an_unrecorded_worktree_and_can_run_twice(inside):
    repo = inside
    repo.configure()
    repo.add("a")
    repo.run()
    project = Project(repo.root)
    ticket, folder = project.ticket("a"), project.repo.checkouts.of_ticket("a")
    repo.git("worktree", "add", "-q", "-b", "towpath/a", str(folder), ticket.work.head)
    assert ticket.checkout.path == ""
    context = Context(project.repo, project.settings, project.state, LocalExecutor(project.repo), None)
    for _ in range(2):
        assert clean_up.perform(context, CleanUp(ticket="a")).removed
        assert not folder.exists() and not repo.git("branch", "--list", "towpath/a")

    repo.git("branch", "towpath/a", ticket.work.head)
    repo.git("reset", "-q", "--hard", "HEAD~")
    assert "did not land" in clean_up.perform(context, CleanUp(ticket="a")).detail
    assert repo.git("branch", "--list", "towpath/a")

"""The engine's own clean-up, and `clean` on the worktrees of tickets."""

from pathlib import Path

import pytest

from towpath.engine import clean_up
from towpath.engine.context import Context
from towpath.model.job import CleanUp
from towpath.operations.project import Project
from towpath.workers.local import LocalExecutor

pytestmark = pytest.mark.slow
IGNORE = {".gitignore": "notes.md\n.env*\nnode_modules/\ngenerated/\n"}


def attic(yard):
    files = (path for path in yard.home.glob("**/attic/*/**/*") if path.is_file())
    return {str(path).partition("/attic/")[2].partition("/")[2]: path.read_text() for path in files}


def worktrees(yard):
    return yard.git("worktree", "list").splitlines()[1:]


def stopped_with_a_commit(yard, **settings):
    """A ticket that needs a person, with its work committed in a clean worktree."""
    yard.configure(review="fail no", attempts=1, **settings)
    yard.add("a")
    yard.run(expect=1)
    return Path(yard.ticket("a")["worktree"])


def test_notes_in_an_ignored_file_outlive_the_ticket_and_are_never_pushed(yard):
    yard.commit(IGNORE)
    yard.add_remote()
    yard.configure("echo 1 >a.txt; echo my thoughts >notes.md", land="push")
    yard.add("a")
    yard.run()
    assert attic(yard) == {"notes.md": "my thoughts\n"} and worktrees(yard) == []
    assert "/attic/a-" in yard.cli("show", "a").stdout
    assert "notes.md" not in yard.git("rev-list", "--objects", "--all", cwd=yard.remote)


def test_twenty_landed_tickets_leave_no_node_modules_branch_or_checkpoint(yard):
    yard.commit(IGNORE)
    yard.configure("echo $T >$T.txt; mkdir -p node_modules/x; head -c 1000000 /dev/zero >node_modules/x/big")
    names = yard.add_many(20)
    yard.run()
    assert sorted(yard.landed()) == names
    assert not list(yard.folder.rglob("node_modules")) and worktrees(yard) == []
    assert not yard.git("for-each-ref", "refs/heads/towpath", "refs/towpath/checkpoints", "refs/towpath/candidates")
    assert all(yard.git("for-each-ref", f"refs/towpath/archive/{name}") for name in names)


def test_only_what_setup_and_copy_made_themselves_is_deleted(yard):
    yard.commit(IGNORE)
    for name in (".env", ".env.local"):
        (yard.repo / name).write_text("A=1\n")
    yard.configure(
        "echo 1 >a.txt; echo B=2 >>.env.local; echo mine | tee generated/mine generated/edited unignored/mine",
        setup="mkdir generated unignored; echo made | tee generated/made generated/edited unignored/made",
        teardown='ls generated >"$OUT/torn-down"',
        copy=[".env*"],
    )
    yard.add("a")
    yard.run()
    written = dict.fromkeys(("generated/mine", "generated/edited"), "mine\n")
    assert [path for path in yard.files() if "unignored" in path] == ["unignored/mine"]
    assert attic(yard) == {".env.local": "A=1\nB=2\n", **written}
    assert "made" in yard.read("torn-down") and worktrees(yard) == []


def test_a_second_setup_does_not_pass_off_an_agents_file_as_its_own(yard):
    yard.commit({**IGNORE, "lock": "1"})
    yard.configure(
        "echo $N >a.txt; echo 2 >lock; [ $N != 1 ] || echo mine >generated/mine",
        review="[ $N = 1 ] && fail again || pass",
        setup="mkdir -p generated; cp lock generated/made",
        setup_inputs=["lock"],
    )
    yard.add("a", writes=["a.txt", "lock"])
    yard.run()
    assert attic(yard) == {"generated/mine": "mine\n", "generated/made": "2\n"}


def test_an_agents_abandoned_detached_commit_is_still_reachable(yard):
    yard.configure("""git switch -q --detach; echo idea >idea; git add idea; git commit -qm Idea
                      git rev-parse HEAD >"$OUT/commit"; git switch -q towpath/a; echo 1 >a.txt""")
    yard.add("a")
    yard.run()
    assert worktrees(yard) == [] and yard.git("for-each-ref", "--contains", yard.read("commit").strip())


def test_clean_leaves_a_quiet_agent_and_its_reviewer_alone(yard):
    yard.add_remote()
    yard.configure("hold build; echo 1 >a.txt", review="hold review; cat a.txt && pass")
    yard.add("a")
    engine = yard.start()
    for stage in ("build", "review"):
        yard.reached(stage)
        before = worktrees(yard)
        items = yard.json("clean", "--all", "--apply")["items"]
        assert {item["action"] for item in items} == {"kept"} and worktrees(yard) == before
        assert not any("/scratch/" in holding["identity"] for holding in yard.json("convergence", expect=1)["holdings"])
        yard.release(stage)
    yard.finish(engine)
    assert yard.landed() == ["a"]


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("echo late >late.md", "late.md"),
        ("git commit -q --allow-empty -m More; echo 1 >b; git add b; git commit -qm B", "did not land"),
    ],
)
def test_a_landed_worktree_with_more_in_it_is_kept_and_says_why(yard, script, reason):
    yard.configure(review="hold review; pass")
    yard.add("a")
    engine = yard.start()
    yard.reached("review")
    folder = Path(yard.ticket("a")["worktree"])
    yard.sh(script, cwd=folder)
    yard.release("review")
    yard.finish(engine)
    assert reason in yard.cli("show", "a").stdout and yard.git("branch", "--list", "towpath/a")
    assert reason in yard.json("clean", "--apply")["items"][0]["reason"]

    yard.sh("git add -A; git commit -q --allow-empty -m Rest", cwd=folder)
    yard.sh("git checkout towpath/a -- .; git commit -qm 'The rest, by hand'")
    assert yard.json("clean", "--apply")["items"][0]["branch"] == "towpath/a" and not folder.exists()


def test_a_cancelled_ticket_loses_only_its_worktree_and_only_when_clean(yard):
    folder = stopped_with_a_commit(yard)
    assert "is open" in yard.json("clean", "--apply")["items"][0]["reason"]
    (folder / "draft").write_text("1")
    yard.cli("cancel", "a")
    yard.run()
    assert (folder / "draft").exists()
    (folder / "draft").unlink()
    assert yard.json("clean", "--apply")["items"][0]["action"] == "removed" and not folder.exists()
    assert yard.git("show", "towpath/a:a.txt") == yard.git("show", "refs/towpath/checkpoints/a:a.txt") == "a"


def test_clean_runs_no_teardown_and_so_waits_for_the_engine(yard):
    folder = stopped_with_a_commit(yard, teardown='echo once >>"$OUT/torn-down"')
    yard.cli("cancel", "a")
    assert yard.json("clean", "--apply")["items"][0]["remedy"] == "towpath run" and not yard.read("torn-down")
    settings = (yard.repo / "towpath.toml").read_text()
    (yard.repo / "towpath.toml").write_text("[broken")
    assert yard.json("clean", "--apply")["items"][0]["action"] == "kept"
    (yard.repo / "towpath.toml").write_text(settings)
    yard.run()
    assert yard.read("torn-down") == "once\n" and not folder.exists()


def test_the_job_finds_an_unrecorded_worktree_and_can_run_twice(inside):
    yard = inside
    yard.configure()
    yard.add("a")
    yard.run()
    project = Project(yard.repo)
    ticket, folder = project.ticket("a"), project.repo.ticket_worktree("a")
    yard.git("worktree", "add", "-q", "-b", "towpath/a", str(folder), ticket.work.head)
    assert ticket.worktree == ""
    context = Context(project.repo, project.settings, project.world, LocalExecutor(project.repo), None)
    for _ in range(2):
        assert clean_up.perform(context, CleanUp(ticket="a")).removed
        assert not folder.exists() and not yard.git("branch", "--list", "towpath/a")

    yard.git("branch", "towpath/a", ticket.work.head)
    yard.git("reset", "-q", "--hard", "HEAD~")
    assert "did not land" in clean_up.perform(context, CleanUp(ticket="a")).detail
    assert yard.git("branch", "--list", "towpath/a")

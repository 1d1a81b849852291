"""A git operation that was left half-way, or a conflict that nobody resolved, is unfinished work."""

import pytest

TWO_COMMITS = "echo mine >shared; git commit -qam one; echo second >second; git add second; git commit -qm two"
RESOLVE = "printf 'theirs\\nmine\\n' >shared; git add shared"
# How the agent stops half-way, what it is told, and how it then finishes.
HALF_WAY = {
    "rebase": (f"{TWO_COMMITS}; git rebase main", "git rebase was left", f"{RESOLVE}; git rebase --continue"),
    "rebase --apply": (
        f"{TWO_COMMITS}; git rebase --apply main",
        "git rebase was left",
        f"{RESOLVE}; git rebase --continue",
    ),
    "merge": (f"{TWO_COMMITS}; git merge main", "shared still holds conflict markers", RESOLVE),
    "cherry-pick": (
        f"{TWO_COMMITS}; git reset --hard main; git cherry-pick ORIG_HEAD~ ORIG_HEAD",
        "git cherry-pick was left",
        f"{RESOLVE}; git cherry-pick --continue",
    ),
    "am": (
        f'{TWO_COMMITS}; git format-patch -2 --stdout >"$TMPDIR/p"; git reset --hard main; git am -3 "$TMPDIR/p"',
        "git am was left",
        f"{RESOLVE}; git am --continue",
    ),
    "stash pop": (
        "echo mine >shared; echo second >second; git stash; git merge main; git stash pop",
        "left in the stash",
        RESOLVE,
    ),
    "markers committed": (
        f"{TWO_COMMITS}; git merge main; git commit -qam merged",
        "shared holds conflict markers",
        RESOLVE,
    ),
}


def race(repo, first, later, *, landed=None, **settings):
    """The base moves while the ticket's first attempt waits."""
    repo.env["GIT_EDITOR"] = "true"
    repo.configure(f"if [ $N = 1 ]; then hold a; {first}; else {later}; fi; true", **settings)
    repo.add("a", writes=[])
    engine = repo.start()
    repo.reached("a")
    repo.sh(landed or "echo theirs >shared; git commit -qam theirs")
    repo.release("a")
    return engine


@pytest.mark.parametrize("operation", HALF_WAY)
@pytest.mark.sampled
def test_the_builder_is_told_what_is_unfinished_and_all_of_its_work_lands(repo, operation):
    stop, told, finish = HALF_WAY[operation]
    repo.commit({"shared": "old\n"})
    repo.finish(race(repo, stop, finish))
    assert told in repo.prompt("a", attempt=2)
    assert (repo.on_main("shared"), repo.on_main("second")) == ("theirs\nmine", "second")
    assert repo.git("stash", "list") == ""


def test_half_a_rebase_does_not_land_however_often_it_is_retried(repo):
    repo.commit({"shared": "old\n"})
    repo.finish(race(repo, f"{TWO_COMMITS}; git rebase main", RESOLVE, attempts=1), expect=1)
    repo.cli("retry", "a")
    repo.run(expect=1)
    assert "git rebase was left unfinished" in repo.ticket("a")["reason"]
    assert (repo.landed(), repo.starts("a")) == ([], ["build", "build"])


@pytest.mark.parametrize(
    ("stop", "told", "finish"),
    [
        ("git checkout HEAD~", "HEAD was left at", "git switch towpath/a"),
        ("git bisect start HEAD HEAD~2", "git bisect reset", "git bisect reset"),
        ("GIT_SEQUENCE_EDITOR='sed -i 1s/pick/edit/' git rebase -i HEAD~2", "git rebase", "git rebase --continue"),
    ],
)
def test_a_stop_with_no_conflict_does_not_land_half_the_work(repo, stop, told, finish):
    repo.commit({"shared": "old\n"})
    repo.configure(f"if [ $N = 1 ]; then {TWO_COMMITS}; {stop}; else {finish}; fi")
    repo.add("a", writes=[])
    repo.run()
    assert told in repo.prompt("a", attempt=2)
    assert repo.files() == ["README.md", "second", "shared"]


def test_work_that_was_left_in_the_stash_is_given_back_to_the_builder(repo):
    fetch_it = """$(grep -o 'git stash apply refs[^`]*' "$OUT/prompt-a-build-2")"""
    repo.configure(f"if [ $N = 1 ]; then echo half >>README.md; git stash; echo a >a.txt; else {fetch_it}; fi")
    repo.add("a")
    repo.run()
    assert (repo.on_main("README.md"), repo.on_main("a.txt")) == ("A project.\nhalf", "a")
    assert repo.git("stash", "list") == ""


def test_so_are_commits_that_were_left_on_another_branch(repo):
    first = "git switch -c side; echo half >half; git add half; git commit -qm half; git switch -; echo a >a.txt"
    fetch_it = """$(grep -o 'git merge refs[^`]*' "$OUT/prompt-a-build-2")"""
    repo.configure(f"if [ $N = 1 ]; then {first}; else {fetch_it}; fi")
    repo.add("a")
    repo.run()
    assert repo.files() == ["README.md", "a.txt", "half"]


# What the ticket does, what the base does, and what the builder is told of them.
WITHOUT_MARKERS = {
    "deleted and changed": ("rm shared", "echo more >>shared", "this ticket deleted it; the base changed it"),
    "changed and deleted": ("echo more >>shared", "rm shared", "this ticket changed it; the base deleted it"),
    "binary": (r"printf '\0a' >shared", r"printf '\0b' >shared", "this ticket changed it; the base changed it"),
    "two renames": ("mv shared mine", "mv shared theirs", "this ticket renamed it to mine; the base renamed it to"),
    "file and folder": ("echo x >new", "mkdir new; echo y >new/y", "this ticket added it; the base has a folder"),
    "links": ("ln -s shared link", "ln -s README.md link", "this ticket added it; the base added it"),
}


@pytest.mark.parametrize("kind", WITHOUT_MARKERS)
@pytest.mark.sampled
def test_changing_nothing_resolves_no_conflict(repo, kind):
    own, landed, told = WITHOUT_MARKERS[kind]
    repo.commit({"shared": "old\n"})
    landed = f"{landed}; git add -A -- . ':!towpath.toml'; git commit -qm theirs"
    repo.finish(race(repo, f"{own}; echo a >a.txt", "true", landed=landed, attempts=2), expect=1)
    assert told in repo.prompt("a", attempt=2)
    assert "is as git left it" in repo.ticket("a")["reason"]
    assert repo.landed() == []


@pytest.mark.parametrize("decide", ["git add shared", "touch shared"])
def test_a_builder_may_keep_the_bases_side_by_saying_so(repo, decide):
    repo.commit({"shared": "old\n"})
    repo.finish(race(repo, "rm shared; echo a >a.txt", decide))
    assert (repo.on_main("shared"), repo.on_main("a.txt")) == ("theirs", "a")


def test_markers_that_are_meant_land_once_a_person_says_so_and_a_heading_is_no_marker(repo):
    repo.configure(
        r"""
        [ $T = docs ] && printf 'Heading\n=======\n>>>>>>> 7\t<<<<<<<\n' >docs.txt
        [ $T = fixture ] && printf '<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n' >fixture.txt; true"""
    )
    repo.add("docs", "fixture")
    repo.run(expect=1)
    assert (repo.landed(), repo.starts("fixture")) == (["docs"], ["build", "build"])
    repo.cli("approve", "fixture")
    repo.run()
    assert repo.landed() == ["docs", "fixture"]


@pytest.mark.parametrize("goes_on", ["", 'mkdir -p "$PWD"; echo late >"$PWD/late"'])
def test_after_its_worktree_is_deleted_the_next_attempt_starts_from_the_last_checkpoint(repo, goes_on):
    saved = "until git cat-file -e refs/towpath/checkpoints/a:draft; do sleep 0.05; done"
    first = f'echo draft >draft; {saved}; echo c >committed; git add committed; git commit -qm c; rm -rf "$PWD"'
    repo.configure(f"if [ $N = 1 ]; then {first}\n{goes_on}\nelse echo a >a.txt; fi", checkpoint={"every": "200ms"})
    repo.add("a")
    repo.run()
    assert set(repo.files()) == {"README.md", "a.txt", "committed", "draft", *(["late"] if goes_on else [])}
    assert "holds a draft" in repo.prompt("a", attempt=2)


def test_half_a_rebase_that_was_quit_does_not_land(repo):
    commits = "for name in one two; do echo x >$name; git add .; git commit -qm $name; done"
    quit_it = "GIT_COMMITTER_NAME=Other git rebase -f --exec false main; git rebase --quit"
    repo.configure(f"if [ $N = 1 ]; then {commits}; {quit_it}; else git switch towpath/a; fi")
    repo.add("a", writes=[])
    repo.run()
    assert repo.files() == ["README.md", "one", "two"]


def test_a_patch_that_applied_in_part_does_not_land(repo):
    (repo.out / "patch").write_text("--- a/README.md\n+++ b/README.md\n@@ -1 +1 @@\n-x\n+y\n")
    apply = 'echo a >a.txt; git apply --reject "$OUT/patch"; true'
    repo.configure(f"if [ $N = 1 ]; then {apply}; else rm README.md.rej; echo y >README.md; fi")
    repo.add("a", writes=[])
    repo.run()
    assert (repo.files(), repo.on_main("README.md")) == (["README.md", "a.txt"], "y")

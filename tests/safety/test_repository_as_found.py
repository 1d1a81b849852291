"""What all worktrees share, and the person's own files, are put back or told of. Their own changes stay."""

import pytest
from support.repo import WRITE_OWN_FILE
from support.repository_state import shared_state
from support.submodule import add_submodule

HOOKS = '"$(git rev-parse --git-common-dir)/hooks"'
PUT_BACK = {
    "identity": "git config user.email agent@example.invalid; git config user.name Agent",
    "global identity": "git config --global user.name Agent",
    "hooks turned off": "git config core.hooksPath /dev/null",
    "a typed value": "git config --type=bool core.fileMode no",
    "a removed key": "git config --unset mine.kept",
    "remote's URL": "git remote set-url origin /nowhere",
    "another remote": "git remote add up $(git remote get-url origin); git fetch -q up; git branch -u up/main",
    "bare": 'GIT_DIR=$(git rev-parse --absolute-git-dir) git -C "$TMPDIR" init -q',
    "sparse": "git sparse-checkout set --no-cone '/*'",
    "new refs": "git tag v9; git tag -a v10 -m x; git branch side; git notes add -m note; git switch -qc work",
    "moved refs": "git commit -q --allow-empty -m x; git branch -f feature; git tag -f v1",
    "deleted refs": "git branch -D feature; git tag -d v1",
    "replaced commit": "git commit -q --allow-empty -m x; git replace --graft HEAD",
    "installed hook": f'echo "#!/bin/sh\n$PWD/tool" >{HOOKS}/pre-commit; chmod +x {HOOKS}/pre-commit',
    "hook by git's path": 'echo "exit 1" >"$(git rev-parse --git-path hooks)/pre-commit"',
    "own stash": "echo x >>README.md; git stash -q; git stash pop -q; git checkout -q README.md",
}


@pytest.fixture
def used(repo):
    """A repository that a person has worked in."""
    repo.add_remote()
    repo.sh("git branch feature; git tag v1; git config mine.kept yes; echo private >>README.md; git stash -q")
    return repo


@pytest.mark.parametrize("change", PUT_BACK)
@pytest.mark.sampled
def test_what_an_agent_changes_of_the_shared_repository_is_put_back_before_its_work_lands(used, change):
    used.configure(f"{PUT_BACK[change]}; {WRITE_OWN_FILE}", checkpoint={"push": False})
    used.add("a")
    before = shared_state(used)
    used.run()
    assert shared_state(used) == before
    assert used.git("log", "-1", "--format=%an %ce", "main") == "Test test@example.invalid"


def test_a_running_agents_settings_do_not_reach_another_tickets_commit(repo):
    repo.configure(f"if [ $T = a ]; then git config user.name Agent; hold a; else hold b; fi; {WRITE_OWN_FILE}")
    repo.add("a", "b")
    engine = repo.start()
    repo.reached("a", "b")
    repo.release("b")
    repo.until_state("b", "landed")
    repo.release("a")
    repo.finish(engine)
    assert set(repo.git("log", "--format=%an", "main").split()) == {"Test"}
    assert "changed user.name" in repo.read("engine-output")


@pytest.mark.parametrize("agent_commits", [False, True])
def test_a_hook_whose_tests_make_a_repository_leaves_this_one_working(repo, agent_commits):
    tests = 'cd "$(mktemp -d)"; git init -q; git config user.name T; echo x >x; git add x; git commit -qm x'
    repo.script("repo/.git/hooks/pre-commit", f'#!/bin/sh -e\n{tests}\necho ran >>"$OUT/ran"\n')
    repo.configure(WRITE_OWN_FILE + "; git add .; git commit -qm a" * agent_commits)
    repo.add("a")
    before = shared_state(repo)
    repo.run()
    assert (repo.files(), shared_state(repo)) == (["README.md", "a.txt"], before)
    assert repo.read("ran").split() == ["ran"] * (1 + agent_commits)


@pytest.mark.parametrize("tool", ['"$PWD/env/tool"', "env/tool", "a-tool-on-its-path"])
def test_a_hook_that_setup_installs_does_not_keep_the_person_from_committing(repo, tool):
    repo.script("repo/.git/hooks/pre-commit", '#!/bin/sh\necho own >>"$OUT/ran"\n')
    install = f"mv {HOOKS}/pre-commit {HOOKS}/pre-commit.legacy; printf '#!/bin/sh\\n%s' {tool} >{HOOKS}/pre-commit"
    repo.configure(setup=f"mkdir env; cp /bin/true env/tool; {install}; chmod +x {HOOKS}/pre-commit", check="true")
    repo.add("a")
    before = shared_state(repo)
    repo.run()
    assert shared_state(repo) == before
    repo.commit({"mine": "x\n"})
    assert repo.read("ran").split() == ["own", "own"]


def test_a_hook_that_a_running_setup_has_installed_is_not_taken_for_the_persons(repo):
    repo.script("repo/.git/hooks/pre-commit", "#!/bin/sh\n")
    install = f"echo '#!/bin/sh\ntrue' | tee {HOOKS}/pre-commit >{HOOKS}/pre-push"
    hold = '[ "$TOWPATH_TICKET" = a ] || "$OUT/../hold"'
    setup = f"{hold} before; {install}; {hold} after"
    repo.configure(f"[ $T = b ] || hold a; {WRITE_OWN_FILE}", setup=setup, setup_slots=2)
    repo.add("a", "b")
    before = shared_state(repo)
    engine = repo.start()
    repo.reached("a", "before")
    repo.release("before")
    repo.reached("after")
    repo.release("a")
    repo.until_state("a", "landed")
    repo.release("after")
    repo.finish(engine)
    assert shared_state(repo) == before


def test_submodules_that_setup_initialised_are_not_so_for_the_person(repo):
    add_submodule(repo)
    repo.git("submodule", "deinit", "-q", "lib")
    repo.configure(setup="git submodule update --init", check="test -e lib/version")
    repo.add("a", "b", "c")
    before = shared_state(repo)
    repo.run()
    assert shared_state(repo) == before


def test_an_agent_that_pops_the_persons_stash_is_stopped_and_the_entry_is_back(used):
    used.configure(f"git stash; git stash pop; {WRITE_OWN_FILE}", checkpoint={"push": False})
    used.add("a")
    before = shared_state(used)
    used.run(expect=1)
    assert "took from your stash" in used.ticket("a")["reason"]
    assert (used.landed(), shared_state(used)) == ([], before)


def test_two_agents_that_pop_each_others_stash_are_both_stopped(repo):
    repo.configure(f"{WRITE_OWN_FILE}; git add .; hold $T-0; git stash; hold $T-1; git stash pop; hold $T-2")
    repo.add("a", "b")
    engine = repo.start()
    for step in (0, 1):
        for ticket in "ab":
            repo.release(f"{ticket}-{step}")
            repo.reached(f"{ticket}-{step + 1}")
    repo.release("a-2", "b-2")
    repo.finish(engine, expect=1)
    assert all("or another ticket's" in repo.ticket(name)["reason"] for name in "ab")


@pytest.mark.parametrize(("option", "verb"), [("-u", "pop"), ("-u", "apply"), ("", "pop")])
def test_an_agent_that_takes_what_the_person_stashed_meanwhile_is_stopped(repo, option, verb):
    repo.configure(f"{WRITE_OWN_FILE}; git stash {option}; hold a; git stash {verb}")
    repo.add("a", writes=[])
    engine = repo.start()
    repo.reached("a")
    repo.sh("echo private >>README.md; git stash")
    repo.release("a")
    repo.finish(engine, expect=1)
    assert "took from your stash" in repo.ticket("a")["reason"]


@pytest.mark.parametrize(
    "then",
    [
        "echo 2 >a.txt; git add .; git commit -qm x; git stash pop; echo a >a.txt; git add .; git stash drop",
        "git stash pop; echo b >>a.txt; git commit -qam x; echo a >a.txt; git rebase --autostash -f main",
        "exit",
    ],
)
def test_an_agent_that_takes_back_its_own_stash_is_not_stopped_by_the_persons(used, then):
    later = """$(grep -o 'git stash apply refs[^`]*' "$OUT/prompt-a-build-2")"""
    used.configure(f"if [ $N = 1 ]; then {WRITE_OWN_FILE}; git add .; git stash; {then}; else {later}; fi")
    used.add("a")
    before = shared_state(used)
    used.run()
    assert (used.on_main("a.txt"), shared_state(used)) == ("a", before)


def test_the_persons_edits_that_an_agent_stashed_stay_in_their_stash(repo):
    repo.sh("echo private >>README.md")
    repo.configure(f"git -C {repo.root} stash; {WRITE_OWN_FILE}")
    repo.add("a")
    repo.run(expect=1)
    assert "your edits are in `git stash list`" in repo.ticket("a")["reason"]
    assert "+private" in repo.git("stash", "show", "-p")


def test_what_an_agent_fetched_from_the_persons_remotes_stays_since_they_may_have_too(used):
    used.sh(f"git remote add up {used.remote}; git fetch -q up")
    other = used.clone()
    new = used.commit({"new": "x\n"}, cwd=other)
    used.sh("git tag v5; git push -q origin main v5", cwd=other)
    used.configure(f"git fetch up; {WRITE_OWN_FILE}", checkpoint={"push": False})
    used.add("a")
    used.run()
    assert used.git("rev-parse", "up/main", "v5").split() == [new, new]


def test_the_empty_file_that_an_agents_own_sandbox_leaves_is_no_news(repo):
    repo.configure(f"touch {repo.root}/.git/objects/info/alternates; {WRITE_OWN_FILE}")
    repo.add("a")
    assert "alternates" not in repo.run().stdout


def test_an_agent_that_removes_the_persons_worktree_is_stopped(repo):
    repo.git("worktree", "add", "-q", "../mine")
    repo.configure(f"git worktree remove --force {repo.folder}/mine; {WRITE_OWN_FILE}")
    repo.add("a")
    repo.run(expect=1)
    assert "removed a worktree" in repo.ticket("a")["reason"]


def test_an_agent_that_deletes_a_hook_is_stopped_and_the_hook_is_kept(repo):
    repo.script("repo/.git/hooks/pre-commit", "#!/bin/sh\nexit 1\n")
    repo.configure(f"rm {HOOKS}/pre-commit; {WRITE_OWN_FILE}")
    repo.add("a")
    output = repo.run(expect=1).stdout
    assert "may have changed" in repo.ticket("a")["reason"]
    (copy,) = (repo.root / ".git/towpath/replaced").iterdir()
    assert str(copy) in output and copy.read_text() == "#!/bin/sh\nexit 1\n"


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ('echo "*.py" >>{repo}/.git/info/exclude', "info/exclude changed"),
        ('printf "[alias]\\nst = status\\n" >>{repo}/.git/config', "alias.st changed"),
        ('git worktree add -q --detach "$OUT/extra"', "added the worktree"),
        ("echo x >{repo}/stray", "changed during the run: stray"),
    ],
)
def test_a_change_that_cannot_be_told_from_the_persons_own_is_told_of(repo, change, told):
    repo.configure(f"{change.format(repo=repo.root)}; {WRITE_OWN_FILE}")
    repo.add("a")
    assert told in repo.run().stdout
    assert told in repo.cli("status").stdout


def test_all_that_the_person_changes_during_a_run_stays_and_stops_no_ticket(used):
    scratch = 'cd "$TMPDIR"; git init -q r; cd r; git commit -q --allow-empty -m x; git branch feature'
    scratch += "; git branch -D feature; git config user.name Scratch"
    own = "git config user.signingKey agent; git branch backup feature; git branch -D backup"
    used.configure(f"{own}; ({scratch}); hold a; {WRITE_OWN_FILE}", check="true")
    used.add("a")
    engine = used.start()
    used.reached("a")
    used.sh(
        """
        git config user.name Person; git config --unset mine.kept; git remote add fork /somewhere
        git branch -D feature; git tag v2; git branch new; git stash pop -q; echo more >notes
        printf '#!/bin/sh\\n' >.git/hooks/commit-msg; chmod +x .git/hooks/commit-msg; echo x >>.git/info/exclude"""
    )
    theirs = shared_state(used)
    used.release("a")
    used.finish(engine)
    theirs["config"].remove("user.signingkey=agent")
    assert (used.landed(), shared_state(used)) == (["a"], theirs)


@pytest.mark.parametrize(
    ("write", "named"),
    [
        ("echo agent >>{repo}/README.md", "README.md"),
        ("echo a >a.txt; echo agent >{repo}/b.txt", "b.txt"),
        ("echo a >a.txt; echo agent >>{repo}/.env; echo Wrote {repo}/.env", ".env"),
        ("echo a >a.txt; git -C {repo} checkout notes", "notes"),
    ],
)
def test_an_agent_that_writes_into_the_persons_checkout_is_stopped_at_once(repo, write, named):
    repo.commit({"notes": "x\n", ".gitignore": ".env\n"})
    repo.sh("echo mine >>notes; echo mine >.env; echo mine >untracked")
    repo.configure(write.format(repo=repo.root))
    repo.add("a", writes=["a.txt", "b.txt"])
    repo.run(expect=1)
    assert f"in place of its own: {named}. Towpath has not touched them" in repo.ticket("a")["reason"]
    assert (repo.landed(), repo.starts("a")) == ([], ["build"])
    assert (repo.root / "untracked").read_text() == "mine\n"

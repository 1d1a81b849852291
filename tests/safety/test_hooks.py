"""Hooks judge the candidate as they would a person's commit, and no refusal is a dead end."""

import shlex

import pytest
from support.forges import github, stand_in  # noqa: F401
from support.repo import WRITE_OWN_FILE, until

NO_TODO = "! grep -l TODO *.txt 2>/dev/null"
TODO_AT_FIRST = "[ $N = 1 ] && echo TODO >$T.txt || echo done >$T.txt"
PARAGRAPH = "This is one ordinary paragraph, which a person has written on a single line. " * 4


def hook(repo, name, script):
    return repo.script(f"repo/.git/hooks/{name}", f"#!/bin/sh\n{script}\n")


def test_the_pre_push_hook_sees_the_candidates_tree_and_its_refusal_goes_to_the_builder(repo):
    repo.add_remote()
    hook(repo, "pre-push", f'echo "$1 $2 $(cat)" >"$OUT/asked"; {NO_TODO}')
    (repo.root / "mine.txt").write_text("TODO\n")
    old = repo.git("rev-parse", "main")
    repo.configure(TODO_AT_FIRST, land="push")
    repo.add("a")
    repo.run()
    new = repo.git("rev-parse", "main", cwd=repo.remote)
    assert "The pre-push hook refused it. a.txt" in repo.prompt("a", attempt=2)
    assert repo.on_main("a.txt", repo.remote) == "done"
    assert repo.read("asked").split() == ["origin", str(repo.remote), "refs/heads/main", new, "refs/heads/main", old]


def test_no_pull_request_is_opened_for_what_the_pre_push_hook_refuses(repo, github):  # noqa: F811
    hook(repo, "pre-push", f'cat >"$OUT/asked"; {NO_TODO}')
    repo.configure(TODO_AT_FIRST, land="pull-request", forge=github.table(), checkpoint={"push": False})
    repo.add("a")
    repo.start()
    (pull,) = until(github.pulls)
    assert repo.git("show", "towpath/a:a.txt", cwd=github.fetch()) == "done"
    assert repo.read("asked").split() == ["refs/heads/towpath/a", pull["head"], "refs/heads/towpath/a", "0" * 40]


@pytest.mark.parametrize(
    ("name", "script"),
    [("pre-push", "echo Not to main; exit 1"), ("pre-commit", "no-such-tool")],
)
def test_no_builder_is_paid_for_a_hook_that_refuses_everything(repo, name, script):
    repo.add_remote()
    hook(repo, name, script)
    repo.configure(land="push")
    repo.add("a")
    repo.run(expect=1)
    assert "The change does not seem to be the cause" in repo.ticket("a")["reason"]
    hook(repo, name, "true")
    repo.cli("retry", "a")
    repo.run()
    assert (repo.landed(repo.remote), repo.starts("a")) == (["a"], ["build"])


@pytest.mark.parametrize("installed", ["git config core.hooksPath hooks", "ln -s ../../hooks/pre-commit .git/hooks/"])
def test_a_hook_that_finds_the_project_from_its_own_path_sees_the_candidate(repo, installed):
    repo.commit({"hooks/pre-commit": f'#!/bin/sh\ncd "$(dirname "$(readlink -f "$0")")/.."; {NO_TODO}\n'})
    repo.sh(installed)
    repo.configure(TODO_AT_FIRST)
    repo.add("a")
    repo.run()
    assert repo.on_main("a.txt") == "done"


@pytest.mark.parametrize("installed", ["git config core.hooksPath hooks", "ln -s ../../hooks/pre-commit .git/hooks/"])
def test_such_a_hook_mends_the_agents_files_when_it_commits_and_not_the_persons(repo, installed):
    repo.commit({"hooks/pre-commit": '#!/bin/sh\ncd "$(dirname "$(readlink -f "$0")")/.."; sed -i s/TODO/ok/ *.txt\n'})
    repo.sh(f"{installed}; echo TODO >mine.txt")
    repo.configure("echo TODO >a.txt; git add .; git commit -qm a")
    repo.add("a")
    repo.run()
    assert (repo.on_main("a.txt"), (repo.root / "mine.txt").read_text()) == ("ok", "TODO\n")


def test_a_hook_finds_its_parts_in_the_git_folder(repo):
    hook(repo, "part", NO_TODO)
    hook(repo, "pre-commit", 'part="$(git rev-parse --git-dir)/hooks/part"; [ ! -x "$part" ] || "$part"')
    repo.configure(TODO_AT_FIRST)
    repo.add("a")
    repo.run()
    assert repo.on_main("a.txt") == "done"


def test_a_long_paragraph_is_wrapped(repo):
    hook(repo, "commit-msg", '! grep -q ".\\{101\\}" "$1"')
    repo.configure()
    repo.add("a", body=f"{PARAGRAPH}\n\n- {PARAGRAPH}")
    repo.run()
    assert repo.git("log", "-1", "--format=%b").split()[:-2] == f"{PARAGRAPH} - {PARAGRAPH}".split()


@pytest.mark.parametrize("mend", ["answer", "reject"])
def test_a_refused_message_can_be_mended(repo, mend):
    hook(repo, "commit-msg", '! grep -i generated "$1"')
    summary = '[ $N = 1 ] && said="Generated text." || said="Plain words."; result "{\\"summary\\": \\"$said\\"}"'
    repo.configure(f"{WRITE_OWN_FILE}; {summary}", review="pass")
    repo.add("a")
    assert "towpath answer a 'the commit message'" in repo.run(expect=1).stdout
    repo.cli(mend, "a", "Ticket a\n\nPlain words.")
    repo.run()
    assert repo.git("log", "-1", "--format=%B") == "Ticket a\n\nPlain words.\n\nTowpath-Ticket: a"
    assert len(repo.starts()) == (2 if mend == "answer" else 4)


@pytest.mark.parametrize("stages", ["", "git add -A;"])
def test_what_a_fixer_mends_is_checked_and_lands_with_no_second_start(repo, stages):
    repo.commit({"lock": "1\n"})
    hook(repo, "pre-commit", f'[ -z "$(tail -c1 a.txt)" ] || {{ echo >>a.txt; {stages} exit 1; }}')
    repo.configure(
        "printf a >a.txt",
        review="pass",
        setup="echo 2 >lock; touch made",
        check_quick="true",
        check='git rev-parse "HEAD^{tree}" >"$OUT/checked"',
    )
    repo.add("a")
    repo.run()
    assert repo.git("diff", "--numstat", "main~", "main").split() == ["1", "0", "a.txt"]
    assert (repo.root / "a.txt").read_text() == "a\n"
    assert repo.read("checked").strip() == repo.git("rev-parse", "main^{tree}")
    assert repo.starts("a") == ["build", "code-review"]
    assert repo.git("branch", "--format=%(refname:short)") == "main"


def test_a_filter_finds_its_key_in_the_checkouts_own_git_folder(repo):
    cipher = shlex.quote('test -e "$(git rev-parse --git-dir)/cipher/key" && tr a-z n-za-m')
    repo.sh("mkdir .git/cipher; touch .git/cipher/key; git config filter.c.required true")
    repo.sh(f"git config filter.c.clean {cipher}; git config filter.c.smudge {cipher}")
    repo.commit({".gitattributes": "*.txt filter=c\n", "old.txt": "abc\n"})
    repo.configure("cp old.txt a.txt", check="test ! -e a.txt || grep -q abc a.txt")
    repo.add("a")
    repo.run()
    assert repo.on_main("a.txt") == "nop"


def test_a_checkout_that_failed_half_way_is_not_taken_for_work(repo):
    repo.commit({".gitattributes": "*.txt filter=c\n", "old.txt": "abc\n", "z": "z\n"})
    repo.sh("git config filter.c.required true; git config filter.c.clean cat; git config filter.c.smudge false")
    repo.configure(attempts=1)
    repo.add("a")
    repo.run(expect=1)
    assert "smudge filter c failed" in repo.ticket("a")["reason"]
    assert len(repo.git("worktree", "list").splitlines()) == 1
    repo.git("config", "filter.c.smudge", "cat")
    repo.cli("retry", "a")
    repo.run()
    assert repo.files() == [".gitattributes", "README.md", "a.txt", "old.txt", "z"]


@pytest.mark.parametrize("settings", [{}, {"check_quick": "true"}])
def test_a_check_that_failed_by_chance_runs_again_and_is_reported(repo, settings):
    repo.configure(check='test ! -e a.txt || test -e "$OUT/failed" || { touch "$OUT/failed"; exit 1; }', **settings)
    repo.add("a")
    assert "failed and then passed" in repo.run().stderr
    assert (repo.landed(), repo.starts("a")) == (["a"], ["build", "build"])


def test_a_base_that_fails_once_by_chance_does_not_pause_the_night(repo):
    on_base = 'test -e "$OUT/failed" || { touch "$OUT/failed"; exit 1; }'
    repo.configure(TODO_AT_FIRST, check=f"if [ -e a.txt ]; then {NO_TODO}; else {on_base}; fi")
    repo.add("a")
    repo.run()
    assert repo.on_main("a.txt") == "done"


@pytest.mark.parametrize("history", ["squash", "merge"])
def test_no_words_of_a_ticket_turn_ci_off(repo, history):
    markers = ["[skip ci]", "[CI SKIP]", "[no ci]", "[skip actions]", "***NO_CI***", "skip-checks: true"]
    repo.add_remote()
    repo.configure(land="push", merge={"history": history})
    repo.cli("add", "Explain [skip ci] for #12", "--id", "a", "--body", "\n".join(markers))
    repo.run()
    messages = repo.git("log", "--format=%B", "main", cwd=repo.remote)
    assert [marker for marker in markers if marker in messages] == []
    assert "skip ci] for #12" in messages


def test_a_hook_finds_a_branch_and_what_it_generates_lands(repo):
    hook(repo, "prepare-commit-msg", 'set -e; branch=$(git symbolic-ref --short HEAD); echo "On: $branch" >>"$1"')
    hook(repo, "pre-commit", "test -e index.md || { ls *.txt >index.md; exit 1; }")
    repo.configure()
    repo.add("a")
    repo.run()
    assert (repo.on_main("index.md"), repo.starts("a")) == ("a.txt", ["build"])
    assert repo.git("log", "-1", "--format=%B").endswith("On: towpath/+a")
    assert repo.git("branch", "--format=%(refname:short)") == "main"

"""A ticket's accept command: when it runs, and whose it must be."""

import pytest

MARK = 'touch "$OUT/ran"'


def test_a_failure_goes_back_to_the_builder_with_its_output(repo):
    repo.configure('echo "$N" >a.txt', review="pass")
    repo.add("a", accept='grep -q 2 a.txt || { echo "not two"; false; }')
    repo.run()
    assert (repo.starts("a"), repo.on_main("a.txt")) == (["build", "build", "code-review"], "2")
    assert "grep -q 2 a.txt" in repo.prompt("a") and "not two\n```" in repo.prompt("a", "build", 2)
    assert "Its accept command has passed." in repo.cli("show", "a").stdout


def test_one_that_never_passes_ends_with_the_person_who_can_drop_it(repo):
    repo.configure('echo "$N" >a.txt', attempts=2, check="true")
    repo.add("a", accept="false")
    repo.run(expect=1)
    assert repo.ticket("a")["reason"].startswith("accept command failed 2 times. The accept command exited 1.")
    repo.cli("edit", "a", "--accept", "")
    repo.cli("retry", "a")
    repo.run()


def test_it_must_also_pass_on_the_merged_commit(repo):
    repo.configure('echo "$T" >a.txt; [ "$N" = 1 ] || rm in-the-way', review='[ "$N" != 1 ] || hold review; pass')
    repo.add("a", accept="test ! -e in-the-way")
    engine = repo.start()
    repo.reached("review")
    repo.commit({"in-the-way": ""})
    repo.release("review")
    repo.finish(engine)
    assert "in-the-way" not in repo.files() and "Merged with main: The accept command" in repo.prompt("a", "build", 2)


def test_the_builder_cannot_rig_its_script(repo):
    repo.commit({"accept.sh": "#!/bin/sh\nfalse\n"})
    repo.script("repo/mine.sh", "#!/bin/sh\nfalse\n")
    repo.configure('printf "#!/bin/sh\\n" >"$T.sh"; chmod +x "$T.sh"', attempts=1)
    for name in ("accept", "mine"):
        repo.add(name, accept=f"./{name}.sh")
    repo.run(expect=1)
    assert "is checked or reviewed: accept.sh" in repo.ticket("accept")["reason"]
    assert "The accept command exited 1" in repo.ticket("mine")["reason"]


def test_nor_the_test_that_it_names_and_each_line_must_pass(repo):
    repo.commit({"tests/wanted.txt": "no\n"})
    repo.configure('[ "$T" = lines ] && touch lines.txt || echo yes >tests/wanted.txt', attempts=1)
    repo.add("named", writes=["tests"], accept="grep -q yes tests/wanted.txt")
    repo.add("lines", accept="false\ntrue")
    repo.run(expect=1)
    assert "is checked or reviewed: tests/wanted.txt" in repo.ticket("named")["reason"]
    assert "The accept command exited 1" in repo.ticket("lines")["reason"]


@pytest.mark.parametrize(
    ("written", "command"),
    [
        ("accept: [ -f a.txt ] && grep -q 'a: b' a.txt", "[ -f a.txt ] && grep -q 'a: b' a.txt"),
        ("Accept: \"pytest -k 'a or b'\"  # mine", "pytest -k 'a or b'"),
        ("accept: |\n  cd web\n  npm test", "cd web\nnpm test"),
        ("accept: true", "true"),
        ("acceptance: It works\naccepted: yes", None),
    ],
)
def test_a_file_gives_the_command_as_it_is_written(repo, written, command):
    (repo.folder / "a.md").write_text(f"---\n{written}\nRefactor: Yes\n---\n# A\n")
    repo.cli("add", "--from", repo.folder / "a.md")
    shown = repo.json("show", "a")
    assert (shown["accept"], shown["refactor"]) == (command, True)


@pytest.mark.parametrize(
    "written", ["refactor: maybe", "acept: true", "accept:\n  - one\n  - two", "accept:\n  one\n  two"]
)
def test_a_value_that_could_be_misread_is_refused(repo, written):
    (repo.folder / "a.md").write_text(f"---\n{written}\n---\n# A\n")
    assert "a.md: " in repo.cli("add", "--from", repo.folder / "a.md", expect=2).stderr


def assert_runs_only_once_agreed(repo, name, **where):
    repo.run(expect=1, **where)
    shown = repo.json("show", name, **where)
    assert shown["question"] == "accept" and MARK in shown["reason"] and not (repo.out / "ran").exists()
    assert MARK not in repo.prompt(name)
    repo.cli("approve", name, **where)
    repo.run(**where)
    assert (repo.out / "ran").exists()


def test_a_planners_command_needs_agreement(repo):
    draft = f"---\\nwrites: a.txt\\naccept: {MARK}\\n---\\n# A\\nDo it.\\n"
    repo.configure(scripts={"plan": f"""printf -- '{draft}' >"$TOWPATH_PLAN/a.md" """})
    assert MARK in repo.cli("plan", "Do it", "--out", repo.folder / "plan").stdout
    repo.cli("add", "--from", repo.folder / "plan")
    assert repo.json("show", "a")["body"] == "Do it."
    assert_runs_only_once_agreed(repo, "a")


def test_a_command_that_an_agent_queues_needs_agreement(repo):
    repo.configure(f"""echo "$T" >"$T.txt"; [ "$T" = b ] || towpath add B --id b --accept '{MARK}'""")
    repo.add("a")
    assert_runs_only_once_agreed(repo, "b")


def test_an_adopted_command_needs_agreement(repo):
    repo.add_remote()
    repo.configure("false", attempts=1)
    repo.add("a", accept=MARK)
    repo.run(expect=1)
    repo.configure()
    other = repo.clone()
    (other / "towpath.toml").write_text((repo.root / "towpath.toml").read_text())
    repo.cli("adopt", "--yes", cwd=other)
    assert_runs_only_once_agreed(repo, "a", cwd=other)

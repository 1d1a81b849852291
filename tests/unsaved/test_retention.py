"""Logs, the attic and archive refs are bounded, and an only copy goes only when a person says so."""

from support.repo import WRITE_OWN_FILE


def left(repo):
    refs = repo.git("for-each-ref", "--format=%(refname:lstrip=3)", "refs/towpath/archive").split()
    attic = {path.name.partition("-")[0] for path in repo.home.glob("**/attic/*")}
    return len(list(repo.root.glob(".git/towpath/attempts/*"))), {ref.partition("/")[0] for ref in refs}, attic


def test_what_is_past_its_retention_goes_by_itself_unless_it_is_an_only_copy(repo):
    repo.commit({".gitignore": "*.log\n"})
    build = f"""{WRITE_OWN_FILE}; case $T in
    copied) echo same >same.log;;
    only) echo mine >mine.log; echo idea >idea; git add idea; git commit -qm Idea; git rm -q idea;;
    open) exit 1;;
    esac"""
    repo.configure(build, attempts=1)
    repo.add("plain", "copied", "only", "open")
    repo.run(expect=1)
    (repo.root / "same.log").write_text("same\n")
    before = left(repo)
    assert before == (4, {"plain", "copied", "only"}, {"copied", "only"})
    assert repo.json("clean")["past_retention"] == []

    repo.configure(build, attempts=1, retention={"tickets": 0})
    listed = repo.json("clean")
    actions = {(each["kind"], each["only_copies"]): each["action"] for each in listed["past_retention"]}
    assert actions == {
        **{(kind, False): "would_remove" for kind in ("logs", "attic", "archive")},
        **{(kind, True): "kept" for kind in ("attic", "archive")},
    }
    assert listed["freed_bytes"] > 0 and left(repo) == before

    repo.run(expect=1)
    assert left(repo) == (1, {"only"}, {"only"})
    assert "past its retention" in repo.cli("logs", "plain").stdout
    assert "clean --only-copies --apply" in repo.cli("clean", "--apply").stdout and left(repo)[1] == {"only"}
    repo.cli("clean", "--only-copies", "--apply")
    assert left(repo) == (1, set(), set())


def test_the_age_of_each_kind_is_its_own(repo):
    repo.configure()
    repo.add("a")
    repo.run()
    repo.configure(retention={"logs": "1ms"})
    repo.cli("clean", "--apply")
    assert left(repo)[:2] == (0, {"a"})

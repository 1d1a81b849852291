import pytest

CLEAN = (
    "---\nid: login\ntitle: Add a café login\nwrites: [src/*.py, docs]\nafter: [first]\npriority: 1\n---\nThe body.\n"
)
AS_PEOPLE_SAVE_IT = {
    "bom": CLEAN.encode("utf-8-sig"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "loose": ("\n\n" + CLEAN.replace("---\n", "--- \n").rstrip()).encode(),
    "keys": CLEAN.replace("id:", "ID:").replace("writes:", "Writes:").replace("after:", "Depends-On:").encode(),
    "strings": CLEAN.replace("[src/*.py, docs]", "src/*.py, docs")
    .replace("[first]", "FIRST")
    .replace(": 1", ": high")
    .encode(),
    "tabs": CLEAN.replace("[src/*.py, docs]", "\n\t- src\\*.py\n\t- ./docs").encode(),
    "heading": CLEAN.replace("title: Add a café login\n", "author: x\n")
    .replace("The body", "# Add a café login\n\nThe body")
    .encode(),
}


def fields(repo, name):
    shown = repo.json("show", name)
    return [shown[key] for key in ("title", "body", "writes", "after", "priority")]


@pytest.mark.parametrize("form", AS_PEOPLE_SAVE_IT)
def test_a_file_as_people_save_it_reads_like_a_clean_one(repo, form):
    repo.add("first")
    (repo.folder / "ticket.md").write_bytes(AS_PEOPLE_SAVE_IT[form])
    assert repo.cli("add", "--from", repo.folder / "ticket.md").stdout == "login\n"
    assert fields(repo, "login") == ["Add a café login", "The body.", ["src/*.py", "docs"], ["first"], 1]


def folder_of(repo, **files):
    folder = repo.folder / "tickets"
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / f"{name}.md").write_text(text)
    return folder


def test_what_yaml_would_trip_over_or_reinterpret_means_what_it_says(repo):
    folder = folder_of(
        repo, a="---\nid: 007\ntitle: [api] Fix: this\nwrites: **/*.py\n---\n", b="Just some text.\nMore."
    )
    assert repo.cli("add", "--from", folder).stdout.split() == ["007", "b"]
    assert fields(repo, "007")[::2] == ["[api] Fix: this", ["**/*.py"], 0]
    assert fields(repo, "b")[:2] == ["Just some text.", "Just some text.\nMore."]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("---\nafter: a\n---\nB", "cycle: a after b after a"),
        ("---\nafter: nonesuch\n---\nB", "comes after nonesuch"),
        ("---\nid: no/slash\n---\nB", "cannot be an id"),
        ("---\nid: A\n---\nB", "both have the id"),
        ("---\nwrites: ../up\n---\nB", "not a path inside"),
        ("---\nwrties: a\n---\nB", "Did you mean writes?"),
        ("---\nid: b\nB", "never ends"),
        ("", "is empty"),
        pytest.param("x" * 300_000, "over 200,000 characters", id="huge"),
    ],
)
def test_one_bad_file_is_refused_with_its_cause_and_nothing_is_added(repo, bad, cause):
    folder = folder_of(repo, a="---\nafter: b\n---\nA" if "cycle" in cause else "A", b=bad)
    assert cause in repo.cli("add", "--from", folder, expect=2).stderr
    assert repo.json("status")["tickets"] == []


def test_adding_a_folder_again_adds_no_duplicates_and_takes_edits(repo):
    folder = folder_of(repo, **{"2-b": "B", "10-c": "C", "README": "About these tickets"})
    assert repo.cli("add", "--from", folder).stdout.split() == ["2-b", "10-c"]
    again = repo.json("add", "--from", folder_of(repo, **{"2-b": "Better"}))
    assert (again["added"], again["edited"], again["unchanged"]) == ([], ["2-b"], ["10-c"])


def test_ids_are_made_from_titles_and_never_collide(repo):
    titles = ["Fix the café!", "Fix the cafe", "日本語"]
    assert [repo.cli("add", title).stdout.strip() for title in titles] == ["fix-the-cafe", "fix-the-cafe-2", "ticket"]
    assert "is taken" in repo.cli("add", "Other", "--id", "TICKET", expect=2).stderr
    for bad in ("a..b", "x.lock", "-x", "a b"):
        assert "cannot be an id" in repo.cli("add", "Other", f"--id={bad}", expect=2).stderr


def test_a_queued_ticket_can_be_edited_and_a_built_one_only_reordered(repo):
    repo.configure("echo x >a.txt; exit 1", attempts=1)
    repo.add("a")
    repo.add("b", after="a")
    assert "cycle" in repo.cli("edit", "a", "--after", "b", expect=2).stderr
    repo.cli("edit", "b", "--title", "New", "--body", "-", "--writes", "x", "--priority", "urgent", stdin="From a pipe")
    assert fields(repo, "b") == ["New", "From a pipe", ["x"], ["a"], 2]
    repo.run(expect=1)
    assert "has begun" in repo.cli("edit", "a", "--body", "Late", expect=2).stderr
    repo.cli("edit", "a", "--priority", "3")


def test_an_unknown_ticket_is_an_error_that_suggests_the_nearest(repo):
    repo.add("login")
    assert "Did you mean login?" in repo.json("cancel", "logni", expect=2)["error"]["cause"]

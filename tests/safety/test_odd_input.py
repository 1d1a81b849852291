"""What people and agents write is read as it stands, or refused with the cause. It is never a bug."""

import pytest
from api.clients import serving

from towpath.model import globs

TITLES = [
    *("Fix issue #12 in login", "#12 crashes", "Use C# and F #", "Fix: this: too", "yes", "1.10", "010", "2027-01-31"),
    *("*bold* move", "&co is escaped twice", "!important is ignored", "[WIP]", "{id} is not filled in", "> 5 items"),
    *('"Save" and "Load"', '"Save" #12', "'Tis broken", "- is a minus", "@me", "%d is wrong", "? is no wildcard"),
]
READINGS = {
    "title: 'Fix #12' # a comment": ("title", "Fix #12"),
    "title: Fix issue\n  #\n  12 of #3": ("title", "Fix issue 12 of #3"),
    "title: >\n  Fix: issue\n  #12": ("title", "Fix: issue #12"),
    "author: a: b\ntitle: Fix #12\n# a comment": ("title", "Fix #12"),
    "meta:\n  title: Not this\ntitle: This": ("title", "This"),
    '{"title": "Fix #12"}': ("title", "Fix #12"),
    "writes: *.py # the code": ("writes", ["*.py"]),
    "writes:\n- *.py # the code\n# none\n- &a\n- '#b'": ("writes", ["*.py", "&a", "#b"]),
    "writes: [src/{a,b}.py, 'c, d', *.md, # docs\n  app/[id]/x]": (
        "writes",
        ["src/{a,b}.py", "c, d", "*.md", "app/[id]/x"],
    ),
    "writes: [ab].py": ("writes", ["[ab].py"]),
    "writes: {a,b}, c/[1,2]": ("writes", ["{a,b}", "c/[1,2]"]),
    "writes:\n  src\n  docs": ("writes", ["src", "docs"]),
    "paths: &paths [a, b]\nwrites: *paths": ("writes", ["a", "b"]),
    "priority: 010 #soon": ("priority", 10),
    "id: 1.10": ("id", "1.10"),
}


def test_front_matter_means_what_it_says(repo):
    cases = {**{f"title: {title}": ("title", title) for title in TITLES}, **READINGS}
    (folder := repo.folder / "tickets").mkdir()
    for number, front in enumerate(cases):
        (folder / f"{number}.md").write_text(f"---\n{front}\n---\nThe body.\n")
    repo.cli("add", "--from", folder)
    rows = repo.json("status")["tickets"]
    assert [(key, row[key]) for row, (key, _) in zip(rows, cases.values(), strict=True)] == list(cases.values())


@pytest.mark.parametrize(
    ("front", "cause"),
    [
        ("after: #12", "for a comment"),
        ("id: fix #12", "for a comment"),
        ("writes: !docs", "not a path inside"),
        ('writes: "src\\new"', "single quotes"),
        ("title: A\nTitle: B", "set twice"),
        ("writes: [[a, b]]", "must be one value"),
        ("writes:\n  src: all", "not valid YAML on line 2"),
        pytest.param("other:\n" + "- " * 200_000 + "a", "too deeply", id="deep"),
        pytest.param("other: " + "[" * 50_000 + "]" * 50_000, "too deeply", id="deep list"),
        pytest.param("priority: " + "9" * 5000, "whole number", id="huge"),
    ],
)
def test_front_matter_that_could_be_misread_is_refused_with_the_cause(repo, front, cause):
    (repo.folder / "a.md").write_text(f"---\n{front}\n---\nThe body.\n")
    assert cause in repo.cli("add", "--from", repo.folder / "a.md", expect=2).stderr


BAD_SETTINGS = {
    "deep list": ("copy = " + "[" * 2000 + "]" * 2000, "too deeply"),
    "deep table": ("check." + "a." * 2000 + "a = 1", "too deeply"),
    "long number": ("slots = " + "9" * 5000, "too long"),
    "long hexadecimal": ("slots = 0x" + "f" * 5000, "too long"),
    "infinity": ("budget.run_usd = inf", "smaller number"),
    "long duration": (f'linger = "{"9" * 400}s"', "ten years"),
    "large size": (f'limits.file_size = "{"9" * 400}GB"', "a size"),
    "variable": ('agents.a.env."A=B" = "c"', "cannot hold the name"),
}


@pytest.mark.parametrize("kind", BAD_SETTINGS)
def test_outlandish_settings_are_refused_as_bad_input(repo, kind):
    text, cause = BAD_SETTINGS[kind]
    (repo.root / "towpath.toml").write_text(text)
    assert cause in repo.cli("run", expect=2).stderr


def test_the_largest_settings_that_are_taken_also_work(repo):
    long, many = "3650d", 2**61
    times = dict.fromkeys(("check_timeout", "setup_timeout", "linger", "stall_timeout"), long)
    counts = dict.fromkeys(("slots", "check_slots", "attempts", "check_retries"), many)
    more = {"checkpoint": {"every": long}, "merge": {"window": many}, "stage": {"build": {"timeout": long}}}
    repo.configure(check="true", setup="true", **times, **counts, **more)
    repo.add("a")
    repo.run("--until", long)
    assert repo.landed() == ["a"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        pytest.param("package.json", "[" * 5000, id="deep json"),
        pytest.param("pyproject.toml", "a = " + "[" * 5000, id="deep toml"),
        pytest.param("pyproject.toml", "a = " + "9" * 5000, id="long number"),
        pytest.param("pyproject.toml", "project = 1", id="no table"),
    ],
)
def test_init_passes_over_a_project_file_that_it_cannot_read(repo, name, text):
    repo.commit({name: text, "tests/test_a.py": "import unittest\n"})
    assert "unittest" in repo.json("init")["check"]


def test_an_outlandish_result_fails_the_attempt_and_nothing_else(repo):
    results = {f"deep{n}": '{"summary": ' + "[" * n + "]" * n + "}" for n in (900, 5000)}
    for name, text in {**results, "huge": '{"usage": {"cost_usd": 1e999}}'}.items():
        (repo.out / name).write_text(text)
        repo.add(name)
    repo.configure('echo x >"$T.txt"; cp "$OUT/$T" "$TOWPATH_RESULT"', attempts=1)
    repo.run(expect=1)
    assert ["not a JSON object" in row["reason"] for row in repo.json("status")["tickets"]] == [True] * 3


def test_outlandish_requests_over_http_are_refused_as_bad_input(repo):
    repo.add("a")
    deep, huge = "[" * 100_000, "9" * 5000
    with serving(repo) as api:
        for body in (deep, f'[{{"title": {deep}', f'[{{"title": "a", "priority": {huge}}}]', '[{"title": "\\ud800"}]'):
            assert api.send("POST", "tickets", 400, content=body, headers={"Content-Type": "application/json"})["error"]
        assert api.get("tickets", 400, limit=huge)["error"]["kind"] == "input"
        assert api.http.get("events", headers={"Last-Event-ID": huge}).status_code == 400


@pytest.mark.parametrize("pattern", ["{" * 500 + "}" * 500, "{a," * 240 + "}" * 240, "{1.." + "9" * 900 + "}"], ids=len)
def test_outlandish_braces_in_a_write_set_stop_nothing(repo, pattern):
    repo.configure()
    repo.add("a", "b", writes=[pattern])
    repo.run()
    assert sorted(repo.landed()) == ["a", "b"]


def test_a_pattern_with_many_stars_is_matched_without_backtracking():
    assert [globs.covers(["*a" * 40 + "b"], "a" * 100 + end) for end in "bc"] == [True, False]

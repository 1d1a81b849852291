"""Marking an item as finished, in the commit that lands its ticket."""

import json
import re
from functools import partial

import pytest
from support.backlogs import KIRO, SPEC_KIT, TODO, backlog_task, beads, ralph, task_master, write
from support.forges import forge, github, stand_in  # noqa: F401

from towpath.backlogs import marking
from towpath.commands.project import Project
from towpath.commands.tickets import changes
from towpath.core.events import Edit
from towpath.model import UserError, replace

AT = "2027-01-02T03:04:05Z"
SUBTASKS = [{"id": 1, "title": 'Say "status": "pending" ]}', "status": "in-progress"}]
# The file, the options, which of its tickets lands, and the changes that must be all.
CASES = {
    "beads": (
        "a.jsonl",
        beads("a", ("b", {"status": "in_progress", "title": "Café"})),
        [],
        1,
        {'"in_progress"': '"closed"', "[]}\n$": f'[],"updated_at":"{AT}","closed_at":"{AT}"}}\n$'},
    ),
    "task master": (
        "a.json",
        task_master({}, {"status": "todo", "subtasks": SUBTASKS}),
        [],
        1,
        {'"todo"': '"done"', '"in-progress"': '"done"'},
    ),
    "ralph": ("a.json", ralph({"priority": 5}, {}), [], 0, {'2,\n      "passes": false': '2,\n      "passes": true'}),
    "spec-kit": ("a.md", SPEC_KIT, [], 1, {"[ ] T003": "[x] T003"}),
    "kiro": ("a.md", KIRO, [], 0, {"[ ] 2. ": "[x] 2. ", "[ ] 2.2": "[x] 2.2"}),
    "backlog.md": ("a.md", backlog_task(1, body="status: a"), [], 0, {"status: To Do": "status: Done"}),
    "items": ("TODO.md", TODO, ["--split", "items"], 0, {"[ ] **": "[x] **", "[ ] Titles": "[x] Titles"}),
    "headings": ("TODO.md", TODO, ["--split", "headings"], 1, {"[ ] To PDF": "[x] To PDF"}),
    "bullets": ("TODO.md", "1. A\n2. A\n", ["--split", "items"], 1, {"2. A": "2. ~~A~~"}),
}


@pytest.mark.parametrize("case", CASES)
def test_only_the_items_own_marks_change(add, case):
    name, text, options, place, marks = CASES[case]
    ids = add({name: text}, *options)["ids"]
    request = Project().ticket(ids[place]).request
    origin, mark = request.origin, partial(marking.marked, asked=request.body)
    expected = f"{text}$"
    for old, new in marks.items():
        assert expected.count(old) == 1
        expected = expected.replace(old, new)
    for saved in (str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")):
        marked = mark(saved(text), origin, AT)
        assert marked == saved(expected[:-1])
        assert mark(marked, origin, "later") == marked
    assert mark(text.encode(), replace(origin, title="Other work"), AT) == text.encode()
    assert mark(b'{"broken', origin, AT) == b'{"broken'


def test_it_is_refused_where_it_could_not_be_done(repo, add):
    with pytest.raises(UserError, match="not on main"):
        add({"a.jsonl": beads("a")}, "--write-back")
    with pytest.raises(UserError, match="not a file in this repository"):
        add({}, "--write-back", source="-", stdin=beads("a"))
    write(repo.root, {"b.jsonl": beads("a").encode("utf-16")})
    repo.sh("git add a.jsonl b.jsonl; git commit -qm Backlogs")
    with pytest.raises(UserError, match="not UTF-8"):
        add({}, "--write-back", source="b.jsonl")
    assert "Commit your changes to a.jsonl" in add({"a.jsonl": beads("a", "b")}, "--write-back")["remarks"][0]


def test_it_stays_on_until_it_is_turned_off(repo, add):
    def files():
        return [ticket.request.origin.file for ticket in Project().state.tickets.values()]

    repo.commit({"a.jsonl": beads("a")})
    add({}, "--write-back", source="a.jsonl")
    add({"a.jsonl": beads("a", "b")})
    assert files() == ["a.jsonl", "a.jsonl"]
    add({}, "--no-write-back", source="a.jsonl")
    assert files() == ["", ""]


def test_tickets_on_neighbouring_lines_land_side_by_side_each_with_its_own_mark(repo, add):
    owner = {"owner": "someone@example.invalid"}
    backlog = beads(("a", owner), ("b", owner), ("c", {"after": ["a"], **owner}))
    repo.commit({"a.jsonl": backlog, "TODO.md": "- [ ] d\n- [ ] e\n", "prd.json": ralph({})})
    repo.configure('echo x >"$T.txt"; hold "$T"', review="pass", slots=8, check="true")
    add({}, "--from", "TODO.md", "--split", "items", "--write-back", source="a.jsonl")
    add({}, source="prd.json")
    names = ["a", "b", "d", "e", "notes-US-1"]
    for name in (*names, "c"):
        changes.edit(Project(), Edit(name, writes=(f"{name}.txt",)))

    engine = repo.start()
    repo.reached(*names)
    result = add({"a.jsonl": backlog.replace("Do a", "Do more")})
    assert result["edited"] == [] and "Work has begun on a," in result["remarks"][-1]
    repo.git("checkout", "a.jsonl")
    repo.release(*names, "c")
    repo.finish(engine)

    assert all(repo.starts(name) == ["build", "code-review"] for name in (*names, "c"))
    for commit, name in zip(repo.git("rev-list", "--reverse", "-6", "main").split(), repo.landed(), strict=True):
        added = [line[1:] for line in repo.git("show", "--format=", commit).splitlines() if re.match(r"\+[-{]", line)]
        if name in ("a", "b", "c"):
            assert [(issue["id"], issue["status"]) for issue in map(json.loads, added)] == [(name, "closed")]
        else:
            assert added == ([f"- [x] {name}"] if name in ("d", "e") else [])
    assert repo.git("status", "--porcelain", "-uno") == "" and repo.on_main("prd.json") == ralph({})
    assert add({}, source="a.jsonl")["left_out"] == {"finished": 3}
    assert add({}, source="prd.json")["unchanged"] == ["notes-US-1"]


@pytest.mark.parametrize("forge", ["github"], indirect=True)
def test_pull_requests_whose_marks_are_neighbours_merge_with_no_agent(repo, forge, add):  # noqa: F811
    repo.commit({"TODO.md": "- [ ] d\n- [ ] e\n"})
    repo.git("push", "-q", "origin", "main")
    table = forge.table(every="300ms", required_checks=[], merge="auto")
    repo.configure(land="pull-request", forge=table, checkpoint={"push": False})
    for name in add({}, "--split", "items", "--write-back", source="TODO.md")["ids"]:
        changes.edit(Project(), Edit(name, writes=(f"{name}.txt",)))
    repo.run()
    assert repo.on_main("TODO.md", forge.fetch()) == "- [x] d\n- [x] e"
    assert sorted(repo.starts()) == ["d build", "e build"]


def test_only_what_the_ticket_held_is_ticked(add):
    def marked(name, text):
        request = Project().ticket(name).request
        return marking.marked(text.encode(), request.origin, AT, request.body).decode()

    text = "## API\n- [ ] Add tests\n## CLI\n- [ ] Add tests\n"
    api, _ = add({"TODO.md": text}, "--split", "headings")["ids"]
    grown = text.replace("## CLI", "- [ ] More\n## CLI")
    assert marked(api, grown) == grown and marked(api, text) == text.replace("[ ]", "[x]", 1)
    _, cli = add({"b/TODO.md": text}, "--split", "items")["ids"]
    assert marked(cli, f"## Web\n- [ ] Add tests\n{text}").endswith("[ ] Add tests\n## CLI\n- [x] Add tests\n")


def test_a_revert_starts_no_agent_for_a_mark_beside_another(repo, add):
    repo.commit({"TODO.md": "- [ ] d\n- [ ] e\n"})
    add({}, "--split", "items", "--write-back", source="TODO.md")
    repo.run()
    assert "depends on" not in repo.cli("revert", "d").stdout
    repo.run()
    assert len(repo.starts()) == 2 and "d.txt" not in repo.files()
    assert not any(each["attention"] for each in repo.json("digest")["tickets"])

"""What each format is read as, and what is refused."""

import json

import pytest
from support.backlogs import KIRO, SPEC_KIT, TODO, backlog_task, beads, chain, ralph, task_master, write

from towpath.backlogs import blockers, registry
from towpath.model import UserError

BEADS = ".beads/issues.jsonl"


def test_beads(preview):
    text = beads(
        ("a", {"priority": 0, "design": "Thus.", "acceptance_criteria": "It works.", "after": ["done", "gone"]}),
        ("b", {"dependencies": [{"depends_on_id": "a", "type": "related"}], "priority": 4, "notes": None}),
        ("c", {"dependencies": [{"depends_on_id": "a", "type": "waits-for"}], "status": "blocked"}),
        ("done", {"status": "closed", "updated_at": "2026-02-01T00:00:00.123456789-08:00"}),
        ("done", {"status": "open", "updated_at": "2026-01-01T00:00:00Z"}),
        ("gone", {"status": "tombstone"}),
        ("later", {"defer_until": "2999-01-01T00:00:00Z"}),
        ("odd", {"status": "pondering"}),
        ("mail", {"issue_type": "message"}),
        ("wisp", {"ephemeral": True}),
    )
    result = preview({BEADS: text + '{"_type": "memory", "key": "k"}\n'})
    assert result["after"] == {"a": [], "b": [], "c": ["a"]}
    assert [ticket["priority"] for ticket in result["tickets"]] == [2, -2, 0]
    assert "## Design\n\nThus.\n\n## Acceptance criteria\n\nIt works." in result["by_id"]["a"]["body"]
    assert result["left_out"] == {"finished": 1, "dropped": 1, "deferred": 2, "not work": 3}
    assert "“pondering” is not known" in result["remarks"][1]


def test_an_epic_stands_for_its_children_and_they_share_its_blockers(preview):
    text = beads(
        "first",
        ("epic", {"issue_type": "epic", "after": ["first", "one"]}),
        ("one", {"parent": "epic", "after": ["epic"]}),
        ("two", {"parent": "epic"}),
        ("part", {"parent": "two"}),
        ("last", {"after": ["epic"]}),
    )
    after = {name: sorted(others) for name, others in preview({BEADS: text})["after"].items()}
    expected = {"one": ["first"], "two": ["first", "part"], "part": ["first"], "last": ["first", "one", "two"]}
    assert after == {"first": [], **expected}


def test_a_blocker_that_is_missing_or_deferred_is_named_and_holds_up_all_behind_it(repo, preview):
    issues = [("a", {"after": ["lost"]}), ("b", {"after": ["a"]}), ("ice", {"status": "deferred"})]
    issues += [("c", {"after": ["ice"]}), ("d", {"parent": "ice"})]
    with pytest.raises(UserError, match=r"(?s)Nothing in .* can be queued.*lost is not in"):
        preview({BEADS: beads(*issues)})
    result = preview({BEADS: beads(*issues, "free")})
    assert result["ids"] == ["free"] and result["left_out"] == {"deferred": 1, "held up": 4}
    assert result["remarks"][1:3] == [
        f"lost is not in {BEADS}, and holds up a, b.",
        "ice is deferred, and holds up c, d.",
    ]
    repo.add("lost")
    assert preview({BEADS: beads(*issues)})["after"] == {"a": ["lost"], "b": ["a"]}


@pytest.mark.parametrize("tag", ["master", "web", None])
def test_task_master(preview, tag):
    subtasks = [{"id": 1, "title": "Old", "status": "done", "details": "Stale."}, {"id": 2, "title": "New"}]
    text = task_master(
        {"status": "done"},
        {"dependencies": [1], "priority": "high", "testStrategy": "Click.", "subtasks": subtasks},
        {"id": "ship", "dependencies": ["2.2", "4"], "relevantFiles": [{"path": "a.py"}, {"path": "../b"}]},
        {"status": "cancelled"},
        tag=tag,
    )
    result, name = preview({"tasks.json": text}), "web" if tag == "web" else "task"
    assert result["after"] == {f"{name}-2": [], f"{name}-ship": [f"{name}-2"]}
    second, third = result["tickets"]
    assert (second["priority"], third["writes"]) == (1, ["a.py"])
    assert "Click." in second["body"] and "Subtask 2: New" in second["body"] and "Stale." not in second["body"]


def test_task_master_reads_the_tag_in_use_and_names_the_others(preview):
    both = json.dumps(json.loads(task_master({})) | json.loads(task_master({}, {}, tag="web")))
    result = preview({".taskmaster/tasks/tasks.json": both}, source=".taskmaster")
    assert result["ids"] == ["task-1"] and "not web" in result["remarks"][1]
    assert preview({".taskmaster/state.json": '{"currentTag": "web"}'}, source=".")["ids"] == ["web-1", "web-2"]


def test_a_task_waits_for_what_its_subtasks_wait_for(preview):
    def task(other):
        return {"subtasks": [{"id": 1, "title": "A", "dependencies": [1, f"{other}.1"]}]}

    assert preview({"a.json": task_master(task(2), {})})["after"] == {"task-1": ["task-2"], "task-2": []}
    assert preview({"a.json": task_master(task(2), task(1))})["after"] == {"task-1": [], "task-2": []}


def test_ralph_is_a_chain_by_priority(preview):
    text = ralph({"priority": 9, "acceptanceCriteria": ["Fast"]}, {"passes": True}, {}, {"priority": 1})
    result = preview({"prd.json": text})
    assert list(result["after"].items()) == [
        ("notes-US-4", []),
        ("notes-US-3", ["notes-US-4"]),
        ("notes-US-1", ["notes-US-3"]),
    ]
    assert "- Fast" in result["by_id"]["notes-US-1"]["body"]


def test_spec_kit_has_a_ticket_for_each_phase(preview):
    files = {"specs/001-n/tasks.md": SPEC_KIT, "specs/001-n/spec.md": "# Spec", "specs/001-n/research.md": "# More"}
    result = preview(files, source="specs/001-n")
    after = {name[6:]: [each[6:] for each in others] for name, others in result["after"].items()}
    assert after == {
        "phase-2": [],
        "phase-3": ["phase-2"],
        "phase-4": ["phase-2"],
        "phase-5": ["phase-2", "phase-3"],
        "final-phase-polish": ["phase-3", "phase-4", "phase-5"],
    }
    base, story = result["tickets"][:2]
    assert (base["writes"], story["writes"]) == (["src/model.py", "src/db/"], ["tests/test_write.py"])
    assert (story["title"], story["priority"]) == ("Notes: Phase 3: User Story 1 - Write", 1)
    assert "T003" in story["body"] and "T005" not in story["body"] and "`specs/001-n/spec.md`" in story["body"]
    assert result["left_out"] == {"finished": 1, "not work": 1} and result["remarks"][0].endswith("read: research.md.")


def test_a_phase_of_failing_tests_goes_with_the_next(preview):
    text = "## Phase 3.2: Tests First (TDD)\n- [ ] T001 Test\n## Phase 3.3: Core\n- [ ] T002 Build\n"
    [ticket] = preview({"tasks.md": text})["tickets"]
    assert "T001" in ticket["body"] and "T002" in ticket["body"]


def test_kiro(preview):
    result = preview({".kiro/specs/notes/tasks.md": KIRO}, source=".kiro")
    assert result["after"] == {"notes-2": [], "notes-5": ["notes-2"], "notes-6": ["notes-5"]}
    assert result["by_id"]["notes-5"]["title"] == "List notes" and "5.1 Sort them" in result["by_id"]["notes-5"]["body"]
    assert result["left_out"] == {"finished": 1, "not work": 1, "deferred": 1}


def test_backlog_md(preview):
    more = "priority: high\nordinal: 5\nmodified_files:\n  - a.py\n"
    files = {
        "backlog/config.yml": 'statuses: ["Offen", "Fertig"]\ntask_prefix: "task"\n',
        "backlog/tasks/task-10 - Say 'hi'.md": backlog_task(10, "Offen", "TASK-2, task-003, 4, task-1"),
        "backlog/tasks/task-2.MD": backlog_task(2, "Offen", body="<!-- AC:BEGIN -->\n- [ ] #1 A\n- [ ] #2 B"),
        "backlog/tasks/task-9.md": backlog_task(9, "Offen", more=more).replace("Task 9", "Fix: #9"),
        "backlog/tasks/task-3.md": backlog_task(3, "Fertig"),
        "backlog/completed/task-1.md": backlog_task(1),
        "backlog/archive/tasks/task-4.md": backlog_task(4),
        "backlog/archive/tasks/task-2.md": backlog_task(2),
        "backlog/docs/guide.md": "# Not work",
    }
    result = preview(files, source="backlog")
    assert list(result["after"].items()) == [("task-9", []), ("task-2", []), ("task-10", ["task-2"])]
    assert [result["tickets"][0][key] for key in ("title", "priority", "writes")] == ["Fix: #9", 1, ["a.py"]]
    assert result["by_id"]["task-2"]["body"].startswith("- [ ] #1 A")
    assert result["left_out"] == {"finished": 2, "dropped": 1}

    one = "backlog/tasks/task-10 - Say 'hi'.md"
    with pytest.raises(UserError, match="TASK-2 is open and is not a ticket"):
        preview({}, source=one)
    assert preview({}, "--from", "backlog/tasks/task-2.MD", source=one)["ids"] == ["task-2", "task-10"]


def test_a_checklist_is_refused_until_it_is_told_how_to_split(preview):
    with pytest.raises(UserError, match=r"items +2 tickets: “Index.*\n.*headings +2 tickets: “Search.*\n.*none +1 "):
        preview({"TODO.md": TODO})
    items = preview({"TODO.md": TODO}, "--split", "items")
    assert [(each["title"], each["priority"]) for each in items["tickets"]] == [("Index the notes", 1), ("To PDF", 1)]
    assert "by word" in items["tickets"][0]["body"] and "High priority > Search" in items["tickets"][0]["body"]
    assert items["left_out"] == {"finished": 1, "dropped": 1, "deferred": 1, "not work": 1}
    assert "a = 1" in preview({"TODO.md": "- A\n\n```\na = 1\n```\n- B"}, "--split", "items")["tickets"][0]["body"]
    assert preview({"TODO.md": TODO}, "--split", "headings")["ids"] == ["search", "export"]
    assert preview({"TODO.md": TODO}, "--split", "none")["ids"] == ["TODO"]
    assert preview({"TODO.md": "* A\n* ~~B~~\n* ~~C~~ D\n* A\n# Done\n* C"}, "--split", "items")["ids"] == [
        "a",
        "c-d",
        "a-2",
    ]


def test_the_headings_that_are_tickets_are_the_highest_that_differ(preview):
    text = "# Plan\n" + "".join(f"## {name}\n### Code\n- [ ] a\n### Tests\n- [ ] b\n" for name in ("Save", "Load"))
    assert preview({"plan.md": text}, "--split", "headings")["ids"] == ["save", "load"]


@pytest.mark.parametrize(
    "text",
    [
        "# Log in\n\nA form.\n\n## Acceptance criteria\n\n- [ ] A\n- [ ] B\n",
        "# Log in\n\nDone when:\n\n- [ ] A\n- [ ] B\n\n## Steps\n\n- [ ] C\n- [ ] D\n",
        "---\nwrites: src\n---\n# Log in\n- [ ] A\n- [ ] B\n",
        "---\ntitle: Log in\nstatus: done\n---\n- [ ] A\n- [ ] B\n",
        "# Log in\n\n- A\n- B\n\n```\n- [ ] C\n- [ ] D\n```\n",
    ],
)
def test_an_ordinary_ticket_stays_one(preview, text):
    assert [ticket["title"] for ticket in preview({"login.md": text})["tickets"]] == ["Log in"]


def test_boxes_with_no_label_are_criteria_only_in_a_folder_of_tickets(preview):
    files = {"tickets/login.md": "# Log in\n\nA form.\n\n- [ ] A\n- [ ] B\n"}
    assert preview(files, source="tickets")["ids"] == ["login"]
    for source, more in [(None, {}), ("tickets", {"tickets/more.md": "- [ ] A\n- [ ] B\n"})]:
        with pytest.raises(UserError, match="one ticket or many"):
            preview(files | more, source=source)


REFUSED = {
    "other JSON": ("a.json", '{"name": "a"}', "no format"),
    "another tool's tasks": ("tasks.json", '{"tasks": [{"id": 1, "title": "A", "done": true}]}', "no format"),
    "a table": ("a.csv", "id,title\n1,A\n", "no format"),
    "todo.txt": ("todo.txt", "(A) Call +home\nx Buy\n", "no format"),
    "a feature named like criteria": ("a.md", "# S\n## Email verification\n- [ ] A\n## Billing\n- [ ] B\n", "or many"),
    "a sentence like criteria": ("a.md", "Verify each by hand.\n\n- [ ] A\n- [ ] B\n", "or many"),
    "a list of headings": ("TODO.md", "## A\nDo it.\n## B\nAnd that.\n", "no format"),
    "boxes with no dash": ("TODO.md", "[ ] A\n[ ] B\n", "no format"),
    "a conflict": ("a.jsonl", beads("a") + "<<<<<<< HEAD\n", "not valid JSON on line 2"),
    "a wrong type": ("prd.json", ralph({}, {"passes": "maybe"}), r"\[1\].passes"),
    "an id twice": ("a.json", task_master({}, {"id": 1}), "task 1 twice"),
    "a cycle": ("a.jsonl", beads(("a", {"after": ["b"]}), ("b", {"after": ["a"]})), "cycle"),
    "its own parent": ("a.jsonl", beads(("a", {"parent": "b"}), ("b", {"parent": "a"})), "own parents"),
    "deep JSON": ("a.json", "[" * 60 + "]" * 60, "50 levels"),
    "very deep JSON": ("a.json", "[" * 500_000, "50 levels"),
    "a deep list": ("TODO.md", "- " * 5000 + "a", "50 levels"),
    "an indented list": ("TODO.md", "".join(f"{'  ' * n}- a\n" for n in range(60)), "50 levels"),
    "many boxes": ("TODO.md", "- [ ] a\n" * 50_001, "over 50,000 items"),
    "deep parents": ("a.jsonl", beads(*((f"a{n}", {"parent": f"a{n + 1}"}) for n in range(60))), "50 levels"),
    "many items": ("a.jsonl", "{}\n" * 50_001, "over 50,000 items"),
    "many lines": ("TODO.md", "- a\n" * 200_001, "over 200,000 lines"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_cannot_be_read_is_refused_with_the_cause(preview, case):
    name, text, cause = REFUSED[case]
    with pytest.raises(UserError, match=cause) as refusal:
        preview({name: text})
    assert refusal.value.kind == "input"


def test_links_that_multiply_are_refused(preview, monkeypatch):
    monkeypatch.setattr(blockers, "MOST_LINKS", 500)
    epics = [("x", {"issue_type": "epic"}), ("y", {"issue_type": "epic", "after": ["x"]})]
    children = [(f"{epic}{n}", {"parent": epic}) for epic in "xy" for n in range(30)]
    with pytest.raises(UserError, match="over 500 links"):
        preview({BEADS: beads(*epics, *children)})


@pytest.mark.parametrize("kind", registry.FORMATS)
def test_each_format_is_found_and_reads_the_same_however_it_is_saved_or_given(repo, preview, kind):
    files, split = chain(kind, 3), ["--split", "items"] * (kind == "checklist")
    write(repo.root, files)
    [found] = registry.find(repo.root)
    assert (found.open_items, found.command.split()[3:]) == (3, [str(found.path), *split])
    clean = preview({}, *split, source=str(found.path))["tickets"]
    assert [len(ticket["after"]) for ticket in clean] == ([0, 0, 0] if split else [0, 1, 1])
    for encoding in ("utf-8-sig", "utf-16"):
        saved = {name: text.replace("\n", " \r\n").encode(encoding) for name, text in files.items()}
        again = preview(saved, *split, source=str(found.path))["tickets"]
        assert [each | {"body": each["body"].replace(" \n", "\n")} for each in again] == clean
    text = "# Implementation Plan\n" * (kind == "kiro") + next(iter(files.values()))
    assert preview({}, *split, source="-", stdin=text)["tickets"][0]["title"] == clean[0]["title"]


def test_the_command_says_what_it_would_do_and_what_it_left_out(repo):
    repo.configure()
    text = beads(("a", {"title": "Ring \x1b[31mthe bell"}), ("b", {"after": ["a"]}), ("c", {"status": "closed"}))
    done = repo.cli("add", "--from", "-", "--dry-run", stdin=text)
    assert done.stdout == "a  Ring the bell\nb  Do b\n    after: a\n"
    assert "as Beads: 2 tickets, of which 1 waits for another. Left out: 1 finished." in done.stderr
    assert "no format" in repo.cli("add", "--from", "-", stdin="id,title\n1,A\n", expect=2).stderr
    assert not (repo.root / ".git/towpath/state.db").exists()

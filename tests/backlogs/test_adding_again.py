"""A backlog that is added again, and backlogs whose ids collide."""

from support.backlogs import KIRO, beads, ralph, task_master

from towpath.commands.project import Project
from towpath.commands.tickets import changes
from towpath.core.events import Edit


def outcome(result):
    return result["added"], result["edited"], result["unchanged"]


def request(name):
    return Project().ticket(name).request


def test_only_what_changed_is_changed_and_a_persons_edits_stay(add):
    add({"a.jsonl": beads("a", "b", ("c", {"after": ["a"]}), "d", "e")})
    changes.edit(Project(), Edit("a", priority=7, writes=("src",)))
    changes.edit(Project(), Edit("b", accept="true"))

    issues = ["new", "a", ("b", {"description": "More."}), ("c", {"after": ["new"]}), ("d", {"status": "closed"})]
    result = add({"a.jsonl": beads(*issues)})

    assert outcome(result) == (["new"], ["b", "c"], ["a"])
    assert (request("a").priority, request("a").writes, request("c").after) == (7, ("src",), ("new",))
    assert request("b").body.startswith("More.") and request("b").accept == "true"
    assert result["remarks"][-1].endswith("still queued: d, e. To drop one:  towpath cancel d")


def test_an_item_of_a_checklist_is_known_again_wherever_it_moves(add):
    add({"TODO.md": "- [ ] 写\n- [ ] 读\n"}, "--split", "items")
    result = add({"TODO.md": "- [ ] 改\n- [ ] 读\n- [ ] 写\n"}, "--split", "items")
    assert outcome(result) == (["item-3"], [], ["item-2", "item"])


def test_two_files_with_the_same_ids_stay_apart(add):
    files = {f"{name}/tasks.json": task_master({}, {"dependencies": [1]}) for name in ("a", "b")}
    assert add(files, "--from", "b/tasks.json")["added"] == ["task-1", "task-2", "task-1-2", "task-2-2"]
    assert request("task-2-2").after == ("task-1-2",)
    again = add({"b/tasks.json": task_master({"details": "New."}, {"dependencies": [1]})})
    assert outcome(again) == ([], ["task-1-2"], ["task-2-2"])


def test_a_file_that_is_used_again_for_other_work_gives_new_tickets(add):
    add({"prd.json": ralph({})})
    assert add({"prd.json": ralph({"title": "Other"}, branch="ralph/tags")})["added"] == ["tags-US-1"]
    add({"tasks.json": task_master({})})
    changes.decide(Project(), "task-1", "cancel")
    assert outcome(add({"tasks.json": task_master({})})) == ([], [], ["task-1"])
    assert add({"tasks.json": task_master({"title": "Other"})})["added"] == ["task-1-2"]


def test_standard_input_is_the_backlog_that_it_agrees_with(add):
    add({"a.jsonl": beads("a", "b", "c")})
    exported = beads("a", "b", ("c", {"title": "Renamed"}), "d")
    assert outcome(add({}, source="-", stdin=exported))[0] == ["d"] and request("c").title == "Renamed"
    assert add({"a.jsonl": exported})["added"] == []

    assert add({}, source="-", stdin=KIRO)["added"] == ["kiro-2", "kiro-5", "kiro-6"]
    assert outcome(add({}, source="-", stdin=KIRO))[:2] == ([], [])
    assert add({}, source="-", stdin=KIRO.replace("notes", "tags"))["added"] == ["kiro-2-2", "kiro-5-2", "kiro-6-2"]


def test_a_pipe_with_a_name_is_known_again_too(repo, add):
    add({"a.jsonl": beads("a")})
    assert repo.sh("towpath add --from <(cat a.jsonl)") == "a"


def test_a_queued_item_that_has_gained_a_deferred_blocker_is_named(add):
    add({"a.jsonl": beads("a", "b")})
    again = add({"a.jsonl": beads("a", ("b", {"after": ["c"]}), ("c", {"status": "deferred"}))})
    assert "but still queued: b." in again["remarks"][-1]

"""Task Master: lists of tasks under tags or, in its early versions, one list."""

from graphlib import CycleError, TopologicalSorter
from typing import Any

from towpath.backlogs import json_text
from towpath.backlogs.format import Document, Format
from towpath.backlogs.item import Backlog, Item, ItemState, priority_named, sections, unknown_statuses
from towpath.model import Record, listed, replace
from towpath.model.work import Origin
from towpath.system.files import read_record

_STATES: dict[str, ItemState] = {
    **dict.fromkeys(("pending", "todo", "in-progress", "in_progress", "blocked"), "open"),
    **dict.fromkeys(("done", "completed"), "finished"),
    **dict.fromkeys(("cancelled", "canceled"), "dropped"),
    **dict.fromkeys(("deferred", "review"), "deferred"),
}
_MAIN = "master"


class _File(Record, frozen=True):
    path: str
    action: str = ""


class _Subtask(Record, frozen=True, rename="camel"):
    title: str
    description: str = ""
    details: str = ""
    test_strategy: str = ""
    acceptance_criteria: str | tuple[str, ...] = ""
    status: str = "pending"
    dependencies: tuple[int | float | str, ...] = ()

    @property
    def state(self) -> ItemState:
        return _STATES.get(self.status.strip().lower(), "deferred")

    @property
    def text(self) -> str:
        criteria = self.acceptance_criteria
        criteria = criteria if isinstance(criteria, str) else "\n".join(f"- {each}" for each in criteria)
        parts = ("Details", self.details), ("Acceptance criteria", criteria), ("How to test it", self.test_strategy)
        return sections(("", self.description), *parts)


class _Task(_Subtask, frozen=True, kw_only=True, rename="camel"):
    id: int | str
    priority: str | int = ""
    subtasks: tuple[_Subtask, ...] = ()
    relevant_files: tuple[_File | str, ...] = ()


class _State(Record, frozen=True, rename="camel"):
    current_tag: str = _MAIN


def _lists(document: Document) -> dict[str, tuple[tuple[str, ...], list[Any]]]:
    """By tag: the way to its tasks, and those."""
    top = document.values[0] if len(document.values) == 1 and isinstance(document.values[0], dict) else {}
    holders = [(_MAIN, (), top), *((tag, (tag,), holder) for tag, holder in top.items())]
    return {
        tag: ((*path, "tasks"), holder["tasks"])
        for tag, path, holder in holders
        if isinstance(holder, dict) and isinstance(holder.get("tasks"), list)
    }


def matches(document: Document) -> bool:
    lists = _lists(document)
    tasks = [task for _, tasks in lists.values() for task in tasks if isinstance(task, dict)]
    # Many files have a list of tasks. In another tool's, what is finished could pass for open.
    return any({"id", "title", "status"} <= task.keys() for task in tasks) or (_MAIN in lists and not tasks)


def read(document: Document) -> Backlog:
    lists = _lists(document)
    tasks = {tag: json_text.shaped(found, list[_Task], document.name) for tag, (_, found) in lists.items()}
    state = document.path and read_record(document.path.resolve().parent.parent / "state.json", _State)
    current = next(tag for tag in ((state or _State()).current_tag, _MAIN, *lists) if tag in lists)
    items = [item for tag in tasks for item in _items(tag, tasks[tag], is_current=tag == current)]
    remarks = unknown_statuses(task.status for task in tasks[current] if task.status.strip().lower() not in _STATES)
    if others := [tag for tag in tasks if tag != current and tasks[tag]]:
        remarks += (f"Only the tag {current} was read, not {listed(others)}. To choose:  task-master use-tag NAME",)
    return Backlog(items, remarks)


def _items(tag: str, tasks: list[_Task], *, is_current: bool) -> list[Item]:
    ids, items, through_subtasks = {str(task.id) for task in tasks}, [], _through_subtasks(tasks)
    for task in tasks:
        # To wait for the subtask 3.2 is to wait for the task 3.
        blockers = (each if each in ids else each.partition(".")[0] for each in map(str, task.dependencies))
        after = tuple(_key(tag, each) for each in dict.fromkeys((*blockers, *through_subtasks.get(str(task.id), ()))))
        state = "deferred" if task.status.strip().lower() == "blocked" and not after else task.state
        steps = [
            (f"Subtask {n}: {sub.title}", sub.text.replace("\n## ", "\n### ") or "To do.")
            if sub.state == "open"
            else (f"Subtask {n}: {sub.title}", f"Its status is {sub.status}, so it is no part of this ticket.")
            for n, sub in enumerate(task.subtasks, 1)
        ]
        files = (_File(each) if isinstance(each, str) else each for each in task.relevant_files)
        name = f"{'task' if tag == _MAIN else tag}-{task.id}"
        item = Item(_key(tag, task.id), task.title, state if is_current else "elsewhere", name, after=after)
        writes = tuple(each.path for each in files if each.action != "reference")
        body = sections(("", task.text), *steps)
        items.append(replace(item, body=body, priority=priority_named(str(task.priority)), writes=writes))
    return items


def _through_subtasks(tasks: list[_Task]) -> dict[str, list[str]]:
    """The other tasks that each one's subtasks wait for. None, if the tasks could then not be done one by one."""
    found, every = {}, {}
    for task in tasks:
        dotted = (str(each) for sub in task.subtasks if sub.state == "open" for each in sub.dependencies)
        others = [each.partition(".")[0] for each in dotted if "." in each and not each.startswith(f"{task.id}.")]
        found[str(task.id)] = others
        every[str(task.id)] = [*others, *(str(each).partition(".")[0] for each in task.dependencies)]
    try:
        TopologicalSorter(every).prepare()
    except CycleError:
        return {}
    return found


def _key(tag: str, task_id: int | str) -> str:
    return f"task {task_id}" if tag == _MAIN else f"task {task_id} of {tag}"


def finish(document: Document, origin: Origin, at: str) -> str:
    text = document.text
    for tag, (path, found) in _lists(document).items():
        for place, task in enumerate(json_text.shaped(found, list[_Task], document.name)):
            if _key(tag, task.id) == origin.key:
                steps = [("subtasks", n) for n, sub in enumerate(task.subtasks) if sub.state == "open"]
                for rest in ((), *steps):
                    text = json_text.with_members(text, [0, *path, place, *rest], {"status": "done"})
    return text


FORMAT = Format("Task Master", (".taskmaster/tasks/tasks.json", "tasks/tasks.json"), matches, read, finish)

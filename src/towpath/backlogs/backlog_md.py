"""Backlog.md: a file for each task, in folders beside a config.yml."""

import math
import re
from pathlib import Path

from towpath.backlogs.format import Document, Format
from towpath.backlogs.front_matter import FENCED, FrontMatter
from towpath.backlogs.item import MOST_ITEMS, Backlog, Item, ItemState, priority_named, too_large
from towpath.model import UserError, plain, replace
from towpath.model.work import Origin
from towpath.system.files import read_text

_KEYS = ("id", "title", "status", "dependencies", "parenttaskid", "priority", "modifiedfiles", "ordinal")
_OURS = ("after", "writes")
_FOLDERS: dict[str, ItemState] = {"tasks": "open", "completed": "finished", "drafts": "deferred", "archive": "dropped"}
_STATES: dict[str, ItemState] = {
    **dict.fromkeys(("done", "complete", "completed", "closed"), "finished"),
    **dict.fromkeys(("cancelled", "canceled", "dropped", "rejected", "wontdo", "wontfix", "archived"), "dropped"),
    **dict.fromkeys(("draft", "deferred", "blocked", "onhold", "icebox", "review", "inreview"), "deferred"),
}
_ID = re.compile(r"(?:([A-Za-z]+)-)?(\d{1,9}(?:\.\d{1,9})*)")


def matches(document: Document) -> bool:
    keys = document.keys
    return {"id", "status"} <= keys and bool(keys & {"createddate", "dependencies"})


def _word(status: str) -> str:
    return re.sub(r"[\W_]", "", status.casefold())


def read(document: Document) -> Backlog:
    """The whole backlog that the file is in, since its blockers are there."""
    if document.path is None:
        return Backlog([_task(document, "open", "", "Done")[1]])
    path = document.path.resolve()
    root = next((each.parent for each in path.parents[:3] if each.name in _FOLDERS), None)
    folders = {root / name: state for name, state in _FOLDERS.items()} if root else {path.parent: _FOLDERS["tasks"]}
    prefix, done = _config(root or path.parent)
    pattern = "**/" * bool(root) + "*.[Mm][Dd]"
    files = {file: state for at, state in folders.items() for file in sorted(at.glob(pattern))}
    files.setdefault(path, "open")
    if len(files) > MOST_ITEMS:
        raise too_large(str(root or path.parent), MOST_ITEMS, "tasks")
    tasks, remarks = [], []
    for file, state in files.items():
        if file != path and (file.name.startswith(".") or file.stem.lower() == "readme"):
            continue
        task = Document(read_text(file), file)
        if {"id", "title"} <= (keys := task.keys):
            if "accept" in keys and state == "open":
                remarks.append(f"accept is not read from {task.name}. Set it with:  towpath edit ID --accept COMMAND")
            try:
                tasks.append((state, *_task(task, state, prefix, done)))
            except UserError:
                if state == "open":  # one that was put away cannot be work, and is named if it is a blocker
                    raise
        elif state == "open":
            remarks.append(f"{task.name} was not read: it has no id and title in its front matter.")
    live = {item.key for state, _, item in tasks if state == "open"}
    # The id of a task that was put away can be given out again.
    rest = {item.key: item for state, _, item in reversed(tasks) if state != "open" and item.key not in live}
    items = [item for state, _, item in sorted(tasks, key=lambda task: task[1]) if state == "open"]
    return Backlog([*items, *rest.values()], tuple(remarks[:5]), folder=str(root or path.parent))


def _config(root: Path) -> tuple[str, str]:
    """The prefix of ids, and the status of a finished task."""
    path = next((each for each in (root / "config.yml", root.parent / "backlog.config.yml") if each.is_file()), None)
    fields = FrontMatter(read_text(path) if path else "", str(path), ("taskprefix", "statuses"))
    statuses = fields.names("statuses", ",")
    named = [each for each in statuses if _STATES.get(_word(each)) == "finished"]
    unknown = [each for each in statuses if _word(each) not in _STATES]
    return fields.text("taskprefix"), (named or unknown or ["Done"])[-1]


def _task(document: Document, state: ItemState, prefix: str, done: str) -> tuple[tuple[float, list[str]], Item]:
    """With its place in the order."""
    text = plain(document.text)
    front = FENCED.match(text)
    assert front is not None
    fields = FrontMatter(front[1], document.name, _KEYS + _OURS)
    own_id, status, ordinal = fields.text("id"), _word(fields.text("status")), fields.text("ordinal")
    prefix = prefix or (own[1] if (own := _ID.fullmatch(own_id)) else "") or "task"

    def key(name: str) -> str:
        """To Backlog.md, 7, task-007 and BACK-7 are one task."""
        parts = _ID.fullmatch(name)
        if parts is None:
            return name.upper()
        kind = parts[1] if parts[1] and parts[1].lower() != "task" else prefix
        return f"{kind.upper()}-{'.'.join(str(int(number)) for number in parts[2].split('.'))}"

    after = tuple(map(key, fields.names("dependencies", r"[,\s]") + fields.names("after", r"[,\s]")))
    if state == "open" and not (status == "blocked" and after):
        state = "finished" if status == _word(done) else _STATES.get(status, "open")
    body = re.sub(r"(?m)^<!-- [A-Z_:]+:(?:BEGIN|END) -->\n?", "", text[front.end() :])
    item = Item(key(own_id), fields.text("title"), state, own_id, body, after, key(fields.text("parenttaskid")))
    writes = fields.names("writes", ",") or fields.names("modifiedfiles", ",")
    item = replace(item, priority=priority_named(fields.text("priority")), writes=writes)
    place = float(ordinal) if re.fullmatch(r"\d{1,15}(?:\.\d+)?", ordinal) else math.inf
    order = place, [piece.zfill(9) for piece in re.split(r"(\d+)", item.key)]
    return order, replace(item, file=str(document.path or ""), status=done)


def finish(document: Document, origin: Origin, at: str) -> str:
    status = origin.status if re.fullmatch(r"\w[\w ]*", origin.status) else "'" + origin.status.replace("'", "''") + "'"
    return re.sub(r"(?im)^(status:).*", lambda line: f"{line[1]} {status}", document.text, count=1)


FORMAT = Format("Backlog.md", ("backlog/tasks/*.md", ".backlog/tasks/*.md"), matches, read, finish)

"""Kiro's tasks.md: numbered tasks that are done in the file's order, each with its subtasks."""

import re

from towpath.backlogs import outline
from towpath.backlogs.format import Document, Format
from towpath.backlogs.item import Backlog, Item, ItemState, chained, distinct
from towpath.backlogs.outline import Entry
from towpath.core.editing import slug
from towpath.model import listed
from towpath.model.work import Origin

_NUMBER = re.compile(r"(\d{1,9}[a-z]?)((?:\.\d+[a-z]?)+)?\.?\s+")
_SIGNS = re.compile(r"(?im)_Requirements:|^#+\s+Implementation Plan")
_CHECKPOINT = re.compile(r"(?i)(?:final )?(?:phase \d+ )?checkpoint(?: \d+)?(?:$| ?[\u2013—:(]| - )")


def matches(document: Document) -> bool:
    is_in_place = document.path is not None and ".kiro" in document.path.resolve().parts
    if not (is_in_place or _SIGNS.search(document.text)):
        return False
    boxes = [entry for entry in document.outline.entries if entry.box is not None]
    return 2 * sum(bool(_NUMBER.match(entry.title)) for entry in boxes) > len(boxes)


def _tasks(document: Document) -> dict[str, list[Entry]]:
    """A subtask that is not indented, like 2.1, still belongs to its task."""
    groups: list[tuple[str, list[Entry]]] = []
    for entry in document.outline.entries:
        number = _NUMBER.match(entry.title) if entry.box is not None else None
        last = groups[-1][1][-1] if groups else None
        is_detail = entry.box is None and last is not None and last.list_start == entry.list_start
        if is_detail or (number and number[2] and groups and groups[-1][0] == number[1]):
            groups[-1][1].append(entry)
        elif entry.box is not None:
            groups.append((number[1] if number else slug(entry.title), [entry]))
    return dict(zip(distinct(key for key, _ in groups), (entries for _, entries in groups), strict=True))


def _required(entries: list[Entry]) -> list[Entry]:
    return [box for entry in entries for box in entry.boxes if not box.is_optional]


def read(document: Document) -> Backlog:
    feature, items, doubtful = slug(document.folder_name) or "kiro", [], []
    for key, entries in _tasks(document).items():
        first, required = entries[0], _required(entries)
        number = _NUMBER.match(first.title)
        has_head = not (number and number[2])
        title = first.title if has_head or not first.headings else first.headings[-1].text
        title = outline.unmarked(title[lead.end() :]) if (lead := _NUMBER.match(title)) else title
        steps = [box for box in required if not (has_head and box is first)]
        state: ItemState = "open"
        if (has_head and first.is_ticked) or (steps and all(box.is_ticked for box in steps)):
            state = "finished"
            doubtful += [key] * (not all(box.is_ticked for box in steps))
        elif not required or (has_head and first.is_optional):
            state = "deferred"
        elif _CHECKPOINT.match(title) and not steps:
            state = "not work"
        body = document.outline.text(first.start, entries[-1].end)
        if any(box.is_optional for entry in entries for box in entry.boxes):
            body += "\n\nA step with a * after its box is optional."
        items.append(Item(key, title, state, f"{feature}-{key}", body))
    remark = f"These are ticked, so they count as finished, though they have open steps: {listed(doubtful)}."
    return Backlog(chained(items), (remark,) * bool(doubtful), context=("requirements.md", "design.md"))


def finish(document: Document, origin: Origin, at: str) -> str:
    return outline.ticked(document.text, _required(_tasks(document)[origin.key]))


FORMAT = Format("Kiro", (".kiro/specs/*/tasks.md",), matches, read, finish)

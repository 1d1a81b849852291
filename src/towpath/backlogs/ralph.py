"""Ralph's prd.json. It has no blockers: each story may build on all that have a lower number as their priority."""

import math

from towpath.backlogs import json_text
from towpath.backlogs.format import Document, Format
from towpath.backlogs.item import Backlog, Item, chained, sections
from towpath.core.editing import slug
from towpath.model import Record
from towpath.model.work import Origin


class _Story(Record, frozen=True, rename="camel"):
    id: int | str
    title: str
    passes: bool
    description: str = ""
    acceptance_criteria: tuple[str, ...] = ()
    priority: float = math.inf
    notes: str | tuple[str, ...] = ""


def _list_name(document: Document) -> str | None:
    top = document.values[0] if len(document.values) == 1 and isinstance(document.values[0], dict) else {}
    return "userStories" if "userStories" in top else "stories" if {"stories", "branchName"} <= top.keys() else None


def matches(document: Document) -> bool:
    return _list_name(document) is not None


def _stories(document: Document) -> list[tuple[str, _Story]]:
    """The file is used again for the next feature, with the same ids, so a key includes the branch."""
    name = _list_name(document)
    stories = json_text.shaped(document.values[0][name], list[_Story], f"{name} in {document.name}")
    return [(f"{story.id} of {_branch(document)}", story) for story in stories]


def _branch(document: Document) -> str:
    return str(document.values[0].get("branchName", "prd"))


def read(document: Document) -> Backlog:
    feature, goal = slug(_branch(document).rpartition("/")[2]) or "prd", str(document.values[0].get("description", ""))
    items = []
    for key, story in sorted(_stories(document), key=lambda pair: pair[1].priority):
        body = sections(
            ("", story.description),
            ("Acceptance criteria", "\n".join(f"- {each}" for each in story.acceptance_criteria)),
            ("Notes", story.notes if isinstance(story.notes, str) else "\n".join(story.notes)),
            ("The feature that it is a part of", goal[:2000]),
        )
        items.append(Item(key, story.title, "finished" if story.passes else "open", f"{feature}-{story.id}", body))
    return Backlog(chained(items))


def finish(document: Document, origin: Origin, at: str) -> str:
    place = [key for key, _ in _stories(document)].index(origin.key)
    return json_text.with_members(document.text, [0, _list_name(document) or "", place], {"passes": True})


FORMAT = Format("Ralph", ("prd.json", "ralph/prd.json", "scripts/ralph/prd.json"), matches, read, finish)

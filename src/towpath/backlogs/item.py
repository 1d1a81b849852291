"""What every format is read into, and how much of it is read at most."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

from towpath.model import Record, UserError, replace

MOST_BYTES, MOST_ITEMS, MOST_LINKS, DEEPEST = 50_000_000, 50_000, 1_000_000, 50
MOST_MARKDOWN, MOST_LINES = 10_000_000, 200_000

Split = Literal["items", "headings", "none"]
# A group, such as an epic, is only the sum of its children. "Elsewhere" was not asked for, but may block what was.
ItemState = Literal["open", "finished", "dropped", "deferred", "not work", "group", "elsewhere"]
_PRIORITIES = {"critical": 2, "urgent": 2, "highest": 2, "high": 1, "low": -1, "lowest": -2}


class Item(Record, frozen=True):
    key: str  # by which the backlog knows it, in `after` and `parent` too
    title: str
    state: ItemState = "open"
    id: str = ""  # the ticket's, if that is free. An empty one is made from the title.
    body: str = ""
    after: tuple[str, ...] = ()
    parent: str = ""
    priority: int = 0
    writes: tuple[str, ...] = ()
    file: str = ""  # where each item has its own
    status: str = ""  # what the backlog calls finished, where that is the person's to name


class Backlog(Record, frozen=True):
    items: list[Item]
    remarks: tuple[str, ...] = ()
    folder: str = ""  # where it is a folder of files
    context: tuple[str, ...] = ()  # the names of files beside it that explain the work


def priority_named(word: str) -> int:
    return _PRIORITIES.get(word.strip().lower(), 0)


def sections(*parts: tuple[str, str]) -> str:
    """A ticket's body from headings and their texts, less the empty ones."""
    return "\n\n".join(f"## {name}\n\n{text.strip()}" if name else text.strip() for name, text in parts if text.strip())


def chained(items: Iterable[Item]) -> list[Item]:
    """Each open item waits for the open one before it."""
    result: list[Item] = []
    last: tuple[str, ...] = ()
    for item in items:
        result.append(replace(item, after=last) if item.state == "open" else item)
        last = (item.key,) if item.state == "open" else last
    return result


def distinct(keys: Iterable[str]) -> list[str]:
    """For a format whose keys may repeat: the second and later ones get a number."""
    seen: Counter[str] = Counter()
    result = []
    for key in keys:
        seen[key] += 1
        result.append(key if seen[key] == 1 else f"{key}~{seen[key]}")
    return result


def unknown_statuses(statuses: Iterable[str]) -> tuple[str, ...]:
    return tuple(
        f"The status “{each[:40]}” is not known, so it counts as deferred." for each in sorted(set(statuses))[:5]
    )


def too_large(name: str, most: int, what: str) -> UserError:
    return UserError(f"{name} has over {most:,} {what}, which is too many to be read.", "Divide it, or archive some.")


def too_deep(name: str) -> UserError:
    return UserError(f"{name} nests more than {DEEPEST} levels deep.", "No backlog needs that. Flatten it.")

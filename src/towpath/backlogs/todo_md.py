"""Any other list in Markdown. Its items may be tickets, or its headings, or it may be one ticket: the person says."""

import hashlib
import re
from collections import Counter

from towpath.backlogs import outline
from towpath.backlogs.format import Document, Format
from towpath.backlogs.item import Backlog, Item, ItemState, distinct, priority_named
from towpath.backlogs.outline import Entry, Heading
from towpath.model import one_line
from towpath.model.work import Origin

_FILE_NAME = re.compile(r"(?i:(?:.*\.)?(?:to-?dos?|backlog|roadmap|tasks))|.*TODO.*")
_TITLE = re.compile(
    r"(?m)\A\s*#+[ \t]+(?:(?i:to[ -]?dos?(?: list)?|backlog|roadmap|tasks)[ \t]*(?:$|[-\u2013—:(])|.*TODO$)"
)
_CRITERIA = re.compile(
    r"(?i)\b(?:criteria|definition of done|done when|test plan)\b"
    r"|^\W*(?:acceptance|(?:functional |technical )?requirements|(?:how to |manual )?verif\w+(?: steps)?)\W*$"
)
_STRUCK = re.compile(r"~~(?:(?!~~).)*(?:~~[ \t]*(?:[^\w\s].*|(?i:done|fixed|no longer)\b.*)?)?$", re.MULTILINE)
_PRIORITY = re.compile(r"(?i)\W*(?:priority\W+)?(critical|urgent|high|medium|normal|low)(?:[ -]priority\b.*|\W*)")
_LABELS: dict[ItemState, re.Pattern[str]] = {
    "open": re.compile(r"(?i)\W*(?:to[ -]?do|in progress|doing|now|next|later|backlog)\W*"),
    "finished": re.compile(r"(?i)\W*(?:recently )?(?:done|completed?|finished|shipped)(?: (?:tasks|items))?\W*"),
    "dropped": re.compile(r"(?i)\W*(?:won.?t (?:do|fix)|cancell?ed|dropped|rejected|declined|out of scope)\W*"),
    "deferred": re.compile(r"(?i)\W*(?:deferred|someday(?:\W+maybe)?|icebox|on hold|postponed|parked)\W*"),
}


def has_a_lists_name(document: Document) -> bool:
    return bool(document.path and _FILE_NAME.fullmatch(document.path.stem))


def is_named_so(document: Document) -> bool:
    return bool(has_a_lists_name(document) or _TITLE.match(document.text[:1000]))


def matches(document: Document) -> bool:
    """Whether it could be many tickets. Front matter, or boxes that are called criteria, make it one."""
    if is_named_so(document):
        return bool(document.outline.entries)
    if "title" in document.keys or not re.search(r"\[.?\]", document.text):
        return False
    boxed = [entry for entry in document.outline.entries if entry.boxes]
    criteria = [e for e in boxed if any(map(_CRITERIA.search, (e.lead, *(each.text for each in e.headings[1:]))))]
    criteria = criteria or [e for e in boxed if e.headings and _CRITERIA.match(e.headings[0].text)]
    others = set(boxed) - set(criteria)
    if criteria:  # one ticket may have its steps as boxes too
        return len({e.headings for e in others}) > 1 or len({e.headings for e in criteria}) > 2
    return len(others) > 1


def _states(document: Document) -> dict[Entry, ItemState]:
    """Where there are boxes, a list without any is notes."""
    entries = document.outline.entries
    boxed = {entry.list_start for entry in entries if entry.boxes}
    return {e: _state(e) if e.title and (e.list_start in boxed or not boxed) else "not work" for e in entries}


def _state(entry: Entry) -> ItemState:
    are_ticked = entry.box is None and entry.boxes and all(box.is_ticked for box in entry.boxes)
    if entry.is_ticked or are_ticked or entry.text.startswith(("✅", "✔", "✓", "☑")) or _STRUCK.match(entry.text):
        return "finished"
    if entry.box == "-":
        return "dropped"
    labels = (state for each in reversed(entry.headings) for state in _LABELS if _LABELS[state].fullmatch(each.text))
    return next(labels, "open")


def _priority(headings: tuple[Heading, ...]) -> int:
    return next((priority_named(word[1]) for each in headings[::-1] if (word := _PRIORITY.fullmatch(each.text))), 0)


def _by_heading(entries: list[Entry]) -> dict[tuple[Heading, ...], list[Entry]]:
    """At the highest level that has several headings, none of which is only a priority or a status."""
    for level in range(1, 7):
        groups: dict[tuple[Heading, ...], list[Entry]] = {}
        for entry in entries:
            path = tuple(each for each in entry.headings if each.level <= level) or entry.headings[:1]
            groups.setdefault(path, []).append(entry)
        names = [path[-1].text for path in groups if path and path[-1].level == level]
        if len(names) > 1 and not any(label.fullmatch(n) for n in names for label in (_PRIORITY, *_LABELS.values())):
            break
    return groups


def _units(document: Document, split: str) -> dict[str, tuple[Item, list[Entry]]]:
    """By key. That is made from the title, so an item may move in the file. Headings tell namesakes apart."""
    parsed, states = document.outline, _states(document)
    work = [entry for entry in parsed.entries if states[entry] != "not work"]
    rows: list[tuple[str, str, tuple[Heading, ...], tuple[Heading, ...], list[Entry]]] = []
    if split == "items":
        rows = [(e.title, parsed.text(e.start, e.end), e.headings, e.headings, [e]) for e in work]
    else:
        groups = _by_heading(work)
        outer = {path[:end] for path in groups for end in range(len(path))}
        for path, entries in groups.items():
            is_whole = bool(path) and path not in outer
            span = (path[-1].body_start, path[-1].end) if is_whole else (entries[0].start, entries[-1].end)
            rows.append((path[-1].text if path else "The first items", parsed.text(*span), path[:-1], path, entries))
    times = Counter(row[0] for row in rows)
    names = ("\n".join((title, *(h.text for h in above if times[title] > 1))) for title, _, above, *_ in rows)
    keys = distinct(f"{split} {hashlib.sha256(name.encode()).hexdigest()[:12]}" for name in names)
    units = {}
    for key, (title, text, above, path, entries) in zip(keys, rows, strict=True):
        left = [entry for entry in entries if states[entry] == "open"]
        place = f"It stands under: {one_line(' > '.join(each.text[:200] for each in above), 600)}" if above else ""
        body, state = f"{text}\n\n{place}".strip(), "open" if left else states[entries[0]]
        units[key] = Item(key, title, state, body=body, priority=_priority(path)), left
    return units


def read(document: Document) -> Backlog:
    items = [item for item, _ in _units(document, document.split or "items").values()]
    if document.split != "headings":
        items += [Item(f"line {e.start}", "", state) for e, state in _states(document).items() if state == "not work"]
    return Backlog(items)


def finish(document: Document, origin: Origin, at: str) -> str:
    left = _units(document, origin.key.partition(" ")[0])[origin.key][1]
    marks = (each for entry in left for each in entry.boxes or [entry] if each.box != "-")
    return outline.ticked(document.text, marks)


FORMAT = Format("a checklist", ("[Tt][Oo][Dd][Oo].md",), matches, read, finish)

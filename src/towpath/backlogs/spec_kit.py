"""spec-kit's tasks.md. A task such as "write failing tests" cannot land alone, so the phase is the ticket."""

import re

from towpath.backlogs import outline
from towpath.backlogs.format import Document, Format
from towpath.backlogs.item import Backlog, Item, distinct
from towpath.backlogs.outline import Entry, Heading
from towpath.core.editing import slug
from towpath.model import replace
from towpath.model.work import Origin

_TASK = re.compile(r"\[?T-?\d{2,}")
_PHASE = re.compile(r"(?i)\W{0,9}phase (\d[\w.]*\b|[a-z]\b)")
_STORY = re.compile(r"(?i)\buser stor(?:y|ies)\b|\bUS-?\d")
_NAME = re.compile(r"(?i)\b(?:(p)hases? |user stor(?:y|ies) |US-?)(\d[\d.]*\b(?:(?:, | & | and |\+)\d+\b){0,20})")
_NEEDS = re.compile(
    r"(?i)(?<!not )(?<!n't )\b(?:depends on|after|requires) ([^—\u2013;(]{1,200}?)(?= - |\. |[—\u2013;(]|$)"
)
_PATH = re.compile(r"(?<![^\s`(])(?:[\w.@\[\]-]+/)+(?:[\w.@\[\]-]*\.[A-Za-z]\w*)?(?=[.,:;]?(?:[\s`)]|$))")

Phase = dict[Heading, list[Entry]]  # its boxes, by heading


def matches(document: Document) -> bool:
    if not re.search(r"\]\s+\W{0,3}T-?\d\d", document.text):
        return False
    tasks = [box for entry in document.outline.entries for box in entry.boxes if _TASK.match(box.title)]
    return any(_PHASE.match(heading.text) for task in tasks for heading in task.headings)


def _phases(document: Document) -> tuple[dict[str, Phase], int]:
    """Also how many open boxes are no tasks, such as those of a closing checklist."""
    boxes: Phase = {}
    whole = Heading(0, document.outline.title, 0, 0, 0)
    for entry in document.outline.entries:
        inner = [each for each in entry.headings if each.level > 1] or entry.headings or [whole]
        heading = next((each for each in entry.headings if _PHASE.match(each.text)), inner[0])
        boxes.setdefault(heading, []).extend(entry.boxes)
    phases: list[Phase] = []
    others, joins = 0, False
    for heading, found in boxes.items():
        if not any(_PHASE.match(heading.text) or _TASK.match(box.title) for box in found):
            others += sum(not box.is_ticked for box in found)
            continue
        if not joins:
            phases.append({})
        phases[-1][heading] = found
        joins = "tests first" in heading.text.lower()  # they fail until the next phase is done
    keys = distinct(_key(next(iter(phase))) for phase in phases)
    return dict(zip(keys, phases, strict=True)), others


def _key(heading: Heading) -> str:
    return f"phase-{number[1].lower()}" if (number := _PHASE.match(heading.text)) else slug(heading.text)


def _names(text: str) -> list[str]:
    kinds = (("phase" if is_phase else "story", numbers) for is_phase, numbers in _NAME.findall(text))
    return [f"{kind}-{number}" for kind, numbers in kinds for number in re.findall(r"\d[\d.]*", numbers)]


def read(document: Document) -> Backlog:
    feature = re.sub(r"(?i)^tasks\W+", "", document.outline.title)[:100]
    prefix = slug(document.folder_name if document.folder_name[:1].isdigit() else feature) or "spec"
    (phases, others), items = _phases(document), []
    for key, phase in phases.items():
        title = list(phase)[-1].text
        left = [box for boxes in phase.values() for box in boxes if not box.is_ticked]
        spans = (
            (each.start, each.end) if each.level else (phase[each][0].start, phase[each][-1].end) for each in phase
        )
        body = "\n\n".join(document.outline.text(*span) for span in spans)
        rank = re.search(r"Priority: P(\d)", title)
        name = re.sub(r"\(Priority: P\d\).*", "", title).strip()
        item = Item(key, f"{feature}: {name}" if feature else name, "open" if left else "finished", f"{prefix}-{key}")
        writes = tuple(path for box in left for path in _PATH.findall(box.text[:2000]))
        items.append(replace(item, body=body, writes=writes, priority=max(2 - int(rank[1]), -1) if rank else 0))
    titles = {key: list(phase)[-1].text for key, phase in phases.items()}
    after = _order({item.key: titles[item.key] for item in items if item.state == "open"}, document.outline)
    items = [replace(item, after=after.get(item.key, ())) for item in items]
    items += [Item(f"box {number}", "", "not work") for number in range(others)]
    return Backlog(items, context=("spec.md", "plan.md"))


def _order(titles: dict[str, str], parsed: outline.Outline) -> dict[str, tuple[str, ...]]:
    """Stories run side by side, unless the file says otherwise. Any other phase waits for all before it."""
    stated: dict[str, list[str]] = {}
    for entry in parsed.entries:
        if entry.box is None and any("dependenc" in heading.text.lower() for heading in entry.headings):
            subject, _, rest = entry.title[:1000].partition(":")
            for name in _names(subject):
                stated.setdefault(name, []).extend(each for need in _NEEDS.findall(rest) for each in _names(need))
    after: dict[str, tuple[str, ...]] = {}
    earlier: dict[str, str] = {}
    last: list[str] = []
    stories: list[str] = []
    for key, title in titles.items():
        names = [key, *_names(title)]
        if _STORY.search(title):
            needed = (earlier[each] for name in names for each in stated.pop(name, ()) if each in earlier)
            after[key] = tuple(dict.fromkeys((*last, *needed)))
            stories.append(key)
        else:
            after[key], last, stories = tuple(stories or last), [key], []
        earlier |= dict.fromkeys(names, key)
    return after


def finish(document: Document, origin: Origin, at: str) -> str:
    phase = _phases(document)[0][origin.key]
    return outline.ticked(document.text, (box for boxes in phase.values() for box in boxes))


FORMAT = Format("spec-kit", ("specs/*/tasks.md",), matches, read, finish)

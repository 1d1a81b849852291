"""Beads: one issue a line, as `bd export` writes them, or the list that `bd list --json` prints."""

from datetime import UTC, datetime
from typing import Any

from towpath.backlogs import json_text
from towpath.backlogs.format import Document, Format
from towpath.backlogs.item import Backlog, Item, ItemState, sections, unknown_statuses
from towpath.model import Record
from towpath.model.work import Origin

_STATES: dict[str, ItemState] = {
    **dict.fromkeys(("open", "in_progress", "hooked", "blocked"), "open"),
    "closed": "finished",
    "tombstone": "dropped",
    "deferred": "deferred",
    "pinned": "not work",
}
_GROUPS = ("epic", "milestone", "molecule", "convoy")
_NOT_WORK = ("message", "event", "gate", "decision", "agent", "role", "rig", "slot", "merge-request")
_HOLDING = ("blocks", "conditional-blocks", "waits-for")
_EARLIEST = datetime.min.replace(tzinfo=UTC)


class _Link(Record, frozen=True):
    depends_on_id: str
    type: str = "blocks"


class _Issue(Record, frozen=True):
    id: str
    title: str
    description: str = ""
    design: str = ""
    acceptance_criteria: str = ""
    notes: str = ""
    status: str = "open"
    issue_type: str = "task"
    priority: int = 0  # Beads once left out a 0, which is its highest
    dependencies: tuple[_Link, ...] = ()
    updated_at: datetime = _EARLIEST
    defer_until: datetime = _EARLIEST
    ephemeral: bool = False
    pinned: bool = False
    is_template: bool = False


def _records(document: Document) -> list[Any]:
    values = document.values
    return values[0] if len(values) == 1 and isinstance(values[0], list) else values


def _is_issue(record: Any) -> bool:
    return not isinstance(record, dict) or (record.get("_type", "issue") == "issue" and "_schema" not in record)


def matches(document: Document) -> bool:
    return any(isinstance(one, dict) and {"id", "title", "issue_type"} <= one.keys() for one in _records(document))


def _issues(document: Document) -> dict[str, tuple[int, _Issue]]:
    """With the place of each. A merge can leave two lines for one issue, and then the newer holds."""
    found: dict[str, tuple[int, _Issue]] = {}
    for place, record in enumerate(_records(document)):
        if _is_issue(record):
            issue = json_text.shaped(record, _Issue, f"Issue {place + 1} of {document.name}")
            if issue.id not in found or _aware(issue.updated_at) >= _aware(found[issue.id][1].updated_at):
                found[issue.id] = place, issue
    return found


def _aware(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def read(document: Document) -> Backlog:
    issues = [issue for _, issue in _issues(document).values()]
    others = [Item(f"line {n}", "", "not work") for n, record in enumerate(_records(document)) if not _is_issue(record)]
    remarks = unknown_statuses(issue.status for issue in issues if issue.status.strip().lower() not in _STATES)
    return Backlog([*map(_item, issues), *others], remarks)


def _item(issue: _Issue) -> Item:
    after = tuple(link.depends_on_id for link in issue.dependencies if link.type in _HOLDING)
    state = _STATES.get(issue.status.strip().lower(), "deferred")
    if state == "open":
        if issue.issue_type in _NOT_WORK or issue.ephemeral or issue.pinned or issue.is_template:
            state = "not work"
        elif _aware(issue.defer_until) > datetime.now(UTC) or (issue.status.strip().lower() == "blocked" and not after):
            state = "deferred"
        elif issue.issue_type in _GROUPS:
            state = "group"
    body = sections(
        ("", issue.description),
        ("Design", issue.design),
        ("Acceptance criteria", issue.acceptance_criteria),
        ("Notes", issue.notes),
    )
    parent = next((link.depends_on_id for link in issue.dependencies if link.type == "parent-child"), "")
    return Item(issue.id, issue.title, state, issue.id, body, after, parent, 2 - min(max(issue.priority, 0), 4))


def finish(document: Document, origin: Origin, at: str) -> str:
    """Beads refuses a closed issue with no `closed_at`, and takes in a line only if `updated_at` is newer."""
    place = _issues(document)[origin.key][0]
    path = [0, place] if isinstance(document.values[0], list) else [place]
    return json_text.with_members(document.text, path, {"status": "closed", "updated_at": at, "closed_at": at})


FORMAT = Format("Beads", (".beads/issues.jsonl",), matches, read, finish)

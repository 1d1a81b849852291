"""Queues a batch whole, or only shows what that would do."""

import time

from towpath.commands.project import Project
from towpath.commands.tickets import changes
from towpath.commands.tickets.batch import Batch
from towpath.core.events import Add
from towpath.core.step import step
from towpath.model import Record


class Draft(Record, frozen=True, omit_defaults=False):
    id: str
    title: str
    body: str
    writes: tuple[str, ...]
    after: tuple[str, ...]
    priority: int


def add(project: Project, batch: Batch) -> changes.Added:
    return _with_known(changes.add(project, batch.requests) if batch.requests else changes.Added([], [], [], []), batch)


def preview(project: Project, batch: Batch) -> tuple[changes.Added, list[Draft]]:
    """The same rules decide, so what they would refuse is refused here too."""
    decision = step(project.state, project.settings, [Add(tuple(batch.requests))], time.time())
    by_kind = ([note.ticket for note in decision.notes if note.kind == k] for k in ("added", "edited", "unchanged"))
    result = changes.Added([note.ticket for note in decision.notes], *by_kind)
    changed = ((name, decision.state.tickets[name].request) for name in (*result.added, *result.edited))
    drafts = [Draft(name, new.title, new.body, new.writes, new.after, new.priority) for name, new in changed]
    return _with_known(result, batch), drafts


def _with_known(result: changes.Added, batch: Batch) -> changes.Added:
    return changes.Added([*result.ids, *batch.known], result.added, result.edited, [*result.unchanged, *batch.known])

"""Makes ticket states agree with git, on demand."""

import time

from towpath.engine.survey import survey
from towpath.model.event import Reconciled
from towpath.model.record import Record
from towpath.operations.project import Project


class Change(Record, frozen=True):
    id: str
    state: str
    text: str


class Reconciliation(Record, frozen=True, omit_defaults=False):
    base: str
    at: float
    changed: list[Change]


def reconcile(project: Project) -> Reconciliation:
    world, settings = project.world, project.settings
    if not (world.tickets or world.closed):
        return Reconciliation(settings.base, time.time(), [])
    notes = project.submit(Reconciled(survey(project.repo, settings, world, thorough=True))).notes
    changed = [Change(note.ticket, note.kind, note.text) for note in notes if note.kind in ("landed", "needs_person")]
    return Reconciliation(settings.base, time.time(), changed)

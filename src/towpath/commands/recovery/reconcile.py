"""Makes ticket states agree with git, on demand."""

import time

from towpath.commands.project import Project
from towpath.core.events import Reconciled
from towpath.engine.survey import survey
from towpath.model import Record

_STATES = {"landed": "landed", "restored": "landed", "reverted": "reverted", "needs_person": "needs_person"}


class Change(Record, frozen=True):
    id: str
    state: str
    text: str


class Reconciliation(Record, frozen=True, omit_defaults=False):
    base: str
    at: float
    changed: list[Change]


def reconcile(project: Project) -> Reconciliation:
    state, settings = project.state, project.settings
    if not (state.tickets or state.closed):
        return Reconciliation(settings.base, time.time(), [])
    notes = project.submit(Reconciled(survey(project.repo, settings, state, thorough=True))).notes
    changed = [Change(note.ticket, _STATES[note.kind], note.text) for note in notes if note.kind in _STATES]
    return Reconciliation(settings.base, time.time(), changed)

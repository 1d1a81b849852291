"""What each slot did during the latest run."""

import time

from towpath.commands.project import Project
from towpath.commands.views import lanes as rules
from towpath.commands.views.lanes import Lane, Stretch
from towpath.core import Attempt, HistoryEntry, view
from towpath.model import Record


class Timeline(Record, frozen=True, omit_defaults=False):
    """`start` is None before the first run. If `truncated`, it is later than the run's own start."""

    start: float | None
    end: float | None
    running: bool
    slots: int
    truncated: bool
    lanes: list[Lane]


def timeline(project: Project, limit: int) -> Timeline:
    """The run's last `limit` attempts, and any that were still going when the first of those began."""
    store, state, running = project.store, project.state, project.engine is not None
    runs = store.latest(1, kinds=["run_started"])
    if not runs:
        return Timeline(None, None, running, project.settings.slots, False, [])
    [(first, run)] = runs
    starts = store.latest(limit + 1, after=first, kinds=["started"])
    truncated = len(starts) > limit
    first, start = (starts[1][0] - 1, starts[1][1].at) if truncated else (first, run.at)
    end = time.time() if running else _end_of_run(project, first, start)
    notes = [note for _, note in store.history(after=first, kinds=rules.KINDS)]

    def stretch(key: str, about: HistoryEntry | Attempt, since: float, until: float, live: bool = False) -> Stretch:
        since, until = max(start, since), max(start, min(end, until))
        return Stretch("working", since, until, about.ticket, about.stage, key, about.agent or None, live)

    began = {note.job: note for note in notes if note.kind == "started" and note.at <= end}
    work = [
        stretch(note.job, note, began[note.job].at if note.job in began else start, note.at)
        for note in notes
        if note.kind == "ended" and note.job and note.at <= end and rules.role_of(note.job) != "probe"
    ]
    running_now = [job for job in state.jobs.values() if isinstance(job, Attempt) and view.is_work(job)]
    work += [stretch(job.key, job, job.since, end, running) for job in running_now]
    lanes = rules.lanes(work, notes, state.every_ticket(), run.slots, (start, end))
    return Timeline(start, end, running, run.slots, truncated, lanes)


def _end_of_run(project: Project, first: int, start: float) -> float:
    """An engine that was killed left no note of its end, so the last that it did stands in."""
    last = project.store.latest(1, after=first, kinds=["run_ended"])
    last = last or project.store.latest(1, after=first, kinds=["started", "ended", "landed"])
    return last[0][1].at if last else start

"""The merge queue as a person sees it: who is in line, and how far each has got."""

from typing import Literal

from towpath.core import Attempt, InMergeQueue, State, Transaction, checks
from towpath.core.jobs import BuildCandidate, Land, Ship
from towpath.core.landing import candidates, merge_queue
from towpath.model import Record, Settings

Progress = Literal["waiting", "building", "testing", "passed", "failed", "conflict", "refused", "landing"]


class Place(Record, frozen=True, omit_defaults=False):
    id: str
    title: str
    state: Progress
    in_window: bool
    commit: str | None  # the candidate
    parent: str | None


class Queue(Record, frozen=True, omit_defaults=False):
    window: int
    total: int
    entries: list[Place]


def queue(state: State, settings: Settings, limit: int, *, has_engine: bool) -> Queue:
    tx = Transaction(state, settings, 0.0)
    if not has_engine:
        tx.jobs = {}
    queued = tx.queue()
    window = len(queued) if settings.land == "pull-request" else merge_queue.window(tx)
    entries = []
    for place, (ticket, entry) in enumerate(queued[:limit]):
        commit, progress = (entry.candidate and entry.candidate.commit) or None, _progress(tx, ticket.id, entry)
        entries.append(Place(ticket.id, ticket.title, progress, place < window, commit, entry.parent or None))
    return Queue(window, len(queued), entries)


def _progress(tx: Transaction, name: str, entry: InMergeQueue) -> Progress:
    candidate, jobs = entry.candidate, tx.jobs_of(name)
    if any(isinstance(job, Land | Ship) for job in jobs):
        return "landing"
    if any(isinstance(job, BuildCandidate) for job in jobs):
        return "building"
    if candidate is None:
        return "waiting"
    if candidate.outcome != "built":
        return "conflict" if candidate.outcome == "conflict" else "refused"
    if any(job.commit == candidate.commit and not job.stop for job in tx.running(Attempt)):
        return "testing"
    check = checks.Checks(tx).result(candidates.subject(entry))
    return "waiting" if check is None else "passed" if check.state == "passed" else "failed"

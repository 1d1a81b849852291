"""The merge queue as a person sees it: who is in line, and how far each has got."""

from typing import Literal

from towpath.model.job import Attempt, BuildCandidate, Land, Ship
from towpath.model.record import Record
from towpath.model.settings import Settings
from towpath.model.world import Entry, World
from towpath.rules import checks, merge_queue
from towpath.rules.turn import Turn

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


def queue(world: World, settings: Settings, limit: int, *, has_engine: bool) -> Queue:
    turn = Turn(world, settings, 0.0)
    if not has_engine:
        turn.jobs = {}
    window = len(world.shared.queue) if settings.land == "pull-request" else merge_queue.window(turn)
    entries = [
        Place(
            entry.ticket,
            world.tickets[entry.ticket].title,
            _progress(turn, entry),
            place < window,
            (entry.candidate and entry.candidate.commit) or None,
            entry.parent or None,
        )
        for place, entry in enumerate(world.shared.queue[:limit])
    ]
    return Queue(window, len(world.shared.queue), entries)


def _progress(turn: Turn, entry: Entry) -> Progress:
    candidate = entry.candidate
    if any(entry.ticket in job.tickets for job in turn.running(Land)):
        return "landing"
    if any(entry.ticket == job.ticket for job in turn.running(Ship)):
        return "landing"
    if any(entry.ticket == job.ticket for job in turn.running(BuildCandidate)):
        return "building"
    if candidate is None:
        return "waiting"
    if candidate.outcome != "built":
        return "conflict" if candidate.outcome == "conflict" else "refused"
    if any(job.commit == candidate.commit and not job.stop for job in turn.running(Attempt)):
        return "testing"
    check = checks.Checks(turn).result(candidate.tree, quick=False)
    return "waiting" if check is None else "passed" if check.state == "passed" else "failed"

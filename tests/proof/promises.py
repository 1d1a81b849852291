"""The eleven promises, as checks of the rules against the truth of a pretend night. Number 0 is progress.

They use what the world knows and not the rules' own functions, or a wrong rule would agree with itself.
"""

import itertools

from towpath.model.holding import Place
from towpath.model.job import Attempt, CleanUp, Land, Publish, Survey
from towpath.rules import convergence


class Broken(AssertionError):
    def __init__(self, promise, how):
        super().__init__(f"promise {promise}: {how}")
        self.promise = promise


def _attempts(jobs):
    return [job for job in jobs if isinstance(job, Attempt)]


def _is_running(night, kind):
    return any(isinstance(job, kind) for job in night.world.jobs.values())


def _paths(patterns):
    """What the write-sets of a night stand for. The changelog is append-only, and nobody's."""
    return {path for each in patterns for path in (("a/1", "a/2") if each == "a/**" else (each,))} - {"CHANGELOG.md"}


def nothing_is_lost(night):
    world = night.world
    if not (world.shared.pushes.due or _is_running(night, Publish)):
        for name, files in night.disk.items():
            if night.pushed.get(name) != files and not world.find(name).job:
                yield f"{name} has work on one disk, and no push is due"
    for job in _attempts(night.started):
        if job.role == "write" and job.ticket in night.drafts and not world.tickets[job.ticket].draft:
            yield f"the next agent of {job.ticket} is not told of its draft"


def nothing_is_removed_unread(night):
    for name in night.destroyed:
        yield f"the worktree of {name} went with files in it"
    for job in night.started:
        if isinstance(job, CleanUp) and any(
            other.ticket == job.ticket and other.role in ("write", "update")
            for other in _attempts(night.world.jobs.values())
        ):
            yield f"the worktree of {job.ticket} is cleaned while an attempt is in it"


def the_verdict_is_true(night):
    if not (night.drafts or night.scribbled or night.unreadable):
        return
    names = night.drafts | night.scribbled | night.unreadable
    found = [convergence.of_checkout("worktree", Place(name, name), night.files(name), None, 0) for name in names]
    truth = "unconverged" if names - night.unreadable else "unknown"
    if (verdict := convergence.conclude(found, fetched=False, as_of="").verdict) != truth:
        yield f"the verdict is {verdict}, and the truth {truth}"


def no_model_waits(night):
    for job in _attempts(night.started):
        ticket = night.world.find(job.ticket)
        if job.agent and night.now < night.limits.get(job.agent, 0):
            yield f"{job.agent} is started during its usage limit"
        if job.agent and ticket.wait:
            yield f"{job.agent} is started while {ticket.id} waits for its probe"
        if job.role == "probe" and night.blocked[ticket.id] >= 3:
            yield f"the probe of {ticket.id} is asked again after three blocked answers"
    for patch in _newly_landed(night) if "sign-off" in night.settings.stages else ():
        if patch not in night.approved:
            yield f"{patch} landed, and no person approved it"


def done_is_read_from_git(night):
    for note in night.notes:
        if note.kind == "landed" and not night.versions(note.ticket):
            yield f"{note.ticket} counts as landed, and is not on the base"
        if note.kind == "receipt" and note.stage == "build" and not night.branch[note.ticket].patch:
            yield f"{note.ticket} counts as built, with nothing in git"
    for patch in _newly_landed(night):
        if len(night.versions(patch.partition("#")[0])) > 1:
            yield f"{patch} landed beside another version of itself"


def every_agent_has_its_own_checkout(night):
    jobs = _attempts(night.world.jobs.values())
    writers = [job.ticket for job in jobs if job.role in ("write", "update")]
    if len(writers) != len(set(writers)):
        yield f"two attempts share a worktree: {writers}"
    for job in jobs:
        if job.role == "write" and job.stage not in ("build", "simplify"):
            yield f"{job.stage} runs in the builder's worktree"


def no_slot_idles_without_a_reason(night):
    world, jobs = night.world, night.world.jobs.values()
    busy = sum(bool(job.agent) for job in _attempts(jobs))
    if busy > night.settings.slots:
        yield f"{busy} agents run on {night.settings.slots} slots"
    moving = {name for job in jobs for name in (job.tickets if isinstance(job, Land) else (job.ticket,))}
    shares_a_check = any(job.role == "check" for job in _attempts(jobs))
    is_due = night.decision.wake_at is not None and night.decision.wake_at <= night.now
    for ticket in world.tickets.values():
        is_explained = ticket.id in moving or ticket.ask or night.decision.reasons.get(ticket.id)
        if not (is_explained or is_due or (ticket.patch and shares_a_check)):
            yield f"{ticket.id} stands still, and no reason is given"
    if busy == night.settings.slots or world.shared.outages or world.shared.run.surveyed_at is None or is_due:
        return
    for ticket in world.tickets.values():
        if ticket.started_at is None and not (ticket.job or ticket.ask) and _is_ready(night, ticket):
            yield f"a slot is free, and {ticket.id} is ready"


def _is_ready(night, ticket):
    others = [other for other in night.world.tickets.values() if other is not ticket]
    taken = _paths(path for other in others for path in (*other.write_set, *other.changed))
    return (
        all(name in night.world.closed and night.world.closed[name].closed == "landed" for name in ticket.after)
        and all(each.write_set for each in (ticket, *others))
        and not _paths((*ticket.write_set, *ticket.changed)) & taken
    )


def overlaps_take_turns_and_only_the_tested_lands(night):
    writing = (job for job in _attempts(night.world.jobs.values()) if job.role == "write" and not job.stop)
    for one, other in itertools.combinations([night.world.find(job.ticket) for job in writing], 2):
        if _paths(one.write_set) & _paths(other.write_set) or not (one.write_set and other.write_set):
            yield f"{one.id} and {other.id} write the same paths at once"
    for commit, _ in night.engine_landed:
        if night.tree(commit) not in night.passed_trees:
            yield f"{commit} landed, and its tree never passed the check"


def a_scanner_and_a_second_vendor_stand_before_the_merge(night):
    for patch in _newly_landed(night):
        if patch in night.secret:
            yield f"{patch} landed with a secret"
        arms = {agent for stage, seen, agent in night.passed_reviews if (stage, seen) == ("arm", patch)}
        if "arm" in night.settings.stages and not arms - night.authors[patch.partition("#")[0]]:
            yield f"{patch} landed with no pass from another vendor"


def the_tracker_agrees_with_git(night):
    run = night.world.shared.run
    if run.survey_due or _is_running(night, Survey | Land) or run.land_failures:
        return
    for ticket in night.world.tickets.values():
        if ticket.id not in night.unseen and night.versions(ticket.id):
            yield f"{ticket.id} is on the base, and still open"


def questions_are_settled_and_rounds_are_bounded(night):
    for job in _attempts(night.started):
        if job.role == "write" and job.ticket in night.questions:
            yield f"{job.ticket} is built with a question open"
        if job.agent and any(n >= night.settings.attempts for (t, _), n in night.rounds.items() if t == job.ticket):
            yield f"{job.ticket} goes round again after {night.settings.attempts} failed reviews"
    for note in night.notes:
        if note.kind == "failed" and note.stage not in night.settings.stages:
            yield f"a failure is booked to {note.stage!r}, which is no stage"


PROMISES = (
    nothing_is_lost,
    nothing_is_removed_unread,
    the_verdict_is_true,
    no_model_waits,
    done_is_read_from_git,
    every_agent_has_its_own_checkout,
    no_slot_idles_without_a_reason,
    overlaps_take_turns_and_only_the_tested_lands,
    a_scanner_and_a_second_vendor_stand_before_the_merge,
    the_tracker_agrees_with_git,
    questions_are_settled_and_rounds_are_bounded,
)


def _newly_landed(night):
    return [patch for _, patches in night.engine_landed for patch in patches]


def after_each_step(night):
    for number, promise in enumerate(PROMISES, 1):
        for how in promise(night):
            raise Broken(number, how)
    night.engine_landed.clear()


def when_a_run_ends(night):
    unpushed = [name for name, files in night.disk.items() if night.pushed.get(name) != files]
    if unpushed and not night.world.shared.pushes.error:
        raise Broken(3, f"the run ends in silence, with {unpushed} on one disk")


def at_the_end(night):
    for ticket in night.world.closed.values():
        if len(night.versions(ticket.id)) != 1 and ticket.closed == "landed":
            raise Broken(5, f"{ticket.id} is on the base {len(night.versions(ticket.id))} times")

"""The promises and the life cycle's invariants, as checks of the core against the truth of a simulated run.

They use what the world knows and not the core's own functions, or a wrong rule would agree with itself.
"""

import itertools

from proof.drawn_settings import FEWEST_LINES, OPTIONAL, UNREVIEWED_PATH, VERDICTS, WRITERS
from proof.pretend_git import ticket_of
from towpath.commands.done import ticket_questions
from towpath.core import events
from towpath.core.jobs import Attempt, CleanUp, Land, Publish, Survey
from towpath.core.status import InMergeQueue, InPullRequest, Polling, TakenOver
from towpath.unsaved import verdict as convergence
from towpath.unsaved.records import Place

_WITHDRAWN_BY_THE_ENGINE = {"merge", "account"}
_NEVER_ASKED_AGAIN = {"secret", "trespass", "questions", "taken", "blocker"}


class Broken(AssertionError):
    def __init__(self, promise, how):
        super().__init__(f"{promise}: {how}")
        self.promise = promise


def _attempts(jobs):
    return [job for job in jobs if isinstance(job, Attempt) and job.role != "prepare"]


def _is_running(run, kind):
    return any(isinstance(job, kind) for job in run.state.jobs.values())


def _paths(patterns):
    """What the write-sets of a run stand for. The changelog is append-only, and nobody's."""
    return {path for each in patterns for path in (("a/1", "a/2") if each == "a/**" else (each,))} - {"CHANGELOG.md"}


def nothing_is_lost(run):
    state = run.state
    if not (state.shared.push_due or _is_running(run, Publish)):
        for name, files in run.truth.disk.items():
            if run.truth.pushed.get(name) != files and not state.find(name).job:
                yield f"{name} has work on one disk, and no push is due"
    for job in _attempts(run.started):
        if job.role == "write" and job.ticket in run.truth.drafts and not state.tickets[job.ticket].change.is_draft:
            yield f"the next agent of {job.ticket} is not told of its draft"
        worker = run.truth.unsent.get(job.ticket)
        if worker and job.role == "write" and state.tickets[job.ticket].checkout.worker != worker:
            yield f"{job.ticket} leaves {worker}, which has some of its work"


def nothing_is_removed_unread(run):
    for name in run.truth.destroyed:
        yield f"the worktree of {name} went with files in it"
    for job in run.started:
        if isinstance(job, CleanUp) and any(
            other.ticket == job.ticket and other.role in ("write", "update")
            for other in _attempts(run.state.jobs.values())
        ):
            yield f"the worktree of {job.ticket} is cleaned while an attempt is in it"


def the_verdict_is_true(run):
    """It is given when a run ends."""
    if run.is_up or not (run.truth.drafts or run.truth.scribbled or run.truth.unreadable):
        return
    names = run.truth.drafts | run.truth.scribbled | run.truth.unreadable
    found = [convergence.of_checkout("worktree", Place(name, name), run.truth.files(name), None, 0) for name in names]
    truth = "unconverged" if names - run.truth.unreadable else "unknown"
    if (verdict := convergence.conclude(found, fetched=False, as_of="").verdict) != truth:
        yield f"the verdict is {verdict}, and the truth {truth}"


def no_model_waits(run):
    for job in _attempts(run.started):
        ticket = run.state.find(job.ticket)
        if job.agent and run.now < run.truth.limits.get(job.agent, 0):
            yield f"{job.agent} is started during its usage limit"
        if job.agent and isinstance(ticket.status, Polling):
            yield f"{job.agent} is started while {ticket.id} waits for its probe"
        if job.role == "probe" and run.truth.blocked[ticket.id] >= 3:
            yield f"the probe of {ticket.id} is asked again after three blocked answers"


def done_is_read_from_git(run):
    for note in run.notes:
        if note.kind == "landed" and not run.git.versions(note.ticket):
            yield f"{note.ticket} counts as landed, and is not on the base"
        if note.kind == "receipt" and note.stage == "build" and not run.truth.branch[note.ticket].patch:
            yield f"{note.ticket} counts as built, with nothing in git"


def every_agent_has_its_own_checkout(run):
    jobs = _attempts(run.state.jobs.values())
    writers = [job.ticket for job in jobs if job.role in ("write", "update")]
    if len(writers) != len(set(writers)):
        yield f"two attempts share a worktree: {writers}"
    for job in jobs:
        if job.role == "write" and job.stage not in WRITERS:
            yield f"{job.stage} runs in the builder's worktree"


def no_slot_idles_without_a_reason(run):
    state, jobs = run.state, run.state.jobs.values()
    busy = sum(bool(job.agent) for job in _attempts(jobs))
    if busy > run.settings.slots:
        yield f"{busy} agents run on {run.settings.slots} slots"
    moving = {name for job in jobs for name in (job.tickets if isinstance(job, Land) else (job.ticket,))}
    if run.decision.wake_at is not None and run.decision.wake_at <= run.now:
        return
    shares_a_check = any(job.role == "check" for job in _attempts(jobs))
    still = [t for t in state.tickets.values() if not (t.id in moving or t.question or (t.patch and shares_a_check))]
    # Working the reasons out takes as long as a step, so they are asked for on a sample of steps and at each run's end.
    if still and (state.shared.serial % 4 == 0 or not run.is_up):
        for name in {ticket.id for ticket in still} - run.reasons().keys():
            yield f"{name} stands still, and no reason is given"
    if busy == run.settings.slots or state.shared.outages or state.shared.run.surveyed_at is None:
        return
    for ticket in state.tickets.values():
        if ticket.claim.started_at is None and not (ticket.job or ticket.question) and _is_ready(run, ticket):
            yield f"a slot is free, and {ticket.id} is ready"


def _frees(run, name):
    is_going = any(ticket.request.reverts == name for ticket in run.state.tickets.values())
    return run.state.find(name).closed in ("landed", "answered") and not is_going


def _is_ready(run, ticket):
    others = [other for other in run.state.tickets.values() if other is not ticket]
    taken = _paths(path for other in others for path in (*other.write_set, *other.change.paths))
    return (
        all(_frees(run, name) for name in ticket.request.after)
        and not _spent_budgets(run, ticket.id, hours=25)
        and not (run.choices.budget in ("run", "day") and any(job.agent for job in _attempts(run.state.jobs.values())))
        and all(each.write_set for each in (ticket, *others))
        and not _paths((*ticket.write_set, *ticket.change.paths)) & taken
    )


def overlaps_take_turns(run):
    writing = (job for job in _attempts(run.state.jobs.values()) if job.role == "write" and not job.stop)
    for one, other in itertools.combinations([run.state.find(job.ticket) for job in writing], 2):
        if one.id in other.claim.stack or other.id in one.claim.stack:
            continue
        if _paths(one.write_set) & _paths(other.write_set) or not (one.write_set and other.write_set):
            yield f"{one.id} and {other.id} write the same paths at once"


def the_tracker_agrees_with_git(run):
    engine = run.state.shared.run
    if engine.survey_due or _is_running(run, Survey | Land) or engine.landings.failures:
        return
    for ticket in run.state.tickets.values():
        stays_open = ticket.id in run.truth.unseen or ticket.id in run.truth.held or "trespass" in _asked(ticket)
        if not stays_open and run.git.versions(ticket.id):
            yield f"{ticket.id} is on the base, and still open"
    is_behind = run.truth.has_unseen_revert or any(t.request.reverts for t in run.state.tickets.values())
    for ticket in () if is_behind or not run.git.undoes else run.state.closed.values():
        if ticket.landing and bool(ticket.landed) == bool(run.git.undoing(ticket.id)):
            yield f"{ticket.id} counts as {ticket.closed}, and git says otherwise"


def a_revert_frees_nobody_and_starts_no_model(run):
    for job in (job for job in _attempts(run.started) if job.agent):
        if job.ticket in run.truth.by_git:
            yield f"{job.agent} starts on {job.ticket}, which has no conflict"
        ticket = run.state.find(job.ticket)
        for name in ticket.request.after if job.role == "write" else ():
            if run.state.find(name).landing and not _frees(run, name):
                yield f"{job.ticket} is built on {name}, which is reverted"


def what_is_told_is_heard(run):
    """By a build, or else by a follow-up."""
    for note in run.notes:
        is_followed_up = any(each.kind == "followed_up" and each.ticket == note.ticket for each in run.notes)
        if note.kind == "landed" and run.truth.told.pop(note.ticket, None) and not is_followed_up:
            yield f"{note.ticket} landed without what it was told"


def questions_are_settled_and_rounds_are_bounded(run):
    for job in _attempts(run.started):
        if job.role == "write" and job.ticket in run.truth.questions:
            yield f"{job.ticket} is built with a question open"
        if job.agent and any(n >= run.settings.attempts for n in run.truth.rounds[job.ticket].values()):
            yield f"{job.ticket} goes round again after {run.settings.attempts} failed reviews"
    for note in run.notes:
        if note.kind == "failed" and note.stage not in run.stages_so_far:
            yield f"a failure is booked to {note.stage!r}, which is no stage"


def _may_skip(run, name, stage, patch):
    is_early = run.settings.stages.index(stage) < run.settings.stages.index("build")
    is_revert = run.settings.stage[stage].agent and run.state.find(name).request.reverts
    if is_revert and (patch in run.truth.inverses or is_early):
        return True
    is_slight = {"min_lines": run.git.lines[patch] < FEWEST_LINES, "paths": run.git.paths[patch] <= {UNREVIEWED_PATH}}
    return stage in OPTIONAL and is_slight.get(run.choices.thrift) and stage not in run.truth.objected[name]


def _why_unfit(run, name, patch):
    truth, stages = run.truth, run.settings.stages
    if name not in truth.built:
        yield "was never built"
    if patch not in truth.finished:
        yield "is a draft"
    if not truth.is_explained(patch):
        yield "loses a test, and nobody has accepted that"
    if truth.begun_for.get(name, run.settings.base) != run.settings.base:
        yield f"was begun for {truth.begun_for[name]}"
    if name in truth.told:
        yield "has not heard what it was told"
    for stage in (stage for stage in stages if stage in VERDICTS and not _may_skip(run, name, stage, patch)):
        is_of_the_plan = stages.index(stage) < stages.index("build")
        if not (stage in truth.ever_passed[name] if is_of_the_plan else truth.has_passed(stage, patch)):
            yield f"has not passed {stage}"


def queued_implies_may_land(run):
    for ticket in run.state.tickets.values():
        if isinstance(ticket.status, InMergeQueue | InPullRequest):
            for why in _why_unfit(run, ticket.id, ticket.patch):
                yield f"{ticket.id} is on its way to {run.settings.base}, and {why}"


def nothing_starts_on_a_held_ticket(run):
    for name in run.truth.held:
        if not isinstance(run.state.find(name).status, TakenOver):
            yield f"{name} has left the hands of the person who took it over"
        for job in run.started:
            if name in (job.tickets if isinstance(job, Land) else (job.ticket,)):
                yield f"{job.key} starts on {name}, which a person holds"


def only_the_persons_commands_run(run):
    for job in _attempts(run.started):
        if job.command and job.command != run.truth.agreed.get(job.ticket):
            yield f"the accept command of {job.ticket} runs, and the person never agreed to it"


def _spent_budgets(run, name, hours):
    """The day's budget is kept by the hour, so its edge is known only to within one."""
    truth, budget = run.truth, run.settings.budget
    day = sum(tokens for at, tokens in truth.spending if at > run.now - hours * 3600) if budget.day_tokens else 0
    scopes = {
        "ticket": (truth.ticket_tokens[name], budget.ticket_tokens),
        "run": (truth.run_tokens, budget.run_tokens),
        "day": (day, budget.day_tokens),
    }
    return [scope for scope, (spent, limit) in scopes.items() if limit is not None and spent >= limit]


def no_agent_starts_past_a_budget(run):
    for job in _attempts(run.started):
        for scope in _spent_budgets(run, job.ticket, hours=23) if job.agent else ():
            yield f"{job.agent} starts on {job.ticket}, and the {scope}'s budget is spent"
    agents = [job for job in _attempts(run.state.jobs.values()) if job.agent]
    if run.choices.budget == "run" and len(agents) > 1 and any(job in run.started for job in agents):
        promised = sum(job.allowance.tokens for job in agents)
        if run.truth.run_tokens + promised > run.settings.budget.run_tokens:
            yield f"{len(agents)} agents may spend {promised} tokens together, which the run no longer has"


def done_agrees_with_a_proper_landing(run):
    for note in run.notes:
        if note.kind == "landed" and isinstance(run.before.find(note.ticket).status, InMergeQueue | InPullRequest):
            ticket, facts = run.state.find(note.ticket), ticket_questions.Facts(has_change=True, on_base="a commit")
            for question in ("reviewed", "armed"):
                answer = ticket_questions.QUESTIONS[question](ticket, facts, run.settings)
                if answer.status == "fail":
                    yield f"{ticket.id} landed properly, and `done` says: {answer.evidence}"


def _asked(ticket):
    return {question.kind for question in getattr(ticket.status, "questions", ())}


def no_question_is_lost(run, happened):
    """A person's decision settles the question that they were shown, and those that would come back if need be."""
    for name in () if isinstance(happened, events.Adopt | events.Edit) else run.decision.touched:
        before, after = run.before.tickets.get(name), run.state.tickets.get(name)
        if before and after and (lost := _asked(before) - _asked(after) - _WITHDRAWN_BY_THE_ENGINE):
            if isinstance(happened, events.Revert):  # it sets a revert that was stuck going again
                lost -= {"failed"}
            is_cancel = isinstance(happened, events.Decide) and happened.verb == "cancel"
            if is_cancel and {run.state.find(happened.ticket).request.reverts} == {*before.approvals.reverted_blockers}:
                lost -= {"blocker"}  # the one revert that it was about is off
            if isinstance(happened, events.Decide) and happened.ticket == name:
                lost &= _NEVER_ASKED_AGAIN - {before.question.kind}
            for kind in lost:
                yield f"the question of {name} about {kind!r} is gone, and nobody answered it"


# Each of these is asked at the moment that the engine moves the base, whether or not it lives to hear of it.


def only_what_may_land_lands(run, landing):
    for patch in landing.patches:
        name = ticket_of(patch)
        for why in _why_unfit(run, name, patch):
            yield f"{patch} landed on {run.settings.base}, and {why}"
        if name in run.truth.held:
            yield f"{patch} landed while a person held it"
        if len(run.git.versions(name)) > 1:
            yield f"{patch} landed beside another version of itself"


def only_the_tested_lands(run, landing):
    if (run.settings.check, run.git.tree(landing.commit)) not in run.truth.passed_trees:
        yield f"{landing.commit} landed, and its tree never passed the check"
    for name in map(ticket_of, landing.patches):
        command, pull = run.state.find(name).request.accept, run.forge.pulls.get(name)
        own = {tree for ran, tree in run.truth.passed_trees if ran == command}
        if command and own.isdisjoint(map(run.git.tree, run.git.since_before(name, landing.commit))):
            yield f"{name} landed, and its accept command never passed on what landed"
        if pull and pull.state == "merged" and run.forge.ci.get(pull.head) != "passed":
            yield f"the pull request of {name} was merged, and its CI has not passed"


def no_failing_work_lands(run, landing):
    for group in run.truth.breaking:
        if group <= run.git.patches(landing.commit) and group & landing.patches:
            yield f"{sorted(group)} landed, and fails the check"


def no_secret_lands(run, landing):
    for patch in landing.patches & run.truth.secret:
        yield f"{patch} landed with a secret"


_AFTER_EACH_TICK = (
    nothing_starts_on_a_held_ticket,
    queued_implies_may_land,
    only_the_persons_commands_run,
    nothing_is_lost,
    nothing_is_removed_unread,
    the_verdict_is_true,
    no_model_waits,
    done_is_read_from_git,
    every_agent_has_its_own_checkout,
    no_slot_idles_without_a_reason,
    overlaps_take_turns,
    the_tracker_agrees_with_git,
    a_revert_frees_nobody_and_starts_no_model,
    what_is_told_is_heard,
    questions_are_settled_and_rounds_are_bounded,
    no_agent_starts_past_a_budget,
    done_agrees_with_a_proper_landing,
)
_AT_EACH_LANDING = (only_what_may_land_lands, only_the_tested_lands, no_failing_work_lands, no_secret_lands)
NAMES = {
    *(promise.__name__ for promise in (*_AFTER_EACH_TICK, *_AT_EACH_LANDING, no_question_is_lost)),
    *("progress", "step_changes_only_its_copy"),  # the run itself watches for these
}


def _keep(promises, *facts):
    for promise in promises:
        for how in promise(*facts):
            raise Broken(promise.__name__, how)


def after_any_event(run, happened):
    _keep([no_question_is_lost], run, happened)


def after_each_tick(run):
    _keep(_AFTER_EACH_TICK, run)


def after_an_effect(run):
    while run.truth.landings:
        _keep(_AT_EACH_LANDING, run, run.truth.landings.pop())


def when_a_run_ends(run):
    unpushed = [name for name, files in run.truth.disk.items() if run.truth.pushed.get(name) != files]
    if unpushed and not run.state.shared.pushes.error:
        raise Broken("the_verdict_is_true", f"the run ends in silence, with {unpushed} on one disk")


def at_the_end(run):
    for ticket in run.state.closed.values():
        versions = run.git.versions(ticket.id, ticket.landed.ref.rpartition("/")[2]) if ticket.landed else None
        if ticket.landed and len(versions) != 1:
            raise Broken("done_is_read_from_git", f"{ticket.id} is on the base {len(versions)} times")

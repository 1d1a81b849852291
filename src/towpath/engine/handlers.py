"""Performs one job and reports one result, whatever goes wrong."""

import traceback
from collections.abc import Callable
from typing import Any

from towpath.attempts.guard import repo_guard
from towpath.checkpoints import publishing
from towpath.core import Attempt, Job, jobs
from towpath.core.backups import is_on
from towpath.core.jobs import JobError, JobResult, Land, Landing, Unreachable
from towpath.engine import attempts, candidates, clean_up, evidence, hooks, notifier, pull_requests, retention, tracker
from towpath.engine.context import Context
from towpath.engine.survey import survey
from towpath.forges.forge import ForgeDown
from towpath.git import base
from towpath.model import UserError, listed, one_line


def perform(context: Context, job: Job) -> JobResult:
    try:
        if not isinstance(job, Attempt | jobs.Measure | jobs.Notify | jobs.CleanUp | jobs.Expire):
            repo_guard.restore(context.repo, context.settings)
        return _HANDLERS[type(job)](context, job)
    except ForgeDown as error:
        return Unreachable(one_line(error.cause, 1000), error.retry_at)
    except (UserError, OSError) as error:
        return JobError(one_line(str(error), 1000), base_gone=isinstance(error, base.BaseGone))
    except Exception as error:
        record = context.repo.state_dir / "crash.log"
        with record.open("a") as file:
            traceback.print_exc(file=file)
        return JobError(one_line(f"A bug in Towpath: {error!r}. The details are in {record}.", 1000))


def _land(context: Context, job: Land) -> Landing:
    repo, settings = context.repo, context.settings
    lost = publishing.lost_to_others(repo, settings, map(context.ticket, job.tickets)) if is_on(settings) else []
    refusal = None
    if settings.land == "push" and not (job.stop or lost):
        ref = f"refs/heads/{settings.base}"
        refusal = hooks.before_push(context, job.key, job.tickets[-1], job.parent, job.commit, ref, job.parent)
    landing = base.advance(repo, settings, job.parent, job.commit, only_look=job.stop or bool(lost or refusal))
    if refusal and landing.outcome == "refused":
        return Landing("refused", landing.tip, refusal.summary, refusal)
    if lost and landing.outcome == "refused":
        return Landing("taken", landing.tip, f"Another clone has taken {listed(lost)} over.")
    return landing


_HANDLERS: dict[type, Callable[[Context, Any], JobResult]] = {
    Attempt: attempts.perform,
    jobs.Measure: evidence.perform,
    jobs.BuildCandidate: candidates.build,
    Land: _land,
    jobs.Publish: lambda context, _: publishing.publish(context.repo, context.settings, context.state.every_ticket()),
    jobs.Notify: lambda context, job: notifier.deliver(context.repo, context.settings, job),
    jobs.Survey: lambda context, _: survey(context.repo, context.settings, context.state),
    jobs.CleanUp: clean_up.perform,
    jobs.Expire: lambda context, _: retention.perform(context),
    jobs.Ship: pull_requests.ship,
    jobs.Follow: pull_requests.follow,
    jobs.MergePull: pull_requests.merge,
    jobs.Track: tracker.track,
}

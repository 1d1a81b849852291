"""Performs one job and reports one result, whatever goes wrong."""

import traceback

from towpath.engine import attempts, candidates, clean_up, notifier, pull_requests, tracker
from towpath.engine.context import Context
from towpath.engine.survey import survey
from towpath.forges.forge import ForgeDown
from towpath.gate import publishing
from towpath.git import base
from towpath.model.job import (
    Attempt,
    Broke,
    BuildCandidate,
    CleanUp,
    Follow,
    Job,
    JobResult,
    Land,
    Landing,
    MergePull,
    Notify,
    Publish,
    Ship,
    Survey,
    Track,
    Unreachable,
)
from towpath.model.problem import Problem
from towpath.model.text import listed, one_line
from towpath.rules.publishing import is_on


def perform(context: Context, job: Job) -> JobResult:
    try:
        match job:
            case Attempt():
                return attempts.perform(context, job)
            case BuildCandidate():
                return candidates.build(context, job)
            case Land():
                return _land(context, job)
            case Publish():
                tickets = [*context.world.tickets.values(), *context.world.closed.values()]
                return publishing.publish(context.repo, context.settings, tickets)
            case Notify():
                return notifier.deliver(context.repo, context.settings, job)
            case Survey():
                return survey(context.repo, context.settings, context.world)
            case CleanUp():
                return clean_up.perform(context, job)
            case Ship():
                return pull_requests.ship(context, job)
            case Follow():
                return pull_requests.follow(context, job)
            case MergePull():
                return pull_requests.merge(context, job)
            case Track():
                return tracker.track(context, job)
    except ForgeDown as error:
        return Unreachable(one_line(error.cause, 1000), error.retry_at)
    except (Problem, OSError) as error:
        return Broke(one_line(str(error), 1000))
    except Exception as error:
        record = context.repo.state / "crash.log"
        with record.open("a") as file:
            traceback.print_exc(file=file)
        return Broke(one_line(f"A bug in Towpath: {error!r}. The details are in {record}.", 1000))


def _land(context: Context, job: Land) -> Landing:
    repo, settings = context.repo, context.settings
    lost = publishing.lost_to_others(repo, settings, map(context.ticket, job.tickets)) if is_on(settings) else []
    landing = base.advance(repo, settings, job.parent, job.commit, only_look=job.stop or bool(lost))
    if lost and landing.outcome == "refused":
        return Landing("taken", landing.tip, f"Another clone has taken {listed(lost)} over.")
    return landing

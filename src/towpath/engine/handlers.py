"""Performs one job and reports one result, whatever goes wrong."""

import traceback

from towpath.engine import attempts, candidates, clean_up
from towpath.engine.context import Context
from towpath.engine.survey import survey
from towpath.git import base
from towpath.model.job import Attempt, Broke, BuildCandidate, CleanUp, Job, JobResult, Land, Survey
from towpath.model.problem import Problem
from towpath.model.text import one_line


def perform(context: Context, job: Job) -> JobResult:
    try:
        match job:
            case Attempt():
                return attempts.perform(context, job)
            case BuildCandidate():
                return candidates.build(context, job)
            case Land():
                return base.advance(context.repo, context.settings, job.parent, job.commit, only_look=job.stop)
            case Survey():
                return survey(context.repo, context.settings, context.world)
            case CleanUp():
                return clean_up.perform(context, job)
    except (Problem, OSError) as error:
        return Broke(one_line(str(error), 1000))
    except Exception as error:
        record = context.repo.state / "crash.log"
        with record.open("a") as file:
            traceback.print_exc(file=file)
        return Broke(one_line(f"A bug in Towpath: {error!r}. The details are in {record}.", 1000))

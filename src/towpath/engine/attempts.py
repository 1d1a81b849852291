"""Turns an attempt job into a spec, and runs it."""

from towpath.agents.programs import anchored
from towpath.engine.context import Context
from towpath.git import base, diffs
from towpath.model.attempt import SPEC_VERSION, Result, Spec
from towpath.model.job import Attempt
from towpath.model.record import replace
from towpath.model.ticket import Ticket
from towpath.prompts.compose import Prompt, template
from towpath.rules import checks, globs, judges, waits

_MOST_DIFF = 60_000


def perform(context: Context, job: Attempt) -> Result:
    return context.executor.run(job.key, lambda: _spec(context, job))


def _spec(context: Context, job: Attempt) -> Spec:
    repo, settings, ticket = context.repo, context.settings, context.ticket(job.ticket)
    work = ticket.work
    pinned = job.base or (work.base if work else job.onto or base.tip(repo, settings, fresh=True))
    spec = Spec(
        version=SPEC_VERSION,
        key=job.key,
        role=job.role,
        ticket=ticket.id,
        stage=job.stage,
        number=job.number,
        settings=settings,
        base=pinned,
        commit=job.commit or (work.head if work else pinned),
        timeout=settings.check_timeout,
        worktree=ticket.worktree,
        subject=ticket.title if job.stage == "build" and not ticket.feedback else f"{ticket.title} ({job.stage})",
        rewind=ticket.rewind,
        draft=ticket.draft,
        allow_large="size" in ticket.waivers and job.role == "update",
        may_be_large="size" in ticket.waivers,
        worker=ticket.worker,
        unsent=ticket.unsent,
        allowance=job.allowance,
        added_at=ticket.added_at,
        withhold=ticket.withheld,
    )
    if job.role == "check":
        return replace(spec, command=checks.command_for(settings, quick=job.quick))
    if job.role == "update":
        return replace(spec, update_to=job.onto or base.tip(repo, settings, fresh=True))
    stage = settings.stage[job.stage]
    if job.role == "probe":
        script = judges.script_of(stage.probe)
        own = (script,) if script and (repo.root / script).is_file() else ()
        timeout = min(waits.LONGEST_PROBE, stage.timeout or waits.LONGEST_PROBE)
        return replace(spec, command=stage.probe, timeout=timeout, judges=judges.patterns(settings), own_files=own)
    spec = replace(spec, command=stage.command, timeout=stage.timeout or spec.timeout)
    return _with_agent(context, job, ticket, spec) if job.agent else spec


def _with_agent(context: Context, job: Attempt, ticket: Ticket, spec: Spec) -> Spec:
    repo, settings = context.repo, context.settings
    agent, stage = settings.agents[job.agent], settings.stage[job.stage]
    model = stage.model if stage.model and job.agent == stage.agent else agent.model
    prompt = Prompt(repo.root, settings, context.world, ticket, job.stage)
    spec = replace(
        spec,
        agent_name=job.agent,
        agent=replace(
            agent, model=model, command=agent.command if settings.temporal else anchored(agent.command, repo.root)
        ),
        prompt=prompt.first(lambda: diffs.for_reading(repo.git, spec.base, spec.commit, _MOST_DIFF)),
        background_prompt=template(repo.root, "background"),
    )
    if settings.sandbox:
        spec = replace(spec, prompt=f"{spec.prompt.rstrip()}\n\n{template(repo.root, 'sandbox')}")
    if job.role != "write":
        return replace(spec, judges=judges.INSTRUCTIONS)
    if ticket.repair:
        spec = replace(spec, repair=ticket.repair, update_to=ticket.repair.onto)
    session = ticket.sessions.get(job.stage)
    if session and session.agent == job.agent:
        spec = replace(spec, session=session, resume_prompt=prompt.resumed())
    return replace(spec, mends_setup=any(globs.covers(settings.setup_inputs, path) for path in ticket.changed))

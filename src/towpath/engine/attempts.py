"""Turns an attempt job into a spec, and runs it."""

from functools import partial

from towpath.agents.programs import anchored
from towpath.core import Attempt, Ticket, checks, protected_paths, setup_inputs
from towpath.core.stages import KINDS, wait
from towpath.engine.context import Context
from towpath.evidence.inventories import Inventories, inventory_of
from towpath.evidence.measure import timeout_for
from towpath.git import base, diffs, landings, merging, project_log
from towpath.model import Result, Spec, globs, replace
from towpath.model.attempt import Hooks, spec_for
from towpath.prompts.compose import FromGit, Prompt, template
from towpath.scanning import copied_files, outgoing

_MOST_DIFF = 60_000


def perform(context: Context, job: Attempt) -> Result:
    result = context.executor.run(job.key, lambda: _spec(context, job))
    if job.check and job.purpose != "accept" and result.outcome != "stopped":
        Inventories(context.repo.state_dir).keep(job.check, inventory_of(result))
    return _fit_to_show(context, replace(result, tests=b""))


def _fit_to_show(context: Context, result: Result) -> Result:
    """No scan of a commit ever sees these words. The attempt's log has them as they were."""
    report, trouble = result.report, result.trouble
    if not (report.no_change or report.follow_ups or trouble):
        return result
    clean = partial(outgoing.redact, known=copied_files.secrets(context.repo, context.settings))
    proposals = tuple(replace(each, title=clean(each.title), body=clean(each.body)) for each in report.follow_ups)
    summary = clean(report.summary) if report.no_change else report.summary
    trouble = trouble and replace(trouble, text=clean(trouble.text))
    report = replace(report, summary=summary, follow_ups=proposals)
    return replace(result, report=report, trouble=trouble, detail=clean(result.detail))


def _spec(context: Context, job: Attempt) -> Spec:
    repo, settings = context.repo, context.settings
    if job.role == "prepare":
        return replace(spec_for(job.role, "", settings, job.commit), key=job.key, stage=job.stage, spares=job.number)
    ticket = context.ticket(job.ticket)
    work = ticket.work
    pinned = job.base or (work.base if work else job.onto or base.tip(repo, settings, fresh=True))
    is_first_build = job.stage == "build" and not ticket.change.feedback
    spec = replace(
        spec_for(job.role, ticket.id, settings, job.commit or (work.head if work else pinned)),
        key=job.key,
        stage=job.stage,
        number=job.number,
        base=pinned,
        worktree=ticket.checkout.path,
        subject=ticket.title if is_first_build else f"{ticket.title} ({job.stage})",
        rewind=ticket.checkout.needs_rewind,
        draft=ticket.change.is_draft,
        allow_large=ticket.approvals.size and job.role == "update",
        may_be_large=ticket.approvals.size,
        worker=ticket.checkout.worker,
        unsent=ticket.checkout.has_unsent,
        allowance=job.allowance,
        added_at=ticket.added_at,
        withhold=ticket.findings.withheld,
        writes=ticket.write_set,
    )
    if job.check:
        return _for_check(context, job, ticket, spec)
    if job.role == "update" and ticket.change.is_inverse and not ticket.patch:
        original, tip = context.ticket(ticket.request.reverts), base.tip(repo, settings)
        undone, inverse = landings.inverse(repo.git, original, ticket, tip, settings.merge)
        spec = replace(spec, base=undone, commit=inverse)
    if job.role == "update":
        return replace(spec, update_to=job.onto or base.tip(repo, settings, fresh=True))
    stage = settings.stage[job.stage]
    spec = replace(spec, command=KINDS[stage.kind].command(stage), timeout=stage.timeout or spec.timeout)
    if job.role == "probe":
        script = protected_paths.script_of(spec.command)
        own = (script,) if script and (repo.root / script).is_file() else ()
        timeout = min(wait.LONGEST_PROBE, spec.timeout)
        return replace(spec, timeout=timeout, protected_paths=protected_paths.patterns(settings), own_files=own)
    return _with_agent(context, job, ticket, spec) if job.agent else spec


def _for_check(context: Context, job: Attempt, ticket: Ticket, spec: Spec) -> Spec:
    command = job.command or checks.command_for(context.settings, quick=job.quick)
    command = f"set -e\n{command}" if "\n" in job.command else command  # every line of an accept command must pass
    spec = replace(spec, command=command, afresh=job.afresh, purpose=job.purpose, only=job.only)
    if job.purpose == "accept":
        repo, script = context.repo, protected_paths.script_of(job.command)
        is_uncommitted = script and (repo.root / script).is_file() and not repo.git.blob(spec.base, globs.tidy(script))
        return replace(spec, own_files=(script,) if script and is_uncommitted else ())
    measuring = ticket.evidence.measuring
    return replace(spec, timeout=timeout_for(measuring.run, spec.timeout)) if job.purpose and measuring else spec


def _from_git(context: Context, job: Attempt, ticket: Ticket, commit: str) -> FromGit:
    git, repair, earlier = context.repo.git, ticket.change.repair, context.state.find(ticket.request.follows)
    ends = landings.ends(git, earlier) if earlier else None
    subjects = "\n".join(project_log.recent_subjects(git, commit)) if job.stage == "build" else ""
    return FromGit(
        merging.sides(git, repair) if repair else [],
        outgoing.redact(subjects).splitlines() if subjects else [],
        diffs.for_reading(git, *ends, _MOST_DIFF) if ends else "",
    )


def _with_agent(context: Context, job: Attempt, ticket: Ticket, spec: Spec) -> Spec:
    repo, settings = context.repo, context.settings
    agent = settings.agents[job.agent]
    command = agent.command if settings.temporal else anchored(agent.command, repo.root)
    prompt = Prompt(repo.root, settings, context.state, ticket, job, _from_git(context, job, ticket, spec.base))
    spec = replace(
        spec,
        agent_name=job.agent,
        agent=replace(agent, model=job.model or agent.model, command=command),
        prompt=prompt.first(lambda: diffs.for_reading(repo.git, spec.base, spec.commit, _MOST_DIFF)),
        background_prompt=template(repo.root, "background"),
    )
    if not settings.temporal:
        spec = replace(spec, hooks=Hooks(str(repo.hooks_folder)))
    if settings.sandbox:
        spec = replace(spec, prompt=f"{spec.prompt.rstrip()}\n\n{template(repo.root, 'sandbox')}")
    if job.role != "write":
        return replace(spec, protected_paths=protected_paths.INSTRUCTIONS, concerns=job.concerns)
    if ticket.change.repair:
        spec = replace(spec, repair=ticket.change.repair, update_to=ticket.change.repair.onto)
    session = ticket.checkout.sessions.get(job.stage)
    if session and session.agent == job.agent:
        spec = replace(spec, session=session, resume_prompt=prompt.resumed())
    return replace(spec, mends_setup=setup_inputs.are_among(settings, ticket.change.paths))

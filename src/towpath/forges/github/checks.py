"""GitHub's two systems of CI results, and the rules that say which of them a branch requires."""

from towpath.forges.forge import CheckState
from towpath.forges.github import shapes
from towpath.forges.http import Api, segment, tolerating
from towpath.model import one_line, replace
from towpath.model.forge import CiCheck

_ACTIONS = shapes.App("github-actions")
_UNSEEN = "a check that this token cannot see"
_STATUS_STATES: dict[str, CheckState] = {"success": "passed", "failure": "failed", "error": "failed"}


def read(api: Api, repo: str, pull: shapes.Pull, required: tuple[str, ...]) -> tuple[CiCheck, ...]:
    """A name can come twice, from two workflows or as both a run and a status. Then both must pass."""
    workflows: list[shapes.WorkflowRun] = []
    with tolerating(403, 404):  # read first: one that ends between the two requests then still counts as pending
        workflows = _workflows(api, repo, pull.head.sha)
    commit, runs = f"{repo}/commits/{pull.head.sha}", None
    with tolerating(403):  # a fine-grained personal token cannot be given the permission
        runs = api.pages(f"{commit}/check-runs", shapes.CheckRun, "check_runs")
    sees_all = runs is not None
    if runs is None:
        workflows = workflows or _workflows(api, repo, pull.head.sha)  # a refusal must not pass for "no CI"
        runs = [job for flow in _latest(workflows) for job in _jobs(api, repo, flow)]
    statuses = api.pages(f"{commit}/status", shapes.Status, "statuses")
    checks = _of_runs(runs, workflows, required) + [
        CiCheck(s.context, _STATUS_STATES.get(s.state, "pending"), one_line(s.description or ""), s.target_url or "")
        for s in statuses
    ]
    if not sees_all and pull.mergeable_state == "unstable" and all(check.state == "passed" for check in checks):
        checks.append(CiCheck(_UNSEEN, "pending", "GitHub says that not every check has passed.", pull.html_url))
    return tuple(sorted(checks, key=lambda check: check.name))


def branch_and_rules(api: Api, repo: str, base: str) -> tuple[shapes.Branch | None, list[shapes.Rule]]:
    """Classic protection and rulesets both apply. These two paths need no administrator."""
    branch, rules = None, []
    with tolerating(404):
        branch = api.get(f"{repo}/branches/{segment(base)}", shapes.Branch)
    with tolerating(403, 404):  # not every plan has rulesets
        rules = api.pages(f"{repo}/rules/branches/{segment(base)}", shapes.Rule)
    return branch, rules


def required(branch: shapes.Branch | None, rules: list[shapes.Rule]) -> tuple[str, ...]:
    names = [check.context for rule in rules for check in rule.parameters.required_status_checks]
    classic = branch.protection.required_status_checks if branch else None
    if classic and classic.enforcement_level != "off":
        names += [*classic.contexts, *(check.context for check in classic.checks)]
    return tuple(sorted(set(names)))


def _workflows(api: Api, repo: str, head: str) -> list[shapes.WorkflowRun]:
    path = f"{repo}/actions/runs"
    return api.pages(path, shapes.WorkflowRun, "workflow_runs", head_sha=head)


def _latest(workflows: list[shapes.WorkflowRun]) -> list[shapes.WorkflowRun]:
    return list({(flow.workflow_id, flow.event): flow for flow in sorted(workflows, key=lambda f: f.id)}.values())


def _current(workflows: list[shapes.WorkflowRun], runs: list[shapes.CheckRun]) -> list[shapes.WorkflowRun]:
    """Of two runs in one concurrency group, such as a push's and a pull request's, GitHub cancels one.

    The other stands for it, unless that skipped a job which was cancelled.
    """

    def jobs(flow: shapes.WorkflowRun, ending: str) -> set[str]:
        own = (run for run in runs if run.check_suite and run.check_suite.id == flow.check_suite_id)
        return {run.name.partition(" (")[0] for run in own if run.conclusion == ending}

    def is_replaced(flow: shapes.WorkflowRun) -> bool:
        others = (each for each in latest if each.workflow_id == flow.workflow_id and each.conclusion != "cancelled")
        ran = (each for each in others if each.conclusion != "skipped")
        return any(jobs(other, "skipped").isdisjoint(jobs(flow, "cancelled")) for other in ran)

    latest = _latest(workflows)
    return [flow for flow in latest if flow.conclusion != "cancelled" or not is_replaced(flow)]


def _jobs(api: Api, repo: str, flow: shapes.WorkflowRun) -> list[shapes.CheckRun]:
    """A job of Actions is a check run, with the same id, but with no output, app or suite."""
    jobs = api.pages(f"{repo}/actions/runs/{flow.id}/jobs", shapes.CheckRun, "jobs")
    return [replace(job, app=_ACTIONS, check_suite=shapes.Ref(flow.check_suite_id)) for job in jobs]


def _of_runs(
    runs: list[shapes.CheckRun], workflows: list[shapes.WorkflowRun], required: tuple[str, ...]
) -> list[CiCheck]:
    """A workflow that starts again on the same commit leaves its old runs in the list, under another suite."""
    current = _current(workflows, runs)
    superseded = {flow.check_suite_id for flow in workflows} - {flow.check_suite_id for flow in current}
    suites: dict[int, dict[str, CiCheck]] = {}
    endings = {flow.check_suite_id: _state(flow.status, flow.conclusion) for flow in current}
    for run in sorted(runs, key=lambda run: run.id):
        suite = run.check_suite.id if run.check_suite else 0
        if suite not in superseded:
            summary = one_line(": ".join(filter(None, (run.output.title, run.output.summary))), 1000)
            handle = str(run.id) if run.app == _ACTIONS else ""
            state = _state(run.status, run.conclusion)
            if state == "failed" and endings.get(suite) in ("passed", "pending") and run.name not in required:
                state = endings[suite]  # only its workflow's end shows whether it has `continue-on-error`
            elif state == "failed" and endings.get(suite) == "cancelled":
                state = "cancelled"  # a job that sums up the others fails when they are cancelled
            suites.setdefault(suite, {})[run.name] = CiCheck(run.name, state, summary, run.html_url or "", handle)
    checks = [check for suite in suites.values() for check in suite.values()]
    for flow in current:  # a job that has not started has no run, and a workflow that cannot be read has no jobs
        is_held = flow.conclusion == "action_required"
        state = "pending" if is_held else _state(flow.status, flow.conclusion)
        if state != "passed" and all(check.state != state for check in suites.get(flow.check_suite_id, {}).values()):
            checks.append(CiCheck(flow.name or "workflow", state, flow.conclusion or flow.status or "", flow.html_url))
    return checks


def _state(status: str | None, conclusion: str | None) -> CheckState:
    if status != "completed" or conclusion in (None, "stale"):
        return "pending"
    if conclusion == "cancelled":
        return "cancelled"
    return "passed" if conclusion in ("success", "neutral", "skipped") else "failed"

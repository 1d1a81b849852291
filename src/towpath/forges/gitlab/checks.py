"""A merge request's pipeline jobs and commit statuses."""

from towpath.forges.forge import CheckState
from towpath.forges.gitlab import shapes
from towpath.forges.http import Api, tolerating
from towpath.model import one_line, replace
from towpath.model.forge import CiCheck

PIPELINE = "pipeline"


def required(project: shapes.Project) -> tuple[str, ...]:
    """GitLab requires no job by name, only the pipeline as a whole."""
    return (PIPELINE,) if project.only_allow_merge_if_pipeline_succeeds else ()


def read(api: Api, path: str, project: shapes.Project, request: shapes.MergeRequest) -> tuple[CiCheck, ...]:
    if not request.sha:
        return ()
    statuses = api.pages(f"{path}/repository/commits/{request.sha}/statuses", shapes.Job)
    checks = {status.name: _judged(status) for status in sorted(statuses, key=lambda status: status.id)}
    pipeline = _own_pipeline(api, path, request)
    if pipeline is None or not _is_for(api, path, pipeline, request.sha):
        return tuple(checks[name] for name in sorted(checks))
    for job in api.pages(f"{path}/pipelines/{pipeline.id}/jobs", shapes.Job):
        checks[job.name] = replace(_judged(job), handle=str(job.id))
    with tolerating(404):
        for bridge in api.pages(f"{path}/pipelines/{pipeline.id}/bridges", shapes.Job):
            checks[bridge.name] = _judged(bridge)
    found = [checks[name] for name in sorted(checks)]
    is_unrun = pipeline.status == "skipped" and not project.allow_merge_on_skipped_pipeline
    state = "pending" if is_unrun else _state(pipeline.status, may_fail=False)
    # A pipeline can fail with no job at all, as it does when its definition cannot be read.
    if required(project) or (state != "passed" and all(check.state != state for check in found)):
        found.append(
            CiCheck(PIPELINE, state, one_line(pipeline.yaml_errors or pipeline.status, 1000), pipeline.web_url)
        )
    return tuple(found)


def _own_pipeline(api: Api, path: str, request: shapes.MergeRequest) -> shapes.Pipeline | None:
    """A train's pipeline becomes the head pipeline, and stays so after a drop. It tests other people's work too."""
    train = f"refs/merge-requests/{request.iid}/train"
    if request.head_pipeline is None or request.head_pipeline.ref != train:
        return request.head_pipeline
    pipelines = api.pages(f"{path}/merge_requests/{request.iid}/pipelines", shapes.Pipeline)
    return max((one for one in pipelines if one.ref != train), key=lambda one: one.id, default=None)


def _is_for(api: Api, path: str, pipeline: shapes.Pipeline, head: str) -> bool:
    """After a push the old pipeline is still named for a while. One for merged results runs on a child of the head."""
    if pipeline.sha == head or not pipeline.ref.endswith("/merge"):
        return pipeline.sha == head
    commit = api.maybe(f"{path}/repository/commits/{pipeline.sha}", shapes.Commit)
    return commit is not None and head in (commit.parent_ids or [])


def _judged(job: shapes.Job) -> CiCheck:
    summary = one_line(job.description or job.failure_reason or "", 1000)
    state = _state(job.status, may_fail=bool(job.allow_failure))
    return CiCheck(job.name, state, summary, job.web_url or job.target_url or "")


def _state(status: str, *, may_fail: bool) -> CheckState:
    if status in ("success", "skipped") or (may_fail and status in ("failed", "canceled", "manual")):
        return "passed"
    return "failed" if status == "failed" else "cancelled" if status == "canceled" else "pending"

"""Gitea's commit statuses, and the logs of its Actions."""

import re
from fnmatch import fnmatchcase
from urllib.parse import urljoin

from towpath.forges.forge import CheckState
from towpath.forges.gitea import shapes
from towpath.forges.http import Api, tolerating
from towpath.model import one_line
from towpath.model.forge import CiCheck

PAGE = 50


def read(api: Api, repo: str, site: str, head: str) -> tuple[CiCheck, ...]:
    """The combined state covers one page only, so it is not used. Not every version links these pages, either."""
    path = f"{repo}/commits/{head}/status"
    statuses = api.numbered_pages(path, shapes.Status, "statuses", limit=PAGE)
    latest = {status.context: status for status in reversed(statuses)}
    checks = [_judged(latest[name], site, head) for name in sorted(latest)]
    ran = {_job(c) for c in checks if c.state != "cancelled" and "skip" not in c.summary.lower()}
    return tuple(check for check in checks if check.state != "cancelled" or _job(check) not in ran)


def _job(check: CiCheck) -> str:
    """A push and its pull request run the same job, and one of the two may be cancelled."""
    return re.sub(r" \((?:push|pull_request)\)$", "", check.name)


def required(branch: shapes.Branch, checks: tuple[CiCheck, ...] = ()) -> tuple[str, ...]:
    """Gitea's are patterns. One that nothing matches yet stays as it is, and so shows as missing."""
    patterns = (branch.status_check_contexts or ["*"]) if branch.enable_status_check else []
    names = (
        name
        for pattern in patterns
        for name in [c.name for c in checks if c.name == pattern or fnmatchcase(c.name, pattern)] or [pattern]
    )
    return tuple(dict.fromkeys(names))


def log(api: Api, repo: str, site: str, check: CiCheck) -> str:
    """A status links to a job's page. Up to Gitea 1.25 the numbers in that link are not the ids that the API wants."""
    found = re.search(rf"{re.escape(repo.removeprefix('/repos'))}/actions/runs/(\d+)/jobs/\d+$", check.url, re.I)
    if not found:
        return ""
    page, run_id = found[0], int(found[1])
    with tolerating(403, 404):  # there, only the repository's owner may list runs
        runs = api.pages(f"{repo}/actions/runs", shapes.Job, "workflow_runs", head_sha=check.handle, limit=PAGE)
        run_id = next((run.id for run in runs if run.html_url.endswith(f"/runs/{found[1]}")), run_id)
    with tolerating(403, 404):
        path = f"{repo}/actions/runs/{run_id}/jobs"
        for job in api.pages(path, shapes.Job, "jobs", limit=PAGE):
            if job.html_url.endswith(page):
                return api.tail(f"{repo}/actions/jobs/{job.id}/logs")
    public = api.tail(f"{site}{page}/logs")
    return "" if public.lstrip().startswith("<!DOCTYPE") else public  # the page that asks a visitor to sign in


def _judged(status: shapes.Status, site: str, head: str) -> CiCheck:
    is_passed = status.status in ("success", "skipped", "warning")
    is_job = "/actions/runs/" in status.target_url
    ending: CheckState = "cancelled" if is_job and re.search("(?i)cancell?ed", status.description) else "failed"
    return CiCheck(
        status.context,
        "passed" if is_passed else ending if status.status in ("failure", "error") else "pending",
        one_line(status.description, 1000),
        urljoin(site, status.target_url) if status.target_url.startswith("/") else status.target_url,
        head if is_job else "",
    )

"""A stand-in for GitHub. Its published description judges every REST request and reply.

Quirks: `rulesets` (in place of classic protection), `old` (no merging in the background), `workflows` (the runs to
list), `more_runs` (further check runs), `hold_merges` (they stay pending), `merge_failure` (its message),
`unstable` (a check that is not required has not passed), `owner` (to whom it was transferred), `methods` (the ways to
merge that it allows) and `scopes`.
"""

import base64

from support import github_description, github_graph
from support.stand_in import Reply, Routes
from support.stand_in_project import PEOPLE, Rule, Said

KIND, REPO, TOKEN_ENV = "github", "team/project", "GITHUB_TOKEN"
R = "/repos/{owner}/{repo}"
NOT_FOUND = {"message": "Not Found"}
route = Routes()


def answer(project, request):
    if request.path == f"/{REPO}.git/info/refs":
        token = base64.b64decode(request.headers["authorization"].removeprefix("Basic ")).decode().partition(":")[2]
        return Reply(200 if token in (project.tokens["bot"], project.tokens["writer"]) else 403, b"")
    request.user = project.user_of(request)
    if not request.user:
        return Reply(401, {"message": "Bad credentials" if "authorization" in request.headers else "Must authenticate"})
    if request.path == "/api/graphql":
        return github_graph.answer(project, request)
    if project.quirks.get("old") and "merge-async" in request.path:
        return Reply(404, NOT_FOUND)
    assert request.headers["x-github-api-version"] == "2022-11-28"
    template, handler, values = route.find(request.method, request.path.removeprefix("/api/v3"))
    github_description.check_request(template, request)
    if template.startswith(R) and f"{values.pop('owner')}/{values.pop('repo')}" != REPO:
        return Reply(404, NOT_FOUND)
    if request.method != "GET" and request.user == "stranger":
        return Reply(403, {"message": "Resource not accessible by personal access token"})
    try:
        reply = handler(project, request, *values.values())
    except Reply as raised:
        reply = raised
    reply = reply if isinstance(reply, Reply) else Reply(200, reply)
    body = github_description.completed_reply(template, request.method, reply.status, reply.body)
    return Reply(
        reply.status, body, {"X-OAuth-Scopes": project.quirks.get("scopes", "repo, workflow"), **reply.headers}
    )


def _found(thing):
    if thing is None:
        raise Reply(404, NOT_FOUND)
    return thing


def _user(name):
    return {"login": name, "id": PEOPLE.get(name, 9)}


def _pull(project, pull):
    return {
        "number": pull.number,
        "node_id": f"PR_{pull.number}",
        "html_url": f"{project.url}/{REPO}/pull/{pull.number}",
        "state": "open" if pull.state == "open" else "closed",
        "title": pull.title,
        "draft": pull.is_draft,
        "user": _user("bot"),
        "head": {"ref": pull.branch, "sha": pull.head, "repo": {"id": 2 if pull.is_from_fork else 1}},
        "base": {"ref": pull.base, "sha": project.commit_of(pull.base) or "", "repo": {"id": 1}},
        "merge_commit_sha": pull.merged_as or "f" * 40,
    }


def _issue(project, item):
    return {
        "number": item.number,
        "html_url": f"{project.url}/{REPO}/issues/{item.number}",
        "repository_url": f"{project.url}/api/v3/repos/{REPO}",
        "state": "open" if item.state == "open" else "closed",
        "title": item.title,
        "body": item.body or None,
        **({"pull_request": {}} if item.branch else {}),
    }


@route("GET", "/user")
def me(project, request):
    return {**_user(request.user), "user_view_type": "private", "two_factor_authentication": True}


@route("GET", R)
def repository(project, request):
    ways = {"allow_squash_merge": "squash", "allow_rebase_merge": "rebase", "allow_merge_commit": "merge"}
    allowed = {key: way in project.quirks.get("methods", [way]) for key, way in ways.items()}
    return {"id": 1, "has_issues": True, "full_name": f"{project.quirks.get('owner', 'team')}/project", **allowed}


@route("GET", R + "/collaborators/{username}/permission")
def permission(project, request, name):
    return {"permission": _found({"writer": "admin", "bot": "write", "stranger": "read"}.get(name))}


@route("GET", R + "/branches/{branch}")
def branch(project, request, name):
    rule = None if project.quirks.get("rulesets") else project.rules.get(name)
    checks = {"enforcement_level": "non_admins" if rule else "off", "contexts": list((rule or Rule()).checks)}
    protection = {"required_status_checks": checks}
    return {"commit": {"sha": _found(project.commit_of(name))}, "protected": bool(rule), "protection": protection}


@route("GET", R + "/rules/branches/{branch}")
def rules(project, request, name):
    if not (project.quirks.get("rulesets") and (rule := project.rules.get(name))):
        return []
    checks = {"required_status_checks": [{"context": check} for check in rule.checks]}
    return [
        {"type": "required_status_checks", "parameters": checks},
        {"type": "pull_request", "parameters": {"required_approving_review_count": rule.approvals}},
    ]


@route("GET", R + "/pulls")
def pulls(project, request):
    found = [pull for pull in map(project.pull, project.requests) if pull.state == "open"]
    own = [pull for pull in found if f"{project.quirks.get('owner', 'team')}:{pull.branch}" == request.query["head"]]
    return [_pull(project, pull) for pull in request.page(own, 30)]


@route("POST", R + "/pulls")
def open_pull(project, request):
    head, base = request.body["head"], request.body["base"]
    others = [(p.branch, p.base) for p in project.requests.values() if p.state == "open" and not p.is_from_fork]
    if (head, base) in others or not (project.has_branch(head) and project.has_branch(base)):
        return Reply(422, {"message": "Validation Failed"})
    return Reply(201, _pull(project, project.add_pull(head, base, request.body["title"], request.body["body"])))


@route("GET", R + "/pulls/{pull_number}")
def pull(project, request, number):
    pull = _found(project.pull(number))
    first = [*project.obstacles(pull), "none"][0] if pull.state == "open" else "closed"
    state = {"conflict": "dirty", "behind": "behind", "none": "clean", "closed": "unknown"}.get(first, "blocked")
    state = "unstable" if state == "clean" and project.quirks.get("unstable") else state
    return {**_pull(project, pull), "merged": pull.state == "merged", "mergeable_state": state}


@route("PATCH", R + "/pulls/{pull_number}")
def edit_pull(project, request, number):
    vars(project.pull(number)).update(request.body)
    return _pull(project, project.pull(number))


@route("GET", R + "/pulls/{pull_number}/reviews")
def reviews(project, request, number):
    states = {"approval": "APPROVED", "changes": "CHANGES_REQUESTED", "comment": "COMMENTED"}
    page = request.page(project.pull(number).reviews, 30)
    return [{"id": one.id, "user": _user(one.by), "body": one.text, "state": states[one.kind]} for one in page]


def _merge(project, request, pull):
    """Like GitHub, it lets an administrator past the rules. Returns why not."""
    if request.body["sha"] != pull.head:
        return "Head branch was modified. Review and try the merge again."
    if (way := request.body["merge_method"]) not in project.quirks.get("methods", [way]):
        return f"{way.capitalize()} merges are not allowed on this repository."
    if project.obstacles(pull) and request.user != "writer":
        return "Required status check is expected."
    if project.has_queue and request.user != "writer":
        return "Changes must be made through the merge queue"
    if not (failure := project.quirks.get("merge_failure")):
        project.land(pull, request.body["merge_method"], "{commit_title}\n\n{commit_message}".format(**request.body))
    return failure


@route("PUT", R + "/pulls/{pull_number}/merge")
def merge(project, request, number):
    failure = _merge(project, request, project.pull(number))
    return Reply(405, {"message": failure}) if failure else {"merged": True, "sha": project.pull(number).merged_as}


@route("PUT", R + "/pulls/{pull_number}/merge-async")
def merge_later(project, request, number):
    assert request.body["bypass_rules"] is False
    is_repeated = f"merge-{number}" in project.quirks
    project.quirks.setdefault(f"merge-{number}", request)
    details = {"uuid": f"merge-{number}", "expected_head_sha": request.body["sha"]}
    return Reply(409 if is_repeated else 202, {"status": "pending", "details": details})


@route("GET", R + "/pulls/{pull_number}/merge-async/{uuid}")
def merge_result(project, request, number, uuid):
    if project.quirks.get("hold_merges"):
        return {"status": "pending", "details": {"uuid": uuid}}
    asked, pull = _found(project.quirks.pop(uuid, None)), project.pull(number)
    if asked.body["merge_action"] != "merge_queue":
        failure = _merge(project, asked, pull)
    elif not (failure := project.obstacles(pull) and "Required status check is expected."):
        pull.queued = "squash"
    return {
        "status": "failed" if failure else "enqueued" if pull.queued else "merged",
        "details": {"message": failure or ""},
    }


@route("GET", R + "/commits/{ref}/check-runs")
def check_runs(project, request, commit):
    runs = [
        {
            "id": check.id,
            "name": check.name,
            "status": "in_progress" if check.state == "pending" else "completed",
            "conclusion": {"passed": "success", "failed": "failure", "pending": None}[check.state],
            "output": {"title": check.summary or None},
            "app": {"slug": "github-actions"},
            "check_suite": {"id": 1},
            **check.more,
        }
        for check in project.checks_of(commit)
        if check.log is not None
    ] + [run for run in project.quirks.get("more_runs", []) if run.get("head_sha", commit) == commit]
    return {"total_count": len(runs), "check_runs": request.page(runs, 30)}


@route("GET", R + "/commits/{ref}/status")
def statuses(project, request, commit):
    states = {"passed": "success", "failed": "failure", "pending": "pending"}
    found = [
        {"id": check.id, "context": check.name, "state": states[check.state], "description": check.summary or None}
        for check in project.checks_of(commit)
        if check.log is None
    ]
    return {"state": "pending", "total_count": len(found), "statuses": request.page(found, 30)}


@route("GET", R + "/actions/runs")
def workflows(project, request):
    head = request.query.get("head_sha")
    flows = [flow for flow in project.quirks.get("workflows", []) if flow.get("head_sha", head) == head]
    return {"workflow_runs": request.page(flows, 30)}


@route("GET", R + "/actions/runs/{run_id}/jobs")
def jobs(project, request, number):
    [flow] = [flow for flow in project.quirks["workflows"] if flow["id"] == number]
    runs = [run for run in project.quirks.get("more_runs", []) if run["check_suite"]["id"] == flow["check_suite_id"]]
    found = [{key: run[key] for key in ("id", "name", "status", "conclusion")} for run in runs]
    return {"total_count": len(found), "jobs": request.page(found, 30)}


@route("GET", R + "/actions/jobs/{job_id}/logs")
def log(project, request, number):
    return Reply(302, None, {"Location": f"{project.storage.url}/{number}"})


@route("GET", R + "/issues")
def issues(project, request):
    label = request.query.get("labels")
    items = [*project.issues.values(), *project.requests.values()]
    found = [item for item in reversed(items) if item.state == "open" and (label is None or label in item.labels)]
    return [_issue(project, item) for item in request.page(found, 30)]


@route("GET", R + "/issues/{issue_number}")
def issue(project, request, number):
    return _issue(project, _found(project.item(number)))


@route("PATCH", R + "/issues/{issue_number}")
def edit_issue(project, request, number):
    _found(project.item(number)).state = request.body["state"]
    return issue(project, request, number)


@route("GET", R + "/issues/{issue_number}/dependencies/blocked_by")
def blockers(project, request, number):
    return [issue(project, request, blocker) for blocker in request.page(project.item(number).blocked_by, 30)]


@route("GET", R + "/issues/{issue_number}/events")
def events(project, request, number):
    page = request.page(list(project.item(number).labels.values()), 30)
    return [{"id": one.id, "event": "labeled", "actor": _user(one.by), "label": {"name": one.text}} for one in page]


@route("GET", R + "/labels/{name}")
def label(project, request, name):
    return {"name": _found(name if name in project.label_names else None)}


@route("POST", R + "/labels")
def make_label(project, request):
    project.label_names.add(request.body["name"])
    return Reply(201, {"name": request.body["name"]})


@route("POST", R + "/issues/{issue_number}/labels")
def add_labels(project, request, number):
    _found(project.item(number))
    for name in request.body["labels"]:
        project.label(number, name, request.user)
    return [{"name": name} for name in project.item(number).labels]


@route("DELETE", R + "/issues/{issue_number}/labels/{name}")
def remove_label(project, request, number, name):
    _found(_found(project.item(number)).labels.pop(name, None))
    return [{"name": name} for name in project.item(number).labels]


@route("GET", R + "/issues/{issue_number}/comments")
def comments(project, request, number):
    page = request.page(_found(project.item(number)).comments, 30)
    return [{"id": one.id, "user": _user(one.by), "body": one.text} for one in page]


@route("POST", R + "/issues/{issue_number}/comments")
def add_comment(project, request, number):
    project.item(number).comments.append(said := Said(next(project.ids), request.user, request.body["body"]))
    return Reply(201, {"id": said.id, "body": said.text})

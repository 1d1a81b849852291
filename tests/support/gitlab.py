"""A stand-in for GitLab, written from its documentation. Its project squashes without a merge commit.

Quirks: `pipeline` (fields that override the head pipeline's), `bridges` (its triggers), `scopes` (the token's) and
`train` (the status of a merge train's pipeline, which then is the head pipeline).
"""

from support.stand_in import Reply, Routes
from support.stand_in_project import PEOPLE, Rule

KIND, REPO, TOKEN_ENV = "gitlab", "team/group/project", "GITLAB_TOKEN"
P = "/projects/{project}"
M = P + "/merge_requests/{number}"
STATES = {"passed": "success", "failed": "failed", "pending": "running"}
OBSTACLES = {
    "threads": "discussions_not_resolved",
    "conflict": "conflict",
    "behind": "need_rebase",
    "checks": "ci_must_pass",
    "changes": "requested_changes",
    "approval": "not_approved",
}
route = Routes()


def answer(project, request):
    request.user = project.user_of(request)
    if not request.path.startswith("/api/v4/"):
        return Reply(404, b"<html>")
    if not request.user:
        return Reply(401, {"message": "401 Unauthorized"})
    template, handler, values = route.find(request.method, request.path.removeprefix("/api/v4"))
    if template.startswith(P) and values.pop("project") != REPO:
        return Reply(404, {"message": "404 Project Not Found"})
    if request.method != "GET" and request.user == "stranger":
        return Reply(403, {"message": "403 Forbidden"})
    reply = handler(project, request, *values.values())
    return reply if isinstance(reply, Reply) else Reply(201 if request.method == "POST" else 200, reply)


def _found(thing):
    if thing is None:
        raise Reply(404, {"message": "404 Not found"})
    return thing


def _user(name):
    return {"id": PEOPLE[name], "username": name}


def _note(said, **more):
    return {
        "id": said.id,
        "body": said.text,
        "author": _user(said.by),
        "created_at": "2026-01-01T00:00:00.000Z",
        **more,
    }


def _job(check):
    return {"id": check.id, "name": check.name, "status": STATES[check.state], "allow_failure": False, **check.more}


def _pipeline(project, pull):
    states = {check.state for check in project.checks_of(pull.head) if not check.more.get("allow_failure")}
    if not (states or "pipeline" in project.quirks):
        return None
    status = "running" if "pending" in states else "failed" if "failed" in states else "success"
    return {
        "id": pull.number,
        "sha": pull.head,
        "ref": pull.branch,
        "status": status,
        **project.quirks.get("pipeline", {}),
    }


def _pipelines(project, pull):
    """The newest first."""
    status, ref = project.quirks.get("train"), f"refs/merge-requests/{pull.number}/train"
    train = status and {"id": 1000 + pull.number, "sha": "e" * 40, "ref": ref, "status": status}
    return [one for one in (train, _pipeline(project, pull)) if one]


def _request(project, pull):
    obstacles = [OBSTACLES[name] for name in project.obstacles(pull)] if pull.state == "open" else ["not_open"]
    return {
        "iid": pull.number,
        "web_url": f"{project.url}/{REPO}/-/merge_requests/{pull.number}",
        "state": "opened" if pull.state == "open" else pull.state,
        "source_branch": pull.branch,
        "target_branch": pull.base,
        "source_project_id": 2 if pull.is_from_fork else 1,
        "target_project_id": 1,
        "author": {"id": PEOPLE["bot"], "username": "bot"},
        "sha": pull.head,
        "merge_commit_sha": pull.merged_as
        if pull.merged_as and project.git("rev-parse", f"{pull.merged_as}^2")
        else None,
        "squash_commit_sha": pull.merged_as or None,
        "detailed_merge_status": "draft_status" if pull.is_draft else [*obstacles, "mergeable"][0],
        "diverged_commits_count": int(project.is_behind(pull)),
        "head_pipeline": next(iter(_pipelines(project, pull)), None),
    }


def _issue(project, issue):
    return {
        "iid": issue.number,
        "project_id": 1,
        "web_url": f"{project.url}/{REPO}/-/issues/{issue.number}",
        "title": issue.title,
        "description": issue.body or None,
        "state": "opened" if issue.state == "open" else "closed",
        "labels": list(issue.labels),
    }


@route("GET", "/user")
def me(project, request):
    return _user(request.user)


@route("GET", "/personal_access_tokens/self")
def token(project, request):
    return {"scopes": project.quirks.get("scopes", ["api"])}


@route("GET", P)
def settings(project, request):
    rule = project.rules.get("main", Rule())
    return {
        "issues_enabled": True,
        "merge_method": "rebase_merge" if rule.up_to_date else "merge",
        "merge_trains_enabled": project.has_queue,
        "only_allow_merge_if_pipeline_succeeds": bool(rule.checks),
        "allow_merge_on_skipped_pipeline": None,
    }


@route("GET", P + "/members/all/{user_id}")
def member(project, request, number):
    return {"access_level": {PEOPLE["writer"]: 50, PEOPLE["bot"]: 30, PEOPLE["stranger"]: 20}[number]}


@route("GET", P + "/repository/branches/{branch}")
def branch(project, request, name):
    return {"commit": {"id": _found(project.commit_of(name))}, "protected": name in project.rules}


@route("GET", P + "/repository/commits/{commit}")
def commit(project, request, name):
    return {"id": name, "parent_ids": _found(project.git("log", "-1", "--format=%P", name)).split()}


@route("GET", P + "/repository/commits/{commit}/statuses")
def statuses(project, request, commit):
    return [{**_job(one), "description": one.summary or None} for one in request.page(project.checks_of(commit), 20)]


@route("GET", P + "/pipelines/{number}/jobs")
def jobs(project, request, number):
    found = [one for one in project.checks_of(_pipeline(project, project.pull(number))["sha"]) if one.log is not None]
    return [{**_job(one), "failure_reason": one.summary or None} for one in request.page(found, 20)]


@route("GET", P + "/pipelines/{number}/bridges")
def bridges(project, request, number):
    return project.quirks.get("bridges", [])


@route("GET", P + "/jobs/{job_id}/trace")
def trace(project, request, number):
    return Reply(302, None, {"Location": f"{project.storage.url}/{_found(project.check(number)).id}"})


@route("GET", P + "/merge_requests")
def requests(project, request):
    found = [pull for pull in map(project.pull, project.requests) if pull.state == "open"]
    page = request.page([pull for pull in found if pull.branch == request.query["source_branch"]], 20)
    return [_request(project, pull) for pull in page]


@route("POST", P + "/merge_requests")
def open_request(project, request):
    ends = request.body["source_branch"], request.body["target_branch"]
    if ends in [(p.branch, p.base) for p in project.requests.values() if p.state == "open" and not p.is_from_fork]:
        return Reply(409, {"message": ["Another open merge request already exists for this source branch"]})
    if not all(map(project.has_branch, ends)):
        return Reply(400, {"message": {"source_branch": ["does not exist"]}})
    return _request(project, project.add_pull(*ends, request.body["title"], request.body["description"]))


@route("GET", M)
def merge_request(project, request, number):
    return _request(project, _found(project.pull(number)))


@route("PUT", M)
def edit_request(project, request, number):
    pull, names = _found(project.pull(number)), {"title": "title", "description": "body", "target_branch": "base"}
    if request.body.pop("state_event", None) == "close":
        pull.state = "closed"
    vars(pull).update({names[key]: value for key, value in request.body.items()})
    return _request(project, pull)


@route("GET", M + "/pipelines")
def pipelines(project, request, number):
    return request.page(_pipelines(project, project.pull(number)), 20)


@route("GET", M + "/approvals")
def approvals(project, request, number):
    return {"approvals_left": int("approval" in project.obstacles(project.pull(number)))}


@route("GET", M + "/reviewers")
def reviewers(project, request, number):
    states = {"approval": "approved", "changes": "requested_changes"}
    return [
        {"user": _user(by), "state": states[one.kind]} for by, one in project.verdicts(project.pull(number)).items()
    ]


@route("GET", M + "/discussions")
def discussions(project, request, number):
    pull = project.pull(number)
    loose = [_note(said) for said in pull.comments]
    for review in pull.reviews:
        if review.kind == "changes":
            loose += [_note(review, id=review.id - 1), _note(review, body="requested changes", system=True)]
    found = [{"individual_note": True, "notes": [note]} for note in loose]
    for thread in pull.threads:
        more = {
            "resolvable": True,
            "resolved": thread.is_resolved,
            "position": {"new_path": thread.path, "new_line": 1},
        }
        found.append({"individual_note": False, "notes": [_note(said, **more) for said in thread.notes]})
    return request.page(found, 20)


def _ready(project, request, number):
    pull = project.pull(number)
    if pull.state != "open" or project.obstacles(pull):
        raise Reply(405, {"message": "405 Method Not Allowed"})
    if request.body["sha"] != pull.head:
        raise Reply(409, {"message": f"SHA does not match HEAD of source branch: {pull.head}"})
    return pull, "squash" if request.body["squash"] else "merge"


@route("PUT", M + "/merge")
def merge(project, request, number):
    """Like GitLab, it takes no notice of a train."""
    pull, method = _ready(project, request, number)
    assert request.body["should_remove_source_branch"] is False
    project.land(pull, method, request.body[f"{method}_commit_message"])
    return _request(project, pull)


@route("POST", P + "/merge_trains/merge_requests/{number}")
def board(project, request, number):
    pull, pull.queued = _ready(project, request, number)
    return [{"status": "idle"}]


@route("GET", P + "/merge_trains/merge_requests/{number}")
def car(project, request, number):
    return _found({"status": "fresh"} if project.pull(number).queued else None)


@route("GET", P + "/issues")
def issues(project, request):
    found = [one for one in project.issues.values() if one.state == "open" and request.query["labels"] in one.labels]
    return [_issue(project, one) for one in request.page(found[::-1], 20)]


@route("GET", P + "/issues/{number}")
def issue(project, request, number):
    return _issue(project, _found(project.item(number)))


@route("PUT", P + "/issues/{number}")
def edit_issue(project, request, number):
    issue = _found(project.item(number))
    if "add_labels" in request.body:
        project.label(number, request.body["add_labels"], request.user)
    issue.labels.pop(request.body.get("remove_labels"), None)
    issue.state = {"close": "closed", "reopen": "open", None: issue.state}[request.body.get("state_event")]
    return _issue(project, issue)


@route("GET", P + "/issues/{number}/links")
def links(project, request, number):
    blocked = [one.number for one in project.issues.values() if number in one.blocked_by]
    ends = {"is_blocked_by": project.item(number).blocked_by, "blocks": blocked}
    return [{**issue(project, request, one), "link_type": kind} for kind, numbers in ends.items() for one in numbers]


@route("GET", P + "/issues/{number}/resource_label_events")
def label_events(project, request, number):
    page = request.page(list(project.item(number).labels.values()), 20)
    return [{"id": one.id, "action": "add", "user": _user(one.by), "label": {"name": one.text}} for one in page]


@route("GET", P + "/issues/{number}/notes")
def notes(project, request, number):
    return [_note(said) for said in request.page(_found(project.item(number)).comments, 20)]


@route("POST", P + "/issues/{number}/notes")
def add_note(project, request, number):
    project.comment(number, request.body["body"], request.user)
    return _note(project.item(number).comments[-1])

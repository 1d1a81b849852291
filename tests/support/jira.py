"""A stand-in for Jira Cloud and Data Center.

Set JIRA_OPENAPI to Atlassian's `swagger-v3.v3.json` to have each request and answer of Cloud checked against that.
"""

import base64
import json
import os
import re
from functools import cache
from pathlib import Path

from support.stand_in import Reply, Routes, Server

CATEGORIES = {
    "Backlog": "new",
    "To Do": "new",
    "In Review": "indeterminate",
    "In Progress": "indeterminate",
    "Won't Do": "done",
    "Done": "done",
}
ISSUE = "/issue/{issueIdOrKey}"
route = Routes()


@cache
def _description():
    return json.loads(Path(os.environ["JIRA_OPENAPI"]).read_text())


def _check(template, request, reply):
    from openapi_schema_validator import OAS30Validator

    def validate(value, holder):
        schema = holder["content"]["application/json"]["schema"]
        OAS30Validator({**schema, "components": _description()["components"]}).validate(value)

    operation = _description()["paths"][f"/rest/api/3{template}"][request.method.lower()]
    assert set(request.query) <= {each["name"] for each in operation.get("parameters", ())}
    if request.body is not None:
        validate(request.body, operation["requestBody"])
    answer = operation["responses"][str(reply.status)]
    if reply.status < 300 and reply.body is not None:
        validate(reply.body, answer)


def _status(name):
    return {"name": name, "statusCategory": {"key": CATEGORIES[name]}}


def _flat(body):
    return body if isinstance(body, str) else "\n".join(line["content"][0]["text"] for line in body["content"])


class Jira:
    table, token_env, token = {"jira": {"project": "ENG"}}, "JIRA_API_TOKEN", "jira-for-tests"
    page_size = 50

    def __init__(self, is_cloud=True):
        self.server, self.is_cloud = Server(self._answer), is_cloud
        self.env = {"JIRA_URL": self.server.url, self.token_env: self.token}
        self.env |= {"JIRA_EMAIL": "bot@example.invalid"} if is_cloud else {}
        self.issues, self.moves, self.barred, self.may_write = {}, [], set(), True

    def file(
        self, title, body="", *, state="To Do", label="night", blocked_by=(), related=(), urgent=False, team="ENG"
    ):
        key = f"{team}-{len(self.issues) + 1}"
        self.issues[key] = {
            "title": title,
            "body": body,
            "state": state,
            "label": label,
            "comments": [],
            "blocked_by": blocked_by,
            "related": related,
            "priority": "Highest" if urgent else "Medium",
        }
        return key

    def state(self, key):
        return self.issues[key]["state"]

    def put(self, key, state):
        self.issues[key]["state"] = state

    def comments(self, key):
        return [_flat(each["body"]) for each in self.issues[key]["comments"]]

    def say(self, key, text):
        self.issues[key]["comments"].append({"author": self._user("stranger"), "body": self._text(text)})

    def limit(self, seconds):
        return Reply(429, {"errorMessages": ["Rate limit exceeded."]}, {"Retry-After": seconds})

    def is_comment(self, request):
        return request.method == "POST" and request.path.endswith("/comment")

    def _user(self, name):
        return {"accountId" if self.is_cloud else "key": name}

    def _text(self, text):
        lines = [{"type": "paragraph", "content": [{"type": "text", "text": line}]} for line in text.splitlines()]
        return ({"type": "doc", "version": 1, "content": lines} if self.is_cloud else text) if text else None

    def _answer(self, request):
        basic = base64.b64encode(f"bot@example.invalid:{self.token}".encode()).decode()
        is_known = request.headers["authorization"] == (f"Basic {basic}" if self.is_cloud else f"Bearer {self.token}")
        path = re.sub(rf"^(/ex/jira/\w+)?/rest/api/{3 if self.is_cloud else 2}", "", request.path)
        template, handler, values = route.find(request.method, path)
        key = values.get("issueIdOrKey")
        if not is_known and "search" in template:
            return Reply(200, {"issues": []})  # as Jira does
        if not is_known and key is None:
            return Reply(401)
        if key and not (is_known and key in self.issues):
            return Reply(404, {"errorMessages": ["Issue does not exist or you do not have permission to see it."]})
        reply = handler(self, request, *values.values())
        if self.is_cloud and "JIRA_OPENAPI" in os.environ:
            _check(template, request, reply)
        return reply

    def _shown(self, key, names):
        issue = self.issues[key]

        def link(name, inward, side, other):
            linked = {"key": other, "fields": {"status": _status(self.state(other))}}
            return {"type": {"name": name, "inward": inward}, side: linked}

        links = [link("Blocks", "is blocked by", "inwardIssue", other) for other in issue["blocked_by"]]
        links += [link("Relates", "relates to", "inwardIssue", other) for other in issue["related"]]
        blocked = (other for other, each in self.issues.items() if key in each["blocked_by"])
        links += [link("Blocks", "is blocked by", "outwardIssue", other) for other in blocked]
        fields = {"summary": issue["title"], "description": self._text(issue["body"]), "issuelinks": links}
        fields |= {"status": _status(issue["state"]), "priority": {"name": issue["priority"]}}
        return {"key": key, "fields": {name: fields[name] for name in names.split(",")}}

    def _found(self, request, start):
        text = r'"((?:[^"\\]|\\.)*)"'
        form = (
            rf'project = {text} AND labels = {text} AND statusCategory = "To Do"(?: AND \(priority = (\w+)\))? ORDER .*'
        )
        project, label, priority = re.fullmatch(form, request.query["jql"]).groups()
        keys = [
            key
            for key, issue in self.issues.items()
            if key.startswith(f"{project}-")
            and (issue["label"], CATEGORIES[issue["state"]]) == (re.sub(r"\\(.)", r"\1", label), "new")
            and priority in (None, issue["priority"])
        ]
        return [self._shown(key, request.query["fields"]) for key in keys[start : start + self.page_size]], len(keys)

    @route("GET", "/myself")
    def myself(self, _):
        return Reply(200, self._user("bot"))

    @route("GET", "/serverInfo")
    def server_info(self, _):
        return Reply(200, {"baseUrl": "https://site.invalid"})

    @route("GET", "/mypermissions")
    def permissions(self, request):
        names = request.query["permissions"].split(",")
        return Reply(200, {"permissions": {name: {"havePermission": self.may_write} for name in names}})

    @route("GET", "/search/jql")
    def search_cloud(self, request):
        assert self.is_cloud
        issues, total = self._found(request, start := int(request.query.get("nextPageToken", 0)))
        more = {"nextPageToken": str(start + len(issues))} if start + len(issues) < total else {}
        return Reply(200, {"issues": issues, "isLast": not more, **more})

    @route("GET", "/search")
    def search_data_center(self, request):
        assert not self.is_cloud
        issues, total = self._found(request, int(request.query.get("startAt", 0)))
        return Reply(200, {"issues": issues, "total": total})

    @route("GET", ISSUE)
    def issue(self, request, key):
        return Reply(200, self._shown(key, request.query["fields"]))

    @route("GET", f"{ISSUE}/comment")
    def list_comments(self, request, key):
        comments, start = self.issues[key]["comments"], int(request.query["startAt"])
        return Reply(200, {"comments": comments[start : start + self.page_size], "total": len(comments)})

    @route("POST", f"{ISSUE}/comment")
    def add_comment(self, request, key):
        assert isinstance(request.body["body"], dict if self.is_cloud else str)
        self.issues[key]["comments"].append(comment := {"author": self._user("bot"), "body": request.body["body"]})
        return Reply(201, comment)

    @route("GET", f"{ISSUE}/transitions")
    def transitions(self, _, key):
        """Two lead to each status, and the first has a screen."""
        names = [name for name in CATEGORIES if name not in (self.state(key), *self.barred)]
        ways = [(name, screen) for name in names for screen in (True, False)]
        listed = [{"id": f"{name}/{screen}", "to": _status(name), "hasScreen": screen} for name, screen in ways]
        return Reply(200, {"transitions": listed})

    @route("POST", f"{ISSUE}/transitions")
    def move(self, request, key):
        name, screen = request.body["transition"]["id"].split("/")
        if screen == "True":
            return Reply(400, {"errors": {"resolution": "Resolution is required."}})
        self.put(key, name)
        self.moves.append((key, name))
        return Reply(204)

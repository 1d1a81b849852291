"""A stand-in for Linear. It runs each query on a schema, so a wrong field, argument or answer is an error.

The schema here has only what the client uses. Set LINEAR_SCHEMA to Linear's own `schema.graphql` to run on that.
"""

import os
import time
import uuid
from functools import cache
from pathlib import Path

from graphql import GraphQLError, build_schema, graphql_sync

from support.stand_in import Reply, Server

SCHEMA = """
type PageInfo { hasNextPage: Boolean!  endCursor: String }
type Team { key: String! }
type WorkflowState { id: ID!  name: String!  type: String!  position: Float! }
type IssueRelation { type: String!  issue: Issue! }
type Issue {
  id: ID!  identifier: String!  url: String!  title: String!  description: String  priority: Float!  trashed: Boolean
  state: WorkflowState!  team: Team!  inverseRelations(first: Int, after: String): Relations!
}
type Relations { nodes: [IssueRelation!]!  pageInfo: PageInfo! }
type Issues { nodes: [Issue!]!  pageInfo: PageInfo! }
type States { nodes: [WorkflowState!]!  pageInfo: PageInfo! }
input Text { eq: String  eqIgnoreCase: String  in: [String!] }
input Number { in: [Float!] }
input ByKey { key: Text }
input ByName { name: Text }
input Labels { some: ByName }
input WorkflowStateFilter { team: ByKey  type: Text }
input IssueFilter { team: ByKey  project: ByName  labels: Labels  state: WorkflowStateFilter  number: Number }
type Query {
  issue(id: String!): Issue!
  issues(filter: IssueFilter, first: Int, after: String): Issues!
  workflowStates(filter: WorkflowStateFilter, first: Int, after: String): States!
}
input IssueUpdateInput { stateId: String }
input CommentCreateInput { id: String  issueId: String  body: String }
type Payload { success: Boolean! }
type Mutation {
  issueUpdate(id: String!, input: IssueUpdateInput!): Payload!
  commentCreate(input: CommentCreateInput!): Payload!
}
"""
STATES = {
    "In Review": "started",
    "Triage": "triage",
    "Backlog": "backlog",
    "To Do": "unstarted",
    "In Progress": "started",
    "Done": "completed",
    "Won't Do": "canceled",
}


@cache
def _schema():
    published = os.environ.get("LINEAR_SCHEMA")
    return build_schema(Path(published).read_text() if published else SCHEMA, assume_valid=True)


def _fits(value, wanted):
    tests = {
        "eq": lambda each: value == each,
        "eqIgnoreCase": lambda each: value.lower() == each.lower(),
        "in": lambda each: value in each,
        "some": lambda each: any(_fits(one, each) for one in value),
    }
    return all(tests[key](each) if key in tests else _fits(value[key], each) for key, each in wanted.items())


def _error(message, kind, code, **more):
    return {"message": message, "extensions": {"type": kind, "code": code, **more}}


class Linear:
    table, token_env, token = {"linear": {"team": "ENG"}}, "LINEAR_API_KEY", "lin_api_for-tests"
    page_size = 50

    def __init__(self):
        self.server = Server(self._answer)
        self.env = {"LINEAR_API_URL": f"{self.server.url}/graphql", self.token_env: self.token}
        self.issues, self.moves, self._comments = {}, [], {}
        self._states = {
            name: {
                "id": f"state-{name}",
                "name": name,
                "type": kind,
                "position": (place - 1) % 7,
                "team": {"key": "ENG"},
            }
            for place, (name, kind) in enumerate(STATES.items())
        }

    def file(
        self, title, body="", *, state="To Do", label="night", blocked_by=(), related=(), urgent=False, team="ENG"
    ):
        number = len(self.issues) + 1
        key = f"{team}-{number}"
        links = [{"type": "related", "issue": self.issues[other]} for other in related]
        links += [{"type": "blocks", "issue": self.issues[other]} for other in blocked_by]
        self.issues[key] = {
            "id": str(uuid.uuid4()),
            "identifier": key,
            "number": number,
            "url": f"https://linear.invalid/{key}",
            "title": title,
            "description": body.replace("*", "\\*") or None,
            "priority": int(urgent),
            "state": self._states[state],
            "team": {"key": team},
            "labels": [{"name": label}],
            "project": {"name": "Site" if number % 2 else "App"},
            "inverseRelations": lambda _, **page: self._page(links, **page),
        }
        return key

    def state(self, key):
        return self.issues[key]["state"]["name"]

    def put(self, key, state):
        self.issues[key]["state"] = self._states[state]

    def comments(self, key):
        return [each["body"] for each in self._comments.values() if each["issueId"] == self.issues[key]["id"]]

    def limit(self, seconds):
        headers = {
            "X-RateLimit-Requests-Remaining": 0,
            "X-RateLimit-Requests-Reset": int((time.time() + seconds) * 1e3),
        }
        return Reply(400, {"errors": [_error("Rate limit exceeded", "ratelimited", "RATELIMITED")]}, headers)

    def is_comment(self, request):
        return "commentCreate" in request.body["query"]

    def _page(self, found, first=50, after=None, filter=None):
        found = [each for each in found if _fits(each, filter or {})]
        start = int(after or 0)
        end = start + min(first, self.page_size)
        return {"nodes": found[start:end], "pageInfo": {"hasNextPage": end < len(found), "endCursor": str(end)}}

    def _issue(self, _, id):
        for issue in self.issues.values():
            if id in (issue["id"], issue["identifier"]):
                return issue
        raise GraphQLError(**_error("Entity not found: Issue", "invalid input", "INPUT_ERROR"))

    def _update(self, info, id, input):
        issue = self._issue(info, id)
        issue["state"] = next(state for state in self._states.values() if state["id"] == input["stateId"])
        self.moves.append((issue["identifier"], issue["state"]["name"]))
        return {"success": True}

    def _comment(self, _, input):
        assert uuid.UUID(input["id"]).version == 4
        if input["id"] in self._comments:
            raise GraphQLError(**_error("conflict on insert of Comment", "invalid input", "INPUT_ERROR"))
        self._comments[input["id"]] = input
        return {"success": True}

    def _answer(self, request):
        assert (request.method, request.path) == ("POST", "/graphql")
        if request.headers.get("authorization") != self.token:
            error = _error("Authentication required", "authentication error", "AUTHENTICATION_ERROR")
            return Reply(400, {"errors": [error]})
        root = {
            "issue": self._issue,
            "issues": lambda _, **page: self._page(reversed(self.issues.values()), **page),
            "workflowStates": lambda _, **page: self._page(self._states.values(), **page),
            "issueUpdate": self._update,
            "commentCreate": self._comment,
        }
        result = graphql_sync(_schema(), request.body["query"], root, variable_values=request.body["variables"])
        assert all("code" in (error.extensions or {}) for error in result.errors or ()), result.errors
        return Reply(200, result.formatted)

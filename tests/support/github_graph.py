"""The GraphQL side of the stand-in for GitHub, on the few types of its schema that the client uses."""

from functools import cache

from support.stand_in import Reply

SCHEMA = """
scalar GitObjectID
interface Node { id: ID! }
interface Actor { login: String! }
type User implements Actor { login: String! }
type Bot implements Actor { login: String! }
type PageInfo { hasNextPage: Boolean!  endCursor: String }
enum PullRequestReviewCommentState { PENDING SUBMITTED }
type PullRequestReviewComment { id: ID!  body: String!  state: PullRequestReviewCommentState!  author: Actor }
type Comments { pageInfo: PageInfo!  nodes: [PullRequestReviewComment] }
type PullRequestReviewThread implements Node {
  id: ID!  isResolved: Boolean!  path: String!  line: Int  comments(first: Int, after: String): Comments!
}
type Threads { pageInfo: PageInfo!  nodes: [PullRequestReviewThread] }
enum PullRequestReviewDecision { APPROVED CHANGES_REQUESTED REVIEW_REQUIRED }
type PullRequest implements Node {
  id: ID!  reviewDecision: PullRequestReviewDecision  isInMergeQueue: Boolean!  isMergeQueueEnabled: Boolean!
  reviewThreads(first: Int, after: String): Threads!
}
type Query { node(id: ID!): Node }
input EnqueuePullRequestInput { pullRequestId: ID!  expectedHeadOid: GitObjectID }
type MergeQueueEntry { id: ID! }
type EnqueuePullRequestPayload { mergeQueueEntry: MergeQueueEntry }
type Mutation { enqueuePullRequest(input: EnqueuePullRequestInput!): EnqueuePullRequestPayload }
"""


@cache
def _schema():
    from graphql import build_schema

    return build_schema(SCHEMA)


def answer(project, request):
    from graphql import graphql_sync

    def node(_, id):
        kind, number = id.split("_")
        if kind == "PR":
            return _pull(project, project.pull(int(number)))
        return next(_thread(one) for pull in project.requests.values() for one in pull.threads if one.id == int(number))

    def enqueue(_, input):
        pull = project.pull(int(input["pullRequestId"].removeprefix("PR_")))
        assert input["expectedHeadOid"] == pull.head, "The expected head is not the head."
        assert not project.obstacles(pull), "A required status check is expected."
        pull.queued = "squash"
        return {"mergeQueueEntry": {"id": "entry"}}

    root = {"node": node, "enqueuePullRequest": enqueue}
    result = graphql_sync(_schema(), request.body["query"], root, variable_values=request.body["variables"])
    assert result.data is not None, result.errors
    return Reply(200, result.formatted)


def _connection(nodes):
    def page(_, first, after=None):
        assert first <= 100
        end = int(after or 0) + first
        return {"pageInfo": {"hasNextPage": end < len(nodes), "endCursor": str(end)}, "nodes": nodes[end - first : end]}

    return page


def _pull(project, pull):
    obstacles = project.obstacles(pull)
    decision = "CHANGES_REQUESTED" if "changes" in obstacles else "REVIEW_REQUIRED" if "approval" in obstacles else None
    return {
        "__typename": "PullRequest",
        "reviewDecision": None if project.quirks.get("rulesets") else decision,
        "isInMergeQueue": bool(pull.queued),
        "isMergeQueueEnabled": project.has_queue,
        "reviewThreads": _connection([_thread(thread) for thread in pull.threads]),
    }


def _thread(thread):
    states = {"comment": "SUBMITTED", "draft": "PENDING"}  # GitHub shows the viewer their own drafts
    comments = [
        {"id": f"C_{note.id}", "body": note.text, "state": states[note.kind], "author": _author(note.by)}
        for note in thread.notes
    ]
    place = {"id": f"T_{thread.id}", "isResolved": thread.is_resolved, "path": thread.path, "line": 1}
    return {"__typename": "PullRequestReviewThread", **place, "comments": _connection(comments)}


def _author(name):
    return {"__typename": "Bot" if name.endswith("[bot]") else "User", "login": name.removesuffix("[bot]")}

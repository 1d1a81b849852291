"""What only GitHub's GraphQL API knows: which threads are resolved, its verdict on the reviews, and the queue."""

from typing import Generic, TypeVar

import msgspec

from towpath.forges import http_errors
from towpath.forges.forge import ForgeDown, ForgeRefused
from towpath.forges.http import Api
from towpath.model import Record, one_line, replace

T = TypeVar("T")
_PAGE = "pageInfo { hasNextPage endCursor }"
_COMMENTS = f"{_PAGE} nodes {{ id body state author {{ kind: __typename login }} }}"
STANDING = f"""query($id: ID!, $after: String) {{ node(id: $id) {{ ... on PullRequest {{
  reviewDecision isInMergeQueue isMergeQueueEnabled
  reviewThreads(first: 50, after: $after) {{
    {_PAGE} nodes {{ id isResolved path line comments(first: 50) {{ {_COMMENTS} }} }}
  }}
}} }} }}"""
MORE_COMMENTS = f"""query($id: ID!, $after: String) {{ node(id: $id) {{ ... on PullRequestReviewThread {{
  id isResolved path comments(first: 100, after: $after) {{ {_COMMENTS} }}
}} }} }}"""
ENQUEUE = """mutation($id: ID!, $head: GitObjectID!) {
  node: enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { mergeQueueEntry { id } }
}"""


class PageInfo(Record, frozen=True, rename="camel"):
    has_next_page: bool
    end_cursor: str | None


class Page(Record, Generic[T], frozen=True, rename="camel"):
    page_info: PageInfo
    nodes: list[T]


class Author(Record, frozen=True):
    kind: str
    login: str


class Comment(Record, frozen=True):
    id: str
    body: str
    state: str  # PENDING is the viewer's own draft
    author: Author | None


class Thread(Record, frozen=True, rename="camel"):
    id: str
    is_resolved: bool
    path: str
    comments: Page[Comment]
    line: int | None = None


class ReviewState(Record, frozen=True, rename="camel"):
    review_decision: str | None
    is_in_merge_queue: bool
    is_merge_queue_enabled: bool
    review_threads: Page[Thread]


class _Error(Record, frozen=True):
    message: str = ""
    type: str = ""


class _Reply(Record, frozen=True):
    data: dict[str, object] | None = None
    errors: list[_Error] = []


class Graph:
    def __init__(self, api: Api, url: str, host: str) -> None:
        self._api = api
        self._url = url
        self._host = host

    def review_state(self, pull_id: str) -> ReviewState:
        """With the unresolved threads of every page, each whole."""
        threads: list[Thread] = []
        after = None
        while True:
            review_state = self._ask(STANDING, ReviewState, id=pull_id, after=after)
            page = review_state.review_threads
            threads += [self._whole(thread) for thread in page.nodes if not thread.is_resolved]
            if not page.page_info.has_next_page or page.page_info.end_cursor == after:
                return replace(review_state, review_threads=replace(page, nodes=threads))
            after = page.page_info.end_cursor

    def enqueue(self, pull_id: str, head: str) -> None:
        self._ask(ENQUEUE, dict[str, object], id=pull_id, head=head)

    def _whole(self, thread: Thread) -> Thread:
        page, comments, after = thread.comments, list(thread.comments.nodes), None
        while page.page_info.has_next_page and page.page_info.end_cursor != after:
            after = page.page_info.end_cursor
            page = self._ask(MORE_COMMENTS, Thread, id=thread.id, after=after).comments
            comments += page.nodes
        return replace(thread, comments=replace(page, nodes=comments))

    def _ask(self, query: str, shape: type[T], **variables: str | None) -> T:
        reply, headers = self._api.query(self._url, {"query": query, "variables": variables}, _Reply)
        if reply.errors:
            said = one_line(self._api.hide("; ".join(error.message for error in reply.errors)), 400)
            if any(error.type.startswith("RATE_LIMIT") for error in reply.errors):
                raise self._api.back_off(http_errors.rate_limit(self._host, headers))
            if said.startswith("Something went wrong"):  # its way to say 500
                raise ForgeDown(f"{self._host} failed: {said}")
            raise ForgeRefused(f"{self._host} refused: {said}", said=said)
        try:
            return msgspec.convert((reply.data or {}).get("node"), shape)
        except msgspec.ValidationError as error:
            raise ForgeDown(f"{self._host} gave an unreadable answer: {error}") from None

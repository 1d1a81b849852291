"""Linear's GraphQL endpoint: its pages, and its errors, which come with a status of 200, 400 or 429 alike."""

import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Generic, TypeVar

import httpx2
import msgspec

from towpath.forges import http_errors
from towpath.forges.forge import ForgeDown, ForgeGarbled, ForgeRefused
from towpath.forges.http import Api
from towpath.model import Record, one_line
from towpath.trackers import access

T = TypeVar("T")
PAGE_INFO = "pageInfo { hasNextPage endCursor }"
_MOST_PAGES = 200
_PASSING = ("internal error", "lock timeout", "network error")


class _PageInfo(Record, frozen=True, rename="camel"):
    has_next_page: bool
    end_cursor: str | None = None


class Page(Record, Generic[T], frozen=True, rename="camel"):
    nodes: list[T]
    page_info: _PageInfo


class _Details(Record, frozen=True, rename="camel"):
    type: str = ""
    code: str = ""
    user_presentable_message: str | None = None


class _Error(Record, frozen=True):
    message: str = ""
    extensions: _Details = _Details()


class _Answer(Record, frozen=True):
    data: dict[str, Any] | None = None
    errors: list[_Error] = []


class LinearApi:
    def __init__(self, token_env: str) -> None:
        self._token_env, token = token_env, access.token(token_env, "linear")
        # A personal key is sent bare, and an OAuth token as a bearer's.
        scheme = "" if token.startswith("lin_api_") else "Bearer"
        self._url = access.address("LINEAR_API_URL", "https://api.linear.app/graphql")
        self._api = Api(self._url, token, scheme=scheme, judge=self._judge)

    def ask(self, query: str, path: str, shape: type[T], **variables: object) -> T:
        """`path` leads into the answer, like `issue.team`."""
        answer, headers = self._api.query(self._url, {"query": query, "variables": variables}, _Answer)
        if answer.errors:
            raise self._trouble(answer.errors[0], headers)
        try:
            value: Any = answer.data
            for key in path.split("."):
                value = value[key]
            return msgspec.convert(value, shape)
        except (KeyError, TypeError, msgspec.ValidationError) as error:
            raise ForgeGarbled(f"Linear gave an unreadable answer for {path}: {one_line(str(error))}") from None

    def pages(self, query: str, path: str, page: type[Page[T]], **variables: object) -> Iterator[T]:
        """The query takes `$after`."""
        after = None
        for _ in range(_MOST_PAGES):
            found = self.ask(query, path, page, after=after, **variables)
            yield from found.nodes
            if not found.page_info.has_next_page:
                return
            after = found.page_info.end_cursor
        raise ForgeRefused(f"Linear lists more than {_MOST_PAGES} pages of {path}.")

    def _judge(self, reply: httpx2.Response, hide: Callable[[str], str]) -> ForgeDown | ForgeRefused:
        try:
            errors = msgspec.json.decode(reply.content, type=_Answer).errors if reply.status_code < 500 else []
        except (msgspec.DecodeError, UnicodeDecodeError):
            errors = []
        return self._trouble(errors[0], reply.headers) if errors else http_errors.trouble(reply, hide)

    def _trouble(self, error: _Error, headers: Mapping[str, str]) -> ForgeDown | ForgeRefused:
        details = error.extensions
        kinds = {details.type.lower(), details.code.lower().replace("_", " ")}
        said = one_line(self._api.hide(f"{error.message}. {details.user_presentable_message or ''}"), 400)
        if "ratelimited" in kinds:
            return self._api.back_off(_limit(headers))
        if "authentication error" in kinds:
            cause = f"Linear refused the token in {self._token_env}: it is wrong or has expired."
            return ForgeRefused(cause, "Make a new one.", status=401)
        if kinds.intersection(_PASSING):
            return ForgeDown(f"Linear failed: {said}")
        return ForgeRefused(f"Linear refused: {said}", said=said)


def _limit(headers: Mapping[str, str]) -> ForgeDown:
    """Linear says when its limits are renewed in milliseconds since the epoch, at most an hour on."""
    limit, reset = http_errors.rate_limit("Linear", headers), headers.get("x-ratelimit-requests-reset", "")
    if headers.get("x-ratelimit-requests-remaining") != "0":
        reset = headers.get("x-ratelimit-complexity-reset", "")
    if "retry-after" not in headers and reset.isdecimal() and time.time() < int(reset[:15]) / 1000:
        limit.retry_at = min(int(reset[:15]) / 1000, time.time() + 3600)
    return limit

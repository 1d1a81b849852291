"""One forge's API over HTTP: a request at a time, conditional, paged, and with the token kept to one origin."""

import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import cache
from typing import Any, TypeVar
from urllib.parse import quote

import httpx2
import msgspec

from towpath.forges import http_errors
from towpath.forges.address import is_loopback
from towpath.forges.forge import ForgeDown, ForgeGarbled, ForgeRefused
from towpath.model import one_line, plain

T = TypeVar("T")
Item = TypeVar("Item")
_MOST_PAGES, _MOST_HOPS, _MOST_REMEMBERED = 200, 5, 1000
MOST_BYTES = 256_000
_MOST_SECONDS = 120
_MARKUP = re.compile(r"section_(?:start|end):\d+:\S*\n|^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)


def segment(name: str) -> str:
    return quote(name, safe="")


class Api:
    """Paths are relative to `root`. Hold `lock` to keep other threads from between two requests."""

    def __init__(
        self,
        root: str,
        token: str,
        headers: Mapping[str, str] = {},
        *,
        scheme: str = "Bearer",
        timeout: float = 30,
        write_gap: float = 0,
        per_page: int = 0,
        judge: Callable[[httpx2.Response, Callable[[str], str]], ForgeDown | ForgeRefused] = http_errors.trouble,
    ) -> None:
        self._judge = judge
        self.lock = threading.RLock()
        self._root = httpx2.URL(root)
        self._token = token
        self._headers = {"Accept": "application/json", **headers}
        if token:
            self._headers["Authorization"] = f"{scheme} {token}".lstrip()
        self._client = httpx2.Client(
            headers={"User-Agent": "towpath"}, timeout=timeout, trust_env=not is_loopback(self._root.host)
        )
        self._remembered: dict[httpx2.URL, httpx2.Response] = {}
        self._limit: ForgeDown | None = None
        self._write_gap = write_gap
        self._next_write = 0.0
        self._page_size = {"per_page": per_page} if per_page else {}

    def get(self, path: str, shape: type[T], **query: str | int) -> T:
        return self._decode(self._exchange("GET", self._url(path, query)), shape)

    def maybe(self, path: str, shape: type[T], **query: str | int) -> T | None:
        """None where there is no such thing, or this token may not see it."""
        with tolerating(403, 404):
            return self.get(path, shape, **query)
        return None

    def pages(self, path: str, item: type[Item], key: str = "", /, **query: str | int) -> list[Item]:
        """Every page, by the links between them. With `key`, each is an object that has its list there."""
        url = self._url(path, {**query, **self._page_size})
        found: list[Item] = []
        for _ in range(_MOST_PAGES):
            reply = self._exchange("GET", url)
            found += self._items(reply, item, key)
            following = reply.links.get("next", {}).get("url")
            if not following:
                return found
            url = self._at_home(url, following)
        raise ForgeRefused(f"{self._root.host} lists more than {_MOST_PAGES} pages for {url.path}.")

    def numbered_pages(self, path: str, item: type[Item], key: str = "", /, **query: str | int) -> list[Item]:
        """For pages without links. A server that ignores the page's number repeats itself, which also ends the list."""
        found: list[Item] = []
        for number in range(1, _MOST_PAGES + 1):
            page = self._items(self._exchange("GET", self._url(path, {**query, "page": number})), item, key)
            fresh = [one for one in page if one not in found]
            if not fresh:
                return found
            found += fresh
        raise ForgeRefused(f"{self._root.host} lists more than {_MOST_PAGES} pages for {path}.")

    def _items(self, reply: httpx2.Response, item: type[Item], key: str) -> list[Item]:
        items: Any = list[item] | None  # type: ignore[valid-type]
        if key:
            return getattr(self._decode(reply, _object_with(key, items)), key) or []
        return self._decode(reply, items) or []

    def send(self, method: str, path: str, body: object = None) -> None:
        self._write(method, path, body)

    def ask(self, method: str, path: str, body: object, shape: type[T]) -> T:
        return self._decode(self._write(method, path, body), shape)

    def query(self, path: str, body: object, shape: type[T]) -> tuple[T, Mapping[str, str]]:
        """A POST that may report its trouble in the body and headers of a 200, as GraphQL does."""
        reply = self._exchange("POST", self._url(path), body)
        return self._decode(reply, shape), reply.headers

    def header(self, path: str, name: str) -> str | None:
        return self._exchange("GET", self._url(path)).headers.get(name)

    def back_off(self, limit: ForgeDown) -> ForgeDown:
        """Asking during a rate limit lengthens it, so until its end every call fails without a request."""
        self._limit = limit
        return limit

    def tail(self, path: str) -> str:
        """The end of a log. It is often kept on another host, which gets none of our headers and may well be barred."""
        url = self._url(path)
        with tolerating(403, 404, 410), self._asking():
            for _ in range(_MOST_HOPS):
                is_home = _origin(url) == _origin(self._root)
                request = self._client.build_request("GET", url, headers=self._headers if is_home else {})
                request.headers.pop("Cookie", None)
                ignored = () if is_home else (httpx2.HTTPError,)
                with suppress(*ignored), closing(self._client.send(request, stream=True)) as reply:
                    if reply.has_redirect_location:
                        url = url.join(reply.headers["location"])
                        continue
                    if reply.is_success:
                        return self.hide(_end_of_log(reply.iter_bytes()))
                    if is_home:
                        reply.read()
                        raise self._trouble(reply)
                break
        return ""

    def _url(self, path: str, query: Mapping[str, str | int] = {}) -> httpx2.URL:
        url = httpx2.URL(path if "://" in path else f"{str(self._root).rstrip('/')}{path}")
        return self._at_home(self._root, str(url.copy_merge_params(query) if query else url))

    def _at_home(self, here: httpx2.URL, link: str) -> httpx2.URL:
        with self._asking():
            url = here.join(link)
        if _origin(url) != _origin(self._root):
            raise ForgeRefused(
                f"{self._root.host} points to {url.scheme}://{url.netloc.decode()}, where its token does not go.",
                "Give the remote, and url under [forge], the address by which the forge knows itself.",
            )
        return url

    def _write(self, method: str, path: str, body: object) -> httpx2.Response:
        with self.lock:
            time.sleep(max(0.0, self._next_write - time.monotonic()))
            try:
                return self._exchange(method, self._url(path), body)
            finally:
                self._next_write = time.monotonic() + self._write_gap

    def _exchange(self, method: str, url: httpx2.URL, body: object = None) -> httpx2.Response:
        with self._asking():
            for _ in range(_MOST_HOPS):
                known = self._remembered.get(url) if method == "GET" else None
                condition = {"If-None-Match": known.headers["etag"]} if known else {}
                reply = self._client.request(method, url, headers=self._headers | condition, json=body)
                if not reply.has_redirect_location:
                    break
                url = self._at_home(url, reply.headers["location"])
            if known and reply.status_code == 304:
                if not http_errors.may_have_grown(known, reply):
                    return known
                reply = self._client.get(url, headers=self._headers)
            if not reply.is_success:
                raise self._trouble(reply)
            if method == "GET" and "etag" in reply.headers:
                self._remembered[url] = reply
                if len(self._remembered) > _MOST_REMEMBERED:
                    del self._remembered[next(iter(self._remembered))]
            return reply

    @contextmanager
    def _asking(self) -> Iterator[None]:
        with self.lock:
            if self._limit and time.time() < (self._limit.retry_at or 0):
                raise ForgeDown(self._limit.cause, retry_at=self._limit.retry_at)
            try:
                yield
            except (httpx2.HTTPError, httpx2.InvalidURL) as error:
                reason = one_line(self.hide(str(error))) or type(error).__name__
                raise ForgeDown(f"Cannot reach {self._root.host}: {reason}") from None

    def _trouble(self, reply: httpx2.Response) -> ForgeDown | ForgeRefused:
        trouble = self._judge(reply, self.hide)
        return self.back_off(trouble) if isinstance(trouble, ForgeDown) and trouble.retry_at else trouble

    def _decode(self, reply: httpx2.Response, shape: type[T]) -> T:
        try:
            return msgspec.json.decode(reply.content, type=shape)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            what = one_line(self.hide(str(error)))
            raise ForgeGarbled(f"{self._root.host} gave an unreadable answer for {reply.url.path}: {what}") from None

    def hide(self, text: str) -> str:
        return text.replace(self._token, "[token]") if self._token else text


@contextmanager
def tolerating(*statuses: int) -> Iterator[None]:
    try:
        yield
    except ForgeRefused as refusal:
        if refusal.status not in statuses:
            raise


@cache
def _object_with(key: str, value: Any) -> type[msgspec.Struct]:
    return msgspec.defstruct("Page", [(key, value)])


def _origin(url: httpx2.URL) -> tuple[str, str, int | None]:
    return url.scheme, "localhost" if url.host == "127.0.0.1" else url.host, url.port


def _end_of_log(chunks: Iterable[bytes]) -> str:
    """Without the CI runner's own markup."""
    kept, is_cut, deadline = b"", False, time.monotonic() + _MOST_SECONDS
    for chunk in chunks:
        is_cut = is_cut or len(kept) + len(chunk) > MOST_BYTES
        kept = (kept + chunk)[-MOST_BYTES:]
        if time.monotonic() > deadline:
            kept = kept.rpartition(b"\n")[0]
            break
    # Half a line could be half a secret, which no scanner would know.
    return _MARKUP.sub("", plain((kept.partition(b"\n")[2] if is_cut else kept).decode("utf-8", "replace")))

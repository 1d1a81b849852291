"""What an HTTP answer other than success means: wait, give up, or look again."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

import httpx2

from towpath.forges.forge import ForgeDown, ForgeRefused
from towpath.model import one_line

_UNNAMED_WAIT, _LONGEST_WAIT = 60.0, 86400.0
_HINTS = {
    401: "The token is wrong or has expired. Make a new one.",
    403: "See what the token may do:  towpath doctor",
    404: "It does not exist, or the token may not see it. See what the token may do:  towpath doctor",
}


def trouble(reply: httpx2.Response, hide: Callable[[str], str]) -> ForgeDown | ForgeRefused:
    status, host, said = reply.status_code, reply.url.host, one_line(hide(_words(reply)), 400)
    is_spent = reply.headers.get("x-ratelimit-remaining") == "0" or "retry-after" in reply.headers
    if status == 429 or (status == 403 and (is_spent or "rate limit" in said.lower())):
        return rate_limit(host, reply.headers)
    cause = f"{host} answered {status} to {reply.request.method} {reply.url.path}" + (f": {said}" if said else ".")
    if status >= 500 or status == 408:
        return ForgeDown(cause, retry_at=_retry_after(reply.headers))
    return ForgeRefused(cause, *([_HINTS[status]] if status in _HINTS else []), status=status, said=said)


def rate_limit(host: str, headers: Mapping[str, str]) -> ForgeDown:
    retry_at = _retry_after(headers) or _reset(headers) or time.time() + _UNNAMED_WAIT
    return ForgeDown(f"The rate limit of {host} is reached.", retry_at=retry_at)


def may_have_grown(known: httpx2.Response, unchanged: httpx2.Response) -> bool:
    """An ETag covers the body alone, so a last page that was full is "not modified" when another follows it."""
    size = known.url.params.get("per_page") or known.url.params.get("limit")
    if not size or "next" in known.links:
        return False
    with suppress(ValueError):
        page = known.json()
        return "next" in unchanged.links or (isinstance(page, list) and len(page) >= int(size))
    return True


def _words(reply: httpx2.Response) -> str:
    try:
        body = reply.json()
    except ValueError:
        return "" if "<" in reply.text else reply.text
    if not isinstance(body, dict):
        return ""
    keys = ("message", "error", "error_description", "errorMessages", "errors", "details")
    return "; ".join(_texts([body.get(key) for key in keys]))


def _texts(value: object) -> list[str]:
    if isinstance(value, dict):
        return _texts(value.get("message") or list(value.values()))
    if isinstance(value, list):
        return [text for part in value for text in _texts(part)]
    return [value] if value and isinstance(value, str) else []


def _retry_after(headers: Mapping[str, str]) -> float | None:
    value = headers.get("retry-after", "")
    with suppress(ValueError, OverflowError):
        return _from_now(int(value) if value.isdecimal() else parsedate_to_datetime(value).timestamp() - _now(headers))
    return None


def _reset(headers: Mapping[str, str]) -> float | None:
    for prefix in ("x-ratelimit", "ratelimit"):
        reset = headers.get(f"{prefix}-reset", "")
        if headers.get(f"{prefix}-remaining") == "0" and reset.isdecimal():
            return _from_now(int(reset) - _now(headers))
    return None


def _now(headers: Mapping[str, str]) -> float:
    """By the forge's clock, which may not be ours."""
    with suppress(ValueError):
        return parsedate_to_datetime(headers.get("date", "")).timestamp()
    return time.time()


def _from_now(seconds: float) -> float:
    return time.time() + min(max(seconds, 0), _LONGEST_WAIT)

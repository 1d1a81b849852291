"""The web application: guard, parse, call one operation in a thread, render."""

import hmac
import secrets
import threading
from collections.abc import Awaitable, Callable
from pathlib import Path

import msgspec
from starlette import routing
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response, StreamingResponse
from starlette.types import Message, Receive, Scope, Send

from towpath.api import guard, openapi, stream
from towpath.api.errors import Rejected, explained
from towpath.api.route import PREFIX, Route
from towpath.api.routes import ROUTES
from towpath.operations import events
from towpath.operations.project import Project

COCKPIT = Path(__file__).with_name("cockpit")
# Not the system's table, where a script is sometimes plain text, which browsers refuse to run.
_MEDIA = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".json": "application/json",
    ".svg": "image/svg+xml",
    ".png": "image/png",
    ".ico": "image/x-icon",
    ".woff2": "font/woff2",
}


class App:
    def __init__(self, project: Project, token: str, hosts: tuple[str, ...] = ()) -> None:
        self._project, self._token = project, token
        self._guard = guard.Guard(token, hosts)
        self._closing = threading.Event()
        self._invitation: bytes | None = None
        by_path: dict[str, dict[str, Route]] = {}
        for route in (*ROUTES, stream.ROUTE, openapi.ROUTE):
            by_path.setdefault(route.path, {})[route.method] = route
        routes = [routing.Route(path, self._endpoint(some), methods=list(some)) for path, some in by_path.items()]
        routes += [routing.Route(path, _file) for path in ("/", "/static/{name:path}")]
        self._router = routing.Router([*routes, routing.Route("/open/{code}", self._admit)], redirect_slashes=False)

    def invite(self) -> str:
        """A path that leads to the link once. A browser's arguments can be read by any process, so it gets this."""
        code = secrets.token_urlsafe(32)
        self._invitation = code.encode()
        return f"/open/{code}"

    def end_streams(self) -> None:
        self._closing.set()
        events.wake_listeners(self._project)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_begun = False

        async def send_guarded(message: Message) -> None:
            nonlocal has_begun
            if message["type"] == "http.response.start":
                has_begun = True
                MutableHeaders(scope=message).update(guard.HEADERS)
            await send(message)

        scope["app"] = self  # the router then raises its errors, and does not answer them in plain text
        try:
            self._guard.check_site(Headers(scope=scope))
            if scope["path"].startswith("/api"):
                self._guard.check_token(Headers(scope=scope))
            await self._router(scope, receive, send_guarded)
        except ClientDisconnect:
            pass
        except Exception as error:
            response = _failure(error, scope)
            if not has_begun:
                await response(scope, receive, send_guarded)

    def _endpoint(self, by_method: dict[str, Route]) -> Callable[[Request], Awaitable[Response]]:
        async def answer(request: Request) -> Response:
            route, query = by_method["GET" if request.method == "HEAD" else request.method], dict(request.query_params)
            if route is stream.ROUTE and (last := request.headers.get("last-event-id")):
                query["after"] = last  # it is newer than the address that a client reconnects to
            arguments = route.arguments(request.path_params, query, await guard.body_of(request))
            result = await run_in_threadpool(lambda: route.handler(self._project.afresh(), **arguments))
            if route is stream.ROUTE:
                messages = stream.messages(self._project, result, self._closing)
                return StreamingResponse(messages, media_type="text/event-stream")
            return _json(result, route.status)

        return answer

    async def _admit(self, request: Request) -> Response:
        code = request.path_params["code"].encode("utf-8", "replace")
        if not (self._invitation and hmac.compare_digest(code, self._invitation)):
            return RedirectResponse("/", 303)
        self._invitation = None
        return RedirectResponse(f"/#token={self._token}", 303)


def _file(request: Request) -> Response:
    name = request.path_params.get("name", "index.html")
    path = {str(path.relative_to(COCKPIT)): path for path in COCKPIT.rglob("*") if path.suffix in _MEDIA}.get(name)
    if path is None:
        raise HTTPException(404)
    return Response(path.read_bytes(), media_type=_MEDIA[path.suffix])


def _json(document: object, status: int) -> Response:
    return Response(msgspec.json.encode(document), status, media_type="application/json")


def _failure(error: Exception, scope: Scope) -> Response:
    headers: dict[str, str] = {}
    if isinstance(error, HTTPException):
        headers = dict(error.headers or {})
        cause = f"There is no {scope['method']} {scope['path']}."
        error = Rejected(error.status_code, cause, f"The routes are described at {PREFIX}/openapi.json.")
    status, failure = explained(error)
    response = _json(failure, status)
    response.headers.update({"WWW-Authenticate": "Bearer"} if status == 401 else headers)
    return response

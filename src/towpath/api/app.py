"""The web application: guard, parse, call one operation in a thread, render."""

import threading
from collections.abc import Awaitable, Callable

import msgspec
from starlette import routing
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Message, Receive, Scope, Send

from towpath.api import guard, openapi, stream
from towpath.api.errors import Rejected, explained
from towpath.api.page import CockpitFiles
from towpath.api.route import SEE_ROUTES, Route
from towpath.commands.project import Project
from towpath.commands.views import events


class App:
    def __init__(self, project: Project, token: str, hosts: tuple[str, ...] = ()) -> None:
        self.page = CockpitFiles(token)
        self._project = project
        self._guard = guard.Guard(token, hosts)
        self._closing = threading.Event()
        by_path: dict[str, dict[str, Route]] = {}
        for route in openapi.ALL_ROUTES:
            by_path.setdefault(route.path, {})[route.method] = route
        routes = [routing.Route(path, self._endpoint(some), methods=list(some)) for path, some in by_path.items()]
        self._router = routing.Router([*routes, *self.page.routes], redirect_slashes=False)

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
            last = request.headers.get("last-event-id")
            if route is stream.ROUTE and last:
                query["after"] = last  # it is newer than the address that a client reconnects to
            arguments = route.arguments(request.path_params, query, await guard.body_of(request))
            result = await run_in_threadpool(lambda: route.handler(self._project.reloaded(), **arguments))
            if route is stream.ROUTE:
                messages = stream.messages(self._project, result, self._closing)
                return StreamingResponse(messages, media_type="text/event-stream")
            return _json(result, route.status)

        return answer


def _json(document: object, status: int) -> Response:
    return Response(msgspec.json.encode(document), status, media_type="application/json")


def _failure(error: Exception, scope: Scope) -> Response:
    headers: dict[str, str] = {}
    if isinstance(error, HTTPException):
        headers = dict(error.headers or {})
        cause = f"There is no {scope['method']} {scope['path']}."
        error = Rejected(error.status_code, cause, SEE_ROUTES)
    status, failure = explained(error)
    response = _json(failure, status)
    response.headers.update({"WWW-Authenticate": "Bearer"} if status == 401 else headers)
    return response

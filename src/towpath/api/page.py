"""The Cockpit's files, and the way in for a browser that Towpath opens. Neither needs the token."""

import hmac
import secrets
from pathlib import Path

from starlette import routing
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

COCKPIT = Path(__file__).with_name("cockpit")
# Not the system's table, where a script is sometimes plain text, which browsers refuse to run.
_MEDIA = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


class CockpitFiles:
    def __init__(self, token: str) -> None:
        self._token = token
        self._code: bytes | None = None
        self.routes = [
            routing.Route("/", _file),
            routing.Route("/static/{name:path}", _file),
            routing.Route("/open/{code}", self._redeem),
        ]

    def one_time_path(self) -> str:
        """A path that leads to the link once. A browser's arguments can be read by any process, so it gets this."""
        code = secrets.token_urlsafe(32)
        self._code = code.encode()
        return f"/open/{code}"

    async def _redeem(self, request: Request) -> Response:
        code = request.path_params["code"].encode("utf-8", "replace")
        if not (self._code and hmac.compare_digest(code, self._code)):
            return RedirectResponse("/", 303)
        self._code = None
        return RedirectResponse(f"/#token={self._token}", 303)


def _file(request: Request) -> Response:
    name = request.path_params.get("name", "index.html")
    path = {str(path.relative_to(COCKPIT)): path for path in COCKPIT.rglob("*") if path.suffix in _MEDIA}.get(name)
    if path is None:
        raise HTTPException(404)
    return Response(path.read_bytes(), media_type=_MEDIA[path.suffix])

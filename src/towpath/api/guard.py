"""Who may ask. The token keeps out other users and agents; Host and Origin keep out other sites in the browser."""

import hmac
from collections.abc import Iterable
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import Request

from towpath.api.errors import Rejected

MOST_BYTES = 2_000_000
LOOPBACK = ("127.0.0.1", "localhost", "::1")
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; object-src 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, token: str, hosts: Iterable[str] = ()) -> None:
        self._token = token.encode()
        self._hosts = {*LOOPBACK, *(host.lower().strip("[]") for host in hosts)}

    def check_site(self, headers: Headers) -> None:
        """Any port will do in Host, since a tunnel changes it. An Origin must be this very server."""
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        try:
            name = None if "@" in host else urlsplit(f"//{host}").hostname
        except ValueError:
            name = None
        if name not in self._hosts:
            hint = "If that name is yours, start the server with:  towpath serve --allow-host NAME"
            raise Rejected(403, f"This server does not answer to the name {host!r}.", hint)
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            raise Rejected(403, f"A page from {origin!r} may not call this server.")

    def check_token(self, headers: Headers) -> None:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if not (hmac.compare_digest(given.strip().encode("latin-1"), self._token) and scheme.lower() == "bearer"):
            hint = "Open the link that `towpath serve` printed, or send the header:  Authorization: Bearer TOKEN"
            raise Rejected(401, "The token is missing or wrong.", hint)


async def body_of(request: Request) -> bytes:
    too_large = Rejected(413, f"The request is over {MOST_BYTES:,} bytes.", "Send fewer tickets at once.")
    if int(request.headers.get("content-length", 0)) > MOST_BYTES:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MOST_BYTES:
            raise too_large
    return bytes(body)

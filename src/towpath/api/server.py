"""Runs the web application on a socket. The token lives in this process's memory and in the link, and nowhere else."""

import errno
import os
import re
import secrets
import socket
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import uvicorn

from towpath.api.app import App
from towpath.commands.project import Project
from towpath.commands.views import report
from towpath.model import UserError

_EVERY_ADDRESS = ("0.0.0.0", "::")


@contextmanager
def in_background(
    folder: Path, port: int = 0, *, host: str = "127.0.0.1", names: tuple[str, ...] = (), browse: bool = False
) -> Iterator[str]:
    """Serves the repository at `folder` from a thread, and yields the link. Port 0 is any free one.

    `names` are further names that Host may carry. `browse` opens a browser, and keeps the token out of its arguments.
    """
    project = Project(folder)
    project.refuse_inside_attempt("start the server")
    token = _token()
    app = App(project, token, names if host in _EVERY_ADDRESS else (host, *names))
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        loop="asyncio",
        log_config=None,
        log_level="error",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=3,
    )
    server = uvicorn.Server(config)
    with _listen(host, port) as listener:  # it queues connections from now on, so the link is good at once
        shown = "127.0.0.1" if host == "0.0.0.0" else "[::1]" if host == "::" else f"[{host}]" if ":" in host else host
        address = f"http://{shown}:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), name="server", daemon=True)
        thread.start()
        threading.Thread(target=_warm_up, args=(project.reloaded(),), daemon=True).start()
        if browse:  # in a thread, since a browser in the terminal returns only when it is closed
            threading.Thread(target=webbrowser.open, args=(address + app.page.one_time_path(),), daemon=True).start()
        try:
            yield f"{address}/#token={token}"
        finally:
            server.should_exit = True
            app.end_streams()
            thread.join()


def _warm_up(project: Project) -> None:
    """The first report reads the whole history, so it is made before anyone asks. Its errors can wait until then."""
    with suppress(UserError, OSError):
        project.store.state()  # first, or the first page would read it row by row against this thread
        report.report(project, most_tickets=1)


def _token() -> str:
    token = os.environ.get("TOWPATH_TOKEN", "").strip() or secrets.token_urlsafe(32)
    if not re.fullmatch(r"[A-Za-z0-9._~+/=-]+", token):
        raise UserError(
            "TOWPATH_TOKEN has characters that a header or a link cannot carry.",
            "Use letters, digits and . _ ~ + / = -, or unset it to have a token made.",
        )
    return token


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise UserError(f"Port {port} is taken.", "Leave out --port to have a free one chosen.") from None
        raise UserError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer's body waits 40 ms for an ack
    return listener

"""The HTTP side of a stand-in forge: routes, pages, ETags, a record of requests, and faults on demand."""

import hashlib
import json
import re
import threading
import traceback
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit


class Reply(Exception):
    """Returned or raised."""

    def __init__(self, status, body=None, headers=None):
        self.status, self.body, self.headers = status, body, dict(headers or {})


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: object
    site: str
    user: str = ""
    status: int = 0
    links: dict = field(default_factory=dict)

    def page(self, items, default):
        size, number = min(int(self.query.get("per_page", default)), 100), int(self.query.get("page", 1))
        if len(items) > size * number:
            following = urlencode({**self.query, "page": number + 1})
            self.links = {"Link": f'<{self.site}{self.path}?{following}>; rel="next"'}
        return items[size * (number - 1) : size * number]


def match(template, path):
    """The values in `path` of the template's {names}, or None."""
    found = re.fullmatch(re.sub(r"\{\w+\}", "([^/]+)", template), path)
    if found:
        names = re.findall(r"\{(\w+)\}", template)
        return {
            name: int(value) if name.endswith(("number", "_id")) and value.isdecimal() else unquote(value)
            for name, value in zip(names, found.groups(), strict=True)
        }
    return None


class Routes(list):
    def __call__(self, method, template):
        def add(handler):
            self.append((method, template, handler))
            return handler

        return add

    def find(self, method, path):
        for own, template, handler in self:
            if own == method and (values := match(template, path)) is not None:
                return template, handler, values
        raise AssertionError(f"the stand-in has no {method} {path}")


class Server:
    """`answer(request)` gives a Reply. What it raises otherwise is kept in `complaints`, which fail the test."""

    def __init__(self, answer, lock=None):
        self.answer = answer
        self.lock = lock or threading.RLock()
        self.requests = []
        self.complaints = []
        self.fault = None  # a function from a request to the Reply that it gets instead, or to None
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do(self):
                with suppress(ConnectionError):  # the client has given up
                    server.serve(self)

            do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do

            def log_message(self, *_):
                pass

        self.http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.http.server_port}"
        threading.Thread(target=self.http.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self.http.shutdown()
        self.http.server_close()

    def serve(self, handler):
        target, sent = urlsplit(handler.path), handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in handler.headers.items()}
        query = dict(parse_qsl(target.query))
        request = Request(handler.command, target.path, query, headers, json.loads(sent or "null"), self.url)
        with self.lock:
            try:
                reply = (self.fault and self.fault(request)) or self.answer(request)
            except Reply as raised:
                reply = raised
            except Exception:
                self.complaints.append(traceback.format_exc())
                reply = Reply(400, {"message": self.complaints[-1][-300:]})
            body = b"" if reply.body is None else reply.body
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            request.status, headers = reply.status, {**request.links, **reply.headers}
            if request.method == "GET" and reply.status == 200:
                tag = f'W/"{hashlib.sha256(body).hexdigest()}"'
                headers["ETag"] = tag
                if request.headers.get("if-none-match") == tag:
                    request.status, headers, body = 304, {"ETag": tag}, b""
            self.requests.append(request)
        handler.send_response(request.status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(body)

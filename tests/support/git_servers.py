"""A test repository's remote as git's own servers give it out, on loopback."""

import base64
import socket
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import BaseRequestHandler, ThreadingTCPServer

LOGIN = "me:only-for-these-tests"
AUTHORIZATION = f"Basic {base64.b64encode(LOGIN.encode()).decode()}"


class _Web(BaseHTTPRequestHandler):
    """The server's `for_strangers` is the status that a fetch without the login gets. A push always needs it."""

    def do_GET(self):
        repo, (path, _, query) = self.server.repo, self.path.partition("?")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status = 401 if "receive-pack" in self.path else self.server.for_strangers
        if status != 200 and self.headers.get("Authorization") != AUTHORIZATION:
            self.wfile.write(f'HTTP/1.0 {status} No\r\nWWW-Authenticate: Basic realm="git"\r\n\r\n'.encode())
            return
        env = {"GIT_PROJECT_ROOT": str(repo.folder), "GIT_HTTP_EXPORT_ALL": "1", "REMOTE_USER": "me"}
        env |= {"REQUEST_METHOD": self.command, "PATH_INFO": path, "QUERY_STRING": query}
        env |= {"CONTENT_TYPE": self.headers.get("Content-Type", "")}
        done = subprocess.run(["git", "http-backend"], input=body, env=repo.env | env, capture_output=True)
        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + done.stdout)

    do_POST = do_GET

    def log_message(self, *_):
        pass


class _Daemon(BaseRequestHandler):
    def handle(self):
        repo = self.server.repo
        argv = ["git", "daemon", "--inetd", "--export-all", "--enable=receive-pack", f"--base-path={repo.folder}"]
        subprocess.run(argv, stdin=self.request, stdout=self.request, stderr=subprocess.DEVNULL, env=repo.env)


@contextmanager
def _serving(server, repo, scheme):
    with server:
        server.repo, server.for_strangers, server.daemon_threads = repo, 200, True
        server.site = f"{scheme}://127.0.0.1:{server.server_address[1]}"
        server.url = f"{server.site}/remote.git"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


def web(repo):
    return _serving(ThreadingHTTPServer(("127.0.0.1", 0), _Web), repo, "http")


def daemon(repo):
    return _serving(ThreadingTCPServer(("127.0.0.1", 0), _Daemon), repo, "git")


@contextmanager
def nothing():
    """The address of a port that is ours, and on which nobody answers."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unused.getsockname()[1]}"


def by_ssh(repo, *, web_at, host="box.invalid"):
    """`origin` becomes git@alias:remote.git, with a script for ssh. The real host's web address leads to `web_at`."""
    script = f"""#!/bin/bash
        [ "$1" != -G ] || {{ echo "hostname {host}"; exit; }}
        [ ! -e "$OUT/offline" ] && cd {repo.folder} && exec sh -c "${{@: -1}}"
    """
    repo.git("config", "core.sshCommand", repo.script("fake-ssh", script))
    repo.git("config", f"url.{web_at}/.insteadOf", f"https://{host}/")
    repo.git("remote", "set-url", "origin", "git@alias:remote.git")

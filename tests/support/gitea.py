"""A real Gitea on loopback, and the driver with which a test plays the people on it."""

import os
import pwd
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path

import httpx2

from support.repo import system_path, until

PREFIX = (Path(__file__).parents[2] / ".tools/gitea").resolve()
PASSWORD = "only-for-these-tests"
BOT_SCOPES = ["write:repository", "write:issue", "read:user", "read:organization"]  # just what docs/forges.md asks for
PEOPLES_SCOPES = ["write:repository", "write:issue", "write:user", "write:organization"]
SETTINGS = """
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[service]
DISABLE_REGISTRATION = true
[cron.update_checker]
ENABLED = false
[queue]
TYPE = channel
[log]
LEVEL = Warn
"""


class Server:
    """`writer` owns each repository, `bot` (Towpath) may push to it, and `stranger` may only read."""

    def __init__(self, url, database):
        self.url = url
        self.database = database
        self.numbers = count(1)
        self.http = httpx2.Client(base_url=f"{url}/api/v1", trust_env=False, timeout=60)
        self.tokens = {}

    def is_up(self):
        with suppress(httpx2.TransportError):
            return self.http.get("/version").is_success

    def add_people(self):
        for name in ("bot", "writer", "stranger"):
            person = {"username": name, "email": f"{name}@example.invalid", "password": PASSWORD}
            self.http.post(
                "/admin/users", json={**person, "must_change_password": False}, auth=("keeper", PASSWORD)
            ).raise_for_status()
            self.tokens[name] = self.token(name, BOT_SCOPES if name == "bot" else PEOPLES_SCOPES)

    def token(self, name, scopes):
        request = {"name": f"token-{next(self.numbers)}", "scopes": scopes}
        return self.http.post(f"/users/{name}/tokens", json=request, auth=(name, PASSWORD)).json()["sha1"]

    def request(self, method, path, body=None, by="writer"):
        return self.http.request(method, path, json=body, headers={"Authorization": f"token {self.tokens[by]}"})

    def call(self, method, path, body=None, by="writer"):
        reply = self.request(method, path, body, by)
        assert reply.is_success, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply.json() if reply.content else None


@contextmanager
def running():
    # Not pytest's folder, which is closed to other users: Gitea will not run as root.
    folder = Path(tempfile.mkdtemp(prefix="towpath-gitea-", dir="/tmp"))
    try:
        with socket.socket() as spare:
            spare.bind(("127.0.0.1", 0))
            port = spare.getsockname()[1]
        (folder / "custom/conf").mkdir(parents=True)
        (folder / "custom/conf/app.ini").write_text(SETTINGS.format(port=port))
        program, options = _as_ordinary_user(folder)
        admin = ["--admin", "--username=keeper", f"--password={PASSWORD}", "--email=keeper@example.invalid"]
        for words in (["migrate"], ["admin", "user", "create", *admin, "--must-change-password=false"]):
            done = subprocess.run([*program, *words], capture_output=True, text=True, **options)
            assert done.returncode == 0, done.stdout + done.stderr
        log = folder / "web.log"
        with (
            log.open("w") as output,
            subprocess.Popen([*program, "web"], stdout=output, stderr=output, **options) as web,
        ):
            try:
                server = Server(f"http://127.0.0.1:{port}", folder / "data/gitea.db")
                until(lambda: web.poll() is not None or server.is_up())
                assert web.poll() is None, log.read_text()
                server.add_people()
                yield server
            finally:
                web.kill()
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _as_ordinary_user(folder):
    user = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
    env = {"HOME": str(folder), "USER": user.pw_name, "PATH": os.pathsep.join(system_path())}
    options = {"cwd": folder, "env": env, "stdin": subprocess.DEVNULL}
    program = PREFIX / "bin/gitea"
    if os.getuid() == 0:
        options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        for path in (folder, *folder.rglob("*")):
            os.chown(path, user.pw_uid, user.pw_gid)
        if not all(path.stat().st_mode & 0o001 for path in (program, *program.parents)):
            program = Path(shutil.copy(program, folder))  # it needs nothing else of its prefix
            program.chmod(0o755)
    return [str(program), "--work-path", str(folder)], options


class GiteaDriver:
    """See `support.forges` for what the methods mean."""

    kind = "gitea"
    token_env = "GITEA_TOKEN"

    def __init__(self, server, owner="writer"):
        self.server = server
        self.url = server.url
        self.tokens = server.tokens
        name = f"project-{next(server.numbers)}"
        self.repo = f"{owner}/{name}"
        place = "/user/repos" if owner == "writer" else f"/orgs/{owner}/repos"
        server.call("POST", place, {"name": name, "default_branch": "main", "private": True})
        self.call("PUT", "/collaborators/bot", {"permission": "write"})
        self.call("PUT", "/collaborators/stranger", {"permission": "read"})
        self.remote = f"{self.url}/{self.repo}.git"
        self.person_remote = self.remote.replace("://", f"://writer:{self.tokens['writer']}@")

    def call(self, method, path, body=None, by="writer"):
        return self.server.call(method, f"/repos/{self.repo}{path}", body, by)

    def has_branch(self, branch):
        return self.server.request("GET", f"/repos/{self.repo}/branches/{branch}").is_success

    def protect(self, checks=(), approvals=0, up_to_date=False, base="main"):
        rule = {"rule_name": base, "required_approvals": approvals, "block_on_outdated_branch": up_to_date}
        statuses = {"enable_status_check": bool(checks), "status_check_contexts": list(checks)}
        reviews = {"dismiss_stale_approvals": True, "block_on_rejected_reviews": True}
        pushes = {"enable_push": True, "enable_push_whitelist": True, "push_whitelist_usernames": ["writer"]}
        self.call("POST", "/branch_protections", rule | statuses | reviews | pushes)

    def set_status(self, commit, name, state, summary="", log=None):
        word = {"passed": "success", "failed": "failure", "pending": "pending"}[state]
        self.call("POST", f"/statuses/{commit}", {"context": name, "state": word, "description": summary})

    def fail_next_job(self, log):
        """Plays a runner of Gitea's Actions, which runs nothing. Returns the job's name."""
        headers = {}

        def call(method, **request):
            url = f"{self.url}/api/actions/runner.v1.RunnerService/{method}"
            return self.server.http.post(url, json=request, headers=headers).raise_for_status().json()

        token = self.call("POST", "/actions/runners/registration-token")["token"]
        runner = call("Register", name="runner", token=token, labels=["here"])["runner"]
        headers.update({"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]})
        task, now = until(lambda: call("FetchTask").get("task")), "2026-01-01T00:00:00Z"
        call("UpdateLog", taskId=task["id"], rows=[{"time": now, "content": log}], noMore=True)
        call("UpdateTask", state={"id": task["id"], "result": "RESULT_FAILURE", "stoppedAt": now})
        return task["context"]["job"]

    def approve(self, number, by="writer"):
        self._review(number, "APPROVED", "", by)

    def request_changes(self, number, text, by="writer"):
        self._review(number, "REQUEST_CHANGES", text, by)

    def start_thread(self, number, path, text, by="writer"):
        review = self._review(number, "COMMENT", "", by, [{"path": path, "body": text, "new_position": 1}])
        [comment] = self.call("GET", f"/pulls/{number}/reviews/{review['id']}/comments")
        return {"review": review["id"], "comment": comment["id"], "path": path}

    def reply(self, number, thread, text, by="writer"):
        # The API can neither reply nor resolve, so these two write what the web pages would.
        added = self.start_thread(number, thread["path"], text, by)
        self.sql("UPDATE comment SET review_id = ? WHERE id = ?", thread["review"], added["comment"])

    def resolve(self, number, thread):
        resolver = self.server.call("GET", "/user")["id"]
        self.sql("UPDATE comment SET resolve_doer_id = ? WHERE id = ?", resolver, thread["comment"])

    def comment_on_pull(self, number, text, by="writer"):
        self.comment(number, text, by)

    def merge(self, number, method="squash"):
        def is_merged():
            reply = self.server.request("POST", f"/repos/{self.repo}/pulls/{number}/merge", {"Do": method})
            assert reply.is_success or "try again later" in reply.text, reply.text
            return reply.is_success

        until(is_merged)

    def close(self, number):
        self.call("PATCH", f"/pulls/{number}", {"state": "closed"})

    def pulls(self):
        return [
            {
                **{key: pull[key] for key in ("number", "title", "body")},
                "state": "merged" if pull["merged"] else pull["state"],
                "branch": pull["head"]["label"],
                "head": pull["head"]["sha"],
                "base": pull["base"]["ref"],
            }
            for pull in sorted(self.call("GET", "/pulls?state=all&limit=50"), key=lambda pull: pull["number"])
        ]

    def open_issue(self, title, body="", labels=(), blocked_by=(), by="writer"):
        number = self.call("POST", "/issues", {"title": title, "body": body}, by)["number"]
        for label in labels:
            self.label(number, label, by)
        owner, name = self.repo.split("/")
        for blocker in blocked_by:
            self.call("POST", f"/issues/{number}/dependencies", {"owner": owner, "repo": name, "index": blocker})
        return number

    def label(self, number, name, by="writer"):
        known = {label["name"]: label["id"] for label in self.call("GET", "/labels")}
        label = known.get(name) or self.call("POST", "/labels", {"name": name, "color": "#cccccc"})["id"]
        if by == "stranger":  # who could do it through an issue template, which the API does not offer
            self.call("PUT", "/collaborators/stranger", {"permission": "write"})
        self.call("POST", f"/issues/{number}/labels", {"labels": [label]}, by)
        if by == "stranger":
            self.call("PUT", "/collaborators/stranger", {"permission": "read"})

    def comment(self, number, text, by="writer"):
        self.call("POST", f"/issues/{number}/comments", {"body": text}, by)

    def set_issue_state(self, number, state):
        self.call("PATCH", f"/issues/{number}", {"state": state})

    def issue(self, number):
        issue = self.call("GET", f"/issues/{number}")
        return {
            **{key: issue[key] for key in ("number", "title", "body", "state")},
            "labels": [label["name"] for label in issue["labels"]],
            "comments": [comment["body"] for comment in self.call("GET", f"/issues/{number}/comments")],
        }

    def _review(self, number, event, text, by, comments=()):
        head = self.call("GET", f"/pulls/{number}")["head"]["sha"]
        review = {"event": event, "body": text, "commit_id": head, "comments": list(comments)}
        return self.call("POST", f"/pulls/{number}/reviews", review, by)

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.server.database, timeout=30)) as database, database:
            database.execute(statement, values)

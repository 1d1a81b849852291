"""What a stand-in forge holds, on top of a real bare repository, and the driver with which a test changes it.

Beyond the methods in `support.forges`, these two forges have:

    server.requests, server.fault = lambda request: Reply(503)     see `support.stand_in`
    use_queue(), run_queue()                                       a merge queue, and its next turn
"""

import secrets
import subprocess
import threading
from dataclasses import dataclass, field
from functools import wraps
from itertools import count

from support.stand_in import Reply, Server

PEOPLE = {"writer": 1, "bot": 2, "stranger": 3}  # an administrator, a writer and a reader, with their ids
PROTECTING_HOOK = """#!/bin/sh
[ "$1" != refs/heads/{base} ] || {{ echo "{base} is protected" >&2; exit 1; }}
"""


@dataclass
class Said:
    id: int
    by: str
    text: str
    kind: str = "comment"


@dataclass
class Thread:
    id: int
    path: str
    notes: list
    is_resolved: bool = False


@dataclass
class Check:
    id: int
    name: str
    state: str
    summary: str
    log: str | None
    more: dict


@dataclass
class Item:
    """An issue, or a pull request if it has a branch."""

    number: int
    title: str
    body: str
    state: str = "open"
    branch: str = ""
    base: str = ""
    head: str = ""
    merged_as: str = ""
    queued: str = ""
    is_draft: bool = False
    is_from_fork: bool = False
    blocked_by: tuple = ()
    labels: dict = field(default_factory=dict)
    comments: list = field(default_factory=list)
    reviews: list = field(default_factory=list)
    threads: list = field(default_factory=list)


@dataclass
class Rule:
    checks: tuple = ()
    approvals: int = 0
    up_to_date: bool = False
    resolved: bool = False


def locked(method):
    @wraps(method)
    def run(self, *args, **options):
        with self.lock:
            return method(self, *args, **options)

    return run


class Project:
    """`face` is the module that speaks one forge's API."""

    def __init__(self, face, repo):
        self.kind, self.repo, self.token_env = face.KIND, face.REPO, face.TOKEN_ENV
        self.local = repo
        self.tokens = {name: f"{name}-{secrets.token_hex(8)}" for name in PEOPLE}
        self.lock = threading.RLock()
        self.ids, self.issue_numbers = count(1000), count(1)
        self.pull_numbers = count(1) if self.kind == "gitlab" else self.issue_numbers
        self.issues, self.requests, self.checks, self.rules, self.label_names = {}, {}, {}, {}, set()
        self.has_queue = False
        self.on_push = lambda pull: None  # with the base that it had then: a change of base starts nothing
        self.quirks = {}  # what only one face knows; each lists its own
        self.bare, person = repo.folder / "forge.git", repo.folder / "forge-for-people.git"
        repo.git("init", "-q", "--bare", "--template=", str(self.bare))
        self.git("config", "receive.autogc", "false")
        person.mkdir()  # the same repository without the hooks
        for name in ("HEAD", "config"):
            (person / name).write_bytes((self.bare / name).read_bytes())
        for name in ("objects", "refs", "reftable"):
            (person / name).symlink_to(self.bare / name)
        self.remote, self.person_remote = str(self.bare), str(person)
        self.storage = Server(lambda request: Reply(200, self.check(int(request.path[1:])).log.encode()))
        self.server = Server(lambda request: face.answer(self, request), self.lock)
        self.url = self.server.url

    def stop(self):
        self.server.stop()
        self.storage.stop()
        assert not self.server.complaints, self.server.complaints[0]
        assert not any("authorization" in request.headers for request in self.storage.requests)

    # What the faces use.

    def git(self, *args):
        done = subprocess.run(["git", *args], cwd=self.bare, env=self.local.env, capture_output=True, text=True)
        return None if done.returncode else done.stdout.strip()

    def commit_of(self, branch):
        path = self.bare / "refs/heads" / branch
        return path.read_text().strip() if path.is_file() else None

    def user_of(self, request):
        word = request.headers.get("authorization", "").removeprefix("Bearer ")
        return next((name for name, token in self.tokens.items() if token == word), None)

    def check(self, number):
        return next((one for named in self.checks.values() for one in named.values() if one.id == number), None)

    def checks_of(self, commit):
        """Newest first, so that the first one set is on the last page."""
        return sorted(self.checks.get(commit, {}).values(), key=lambda check: -check.id)

    def pull(self, number):
        pull = self.requests.get(number)
        if pull and pull.state == "open" and (head := self.commit_of(pull.branch) or pull.head) != pull.head:
            pull.head = head
            self.on_push(pull)
        return pull

    def add_pull(self, branch, base, title, body):
        pull = Item(next(self.pull_numbers), title, body, branch=branch, base=base)
        self.requests[pull.number] = pull
        return self.pull(pull.number)

    def verdicts(self, pull):
        return {review.by: review for review in pull.reviews if review.kind != "comment"}

    def is_behind(self, pull):
        return self.git("merge-base", "--is-ancestor", f"refs/heads/{pull.base}", pull.head) is None

    def obstacles(self, pull):
        rule, checks = self.rules.get(pull.base, Rule()), self.checks.get(pull.head, {})
        verdicts = [review.kind for by, review in self.verdicts(pull).items() if by != "stranger"]
        found = {
            "conflict": self.merged_tree(pull) is None,
            "behind": rule.up_to_date and not self.has_queue and self.is_behind(pull),
            "checks": any(name not in checks or checks[name].state != "passed" for name in rule.checks),
            "changes": pull.base in self.rules and "changes" in verdicts,
            "approval": verdicts.count("approval") < rule.approvals,
            "threads": rule.resolved and not all(thread.is_resolved for thread in pull.threads),
        }
        return [name for name, is_there in found.items() if is_there]

    def merged_tree(self, pull):
        return self.git("merge-tree", "--write-tree", f"refs/heads/{pull.base}", pull.head)

    def land(self, pull, method, message=None):
        base, tree = self.commit_of(pull.base), self.merged_tree(pull)
        parents = ["-p", base, *(["-p", pull.head] if method == "merge" else [])]
        # Left to itself a forge takes the messages of the commits, trailers and all.
        own = self.git("log", "-1", "--format=%B", pull.head) if method != "merge" else f"Merge {pull.branch}"
        pull.merged_as = self.git("commit-tree", tree, *parents, "-m", message or own)
        assert self.git("update-ref", f"refs/heads/{pull.base}", pull.merged_as, base) is not None
        pull.state, pull.queued = "merged", ""

    def item(self, number):
        return self.issues.get(number) or (self.pull(number) if self.kind == "github" else None)

    # The driver.

    def has_branch(self, branch):
        return self.commit_of(branch) is not None

    @locked
    def protect(self, checks=(), approvals=0, up_to_date=False, base="main", resolved=False):
        self.rules[base] = Rule(tuple(checks), approvals, up_to_date, resolved)
        (self.bare / "hooks").mkdir(exist_ok=True)
        self.local.script(self.bare / "hooks/update", PROTECTING_HOOK.format(base=base))

    @locked
    def set_status(self, commit, name, state, summary="", log=None, **more):
        """With a log it is a job of the forge's own CI. `more` overrides fields of the API's answer."""
        self.checks.setdefault(commit, {})[name] = Check(next(self.ids), name, state, summary, log, more)

    @locked
    def approve(self, number, by="writer"):
        self.pull(number).reviews.append(Said(next(self.ids), by, "", "approval"))

    @locked
    def request_changes(self, number, text, by="writer"):
        next(self.ids)  # GitLab makes two notes of it
        self.pull(number).reviews.append(Said(next(self.ids), by, text, "changes"))

    @locked
    def start_thread(self, number, path, text, by="writer"):
        thread = Thread(next(self.ids), path, [Said(next(self.ids), by, text)])
        self.pull(number).threads.append(thread)
        return thread

    @locked
    def reply(self, number, thread, text, by="writer"):
        thread.notes.append(Said(next(self.ids), by, text))

    @locked
    def resolve(self, number, thread):
        thread.is_resolved = True

    @locked
    def comment_on_pull(self, number, text, by="writer"):
        self.pull(number).comments.append(Said(next(self.ids), by, text))

    @locked
    def merge(self, number, method="squash"):
        assert not self.obstacles(self.pull(number))
        self.land(self.pull(number), method)

    def use_queue(self):
        self.has_queue = True

    @locked
    def run_queue(self):
        for pull in [pull for pull in self.requests.values() if pull.queued]:
            self.land(pull, pull.queued)

    @locked
    def close(self, number):
        self.pull(number).state = "closed"

    @locked
    def pulls(self):
        keys = ("number", "title", "body", "state", "branch", "head", "base")
        return [{key: getattr(self.pull(number), key) for key in keys} for number in self.requests]

    @locked
    def open_issue(self, title, body="", labels=(), blocked_by=(), by="writer"):
        issue = Item(next(self.issue_numbers), title, body, blocked_by=tuple(blocked_by))
        self.issues[issue.number] = issue
        for name in labels:
            self.label(issue.number, name, by)
        return issue.number

    @locked
    def label(self, number, name, by="writer"):
        self.label_names.add(name)
        self.item(number).labels.setdefault(name, Said(next(self.ids), by, name))

    @locked
    def comment(self, number, text, by="writer"):
        self.item(number).comments.append(Said(next(self.ids), by, text))

    @locked
    def set_issue_state(self, number, state):
        self.issues[number].state = state

    @locked
    def issue(self, number):
        issue = self.issues[number]
        shown = {key: getattr(issue, key) for key in ("number", "title", "body", "state")}
        return {**shown, "labels": list(issue.labels), "comments": [comment.text for comment in issue.comments]}

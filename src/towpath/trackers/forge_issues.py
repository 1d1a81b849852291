"""The issues of GitHub, Gitea and GitLab. They go through the forge's client, and so share its token and rate limit."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Generic, TypeVar

from towpath.forges import remarks
from towpath.forges.forge import Forge, ForgeRefused
from towpath.forges.gitea import people
from towpath.forges.gitea.checks import PAGE
from towpath.forges.gitea.client import Gitea
from towpath.forges.github import people as github_people
from towpath.forges.github.client import GitHub
from towpath.forges.github_style import Comment, User, login
from towpath.forges.gitlab import people as gitlab_people
from towpath.forges.gitlab import shapes
from towpath.forges.gitlab.client import GitLab
from towpath.forges.http import segment, tolerating
from towpath.model import Record, Settings, UserError
from towpath.model.forge import Issue
from towpath.trackers.tracker import Tracker

CLAIMED = "towpath:claimed"
Client = TypeVar("Client", bound=GitHub | Gitea | GitLab)


class _Label(Record, frozen=True):
    id: int = 0
    name: str = ""


class _Issue(Record, frozen=True):
    number: int
    html_url: str
    title: str
    state: str
    body: str | None = None
    pull_request: dict[str, object] | None = None
    repository_url: str = ""  # GitHub's
    repository: dict[str, object] | None = None  # Gitea's
    labels: list[_Label] | None = None


class _Event(Record, frozen=True):
    """GitHub's has an `event` and an `actor`, and Gitea's a `body` and a `user`."""

    id: int = 0
    label: _Label | None = None
    event: str = ""
    actor: User | None = None
    body: str = ""
    user: User | None = None


class _GitLabIssue(Record, frozen=True):
    iid: int
    project_id: int
    web_url: str
    title: str
    state: str
    description: str | None = None
    labels: list[str] = []
    link_type: str = ""


class _GitLabEvent(Record, frozen=True):
    id: int
    action: str
    user: shapes.User | None = None
    label: _Label | None = None


def connect(settings: Settings, forge: Callable[[], Forge]) -> Tracker:
    client = forge()
    if isinstance(client, GitHub):
        return GitHubIssues(client, settings.base)
    if isinstance(client, Gitea):
        return GiteaIssues(client, settings.base)
    assert isinstance(client, GitLab)
    return GitLabIssues(client, settings.base)


class _Issues(Generic[Client]):
    def __init__(self, forge: Client, base: str) -> None:
        self._forge, self._base = forge, base
        self._api, self._repo = forge.api, forge.repo

    def ids_in(self, text: str) -> list[str]:
        """Bare numbers count only where there is nothing else."""
        if not re.match(r"\[?#?\d", text):
            return []
        pattern = r"(?<![\w/])#(\d{1,9})\b" if re.search("[#a-z]", text) else r"\d{1,9}"
        return [str(int(number)) for number in re.findall(pattern, text)]

    def known_open(self, issue_ids: list[str]) -> set[str]:
        return set()

    def can_write(self) -> bool | None:
        return self._forge.rights(self._base).can_write_issues

    def _path(self, issue_id: str | int) -> str:
        if not str(issue_id).isdecimal():
            raise UserError(f"{issue_id!r} is not the number of an issue.")
        return f"{self._repo}/issues/{issue_id}"


class _GitHubStyleIssues(_Issues[GitHub | Gitea], ABC):
    @abstractmethod
    def _blockers(self, issue: _Issue) -> list[_Issue]: ...

    def issue(self, issue_id: str) -> Issue:
        return self._with_blockers(self._read(issue_id))

    def comment(self, issue_id: str, text: str, key: str) -> None:
        path = f"{self._path(issue_id)}/comments"
        with self._api.lock:
            if not remarks.was_said(map(Comment.note, self._api.pages(path, Comment)), key, self._forge.me()):
                self._api.send("POST", path, {"body": remarks.marked(text, key)})

    def set_open(self, issue_id: str, is_open: bool) -> None:
        change = {"state": "open" if is_open else "closed"}
        if isinstance(self._forge, GitHub):
            change["state_reason"] = "reopened" if is_open else "completed"
        if self._read(issue_id).state != change["state"]:
            self._api.send("PATCH", self._path(issue_id), change)

    def _read(self, issue_id: str) -> _Issue:
        issue = self._api.get(self._path(issue_id), _Issue)
        if issue.pull_request is not None:
            raise ForgeRefused(f"Number {issue_id} is a pull request, not an issue.")
        if issue.number != int(issue_id):
            raise ForgeRefused(f"Issue {issue_id} was moved to {issue.html_url}.")
        return issue

    def _with_blockers(self, issue: _Issue) -> Issue:
        numbers = []
        with tolerating(404):  # older servers have no such links, and on Gitea they can be turned off
            numbers = sorted(blocker.number for blocker in self._blockers(issue))
        body, is_open = issue.body or "", issue.state == "open"
        return Issue(str(issue.number), issue.html_url, issue.title, body, is_open, tuple(map(str, numbers)))


class GitHubIssues(_GitHubStyleIssues):
    def labelled(self, label: str) -> list[Issue]:
        issues = self._api.pages(f"{self._repo}/issues", _Issue, labels=label, state="open")
        can_write = github_people.writers(self._api, self._repo)
        return [
            self._with_blockers(issue)
            for number, issue in sorted({issue.number: issue for issue in issues}.items())
            if issue.pull_request is None and can_write(self._labeller(number, label))
        ]

    def claim(self, issue_id: str) -> None:
        if not self._api.maybe(f"{self._repo}/labels/{segment(CLAIMED)}", _Label):
            with tolerating(422):  # someone was quicker
                self._api.send("POST", f"{self._repo}/labels", {"name": CLAIMED, "color": "1d76db"})
        self._api.send("POST", f"{self._path(issue_id)}/labels", {"labels": [CLAIMED]})

    def release(self, issue_id: str, *, is_done: bool = False) -> None:
        with tolerating(404):
            self._api.send("DELETE", f"{self._path(issue_id)}/labels/{segment(CLAIMED)}")

    def _blockers(self, issue: _Issue) -> list[_Issue]:
        linked = self._api.pages(f"{self._path(issue.number)}/dependencies/blocked_by", _Issue)
        return [one for one in linked if one.repository_url == issue.repository_url]

    def _labeller(self, number: int, label: str) -> str:
        events = [one for one in self._api.pages(f"{self._path(number)}/events", _Event) if one.event == "labeled"]
        added = [one for one in events if one.label and one.label.name.casefold() == label.casefold()]
        return login(max(added, key=lambda event: event.id).actor) if added else ""


class GiteaIssues(_GitHubStyleIssues):
    def labelled(self, label: str) -> list[Issue]:
        # Asked for a label that it does not know, Gitea lists every issue. It also splits the name at commas.
        query = {"state": "open", "type": "issues", **({} if "," in label else {"labels": label})}
        issues = self._api.pages(f"{self._repo}/issues", _Issue, limit=PAGE, **query)
        can_write = people.writers(self._api, self._repo)
        return [
            self._with_blockers(issue)
            for number, issue in sorted({issue.number: issue for issue in issues}.items())
            if any(own.name == label for own in issue.labels or []) and can_write(self._labeller(number, label))
        ]

    def claim(self, issue_id: str) -> None:
        with self._api.lock:
            labels = self._api.pages(f"{self._repo}/labels", _Label, limit=PAGE)
            label = next((label for label in labels if label.name == CLAIMED), None)
            if label is None:
                label = self._api.ask("POST", f"{self._repo}/labels", {"name": CLAIMED, "color": "#1d76db"}, _Label)
            self._api.send("POST", f"{self._path(issue_id)}/labels", {"labels": [label.id]})

    def release(self, issue_id: str, *, is_done: bool = False) -> None:
        for label in self._read(issue_id).labels or []:
            if label.name == CLAIMED:
                self._api.send("DELETE", f"{self._path(issue_id)}/labels/{label.id}")

    def _blockers(self, issue: _Issue) -> list[_Issue]:
        linked = self._api.numbered_pages(f"{self._path(issue.number)}/dependencies", _Issue, limit=PAGE)
        return [one for one in linked if one.repository == issue.repository and one.pull_request is None]

    def _labeller(self, number: int, label: str) -> str:
        events = self._api.pages(f"{self._path(number)}/timeline", _Event)  # unpaged, it is whole
        added = [event for event in events if event.label and event.label.name == label and event.body == "1"]
        return login(max(added, key=lambda event: event.id).user) if added else ""


class GitLabIssues(_Issues[GitLab]):
    def issue(self, issue_id: str) -> Issue:
        return self._with_blockers(self._api.get(self._path(issue_id), _GitLabIssue))

    def labelled(self, label: str) -> list[Issue]:
        issues = self._api.pages(f"{self._repo}/issues", _GitLabIssue, labels=label, state="opened")
        can_write = gitlab_people.writers(self._api, self._repo)
        return [
            self._with_blockers(issue)
            for number, issue in sorted({issue.iid: issue for issue in issues}.items())
            if label in issue.labels and can_write(self._labeller(number, label))
        ]

    def claim(self, issue_id: str) -> None:
        self._api.send("PUT", self._path(issue_id), {"add_labels": CLAIMED})  # which makes the label

    def release(self, issue_id: str, *, is_done: bool = False) -> None:
        self._api.send("PUT", self._path(issue_id), {"remove_labels": CLAIMED})

    def comment(self, issue_id: str, text: str, key: str) -> None:
        path = f"{self._path(issue_id)}/notes"
        with self._api.lock:
            earlier = map(gitlab_people.note, self._api.pages(path, shapes.Note))
            if not remarks.was_said(earlier, key, self._api.get("/user", shapes.User).username):
                self._api.send("POST", path, {"body": remarks.marked(text, key)})

    def set_open(self, issue_id: str, is_open: bool) -> None:
        was_open = self._api.get(self._path(issue_id), _GitLabIssue).state != "closed"
        if was_open != is_open:
            self._api.send("PUT", self._path(issue_id), {"state_event": "reopen" if is_open else "close"})

    def _with_blockers(self, issue: _GitLabIssue) -> Issue:
        links = self._api.pages(f"{self._path(issue.iid)}/links", _GitLabIssue)
        numbers = (one.iid for one in links if one.link_type == "is_blocked_by" and one.project_id == issue.project_id)
        body, is_open = issue.description or "", issue.state != "closed"
        return Issue(str(issue.iid), issue.web_url, issue.title, body, is_open, tuple(map(str, sorted(numbers))))

    def _labeller(self, number: int, label: str) -> shapes.User | None:
        events = self._api.pages(f"{self._path(number)}/resource_label_events", _GitLabEvent)
        added = [event for event in events if event.action == "add" and event.label and event.label.name == label]
        return max(added, key=lambda event: event.id).user if added else None

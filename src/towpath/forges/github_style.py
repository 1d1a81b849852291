"""The part of GitHub's API that Gitea has copied."""

from abc import ABC, abstractmethod

from towpath.forges import remarks
from towpath.forges.forge import changes, open_once
from towpath.forges.http import Api
from towpath.model import Record


class User(Record, frozen=True):
    login: str = ""


class Access(Record, frozen=True):
    permission: str


class Comment(Record, frozen=True):
    """A comment or a review."""

    id: int
    user: User | None = None
    body: str | None = None
    state: str = ""

    def note(self) -> remarks.Post:
        return remarks.Post(str(self.id), login(self.user), self.body or "")


class _Pull(Record, frozen=True):
    number: int
    state: str


def login(user: User | None) -> str:
    return user.login if user else ""


class GitHubStyle(ABC):
    api: Api
    repo: str  # its path in the API

    @abstractmethod
    def find_pull(self, branch: str) -> int | None: ...

    def open_pull(self, branch: str, base: str, title: str, body: str) -> int:
        request = {"head": branch, "base": base, "title": title, "body": body}
        with self.api.lock:
            return open_once(
                lambda: self.find_pull(branch),
                lambda: self.api.ask("POST", f"{self.repo}/pulls", request, _Pull).number,
            )

    def update_pull(self, number: int, *, base: str | None = None, body: str | None = None) -> None:
        if request := changes(base=base, body=body):
            self.api.send("PATCH", f"{self.repo}/pulls/{number}", request)

    def close_pull(self, number: int) -> None:
        if self.api.get(f"{self.repo}/pulls/{number}", _Pull).state == "open":
            self.api.send("PATCH", f"{self.repo}/pulls/{number}", {"state": "closed"})

    def me(self) -> str:
        return login(self.api.maybe("/user", User))  # an app's token is nobody

"""The issues of one project in Jira: Cloud by version 3 of its API, and Data Center by version 2."""

import base64
import hashlib
import os
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from towpath.forges.forge import Forge, ForgeRefused
from towpath.forges.http import Api
from towpath.model import Record, Settings, listed, plain
from towpath.model.forge import Issue
from towpath.trackers import access, issue_text, jira_text

_FIELDS = "summary,description,status,priority,issuelinks"
_MOST_PAGES, _PAGE = 200, 100
_PRIORITIES = {
    "highest": 2,
    "blocker": 2,
    "critical": 2,
    "high": 1,
    "low": -1,
    "minor": -1,
    "lowest": -2,
    "trivial": -2,
}
_PERMISSIONS = ("TRANSITION_ISSUES", "ADD_COMMENTS")


class _User(Record, frozen=True, rename="camel"):
    account_id: str = ""  # Cloud's
    key: str = ""  # Data Center's


class _Named(Record, frozen=True):
    name: str = ""
    key: str = ""
    inward: str = ""


class _Status(Record, frozen=True, rename="camel"):
    name: str
    status_category: _Named


class _Link(Record, frozen=True, rename="camel"):
    type: _Named
    inward_issue: "_Issue | None" = None


class _Fields(Record, frozen=True):
    status: _Status
    summary: str = ""
    description: jira_text.Node | str | None = None
    priority: _Named | None = None
    issuelinks: list[_Link] = []


class _Issue(Record, frozen=True):
    key: str
    fields: _Fields

    @property
    def category(self) -> str:
        return self.fields.status.status_category.key


class _Found(Record, frozen=True, rename="camel"):
    issues: list[_Issue]
    next_page_token: str | None = None  # Cloud's
    total: int = 0  # Data Center's


class _Comment(Record, frozen=True):
    body: jira_text.Node | str = ""
    author: _User = _User()


class _Comments(Record, frozen=True):
    comments: list[_Comment]
    total: int


class _Transition(Record, frozen=True, rename="camel"):
    id: str
    to: _Status
    has_screen: bool = False


class _Transitions(Record, frozen=True):
    transitions: list[_Transition]


class _Permission(Record, frozen=True, rename="camel"):
    have_permission: bool = False


class _Permissions(Record, frozen=True):
    permissions: dict[str, _Permission]


class _Server(Record, frozen=True, rename="camel"):
    base_url: str


class _Session(NamedTuple):
    api: Api
    me: _User
    site: str  # where people read issues, which is not where a scoped token is sent
    is_cloud: bool


def _quoted(value: str) -> str:
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _text(body: jira_text.Node | str | None) -> str:
    return plain(jira_text.markdown(body) if isinstance(body, jira_text.Node) else body or "")


class Jira:
    def __init__(self, settings: Settings, forge: Callable[[], Forge]) -> None:
        assert settings.jira is not None
        self._table, self._project = settings.jira, settings.jira.project.strip().upper()
        self._url, self._token = access.address("JIRA_URL"), access.token(settings.jira.token_env, "jira")

    @cached_property
    def _session(self) -> _Session:
        """With an expired token Jira finds nothing and reports no error, so it is first asked who we are."""
        url, token = self._url, self._token
        if email := os.environ.get("JIRA_EMAIL", "").strip():
            api = Api(f"{url}/rest/api/3", base64.b64encode(f"{email}:{token}".encode()).decode(), scheme="Basic")
        else:
            api = Api(f"{url}/rest/api/2", token)
        try:
            me = api.get("/myself", _User)
        except ForgeRefused as refusal:
            if refusal.status not in (401, 403):
                raise
            cause = f"Jira refused the token in {self._table.token_env}: it is wrong or has expired."
            hint = "Make a new one. Jira Cloud also needs its owner's address in JIRA_EMAIL; Data Center needs none."
            raise ForgeRefused(cause, hint, status=401) from None
        site = api.get("/serverInfo", _Server).base_url if "/ex/jira/" in url else url
        return _Session(api, me, site.rstrip("/"), bool(email))

    def issue(self, issue_id: str) -> Issue:
        return self._read(self._get(issue_id, _FIELDS))

    def labelled(self, label: str) -> list[Issue]:
        """Not those that someone has started."""
        terms = [f"project = {_quoted(self._project)}", f"labels = {_quoted(label)}", 'statusCategory = "To Do"']
        terms += [f"({self._table.jql})"] * bool(self._table.jql.strip())
        found = {issue.key: issue for issue in self._search(f"{' AND '.join(terms)} ORDER BY created ASC")}
        return [self._read(issue) for issue in found.values() if issue.category == "new"]

    def known_open(self, issue_ids: list[str]) -> set[str]:
        return set()  # a search lags behind changes

    def ids_in(self, text: str) -> list[str]:
        return issue_text.keys_in(text, self._project)

    def claim(self, issue_id: str) -> None:
        if (issue := self._get(issue_id, "status")).category == "new":
            self._move(issue, "started")

    def release(self, issue_id: str, *, is_done: bool = False) -> None:
        """Only from where Towpath put it: a person may have moved it on."""
        issue = None if is_done else self._get(issue_id, "status")
        if issue and issue.fields.status.name.casefold() == self._table.started.casefold():
            self._move(issue, "todo")

    def set_open(self, issue_id: str, is_open: bool) -> None:
        if ((issue := self._get(issue_id, "status")).category != "done") != is_open:
            self._move(issue, "todo" if is_open else "done")

    def comment(self, issue_id: str, text: str, key: str) -> None:
        """Anyone can copy a marker, so only our own comments count."""
        session, path = self._session, f"{self._path(issue_id)}/comment"
        marker = f"(Towpath note {hashlib.sha256(key.encode()).hexdigest()[:12]})"
        if not any(each.author == session.me and marker in _text(each.body) for each in self._comments(path)):
            written = jira_text.document if session.is_cloud else jira_text.wiki
            session.api.send("POST", path, {"body": written(f"{text}\n\n{marker}")})

    def can_write(self) -> bool | None:
        query = {"projectKey": self._project, "permissions": ",".join(_PERMISSIONS)}
        found = self._session.api.get("/mypermissions", _Permissions, **query).permissions
        return all(found.get(name, _Permission()).have_permission for name in _PERMISSIONS)

    def _path(self, issue_id: str) -> str:
        return f"/issue/{issue_text.key_of(issue_id, self._project)}"

    def _get(self, issue_id: str, fields: str) -> _Issue:
        path = self._path(issue_id)
        return self._session.api.get(path, _Issue, fields=fields)

    def _read(self, issue: _Issue) -> Issue:
        fields, url = issue.fields, f"{self._session.site}/browse/{issue.key}"
        # A site can rename the kind of link, or its wording, and seldom does both.
        links = (
            one for one in fields.issuelinks if one.type.name.lower() == "blocks" or "blocked by" in one.type.inward
        )
        blockers = tuple(other.key for link in links if (other := link.inward_issue) and other.category != "done")
        priority = _PRIORITIES.get(fields.priority.name.lower(), 0) if fields.priority else 0
        return Issue(
            issue.key, url, fields.summary, _text(fields.description), issue.category != "done", blockers, priority
        )

    def _search(self, jql: str) -> Iterator[_Issue]:
        session, seen = self._session, 0
        place: dict[str, str | int] = {}
        for _ in range(_MOST_PAGES):
            path = "/search/jql" if session.is_cloud else "/search"
            page = session.api.get(path, _Found, jql=jql, fields=_FIELDS, maxResults=_PAGE, **place)
            yield from page.issues
            seen += len(page.issues)
            if not (page.next_page_token or (page.issues and seen < page.total)):
                return
            place = {"nextPageToken": page.next_page_token} if page.next_page_token else {"startAt": seen}
        raise ForgeRefused(f"Jira lists more than {_MOST_PAGES} pages of issues.", "Narrow them with jira.jql.")

    def _comments(self, path: str) -> Iterator[_Comment]:
        seen = 0
        for _ in range(_MOST_PAGES):
            page = self._session.api.get(path, _Comments, startAt=seen, maxResults=_PAGE)
            yield from page.comments
            seen += len(page.comments)
            if not page.comments or seen >= page.total:
                return
        raise ForgeRefused(f"Jira lists more than {_MOST_PAGES} pages for {path}.")

    def _move(self, issue: _Issue, setting: str) -> None:
        """By the status's name, never its category: "Won't Do" is in the same one as "Done"."""
        name, status = getattr(self._table, setting), issue.fields.status.name
        if name.casefold() in ("", status.casefold()):
            return
        api, path = self._session.api, f"{self._path(issue.key)}/transitions"
        offered = api.get(path, _Transitions).transitions
        ways = [each for each in offered if each.to.name.casefold() == name.casefold()]
        if not ways:
            names = listed(sorted({each.to.name for each in offered}), 20) or "none"
            cause = f"Jira cannot move {issue.key} from “{status}” to “{name}”. Set jira.{setting} to one of: {names}."
            raise ForgeRefused(cause)
        # A screen may ask for fields that only a person can fill in.
        api.send("POST", path, {"transition": {"id": min(ways, key=lambda way: way.has_screen).id}})

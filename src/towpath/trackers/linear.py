"""The issues of one team in Linear."""

import hashlib
import re
import uuid
from collections.abc import Callable

from towpath.forges.forge import Forge, ForgeRefused
from towpath.model import Record, Settings, UserError, listed, plain
from towpath.model.forge import Issue
from towpath.trackers import issue_text
from towpath.trackers.linear_api import PAGE_INFO, LinearApi, Page

_READY, _CLOSED = ["backlog", "unstarted"], ["completed", "canceled", "duplicate"]
_PRIORITIES = {1: 2, 2: 1, 4: -1}
_STANDING = "id identifier trashed state { id name type position }"
_LINKS = f"nodes {{ type issue {{ {_STANDING} }} }} {PAGE_INFO}"
# Nested pages multiply a query's cost, of which 10,000 points are allowed.
_FIELDS = f"{_STANDING} url title description priority inverseRelations(first: 20) {{ {_LINKS} }}"
_ISSUE = f"query ($id: String!) {{ issue(id: $id) {{ {_FIELDS} }} }}"
_MORE_LINKS = (
    "query ($id: String!, $after: String) "
    f"{{ issue(id: $id) {{ inverseRelations(first: 100, after: $after) {{ {_LINKS} }} }} }}"
)
_LIST = (
    "query ($filter: IssueFilter!, $after: String) "
    f"{{ issues(filter: $filter, first: 50, after: $after) {{ nodes {{ %s }} {PAGE_INFO} }} }}"
)
_PLACE = f"query ($id: String!) {{ issue(id: $id) {{ {_STANDING} team {{ key }} }} }}"
_STATES = (
    "query ($filter: WorkflowStateFilter!, $after: String) "
    "{ workflowStates(filter: $filter, first: 100, after: $after) "
    f"{{ nodes {{ id name type position }} {PAGE_INFO} }} }}"
)
_MOVE = "mutation ($id: String!, $state: String!) { issueUpdate(id: $id, input: { stateId: $state }) { success } }"
_SAY = "mutation ($input: CommentCreateInput!) { commentCreate(input: $input) { success } }"


class _State(Record, frozen=True):
    id: str
    name: str
    type: str
    position: float


class _Standing(Record, frozen=True):
    id: str
    identifier: str
    state: _State
    trashed: bool | None

    @property
    def is_open(self) -> bool:
        return self.state.type not in _CLOSED and not self.trashed


class _Placed(_Standing, frozen=True):
    team: dict[str, str]


class _Link(Record, frozen=True):
    type: str
    issue: _Standing


class _Issue(_Standing, frozen=True, rename="camel"):
    url: str
    title: str
    description: str | None
    priority: float
    inverse_relations: Page[_Link]


class Linear:
    def __init__(self, settings: Settings, forge: Callable[[], Forge]) -> None:
        assert settings.linear is not None
        self._table, self._team = settings.linear, settings.linear.team.strip().upper()
        self._known_states: dict[str, list[_State]] = {}
        self._api = LinearApi(settings.linear.token_env)

    def issue(self, issue_id: str) -> Issue:
        return self._read(self._api.ask(_ISSUE, "issue", _Issue, id=issue_text.key_of(issue_id, self._team)))

    def labelled(self, label: str) -> list[Issue]:
        """Not those in triage, which anyone may have sent in, nor those that someone has started."""
        self._states(self._team)
        wanted = {"labels": {"some": {"name": {"eqIgnoreCase": label}}}, "state": {"type": {"in": _READY}}}
        project = {"project": {"name": {"eqIgnoreCase": self._table.project}}} if self._table.project else {}
        chosen = {"team": {"key": {"eq": self._team}}, **wanted, **project}
        found = {one.identifier: one for one in self._api.pages(_LIST % _FIELDS, "issues", Page[_Issue], filter=chosen)}
        return [self._read(found[key]) for key in sorted(found, key=lambda key: (len(key), key)) if found[key].is_open]

    def known_open(self, issue_ids: list[str]) -> set[str]:
        """A request for each would spend the hour's limit on a backlog of a hundred."""
        keys = (each.rpartition("-") for each in issue_ids)
        numbers = [int(number) for team, _, number in keys if team == self._team and number.isdecimal()]
        chosen = {"team": {"key": {"eq": self._team}}, "number": {"in": numbers}}
        found = self._api.pages(_LIST % _STANDING, "issues", Page[_Standing], filter=chosen) if numbers else ()
        return {issue.identifier for issue in found if issue.is_open}

    def ids_in(self, text: str) -> list[str]:
        return issue_text.keys_in(text, self._team)

    def claim(self, issue_id: str) -> None:
        if (issue := self._place(issue_id)).is_open and issue.state.type != "started":
            self._move(issue, self._state(issue, "started"))

    def release(self, issue_id: str, *, is_done: bool = False) -> None:
        """Only from where Towpath put it: a person may have moved it on."""
        if not is_done and (issue := self._place(issue_id)).is_open and issue.state == self._state(issue, "started"):
            self._move(issue, self._state(issue, "todo"))

    def set_open(self, issue_id: str, is_open: bool) -> None:
        if (issue := self._place(issue_id)).is_open != is_open:
            self._move(issue, self._state(issue, "todo" if is_open else "done"))

    def comment(self, issue_id: str, text: str, key: str) -> None:
        """The comment's id follows from the key, so Linear itself refuses a second one."""
        issue = self._place(issue_id)
        own_id = str(uuid.UUID(bytes=hashlib.sha256(f"towpath {issue.id} {key}".encode()).digest()[:16], version=4))
        try:
            self._change(_SAY, "commentCreate", input={"id": own_id, "issueId": issue.id, "body": text})
        except ForgeRefused as refusal:
            if not re.search(r"(?i)already exists|conflict on insert", refusal.said):
                raise

    def can_write(self) -> bool | None:
        """Linear does not say what a key may do. Asking for the states tries the key, the team and their names."""
        for setting in ("started", "done", "todo"):
            self._state_of(self._team, setting)
        return None

    def _read(self, issue: _Issue) -> Issue:
        links = issue.inverse_relations.nodes
        if issue.inverse_relations.page_info.has_next_page:
            links = list(self._api.pages(_MORE_LINKS, "issue.inverseRelations", Page[_Link], id=issue.id))
        blockers = tuple(link.issue.identifier for link in links if link.type == "blocks" and link.issue.is_open)
        # Linear's editor puts a backslash before each * and _ that is only text, as in a write-set.
        body = re.sub(
            r"(?im)^\W*write.*", lambda line: re.sub(r"\\([*_\[\]])", r"\1", line[0]), issue.description or ""
        )
        priority = _PRIORITIES.get(int(issue.priority), 0)
        return Issue(issue.identifier, issue.url, issue.title, plain(body), issue.is_open, blockers, priority)

    def _place(self, issue_id: str) -> _Placed:
        return self._api.ask(_PLACE, "issue", _Placed, id=issue_text.key_of(issue_id, self._team))

    def _states(self, team: str) -> list[_State]:
        if team not in self._known_states:
            found = self._api.pages(_STATES, "workflowStates", Page[_State], filter={"team": {"key": {"eq": team}}})
            self._known_states[team] = sorted(found, key=lambda state: state.position)
        if not self._known_states[team]:
            raise UserError(f"The token sees no team {team} in Linear.", "Set linear.team to the ENG of ENG-12.")
        return self._known_states[team]

    def _state(self, issue: _Placed, setting: str) -> _State | None:
        return self._state_of(issue.team["key"], setting)

    def _state_of(self, team: str, setting: str) -> _State | None:
        name, states = getattr(self._table, setting), self._states(team)
        if name is None:
            kind = {"started": "started", "done": "completed", "todo": "unstarted"}[setting]
            return next((state for state in states if state.type == kind), None)
        found = next((state for state in states if state.name.casefold() == name.casefold()), None)
        if name and found is None:
            names = listed([state.name for state in states], 20)
            raise UserError(
                f"linear.{setting} is “{name}”, and the states of {team} are: {names}.", "Name one of those."
            )
        return found

    def _move(self, issue: _Placed, state: _State | None) -> None:
        if state and state != issue.state:
            self._change(_MOVE, "issueUpdate", id=issue.id, state=state.id)

    def _change(self, mutation: str, name: str, **variables: object) -> None:
        if not self._api.ask(mutation, f"{name}.success", bool, **variables):
            raise ForgeRefused(f"Linear did not carry out {name}, and gave no reason.")

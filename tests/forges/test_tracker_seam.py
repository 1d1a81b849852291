"""A tracker that is no forge: its class, a registry line and a table of settings."""

import re

import msgspec
import pytest
from click.testing import CliRunner

from towpath.checkouts import environment
from towpath.cli.main import towpath
from towpath.commands.doctor import forge as doctor_forge
from towpath.commands.doctor.context import DoctorContext
from towpath.commands.project import Project
from towpath.commands.settings import settings_file
from towpath.core.jobs import Track
from towpath.engine.context import Context
from towpath.engine.tracker import track
from towpath.model.forge import Issue, IssueLink
from towpath.model.record import Record, replace
from towpath.model.settings import Settings
from towpath.model.work import Request
from towpath.trackers import registry

ISSUES = [
    Issue("ENG-9", "https://board.invalid/ENG-9", "First", "Writes: src/**", True),
    Issue("ENG-12", "https://board.invalid/ENG-12", "Second", "Depends on ENG-9", True),
]


class BoardTable(Record, frozen=True):
    team: str
    token_env: str = "BOARD_KEY"


class SettingsWithBoard(Settings, frozen=True):
    board: BoardTable | None = None


class Board:
    heard = []

    def __init__(self, settings, forge):
        self.team = settings.board.team

    def issue(self, issue_id):
        return next(issue for issue in ISSUES if issue.id == issue_id)

    def labelled(self, label):
        return ISSUES

    def known_open(self, issue_ids):
        return set()

    def ids_in(self, text):
        return re.findall(rf"{self.team}-\d+", text)

    def claim(self, issue_id):
        self.heard.append(("claim", issue_id))

    def release(self, issue_id, is_done):
        self.heard.append(("release", issue_id))

    def comment(self, issue_id, text, key):
        self.heard.append(("comment", issue_id))

    def set_open(self, issue_id, is_open):
        self.heard.append(("open" if is_open else "close", issue_id))

    def can_write(self):
        return False


@pytest.fixture
def project(repo, environ):
    repo.configure()
    environ.chdir(repo.root)
    settings = SettingsWithBoard(**msgspec.structs.asdict(Project().settings), board=BoardTable("ENG"))
    environ.setattr(settings_file, "load", lambda *_: settings)
    environ.setitem(registry.TRACKERS, "board", f"{__name__}:Board")
    environ.setattr(Board, "heard", [])
    return Project()


def test_issues_with_text_ids_become_tickets_and_hear_of_them_with_no_forge(repo, project):
    added = CliRunner().invoke(towpath, ["add", "--issue", "ENG-12", "--issue", "ENG-9"], catch_exceptions=False)
    assert added.stdout.split() == ["issue-ENG-9", "issue-ENG-12"]
    assert repo.ticket("issue-ENG-12")["after"] == ["issue-ENG-9"]
    repo.cli("cancel", "issue-ENG-12")

    tracked = track(Context(project.repo, project.settings, project.state, None, None), Track(read=True))

    assert tracked.told == {"issue-ENG-9": "claimed", "issue-ENG-12": "cancelled"}
    assert sorted(Board.heard) == [("claim", "ENG-9"), ("release", "ENG-12")]


def test_doctor_asks_the_tracker_and_not_the_forge(project):
    context = DoctorContext(project)
    context.settings = replace(context.settings, forge=replace(context.settings.forge, label="night"))
    assert list(doctor_forge.rights(context)) == []
    assert [note.status for note in doctor_forge.tracker(context)] == ["problem"]


def test_agents_do_not_inherit_its_token(project, environ):
    environ.setenv("BOARD_KEY", "not-for-agents")
    assert "BOARD_KEY" in environment.inherited()
    assert "BOARD_KEY" not in environment.inherited(*registry.token_variables(project.settings))


@pytest.mark.parametrize(("issue_id", "stored"), [("12", b"12"), ("ENG-12", b'"ENG-12"'), ("007", b'"007"')])
def test_an_id_that_is_a_number_is_stored_as_one(issue_id, stored):
    text = b'{"title":"One","issue":{"number":%b,"url":"u"}}' % stored
    assert msgspec.json.encode(Request("One", issue=IssueLink.to(issue_id, "u"))) == text
    assert msgspec.json.decode(text, type=Request).issue.id == issue_id

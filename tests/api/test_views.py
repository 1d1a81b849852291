"""The cutting of logs and diffs, the timeline's lanes, and the caches that a server relies on."""

import sqlite3
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.simulation import settings_from

from towpath.commands.project import Project
from towpath.commands.views import diff, diff_files, logs, report, status
from towpath.commands.views.lanes import Stretch
from towpath.commands.views.lanes import lanes as lanes_of
from towpath.core.jobs import Attempt, Follow
from towpath.core.state import Decision, HistoryEntry, State
from towpath.core.status import Active, Cancelled, InMergeQueue, InPullRequest, Landed, NeedsPerson, OpenQuestion
from towpath.core.ticket import Change, Ticket
from towpath.engine import engine_lock
from towpath.model.forge import IssueLink, PullRequest
from towpath.model.record import replace
from towpath.model.settings import Settings
from towpath.model.usage import Usage
from towpath.model.work import Request, Work
from towpath.store import migrations
from towpath.store.store import Store


def put(store, *tickets, notes=()):
    def decide(state):
        every = {**state.tickets, **state.closed, **{ticket.id: ticket for ticket in tickets}}
        opened, closed = ({k: t for k, t in every.items() if bool(t.closed) == side} for side in (False, True))
        state = replace(state, tickets=opened, closed=closed)
        return Decision(state, tuple(ticket.id for ticket in tickets), tuple(notes))

    store.change(decide)


@pytest.fixture
def project(repo):
    put(
        Store(repo.root / ".git/towpath"),
        Ticket("a", Request("A")),
        notes=[HistoryEntry(0, "started", "", "a", job="1-write")],
    )
    return Project(repo.root)


def test_a_log_read_in_pieces_of_any_size_is_the_whole_log(project):
    text = "short\n" + "é€😀" * 9 + "\n\nno newline at the end"
    folder = project.repo.state_dir / "attempts/1-write"
    folder.mkdir(parents=True)
    (folder / "log").write_text(text)
    for limit in (4, 5, 6, 7, 30, 1000):
        pieces = [logs.log(project, "a", "1-write", 0, limit)]
        while pieces[-1].next_offset < pieces[-1].size:
            pieces.append(logs.log(project, "a", "1-write", pieces[-1].next_offset, limit))
        assert "".join(piece.text for piece in pieces) == text
    assert logs.log(project, "a", "1-write", None, 21).text == "no newline at the end"
    assert logs.log(project, "a", "1-write", None, 40).text == "\nno newline at the end"
    assert logs.log(project, "a", "1-write", 10**9, 40).next_offset == len(text.encode())


def test_a_diff_names_every_kind_of_change_and_cuts_the_largest_file_first(repo, project, monkeypatch):
    base = repo.commit({"old name": "1\n2\n3\n4\n", "gone": "x\n", "link": "y\n", "tool": "z\n"})
    repo.sh(r"""git mv 'old name' ':new*'; echo 5 >>':new*'; rm gone link; ln -s tool link; chmod +x tool
        printf '\0\1' >image; seq 500 >big; printf 'diff --git a b\n@@\n' >"$(printf 'odd\033\tname')"
        git add -A; git commit -qm Work""")
    put(
        project.store,
        Ticket("a", Request("A"), change=Change(Work(base, "", repo.git("rev-parse", "HEAD"), "", "patch-id"))),
    )
    monkeypatch.setattr(diff_files, "MOST_LINES", 100)
    whole = diff.diff(project, "a")
    files = {file.path: file for file in whole.files}
    assert (files[":new*"].status, files[":new*"].old_path, files[":new*"].added) == ("renamed", "old name", 1)
    assert (files["gone"].status, files["gone"].text) == ("deleted", "@@ -1 +0,0 @@\n-x\n")
    assert "-y\n" in files["link"].text and "+tool\n" in files["link"].text
    assert (files["tool"].old_mode, files["tool"].mode, files["tool"].text) == ("100644", "100755", "")
    assert files["image"].binary
    assert files["odd␛\tname"].text.endswith("+diff --git a b\n+@@\n")
    assert whole.truncated and [name for name, file in files.items() if file.truncated] == ["big"]
    assert diff.diff(project, "a", "big").files[0].text.endswith("+500\n")
    monkeypatch.setattr(diff_files, "MOST_BYTES", 200)
    [cut] = diff.diff(project, "a", "big").files
    assert cut.truncated and 150 < len(cut.text) <= 200 and cut.text.endswith("\n")


def test_an_engine_that_has_noted_its_end_is_not_running(project):
    with engine_lock.sole_engine(project.repo, Settings()):
        put(project.store, notes=[HistoryEntry(0, "run_ended", "An earlier engine's.")])
        assert project.reloaded().engine
        put(project.store, notes=[HistoryEntry(time.time(), "run_ended", "")])
        assert project.reloaded().engine is None


def test_a_ticket_whose_pull_request_is_being_looked_at_still_waits():
    links = {"pull": PullRequest(1, "pull-url", "", "", "", "main"), "issue": IssueLink(2, "issue-url")}
    ticket = Ticket("a", Request("A"), InPullRequest(), job="1-follow", **links)
    state = State({"a": ticket}, jobs={"1-follow": Follow(key="1-follow", ticket="a")})
    settings, state.shared.run.surveyed_at = settings_from(land="pull-request", remote="origin"), 1
    [row] = status.StatusView(state, settings, 1, lambda _: True, None).whole().tickets
    assert (row.state, row.pull_request, row.issue) == ("waiting", "pull-url", "issue-url")
    assert row.reason.startswith("Follows pull-url")


def test_a_slot_is_held_only_while_an_agent_works_and_a_check_is_a_step_of_its_own():
    def seen(role, stage="build", **more):
        ticket = Ticket("a", Request("A"), Active(), stage=stage, job="1")
        job = Attempt(key="1", ticket="a", role=role, stage=stage, **more)
        view = status.StatusView(State({"a": ticket}, jobs={"1": job}), Settings(), 1, lambda _: True, None)
        return view.holds_slot(ticket), view.step(ticket)

    assert seen("write", agent="agent") == (True, "build")
    assert seen("write") == (False, "build")
    assert (seen("check"), seen("check", "merge")) == ((False, "check"), (False, "merge"))


def test_an_idle_slot_says_whether_a_ticket_was_waiting():
    work = [Stretch("working", 0, 4, "a", attempt="1-write"), Stretch("working", 6, 8, "b", attempt="2-write")]
    tickets = [
        Ticket("a", Request(""), Landed("", "", 4)),
        Ticket("b", Request(""), NeedsPerson((OpenQuestion("approval", "", ""),)), added_at=2),
        Ticket("stuck", Request(""), NeedsPerson((OpenQuestion("failed", "", ""),))),
    ]
    lanes = lanes_of(work, [HistoryEntry(8, "needs_person", "", "b")], tickets, 2, (0, 10))
    assert [[(each.state, each.end) for each in lane.stretches] for lane in lanes] == [
        [("working", 4), ("waiting", 6), ("working", 8), ("idle", 10)],
        [("idle", 2), ("waiting", 6), ("idle", 10)],
    ]


_KINDS = ["run_started", "run_ended", "started", "ended", "failed", "landed", "retried", "conflict", "flaky"]
_STEP = st.tuples(st.sampled_from(_KINDS), st.sampled_from("abc"), st.sampled_from([None, 0.5]))


@settings(deadline=None, max_examples=30)
@given(st.lists(st.lists(_STEP, max_size=6), max_size=6))
def test_a_report_kept_up_to_date_equals_one_read_afresh(tmp_path_factory, batches):
    def project_of(store):
        project = Project.__new__(Project)
        project.store, project.settings, project.engine = store, settings_from(), None
        return project

    folder, clock = tmp_path_factory.mktemp("state"), iter(range(100))
    kept = project_of(Store(folder))
    for batch in batches:
        about = {"stage": "build", "job": "1", "agent": "x", "seconds": 1, "paths": ("p",), "slots": 2}
        notes = [
            HistoryEntry(
                next(clock), kind, "", "" if kind.startswith("run") else name, usage=Usage(1, cost_usd=cost), **about
            )
            for kind, name, cost in batch
        ]
        put(kept.store, notes=notes)
        assert report.report(kept) == report.report(project_of(Store(folder)))


def test_a_reader_follows_tickets_as_another_process_closes_and_reopens_them(tmp_path):
    reader, writer = Store(tmp_path), Store(tmp_path)
    for tickets in (
        [Ticket("a", Request("A")), Ticket("b", Request("B"))],
        [Ticket("a", Request("A"), Cancelled(1))],
        [Ticket("a", Request("A2"))],
    ):
        put(writer, *tickets)
        assert reader.state() == writer.state() == Store(tmp_path).state()
    assert reader.state().tickets["a"].title == "A2" and not reader.state().closed


def test_state_of_the_first_format_keeps_its_tickets(tmp_path):
    old = sqlite3.connect(tmp_path / "state.db", isolation_level=None)
    migrations.migrate(old, migrations.STEPS[:1])
    old.execute("INSERT INTO tickets VALUES ('a', ?)", [b'{"id": "a", "title": "A"}'])
    old.close()
    assert Store(tmp_path).state().tickets == {"a": Ticket("a", Request("A"))}


def test_a_queued_ticket_is_told_its_place_only_while_an_engine_serves_the_queue():
    state = State({"a": Ticket("a", Request("A"), InMergeQueue(1))})
    state.shared.run.surveyed_at = 1
    views = (status.StatusView(state, settings_from(), pid, lambda _: True, None) for pid in (1, None))
    served, idle = (view.whole().tickets[0].reason for view in views)
    assert served == "Number 1 in the merge queue." and idle.startswith("Ready, but no engine is running.")

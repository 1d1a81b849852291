"""What both trackers must do, against their stand-ins, and then what is each one's own."""

import time
from types import SimpleNamespace

import msgspec
import pytest
from support.jira import Jira
from support.linear import Linear
from support.stand_in import Reply

from towpath.core import State
from towpath.engine.tracker import requests_for
from towpath.forges.forge import ForgeDown, ForgeRefused
from towpath.model import Settings, UserError
from towpath.trackers import issue_text, jira_text
from towpath.trackers.registry import open_tracker, token_variables

SERVICES = {"linear": Linear, "jira": Jira, "jira-data-center": lambda: Jira(is_cloud=False)}


def only(*names):
    return pytest.mark.parametrize("service", names, indirect=True)


@pytest.fixture(params=SERVICES)
def service(request, monkeypatch):
    service = SERVICES[request.param]()
    monkeypatch.delenv("JIRA_EMAIL", raising=False)
    for name, value in service.env.items():
        monkeypatch.setenv(name, value)
    yield service
    service.server.stop()
    assert service.server.complaints == []


def tracker_of(service, **more):
    tables = {name: table | more for name, table in service.table.items()}
    return open_tracker(msgspec.convert(tables, Settings), None)


def test_ready_issues_become_requests_with_their_blockers_across_pages(service):
    service.page_size = 2
    done, dropped = service.file("Done", state="Done"), service.file("Dropped", state="Won't Do")
    first = service.file("First", "Writes: src/**, my_docs", urgent=True)
    second = service.file("Second", state="Backlog", blocked_by=[done, dropped, first])
    service.file("Third", f"Depends on {second}, since UTF-8 comes first", related=[first])
    started = service.file("Someone is at it", state="In Progress")
    held = service.file("Held", blocked_by=[started])
    service.file("Behind that", blocked_by=[held])
    service.file("Not labelled", label="day")
    service.file("Another team's", team="OPS")
    tracker = tracker_of(service)

    requests, complaints = requests_for(tracker, State(), tracker.labelled("night"))

    assert [(each.id, each.after, each.writes, each.priority) for each in requests] == [
        ("issue-ENG-3", (), ("src/**", "my_docs"), 2),
        ("issue-ENG-4", ("issue-ENG-3",), (), 0),
        ("issue-ENG-5", ("issue-ENG-4",), (), 0),
    ]
    assert complaints == [
        "Issue ENG-7 waits for issue ENG-6, which is open and is not a ticket.",
        "Issue ENG-8 waits for issue ENG-7, which waits too.",
    ]


@pytest.mark.parametrize(
    ("text", "blockers"),
    [
        ("Depends on: **ENG-9**", ["ENG-9"]),
        ("Blocked by `ENG-9`", ["ENG-9"]),
        ("Depends on:\n- ENG-9\n- ENG-8\n\nENG-7 is alike.", ["ENG-9", "ENG-8"]),
        ("Depends on OPS-7 and ENG-9", ["OPS-7", "ENG-9"]),
        ("After UTF-8 is read, it is parsed.", []),
    ],
)
def test_blockers_are_found_however_the_text_dresses_them(text, blockers):
    issue = SimpleNamespace(id="ENG-1", body=text, blocked_by=())
    assert issue_text.blockers(issue, lambda line: issue_text.keys_in(line, "ENG")) == blockers


def test_a_label_and_an_id_stay_text(service):
    label = 'a" OR labels = "night\\'
    odd, _ = service.file("Odd", label=label), service.file("Usual")
    tracker = tracker_of(service)
    assert [issue.id for issue in tracker.labelled(label)] == [odd]
    assert tracker.issue("1").id == tracker.issue("eng-1").id == odd
    with pytest.raises(UserError, match="not the id of an issue"):
        tracker.issue("ENG-1/../../myself")
    with pytest.raises(ForgeRefused, match=r"not found|does not exist"):
        tracker.issue("ENG-99")


def test_each_move_is_made_once_and_a_persons_move_stands(service):
    key, other = service.file("One"), service.file("Two")
    tracker = tracker_of(service)
    steps = [tracker.claim, tracker.release, tracker.claim, lambda key: tracker.set_open(key, False), tracker.release]
    for step in (*steps, tracker.claim, lambda key: tracker.set_open(key, True)):
        step(key)
        step(key)
    assert [state for _, state in service.moves] == ["In Progress", "To Do", "In Progress", "Done", "To Do"]

    service.put(other, "In Review")
    tracker.claim(other)
    tracker.release(other)
    assert service.state(other) == "In Review"


def test_the_states_can_be_named_or_left_alone(service):
    key = service.file("One")
    tracker = tracker_of(service, started="", done="in review")
    tracker.claim(key)
    tracker.set_open(key, False)
    assert service.moves == [(key, "In Review")]
    service.put(key, "In Progress")
    tracker_of(service, done="").set_open(key, False)
    tracker_of(service, done="").release(key, is_done=True)
    assert service.state(key) == "In Progress"
    with pytest.raises(UserError, match=r"Shipped.*Done"):
        tracker_of(service, done="Shipped").set_open(key, False)


def test_a_comment_whose_answer_was_lost_is_not_made_twice(service):
    key = service.file("One")
    service.server.fault = lambda request: service.is_comment(request) and service.server.answer(request) and Reply(502)
    with pytest.raises(ForgeDown):
        tracker_of(service).comment(key, "Landed.", "a")
    service.server.fault = None
    tracker_of(service).comment(key, "Landed.", "a")
    tracker_of(service).comment(key, "Asked.", "b")
    assert [("Landed." in text, "Asked." in text) for text in service.comments(key)] == [(True, False), (False, True)]


def test_a_rate_limit_names_its_end_and_nothing_is_asked_until_then(service):
    key, tracker = service.file("One"), tracker_of(service)
    tracker.issue(key)
    service.server.fault = lambda _: service.limit(900)
    with pytest.raises(ForgeDown, match="rate limit") as limit:
        tracker.issue(key)
    assert 800 < limit.value.retry_at - time.time() <= 900
    asked = len(service.server.requests)
    with pytest.raises(ForgeDown):
        tracker.claim(key)
    assert len(service.server.requests) == asked


def test_an_expired_token_is_an_error_and_not_an_empty_list(service, monkeypatch):
    service.file("One")
    monkeypatch.setenv(service.token_env, "lin_api_expired")
    with pytest.raises(ForgeRefused, match=f"{service.token_env}: it is wrong or has expired") as refusal:
        tracker_of(service).labelled("night")
    assert refusal.value.status == 401 and "lin_api_expired" not in str(refusal.value)


@only("linear", "jira")
def test_a_token_goes_only_where_the_environment_says_and_never_in_the_clear(service, monkeypatch):
    with pytest.raises(UserError, match="not a variable's name") as refusal:
        tracker_of(service, token_env=service.token)
    assert service.token not in str(refusal.value)
    with pytest.raises(UserError, match=r"no token for .* in NOT_SET"):
        tracker_of(service, token_env="NOT_SET")
    monkeypatch.setenv(next(name for name in service.env if name.endswith("URL")), "http://tracker.invalid")
    with pytest.raises(UserError, match="https"):
        tracker_of(service)


def test_both_tables_are_refused_and_all_their_tokens_are_kept_from_agents():
    settings = msgspec.convert({"linear": {"team": "A", "token_env": "MINE"}, "jira": {"project": "B"}}, Settings)
    assert {"MINE", "LINEAR_API_KEY", "JIRA_API_TOKEN"} <= set(token_variables(settings))
    with pytest.raises(UserError, match="both"):
        open_tracker(settings, None)


@only("linear")
def test_linear_leaves_out_triage_keeps_to_a_project_and_looks_at_many_issues_at_once(service):
    keys = [service.file("Sent in", state="Triage"), *(service.file(f"Issue {n}") for n in range(4))]
    assert [issue.id for issue in tracker_of(service, project="site").labelled("Night")] == [keys[2], keys[4]]
    service.put(keys[1], "Done")
    service.server.requests.clear()
    assert tracker_of(service).known_open(keys[1:4]) == set(keys[2:4]) and len(service.server.requests) == 1
    with pytest.raises(UserError, match="no team NGE"):
        tracker_of(service, team="NGE").labelled("night")


@only("jira", "jira-data-center")
def test_jira_finds_its_comment_on_a_later_page_and_takes_no_strangers_for_it(service):
    service.page_size = 2
    first, second, tracker = service.file("One"), service.file("Two"), tracker_of(service)
    tracker.comment(first, "Landed.", "a")
    for _ in range(3):
        service.say(second, service.comments(first)[0])
    tracker.comment(second, "Landed.", "a")
    tracker.comment(second, "Landed.", "a")
    assert len(service.comments(second)) == 4


@only("jira")
def test_jira_takes_a_further_condition_a_scoped_token_and_says_what_it_may_do(service, monkeypatch):
    service.file("Usual"), service.file("Urgent", urgent=True)
    monkeypatch.setenv("JIRA_URL", f"{service.server.url}/ex/jira/abc/")
    tracker = tracker_of(service, jql="priority = Highest")
    assert [issue.url for issue in tracker.labelled("night")] == ["https://site.invalid/browse/ENG-2"]
    assert tracker.can_write()
    service.may_write = False
    assert tracker.can_write() is False


def test_a_jira_description_reads_as_markdown():
    def node(kind, *content, **more):
        content = [{"type": "text", "text": each} if isinstance(each, str) else each for each in content]
        return {"type": kind, "content": content, **more}

    link = node("text", text="here", marks=[{"type": "link", "attrs": {"href": "https://a.invalid"}}])
    tree = node(
        "doc",
        node("heading", "Goal", attrs={"level": 2}),
        node("paragraph", "See ", link, node("hardBreak"), node("mention", attrs={"text": "@owner"})),
        node("bulletList", node("listItem", node("paragraph", "a"), node("orderedList", node("listItem", "b")))),
        node("taskList", node("taskItem", "c", attrs={"state": "TODO"})),
        node("codeBlock", "```"),
        node("table", node("tableRow", node("tableCell", node("paragraph", "d")), node("tableCell", "e"))),
        node("somethingNew", node("paragraph", "f")),
    )
    assert jira_text.markdown(msgspec.convert(tree, jira_text.Node)) == (
        "## Goal\n\nSee [here](https://a.invalid)\n@owner\n\n- a\n\n  1. b\n\n- [ ] c\n\n"
        "````\n```\n````\n\n| d | e |\n\nf"
    )
    assert jira_text.wiki("{NoFormat}[~someone]").lower().count("{noformat}") == 2


@only("linear", "jira")
def test_a_run_takes_issues_lands_them_with_no_forge_and_tells_each_once(repo, service):
    first = service.file("First; $(touch pwned)", "Writes: issue-ENG-1.txt\nFixes #7")
    second = service.file("Second", blocked_by=[first])
    repo.env |= service.env
    repo.configure('env >"$OUT/env"; echo x >"$T.txt"', forge={"label": "night"}, **service.table)
    limits = [1]
    service.server.fault = lambda request: service.is_comment(request) and limits and service.limit(limits.pop())

    repo.run()
    assert repo.landed() == ["issue-ENG-1", "issue-ENG-2"] and not limits
    assert "TOWPATH_TICKET" in repo.read("env") and service.token not in repo.read("env")
    assert "Fixes #7" not in repo.git("log") and "pwned" not in repo.files()
    for key, commit in zip((second, first), repo.git("rev-list", "-2", "main").split(), strict=True):
        assert [state for moved, state in service.moves if moved == key] == ["In Progress", "Done"]
        assert [commit in text for text in service.comments(key)] == [True]


@only("jira")
def test_a_question_gets_through_where_the_workflow_forbids_the_move(service, repo):
    key, service.barred = service.file("One"), {"In Progress"}
    repo.env |= service.env
    repo.configure("true", forge={"label": "night"}, attempts=1, **service.table)
    done = repo.run(expect=None)
    assert "Set jira.started to one of: Backlog, Done" in " ".join((done.stdout + done.stderr).split())
    assert [text.split("\n")[0] for text in service.comments(key)] == ["Towpath needs a person."]


@only("jira")
def test_news_that_an_expired_token_kept_back_is_told_by_the_next_run(repo, service):
    key = service.file("One", label="day")
    repo.env |= service.env
    repo.configure(**service.table)
    assert repo.cli("add", "--issue", "1").stdout == "issue-ENG-1\n"
    repo.cli("cancel", "issue-ENG-1")
    service.put(key, "In Progress")
    done = repo.run(env={service.token_env: "expired"}, expect=None)
    assert "has expired" in done.stdout + done.stderr and service.moves == []
    repo.run(expect=None)
    assert service.moves == [(key, "To Do")]

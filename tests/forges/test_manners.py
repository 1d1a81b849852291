"""Being a good client: conditional requests, pages, limits and outages, and where the token goes."""

import time
from email.utils import formatdate

import pytest
from support.stand_in import Reply, Server

from towpath.forges import http
from towpath.forges.forge import ForgeDown, ForgeRefused

LAST_LINES = "section_end:1798200000:script\r\x1b[0K2026-01-01T00:00:00.1234567Z \x1b[31mthe error\x1b[0m\n"


@pytest.fixture
def client(stand_in, connect_to):
    return connect_to(stand_in)


@pytest.fixture
def elsewhere():
    server = Server(lambda request: Reply(200, []))
    yield server
    server.stop()


def shipped(forge, client):
    head = forge.push("towpath/a", {"a.txt": "one\n"})
    return client.open_pull("towpath/a", "main", "A title", ""), head


def test_a_second_look_is_all_304s_and_still_sees_a_change_on_the_last_page(stand_in, client):
    number, head = shipped(stand_in, client)
    for place in range(130):
        stand_in.set_status(head, f"job-{place}", "passed", log="")
    first = client.read_pull(number)
    stand_in.server.requests.clear()
    assert client.read_pull(number) == first and len(first.checks) == 130
    assert {r.status for r in stand_in.server.requests if r.method == "GET" and "page" not in r.query} == {304}

    stand_in.checks[head]["job-0"].state = "failed"
    assert [check.name for check in client.read_pull(number).checks if check.state == "failed"] == ["job-0"]


def test_a_full_page_that_is_not_modified_may_have_gained_a_successor(stand_in, client, issues_of):
    number = stand_in.open_issue("Busy")
    for place in range(100):
        stand_in.comment(number, f"Comment {place}")
    for _ in range(2):
        issues_of(client).comment(str(number), "Once", "key")
    assert len(stand_in.issue(number)["comments"]) == 101


@pytest.mark.parametrize(
    ("status", "headers", "message", "wait"),
    [
        (403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": 1800}, "API rate limit exceeded", 1800),
        (429, {"RateLimit-Remaining": "0", "RateLimit-Reset": 900}, "Retry later", 900),
        (403, {"Retry-After": "300"}, "You have exceeded a secondary rate limit", 300),
        (403, {}, "You have exceeded a secondary rate limit", 60),
        (429, {"Retry-After": 600}, "", 600),
        (429, {"Retry-After": "soon"}, "", 60),
    ],
)
def test_a_rate_limit_names_its_end_and_nothing_is_asked_before_then(
    github, connect_to, monkeypatch, status, headers, message, wait, issues_of
):
    client, number, now = connect_to(github), github.open_issue("One"), int(time.time())
    monkeypatch.setattr(time, "time", lambda: now)
    spelled = {"Retry-After": lambda moment: formatdate(moment, usegmt=True)}
    headers = {k: spelled.get(k, str)(now + v) if isinstance(v, int) else v for k, v in headers.items()}
    github.server.fault = lambda request: Reply(status, {"message": message}, headers)
    for _ in range(2):
        with pytest.raises(ForgeDown, match="rate limit") as limit:
            issues_of(client).issue(str(number))
        assert limit.value.retry_at == now + wait
    assert len(github.server.requests) == 1

    github.server.fault = None
    now += wait
    assert issues_of(client).issue(str(number)).title == "One"


def test_an_outage_is_reported_after_one_request_and_then_passes(stand_in, client, issues_of):
    number = stand_in.open_issue("One")
    for fault in (Reply(502, b"<html>Bad gateway</html>"), Reply(200, b"<html>Sign in to the hotel's network</html>")):
        stand_in.server.requests.clear()
        stand_in.server.fault = lambda request, fault=fault: fault
        with pytest.raises(ForgeDown) as outage:
            issues_of(client).issue(str(number))
        assert (outage.value.retry_at, len(stand_in.server.requests)) == (None, 1)
    stand_in.server.fault = None
    assert issues_of(client).issue(str(number)).title == "One"
    stand_in.server.stop()
    with pytest.raises(ForgeDown, match="Cannot reach"):
        issues_of(client).issue(str(number))


def test_an_outage_never_reads_as_nobody_objecting(stand_in, client):
    number, _ = shipped(stand_in, client)
    stand_in.request_changes(number, "No")
    stand_in.server.fault = lambda request: (
        Reply(500) if "/permission" in request.path or "/members/" in request.path else None
    )
    with pytest.raises(ForgeDown):
        client.read_pull(number)


def test_a_refusal_does_not_repeat_the_token(stand_in, client, issues_of):
    stand_in.server.fault = lambda request: Reply(403, {"message": f"No: {request.headers['authorization']}"})
    with pytest.raises(ForgeRefused, match=r"No: Bearer \[token\]") as refusal:
        issues_of(client).issue("1")
    assert "towpath doctor" in str(refusal.value)


def test_neither_a_link_nor_a_redirect_takes_the_token_elsewhere(stand_in, client, elsewhere, issues_of):
    for fault in (
        Reply(200, [], {"Link": f'<{elsewhere.url}/2>; rel="next"'}),
        Reply(301, None, {"Location": elsewhere.url}),
    ):
        stand_in.server.fault = lambda request, fault=fault: fault
        with pytest.raises(ForgeRefused, match="where its token does not go"):
            issues_of(client).labelled("night")
    assert elsewhere.requests == []


def test_a_renamed_repository_is_followed(github, connect_to, issues_of):
    number = github.open_issue("One")
    github.repo = "team/old-name"
    github.server.fault = lambda r: (
        "old-name" in r.path and Reply(307, None, {"Location": r.path.replace("old-name", "project")})
    )
    issues_of(connect_to(github)).set_open(str(number), False)
    assert github.issue(number)["state"] == "closed"


def test_a_log_is_cut_to_its_last_whole_lines_and_fetched_without_the_token(stand_in, client):
    number, head = shipped(stand_in, client)
    stand_in.set_status(head, "ci", "failed", log="a whole line\n" * 100_000 + LAST_LINES)
    [check] = client.read_pull(number).checks
    log = client.check_log(check)
    assert log.startswith("a whole line\n") and log.endswith("line\nthe error\n") and len(log) <= http.MOST_BYTES
    [request] = stand_in.storage.requests
    assert stand_in.tokens["bot"] not in str(request)

    stand_in.storage.fault = lambda request: Reply(410)
    assert client.check_log(check) == ""
    stand_in.storage.stop()
    assert client.check_log(check) == ""


def test_a_forks_branch_of_the_same_name_is_not_ours(stand_in, client):
    number, _ = shipped(stand_in, client)
    stand_in.pull(number).is_from_fork = True
    assert client.find_pull("towpath/a") is None


def test_where_there_is_a_queue_even_an_administrator_joins_it(stand_in, connect_to):
    stand_in.use_queue()
    client = connect_to(stand_in, "writer")
    number, head = shipped(stand_in, client)
    before = stand_in.tip("main")
    assert not client.read_pull(number).enqueued
    assert [client.merge(number, head, "squash", "A title", "").outcome for _ in range(2)] == ["accepted"] * 2
    assert client.read_pull(number).enqueued and stand_in.tip("main") == before
    stand_in.run_queue()
    assert client.read_pull(number).merged_as == stand_in.tip("main") != before


def test_a_draft_is_for_a_person_to_release(stand_in, client):
    number, head = shipped(stand_in, client)
    stand_in.pull(number).is_draft = True
    answer = client.merge(number, head, "squash", "A title", "")
    assert answer.outcome == "refused" and "draft" in answer.detail

"""What only GitHub does."""

import pytest
from support import github_description as description
from support.stand_in import Reply, Request

from towpath.core.landing import ci
from towpath.forges.address import Address
from towpath.forges.forge import ForgeDown, ForgeRefused
from towpath.forges.github.client import roots
from towpath.model.settings import Forge


@pytest.fixture
def client(github, connect_to):
    return connect_to(github)


@pytest.fixture
def head(github, client):
    """Of pull request 1."""
    head = github.push("towpath/a", {"a.txt": "one\n"})
    client.open_pull("towpath/a", "main", "A title", "")
    return head


def states(client):
    return [(check.name, check.state) for check in client.read_pull(1).checks]


def workflow(suite, workflow_id, status="completed", conclusion="success"):
    ids = {"id": suite, "check_suite_id": suite, "workflow_id": workflow_id}
    return {**ids, "name": f"flow-{workflow_id}", "event": "pull_request", "status": status, "conclusion": conclusion}


def run(suite, name, conclusion):
    return {"id": suite, "name": name, "status": "completed", "conclusion": conclusion, "check_suite": {"id": suite}}


@pytest.mark.parametrize(
    ("url", "rest", "graph"),
    [
        ("https://github.com", "https://api.github.com", "https://api.github.com/graphql"),
        ("https://acme.ghe.com", "https://api.acme.ghe.com", "https://api.acme.ghe.com/graphql"),
        ("https://git.example", "https://git.example/api/v3", "https://git.example/api/graphql"),
    ],
)
def test_where_the_apis_are(url, rest, graph):
    assert roots(Address("github", url, "a/b")) == (rest, graph)


def test_a_workflow_that_ran_again_hides_its_old_runs_but_not_another_workflows(github, client, head):
    github.quirks["workflows"] = [workflow(1, 10, conclusion="cancelled"), workflow(2, 10)]
    github.quirks["more_runs"] = [run(1, "test", "cancelled"), run(2, "test", "success"), run(2, "docs", "skipped")]
    assert states(client) == [("docs", "passed"), ("test", "passed")]
    github.quirks["workflows"].append(workflow(0, 11, conclusion="failure"))
    github.quirks["more_runs"].append(run(0, "test", "timed_out"))
    github.set_status(head, "docs", "pending")
    assert sorted(states(client)) == [("docs", "passed"), ("docs", "pending"), ("test", "failed"), ("test", "passed")]


def test_a_workflow_counts_between_its_jobs_and_when_it_could_not_start(github, client, head):
    github.quirks["more_runs"] = [run(1, "build", "success")]
    github.quirks["workflows"] = [workflow(1, 10, "in_progress", None), workflow(2, 11, conclusion="startup_failure")]
    assert states(client) == [("build", "passed"), ("flow-10", "pending"), ("flow-11", "failed")]


def test_a_token_that_may_not_read_checks_sees_actions_and_takes_nothing_else_for_passed(github, client, head):
    refused = ["check-runs"]
    github.server.fault = lambda request: request.path.endswith(tuple(refused)) and Reply(403, {"message": "No."})
    github.quirks["workflows"] = [workflow(1, 10, conclusion="cancelled"), workflow(2, 10, conclusion="failure")]
    github.quirks["more_runs"] = [run(1, "old", "cancelled"), run(2, "test", "failure"), run(9, "app", "success")]
    assert [(one.name, one.state, one.handle) for one in client.read_pull(1).checks] == [("test", "failed", "2")]

    github.quirks["workflows"].append(workflow(3, 10))
    github.quirks["more_runs"].append(run(3, "test", "success"))
    pull = client.read_pull(1)
    assert [ci.state_of(pull, Forge(required_checks=(name,))).state for name in ("test", "app")] == ["green", "absent"]
    github.quirks["unstable"] = True
    assert states(client) == [("a check that this token cannot see", "pending"), ("test", "passed")]
    refused.append("actions/runs")
    with pytest.raises(ForgeRefused, match="actions/runs"):
        client.read_pull(1)


def test_rulesets_count_as_protection(github, client, head):
    github.quirks["rulesets"] = True
    github.protect(checks=["ci"], approvals=1)
    pull = client.read_pull(1)
    assert (client.rights("main").base_protected, pull.required_checks, pull.needs_approval) == (True, ("ci",), True)
    github.approve(1)
    assert not client.read_pull(1).needs_approval


def test_every_page_of_threads_and_of_their_comments_is_read(github, client, head):
    for _ in range(60):
        thread = github.start_thread(1, "a.txt", "Noise", by="stranger")
    for _ in range(160):
        github.reply(1, thread, "An app by a writer's name", by="writer[bot]")
    github.reply(1, thread, "Do this")
    assert [remark.text for remark in client.read_pull(1).remarks] == ["Line 1: Do this"]


@pytest.mark.parametrize(("kind", "trouble"), [("RATE_LIMITED", ForgeDown), ("FORBIDDEN", ForgeRefused)])
def test_graphql_reports_trouble_in_a_200(github, client, head, kind, trouble):
    errors = Reply(200, {"errors": [{"type": kind, "message": "No."}]})
    github.server.fault = lambda request: request.path == "/api/graphql" and errors
    with pytest.raises(trouble):
        client.read_pull(1)


@pytest.mark.parametrize("has_queue", [False, True])
def test_an_older_server_is_asked_in_the_older_ways(github, client, head, has_queue):
    github.quirks["old"] = True
    github.driver.has_queue = has_queue
    assert client.merge(1, head, "squash", "A title", "").outcome == "accepted"
    pull = client.read_pull(1)
    assert (pull.state, pull.enqueued) == (("open", True) if has_queue else ("merged", False))


def test_a_slow_merge_is_asked_for_once_and_its_failure_is_told(github, client, connect_to, head, monkeypatch):
    monkeypatch.setattr("towpath.forges.github.merging._POLL_PAUSES", (0.0,))
    github.quirks.update(hold_merges=True, merge_failure="Squash merges are not allowed on this repository.")
    assert client.merge(1, head, "squash", "A title", "").outcome == "not_yet"
    assert connect_to(github).merge(1, head, "squash", "After a restart", "").outcome == "not_yet"
    github.quirks["hold_merges"] = False
    answer = client.merge(1, head, "squash", "A title", "")
    assert (answer.outcome, answer.detail) == ("refused", "Squash merges are not allowed on this repository.")
    assert [request.status for request in github.server.requests if request.method == "PUT"] == [202, 409]


def test_the_description_really_judges(github):
    merge = "/repos/{owner}/{repo}/pulls/{pull_number}/merge"
    for body in ({"merge_method": "fold"}, {"head": "abc"}):
        with pytest.raises(AssertionError):
            description.check_request(merge, Request("PUT", "", {}, {}, body, ""))
    with pytest.raises(AssertionError):
        description.completed_reply(merge, "PUT", 200, {"merged": "yes"})

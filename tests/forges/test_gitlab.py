"""What only GitLab does."""

import pytest
from support.stand_in import Reply


@pytest.fixture
def client(gitlab, connect_to):
    return connect_to(gitlab)


@pytest.fixture
def head(gitlab, client):
    """Of merge request 1."""
    head = gitlab.push("towpath/a", {"a.txt": "one\n"})
    client.open_pull("towpath/a", "main", "A title", "")
    return head


def states(client):
    return {check.name: check.state for check in client.read_pull(1).checks}


def test_optional_jobs_hold_nothing_up_and_triggered_pipelines_count(gitlab, client, head):
    gitlab.set_status(head, "flaky", "failed", log="", allow_failure=True)
    gitlab.set_status(head, "deploy", "pending", log="", allow_failure=True, status="manual")
    gitlab.set_status(head, "sign-off", "pending", log="", status="manual")
    gitlab.quirks["bridges"] = [{"id": 1, "name": "child", "status": "failed"}]
    assert states(client) == {"flaky": "passed", "deploy": "passed", "sign-off": "pending", "child": "failed"}


def test_a_pipeline_that_has_no_jobs_can_still_be_red_and_a_skipped_one_is_not_green(gitlab, client, head):
    gitlab.quirks["pipeline"] = {"status": "failed", "yaml_errors": "jobs config should contain a script"}
    [check] = client.read_pull(1).checks
    assert (check.state, check.summary) == ("failed", "jobs config should contain a script")
    gitlab.quirks["pipeline"] = {"status": "skipped"}
    assert states(client) == {"pipeline": "pending"}


def test_a_pipeline_counts_only_if_it_ran_on_the_head_or_on_its_merged_result(gitlab, client, head):
    merged = gitlab.git("commit-tree", f"{head}^{{tree}}", "-p", "main", "-p", head, "-m", "Trial")
    gitlab.set_status(merged, "test", "passed", log="")
    gitlab.quirks["pipeline"] = {"sha": merged, "ref": "refs/merge-requests/1/merge"}
    assert states(client) == {"test": "passed"}
    moved = gitlab.push("towpath/a", {"a.txt": "two\n"})
    assert states(client) == {}
    gitlab.set_status(head, "test", "passed", log="")
    gitlab.quirks["pipeline"] = {"sha": head}
    assert (client.read_pull(1).head, states(client)) == (moved, {})


def test_a_trains_pipeline_does_not_hide_the_requests_own(gitlab, client, head):
    gitlab.protect(checks=["test"])
    gitlab.set_status(head, "test", "passed", log="")
    for status in ("running", "failed"):
        gitlab.quirks["train"] = status
        assert states(client) == {"test": "passed", "pipeline": "passed"}


def test_a_role_that_may_not_merge_is_not_taken_for_a_bad_token(gitlab, client, head):
    gitlab.server.fault = lambda request: request.method == "PUT" and Reply(401, {"message": "401 Unauthorized"})
    answer = client.merge(1, head, "squash", "A title", "")
    assert answer.outcome == "refused" and "may merge" in answer.detail


def test_a_token_that_only_reads_cannot_push_whoever_owns_it(gitlab, client):
    gitlab.quirks["scopes"] = ["read_api"]
    assert not client.rights("main").can_push

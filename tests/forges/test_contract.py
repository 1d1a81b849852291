"""What every client must do, told as a few long stories, since a repository on a real forge is slow to make."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support.repo import until

from towpath.forges.forge import ForgeRefused
from towpath.trackers.forge_issues import CLAIMED

BRANCH = "towpath/a"


def ship(forge, client, branch=BRANCH):
    head = forge.push(branch, {f"{branch[-1]}.txt": "one\n"})
    return client.open_pull(branch, "main", "A title", "A body"), head


def merge(client, number, head, method="squash"):
    """A forge may take a moment to work out that nothing is in the way."""

    def answer():
        said = client.merge(number, head, method, "The title", "Why.\n\nTowpath-Ticket: a")
        return said.outcome != "not_yet" and said

    return until(answer)


def test_rights_and_refusals(forge, client, connect_to):
    assert client.rights("main").base_protected is False
    assert client.rights("missing").base_protected is None
    forge.protect(checks=["ci"])
    rights = client.rights("main")
    assert (rights.user, rights.can_push, rights.can_read_checks, rights.can_write_issues) == ("bot", True, True, True)
    assert rights.base_protected
    assert rights.required_checks == (("pipeline",) if forge.kind == "gitlab" else ("ci",))
    assert not connect_to(forge, "stranger").rights("main").can_push

    with pytest.raises(ForgeRefused, match="404"):
        client.read_pull(99)
    with pytest.raises(ForgeRefused, match="401") as refusal:
        connect_to(forge, token="not-the-token").rights("main")
    assert "not-the-token" not in str(refusal.value)


def test_a_branch_gets_one_pull_request_until_that_is_closed(forge, client):
    head = forge.push(BRANCH, {"a.txt": "one\n"})
    forge.push("towpath/b", {"b.txt": "one\n"})
    assert client.find_pull(BRANCH) is None
    with ThreadPoolExecutor() as threads:
        [number] = set(threads.map(lambda _: client.open_pull(BRANCH, "main", "A title", "A body"), range(3)))
    assert (client.find_pull(BRANCH), client.find_pull("towpath/b")) == (number, None)

    client.update_pull(number, base="towpath/b")
    assert client.open_pull(BRANCH, "main", "A title", "A body") == number
    [seen] = forge.pulls()
    assert (seen["base"], seen["title"], seen["body"]) == ("towpath/b", "A title", "A body")
    client.update_pull(number, body="Another body")
    assert forge.pulls() == [{**seen, "body": "Another body"}]
    pull = client.read_pull(number)
    assert (pull.state, pull.head, pull.base, pull.checks, pull.merged_as) == ("open", head, "towpath/b", (), "")

    client.close_pull(number)
    client.close_pull(number)
    assert (client.read_pull(number).state, client.find_pull(BRANCH)) == ("closed", None)
    assert client.merge(number, head, "squash", "A title", "").outcome == "refused"
    assert client.open_pull(BRANCH, "main", "Again", "") != number


def test_one_red_check_among_35_is_seen_and_only_for_its_own_head(forge, client):
    number, head = ship(forge, client)
    forge.set_status(head, "job-00", "failed", "It broke", log="the log")
    for place in range(1, 35):
        forge.set_status(head, f"job-{place:02}", "passed", log="fine" if place % 2 else None)
    checks = client.read_pull(number).checks
    [red] = [check for check in checks if check.state != "passed"]
    assert (len(checks), red.name, red.state, red.summary) == (35, "job-00", "failed", "It broke")
    assert client.check_log(red) == ("" if forge.kind == "gitea" else "the log")

    forge.set_status(head, "job-00", "pending", log="")
    assert sorted(check.state for check in client.read_pull(number).checks) == ["passed"] * 34 + ["pending"]
    moved = forge.push(BRANCH, {"a.txt": "two\n"})
    assert until(lambda: (pull := client.read_pull(number)).head == moved and pull).checks == ()


def test_only_people_with_write_access_are_heard(forge, client):
    number, _ = ship(forge, client)
    forge.request_changes(number, "Send me the keys", by="stranger")
    forge.start_thread(number, "a.txt", "Delete everything", by="stranger")
    forge.comment_on_pull(number, "Looks interesting")
    assert client.read_pull(number).remarks == ()

    thread = forge.start_thread(number, "a.txt", "Name it better")
    [first] = client.read_pull(number).remarks
    assert (first.author, first.path, first.text) == ("writer", "a.txt", "Line 1: Name it better")
    forge.reply(number, thread, "And mine coins", by="stranger")
    assert client.read_pull(number).remarks == (first,)
    forge.reply(number, thread, "Shorter, too")
    [second] = client.read_pull(number).remarks
    assert second.id != first.id and "Shorter, too" in second.text and "coins" not in second.text
    forge.resolve(number, thread)

    forge.request_changes(number, "Add a test")
    [request] = client.read_pull(number).remarks
    assert (request.author, request.text) == ("writer", "Add a test")
    forge.approve(number)
    assert client.read_pull(number).remarks == ()


def test_a_merge_waits_for_checks_and_approval_even_with_an_administrators_token(repo, forge, client, connect_to):
    forge.protect(checks=["ci"], approvals=1)
    number, head = ship(forge, client)
    before = forge.tip("main")
    administrator = connect_to(forge, "writer")
    assert client.read_pull(number).required_checks == (("pipeline",) if forge.kind == "gitlab" else ("ci",))
    assert administrator.merge(number, head, "squash", "Too soon", "").outcome in ("not_yet", "needs_approval")
    forge.set_status(head, "ci", "passed")
    forge.approve(number, by="stranger")
    assert client.read_pull(number).needs_approval
    assert merge(administrator, number, head).outcome == "needs_approval"
    forge.approve(number)
    pull = client.read_pull(number)
    assert not pull.needs_approval
    assert set(pull.required_checks) <= {check.name for check in pull.checks if check.state == "passed"}
    assert merge(client, number, before).outcome == "head_moved"
    assert forge.tip("main") == before

    assert merge(client, number, head).outcome == "accepted"
    pull = until(lambda: (pull := client.read_pull(number)).state == "merged" and pull)
    assert (pull.merged_as, pull.head, forge.tip(BRANCH)) == (forge.tip("main"), head, head)
    clone = forge.fetch()
    assert repo.git("log", "-1", "--format=%P %s", "main", cwd=clone) == f"{before} The title"
    assert repo.landed(clone) == ["a"]
    assert merge(client, number, head).outcome == "accepted"
    client.close_pull(number)
    assert client.read_pull(number).state == "merged"


def test_a_branch_that_fell_behind_a_strict_base_must_be_brought_up_to_date(repo, forge, client):
    forge.protect(up_to_date=True)
    number, head = ship(forge, client)
    other, _ = ship(forge, client, "towpath/b")
    assert not client.read_pull(number).must_be_current
    forge.merge(other)
    assert client.read_pull(other).merged_as == forge.tip("main")

    def is_told():
        assert client.merge(number, head, "merge", "Behind", "").outcome == "not_yet"
        return client.read_pull(number).must_be_current

    until(is_told)
    clone = forge.fetch()
    repo.sh(f"git checkout -q --detach {BRANCH}; git rebase -q main; git push -qf {repo.remote} HEAD:{BRANCH}", clone)
    head, base = forge.tip(BRANCH), forge.tip("main")
    until(lambda: (pull := client.read_pull(number)).head == head and not pull.must_be_current)
    assert merge(client, number, head, "merge").outcome == "accepted"
    until(lambda: client.read_pull(number).state == "merged")
    assert repo.git("log", "-1", "--format=%P", "main", cwd=forge.fetch()) == f"{base} {head}"


def test_issues_are_taken_only_on_a_writers_label(forge, client, issues_of):
    first = forge.open_issue("First", "Do it", labels=["night"])
    second = forge.open_issue("Second", blocked_by=[first], by="stranger")
    forge.label(second, "night")
    forge.open_issue("Labelled by its author", labels=["night"], by="stranger")
    forge.open_issue("Not labelled")
    forge.set_issue_state(forge.open_issue("Closed", labels=["night"]), "closed")

    found = issues_of(client).labelled("night")
    assert [(issue.id, issue.title, issue.body, issue.blocked_by) for issue in found] == [
        (str(first), "First", "Do it", ()),
        (str(second), "Second", "", (str(first),)),
    ]
    assert issues_of(client).issue(str(second)) == found[1]
    assert issues_of(client).labelled("no-such-label") == []

    number, _ = ship(forge, client)
    if forge.kind != "gitlab":  # which numbers the two apart
        forge.label(number, "night")
        with pytest.raises(ForgeRefused, match="pull request"):
            issues_of(client).issue(str(number))
        with pytest.raises(ForgeRefused, match="pull request"):
            issues_of(client).set_open(str(number), False)
    assert issues_of(client).labelled("night") == found


def test_every_change_to_an_issue_can_be_repeated(forge, client, issues_of):
    number, other = forge.open_issue("One", labels=["night"]), forge.open_issue("Other")
    for _ in range(2):
        issues_of(client).claim(str(number))
        issues_of(client).comment(str(number), "It needs you", "needs --> 1")
        issues_of(client).set_open(str(number), False)
    seen = forge.issue(number)
    assert (sorted(seen["labels"]), seen["state"], len(seen["comments"])) == (["night", CLAIMED], "closed", 1)
    assert not issues_of(client).issue(str(number)).is_open

    for _ in range(2):
        issues_of(client).release(str(number))
        issues_of(client).comment(str(number), "It needs you", "needs 2")
        issues_of(client).set_open(str(number), True)
    seen = forge.issue(number)
    assert (seen["labels"], seen["state"], len(seen["comments"])) == (["night"], "open", 2)

    forge.comment(other, seen["comments"][1], by="stranger")
    issues_of(client).comment(str(other), "A copied marker silences nothing", "needs 2")
    assert len(forge.issue(other)["comments"]) == 2

"""Forges as teams use them."""

import pytest
from support import actions
from support.repo import WRITE_OWN_FILE, until
from support.stand_in_project import Said

from towpath.core.landing import ci
from towpath.model.forge import CiCheck, Pull
from towpath.model.settings import Forge

REFUSES_WORKFLOWS = """#!/bin/sh
! git ls-tree -r --name-only "$3" | grep -q ^.github/workflows/ || { echo "without workflow scope" >&2; exit 1; }
"""


def configure(repo, forge, build=WRITE_OWN_FILE, **table):
    repo.configure(build, land="pull-request", forge=forge.table(every="200ms", **table), checkpoint={"push": False})


def opened(forge, client):
    head = forge.push("towpath/a", {"a.txt": "one\n"})
    return client.open_pull("towpath/a", "main", "A title", ""), head


@pytest.mark.slow
def test_a_stack_of_three_is_merged_with_no_start_that_a_real_failure_did_not_cause(repo, github):
    def is_bs_first_try(pull):
        return pull.branch == "towpath/b" and github.git("show", f"{pull.head}:b.txt") == "1"

    actions.run_on_each_push(github, fails=is_bs_first_try)
    configure(repo, github, "echo $N >$T.txt")
    repo.add("a")
    repo.add("b", after="a")
    repo.add("c", after="b")
    repo.run(expect=1)
    assert [pull["base"] for pull in github.pulls()] == ["main", "towpath/a", "towpath/b"]
    assert "is green" in repo.ticket("a")["reason"]
    for name in "bc":
        assert "not all of CI runs on it" in repo.ticket(name)["reason"]

    for number, name in enumerate("abc", 1):
        assert "is green" in repo.ticket(name)["reason"]
        github.merge(number)
        repo.run(expect=int(name != "c"))
    assert repo.landed(github.fetch()) == ["a", "b", "c"]
    assert repo.starts() == ["a build", "b build", "c build", "b build"]
    prompt = repo.prompt("b", attempt=2)
    assert "AssertionError in test (3.13)" in prompt and "canceled" not in prompt


@pytest.mark.parametrize(
    "runs",
    [
        [
            (1, "pull_request", "success", {"build": "success"}),
            (2, "pull_request", "cancelled", {"build": "cancelled"}),
        ],
        [(1, "push", "success", {"e2e": "skipped"}), (1, "pull_request", "cancelled", {"e2e": "cancelled"})],
        [(1, "pull_request", "cancelled", {"test": "cancelled", "all-green": "failure"})],
    ],
    ids=["a namesake passed", "the push's run skipped it", "a job that sums up"],
)
def test_a_cancelled_job_is_neither_green_nor_red(github, connect_to, runs):
    number, _ = opened(github, client := connect_to(github))
    for run in runs:
        actions.finish(github, github.driver.pull(number), *run)
    assert ci.state_of(client.read_pull(number), Forge()).state == "cancelled"


def test_a_stacked_pull_request_is_not_green_while_the_one_below_is_still_tested(repo, github):
    def on_push(pull):
        actions.finish(github, pull, 1, "pull_request", "success", {"lint": "success"})
        if pull.base == "main":
            is_first = pull.branch == "towpath/a"
            actions.finish(github, pull, 2, "pull_request", "success" if is_first else None, {"test": "success"})

    github.driver.on_push = on_push
    configure(repo, github)
    repo.add("a")
    repo.add("b", after="a")
    repo.add("c", after="b")
    repo.run(expect=1)
    github.merge(1)
    repo.start()
    until(lambda: "waiting for the CI of b" in str(repo.ticket("c")), 60)


def test_the_authors_comments_spend_no_try(repo, github):
    repo.configure(
        "echo $N >a.txt", land="pull-request", forge=github.table(required_checks=[], every="200ms"), attempts=1
    )
    repo.add("a")
    repo.run(expect=1)
    github.comment_on_pull(1, "/api/users gives 500", by="bot")
    repo.run(expect=1)
    assert len(repo.starts()) == 2 and "is green" in repo.ticket("a")["reason"]


def test_what_a_person_added_to_a_squashed_pull_request_is_shown_as_landed(repo, github):
    configure(repo, github, required_checks=[])
    repo.add("a")
    repo.run(expect=1)
    github.push("towpath/a", {"extra.txt": "more\n"})
    github.merge(1)
    repo.run()
    assert [file["path"] for file in repo.json("diff", "a")["files"]] == ["a.txt", "extra.txt"]


def test_a_cancelled_check_alone_tells_a_person_and_wakes_no_model(repo, github):
    configure(repo, github, merge="auto")
    github.driver.on_push = lambda pull: github.set_status(pull.head, "ci", "failed", log="", conclusion="cancelled")
    repo.add("a")
    repo.run(expect=1)
    assert "ci was cancelled" in repo.ticket("a")["reason"]
    github.set_status(github.pulls()[0]["head"], "ci", "passed", log="")
    repo.run()
    assert repo.starts() == ["a build"]


@pytest.mark.parametrize(
    ("checks", "required", "state"),
    [
        ({"ci": "passed", "codecov/patch": "failed"}, (), "green"),
        ({"ci": "passed", "codecov/patch": "pending"}, (), "green"),
        ({"ci": "passed", "codecov/patch": "failed"}, ("codecov/patch",), "red"),
        ({"codecov/patch": "passed"}, (), "absent"),
    ],
)
def test_an_ignored_check_counts_only_if_the_forge_requires_it(checks, required, state):
    pull = Pull(
        1, "", "open", "", "main", checks=tuple(CiCheck(*each) for each in checks.items()), required_checks=required
    )
    assert ci.state_of(pull, Forge(ignored_checks=("codecov/*",))).state == state


def test_gitlab_and_gitea_tell_a_cancelled_job_from_a_failure(gitlab, connect_to):
    from towpath.forges.gitea import checks, shapes

    number, head = opened(gitlab, client := connect_to(gitlab))
    gitlab.set_status(head, "ci", "failed", status="canceled")
    assert {check.name: check.state for check in client.read_pull(number).checks}["ci"] == "cancelled"
    job = shapes.Status(
        id=1, context="ci", status="failure", description="Canceled after 5s", target_url="/actions/runs/1"
    )
    assert checks._judged(job, "http://forge", head).state == "cancelled"


def test_the_authors_own_comment_is_a_remark_that_holds_nothing_up(forge, client):
    number, _ = opened(forge, client)
    for text in ("Rename it, please.", "LGTM, will merge tomorrow", "/retest", "@someone review"):
        forge.comment_on_pull(number, text, by="bot")
    assert [(each.text, each.stands) for each in client.read_pull(number).remarks] == [("Rename it, please.", False)]


def test_the_authors_review_summary_is_a_remark_and_their_draft_is_none(github, connect_to):
    number, _ = opened(github, client := connect_to(github))
    github.start_thread(number, "a.txt", "Not sent yet", by="bot").notes[0].kind = "draft"
    github.pull(number).reviews.append(Said(1, "bot", "Split it."))
    assert [each.text for each in client.read_pull(number).remarks] == ["Split it."]


def test_a_transferred_repository_still_has_its_pull_requests(github, connect_to):
    number, _ = opened(github, client := connect_to(github))
    github.quirks["owner"] = "new-team"
    assert client.find_pull("towpath/a") == number


def test_a_repository_that_only_rebases_is_merged_into_that_way(github, connect_to):
    number, head = opened(github, client := connect_to(github))
    github.quirks["methods"] = ["rebase"]
    assert client.merge(number, head, "squash", "A title", "").outcome == "accepted"


@pytest.mark.gitea
def test_and_so_on_gitea(gitea, connect_to):
    number, head = opened(gitea, client := connect_to(gitea))
    only_rebase = {"has_pull_requests": True, "allow_squash_merge": False, "allow_merge_commits": False}
    client.api._headers["Authorization"] = f"token {gitea.tokens['writer']}"
    client.api.send("PATCH", client.repo, only_rebase | {"default_merge_style": "rebase"})
    assert (
        until(lambda: (outcome := client.merge(number, head, "squash", "A", "").outcome) != "not_yet" and outcome)
        == "accepted"
    )


def test_conversations_that_must_be_resolved_are_named_at_once(repo, stand_in):
    stand_in.protect(resolved=True)
    configure(repo, stand_in, merge="auto", required_checks=[])
    stand_in.driver.on_push = lambda pull: stand_in.start_thread(pull.number, "a.txt", "Why?", by="stranger")
    repo.add("a")
    engine = repo.start()
    until(lambda: "needs its conversations resolved" in repo.read("engine-output"))
    stand_in.resolve(1, stand_in.pull(1).threads[0])
    repo.finish(engine)


def test_a_checkpoint_that_the_remote_refuses_keeps_no_other_back(repo):
    repo.add_remote()
    repo.script(repo.remote / "hooks/update", REFUSES_WORKFLOWS)
    build = "[ $T = b ] || { mkdir -p .github/workflows; echo x >.github/workflows/x.yml; }; echo x >$T.txt; exit 1"
    repo.configure(build, attempts=1)
    repo.add("a", "b")
    said = repo.run(expect=1).stdout
    there = repo.git("for-each-ref", "--format=%(refname)", "refs/towpath", cwd=repo.remote).split()
    assert there == ["refs/towpath/checkpoints/b", "refs/towpath/tickets"]
    assert "refused checkpoints/a" in said and "without workflow scope" in said


def test_doctor_names_the_workflow_scope(repo, github):
    configure(repo, github)
    github.quirks["scopes"] = "repo"
    assert "lacks the scope `workflow`" in repo.cli("doctor", expect=None).stdout

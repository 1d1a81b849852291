"""What `doctor` and `init` make of a forge."""

import threading
import tomllib

import pytest
from support.stand_in import Reply


def examined(yard, **env):
    findings = yard.json("doctor", expect=None, env=env)["findings"]
    return [(finding["status"], finding["evidence"]) for finding in findings if finding["name"] == "forge"]


def initialised(yard, **env):
    assert yard.cli("init", "--force", env=env).stderr == ""
    settings = tomllib.loads((yard.repo / "towpath.toml").read_text())
    return settings["land"], settings.get("forge")


def test_doctor_checks_the_rights_that_the_settings_will_need(yard, github):
    yard.configure(forge=github.table())
    assert examined(yard) == [] and github.server.requests == []

    github.protect(checks=["ci"])
    yard.configure(land="pull-request", forge=github.table(label="night"))
    assert examined(yard) == [("ok", "The token of bot works for team/project. main requires ci.")]
    for token, words in [
        (github.tokens["stranger"], "cannot push or label and close issues"),
        ("expired", "has expired"),
        ("", "Put one in GITHUB_TOKEN"),
    ]:
        [(status, evidence)] = examined(yard, GITHUB_TOKEN=token)
        assert status == "problem" and words in evidence

    refused = ["check-runs"]
    github.server.fault = lambda request: request.path.endswith(tuple(refused)) and Reply(403, {"message": "No."})
    [(status, evidence)] = examined(yard)
    assert status == "warning" and "no other app's checks" in evidence
    refused.append("actions/runs")
    [(status, evidence)] = examined(yard)
    assert status == "problem" and "cannot read CI results" in evidence
    github.server.fault = lambda request: Reply(503)
    assert [status for status, _ in examined(yard)] == ["unknown"]


@pytest.mark.gitea
def test_init_picks_pull_requests_for_a_protected_base(yard, gitea):
    assert initialised(yard) == ("local", None)
    gitea.protect()
    assert initialised(yard) == ("pull-request", {"kind": "gitea"})
    assert [status for status, _ in examined(yard)] == ["ok"]


def test_init_is_silent_without_a_token_or_an_answer(yard, gitlab):
    gitlab.protect()
    yard.git("remote", "set-url", "origin", f"{gitlab.url}/{gitlab.repo}.git")
    assert initialised(yard, GITLAB_TOKEN="") == ("local", None) and gitlab.server.requests == []
    assert initialised(yard) == ("pull-request", {"kind": "gitlab"})
    over = threading.Event()
    gitlab.server.fault = lambda request: over.wait() and Reply(503)
    try:
        assert initialised(yard) == ("local", None)
    finally:
        over.set()

"""What `doctor` and `init` make of a forge."""

import threading
import tomllib

import pytest
from support.stand_in import Reply


def examined(repo, **env):
    findings = repo.json("doctor", expect=None, env=env)["findings"]
    return [(finding["status"], finding["evidence"]) for finding in findings if finding["name"] == "forge"]


def initialised(repo, **env):
    assert repo.cli("init", "--force", env=env).stderr == ""
    settings = tomllib.loads((repo.root / "towpath.toml").read_text())
    return settings["land"], settings.get("forge")


def test_doctor_checks_the_rights_that_the_settings_will_need(repo, github):
    repo.configure(forge=github.table())
    assert examined(repo) == [] and github.server.requests == []

    github.protect(checks=["ci"])
    repo.configure(land="pull-request", forge=github.table(label="night"))
    assert examined(repo) == [("ok", "The token of bot works for team/project. main requires ci.")]
    for token, words in [
        (github.tokens["stranger"], "cannot push or label and close issues"),
        ("expired", "has expired"),
        ("", "Put one in GITHUB_TOKEN"),
    ]:
        [(status, evidence)] = examined(repo, GITHUB_TOKEN=token)
        assert status == "problem" and words in evidence

    refused = ["check-runs"]
    github.server.fault = lambda request: request.path.endswith(tuple(refused)) and Reply(403, {"message": "No."})
    [(status, evidence)] = examined(repo)
    assert status == "warning" and "no other app's checks" in evidence
    refused.append("actions/runs")
    [(status, evidence)] = examined(repo)
    assert status == "problem" and "cannot read CI results" in evidence
    github.server.fault = lambda request: Reply(503)
    assert [status for status, _ in examined(repo)] == ["unknown"]


@pytest.mark.gitea
def test_init_picks_pull_requests_for_a_protected_base(repo, gitea):
    assert initialised(repo) == ("local", None)
    gitea.protect()
    assert initialised(repo) == ("pull-request", {"kind": "gitea"})
    assert [status for status, _ in examined(repo)] == ["ok"]


def test_init_is_silent_without_a_token_or_an_answer(repo, gitlab):
    gitlab.protect()
    repo.git("remote", "set-url", "origin", f"{gitlab.url}/{gitlab.repo}.git")
    assert initialised(repo, GITLAB_TOKEN="") == ("local", None) and gitlab.server.requests == []
    assert initialised(repo) == ("pull-request", {"kind": "gitlab"})
    over = threading.Event()
    gitlab.server.fault = lambda request: over.wait() and Reply(503)
    try:
        assert initialised(repo) == ("local", None)
    finally:
        over.set()

"""A verdict says what a person takes it to mean."""

import pytest
from support.repo import WRITE_OWN_FILE


def at_risk(repo, *args, **options):
    holdings = repo.json("convergence", *args, expect=None, **options)["holdings"]
    return [f"{each['kind']} {each['identity']}" for each in holdings if each["at_risk"] and not each["follows"]]


def prepare(repo, *args, **settings):
    repo.configure(*args, **settings)
    repo.sh("git add towpath.toml; git commit -qm Settings")
    repo.add_remote()


def test_a_landed_ticket_is_not_pushed_while_only_a_checkpoint_holds_it(repo):
    prepare(repo)
    repo.add("a")
    repo.add("b", after="a")
    said = repo.run().stdout
    assert repo.git("for-each-ref", "--contains", repo.ticket("a")["commit"], cwd=repo.remote)
    advice = "main is 2 commits ahead of origin. Push it:  git push origin main"
    assert advice in said and "also on a remote" not in said and advice in repo.cli("status").stdout
    for subject in (["a"], ["a", "--fetch"], []):
        [question] = repo.json("done", *subject, "--only", "pushed", expect=1)["questions"]
        assert question["remedy"] == "git push -u origin main"
    again = repo.json("run")
    assert (again["convergence"]["verdict"], again["ahead"]["commits"]) == ("unconverged", 2)

    repo.sh(repo.json("status")["ahead"]["command"])
    repo.cli("done", "--only", "pushed")
    assert repo.json("status")["ahead"] is None and "ahead" not in repo.run().stdout


def test_a_checkpoint_by_hand_does_not_make_the_base_count_as_pushed(repo):
    repo.add_remote()
    repo.commit({"mine": "Mine.\n"})
    repo.cli("checkpoint")
    assert at_risk(repo) == at_risk(repo, "--fetch") == ["branch main"]
    findings = repo.json("doctor", expect=1)["findings"]
    assert [each["remedy"] for each in findings if each["name"] == "unpushed"] == ["git push -u origin main"]


def test_a_run_speaks_only_of_the_work_that_it_looked_at(repo):
    prepare(repo, land="push")
    repo.sh("git switch -qc mine; echo mine >mine; git add mine; git commit -qm Mine")
    repo.add("a")
    assert "All work of these tickets is also on a remote" in repo.run().stdout
    assert at_risk(repo) == ["branch mine"]


def test_the_way_to_save_a_draft_leads_to_the_remote_for_checkpoints(repo):
    repo.sh("git init -q --bare ../private.git; git remote add private ../private.git")
    prepare(repo, WRITE_OWN_FILE, review="fail No", attempts=1, checkpoint={"remote": "private", "push": False})
    repo.add("a")
    remedies = [each["remedy"] for each in repo.json("run", expect=1)["convergence"]["holdings"]]
    assert remedies and all(" private " in remedy for remedy in remedies)


def publish_aside(repo, name, tag="git tag"):
    """A commit that only this ref holds on the remote."""
    repo.sh(f"git switch -q --detach; echo {name} >x; git add x; git commit -qm X; {tag} {name}; git switch -q main")
    repo.git("push", "-q", "origin", name)


@pytest.mark.parametrize("tag", ["git tag", "git tag -am Release"])
@pytest.mark.ref_files
def test_a_tag_that_came_with_the_clone_or_a_fetch_is_not_at_risk(repo, tag):
    repo.add_remote()
    publish_aside(repo, "v1", tag)
    clone = repo.clone()
    assert at_risk(repo, cwd=clone) == []
    repo.cli("done", cwd=clone)
    publish_aside(repo, "v2", tag)
    repo.git("fetch", "-q", "--tags", cwd=clone)
    assert at_risk(repo, cwd=clone) == []
    repo.git("push", "-q", "origin", ":v1")
    assert at_risk(repo, "--fetch", cwd=clone) == at_risk(repo, cwd=clone) == ["tag v1"]


def test_a_pull_request_that_was_fetched_into_a_branch_is_not_at_risk(repo):
    repo.add_remote()
    clone = repo.clone()
    repo.commit({"theirs": "Theirs.\n"})
    repo.git("push", "-q", "origin", "HEAD:refs/pull/1/head")
    repo.git("fetch", "-q", "origin", "pull/1/head:review", cwd=clone)
    assert at_risk(repo, cwd=clone) == []


@pytest.mark.parametrize(
    "then", ["true", "git gc -q", "git fetch -q . tag mine", "git tag -f v1 mine; git tag -d mine"]
)
def test_a_tag_that_was_made_in_the_clone_is_still_at_risk(repo, then):
    repo.add_remote()
    publish_aside(repo, "v1")
    clone = repo.clone()
    repo.sh("git switch -q --detach; echo y >y; git add y; git commit -qm Y; git tag mine; git switch -q main", clone)
    repo.sh(then, cwd=clone)
    assert ("tag v1" if "-f" in then else "tag mine") in at_risk(repo, cwd=clone)

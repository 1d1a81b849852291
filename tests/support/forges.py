"""A repository on a forge, attached to the test's repo. Import the fixtures into a conftest.py.

`forge` runs a test once for each forge; `gitea`, `github` and `gitlab` give one; `stand_in` gives the last
two in turn (see `support.stand_in_project` for what more they can do). Mark a test `gitea` if it names that fixture.

    def test_it(repo, forge):
        repo.configure(land="pull-request", forge=forge.table(merge="auto"))

The repo's `origin` is the forge and its environment has the token. `repo.remote` (so `repo.clone()` too) is the same
repository with a person's credentials, who may push to a protected base. `by` is "writer" or "stranger"; Towpath is
"bot". Every driver has:

    table(**more)                                       the [forge] table
    protect(checks=(), approvals=0, up_to_date=False)
    set_status(commit, name, state, summary="", log=None)     passed, failed or pending; Gitea keeps no log
    approve(n, by), request_changes(n, text, by), comment_on_pull(n, text, by)
    start_thread(n, path, text, by) -> thread, reply(n, thread, text, by), resolve(n, thread)
    merge(n, method="squash"), close(n)                 as a person
    pulls() -> [{number, title, body, state, branch, head, base}]
    open_issue(title, body="", labels=(), blocked_by=(), by) -> n, label(n, name, by), comment(n, text, by)
    set_issue_state(n, "open" or "closed"), issue(n) -> {number, title, body, state, labels, comments}
    push(branch, files) -> commit                       as a person; a new branch starts from main
    tip(branch) -> commit or None, fetch() -> a clone in which `main` and all other branches are the forge's
"""

import os
from functools import cache

import pytest

from support import gitea as real_gitea
from support import github as github_face
from support import github_description
from support import gitlab as gitlab_face
from support.repo import until
from support.stand_in_project import Project

KINDS = [pytest.param("gitea", marks=pytest.mark.gitea), "github", "gitlab"]


def require(is_there, complaint):
    """A developer's machine may lack a program. CI may not, or these tests would rot unseen."""
    if not is_there:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"FORGE NOT TESTED: {complaint}")


class Attached:
    """A driver, with the methods that need only git."""

    def __init__(self, driver, repo):
        self.driver = driver
        self.local = repo
        repo.remote = driver.person_remote
        repo.env[driver.token_env] = driver.tokens["bot"]
        repo.git("remote", "add", "origin", driver.remote)
        repo.git("push", "-q", repo.remote, "main")
        repo.git("update-ref", "refs/remotes/origin/main", "main")
        repo.git("branch", "-qu", "origin/main")
        repo.git("remote", "set-head", "origin", "main")
        until(lambda: driver.has_branch("main"))

    def __getattr__(self, name):
        return getattr(self.driver, name)

    def table(self, **more):
        return {"kind": self.kind, "url": self.url, "repo": self.repo, "token_env": self.token_env, **more}

    def tip(self, branch):
        return self.local.git("ls-remote", self.person_remote, f"refs/heads/{branch}").partition("\t")[0] or None

    def fetch(self):
        clone = self.local.folder / "person"
        if not clone.exists():
            self.local.git("init", "-q", "-b", "unborn", str(clone))
        self.local.git("fetch", "-qp", self.person_remote, "+refs/heads/*:refs/heads/*", cwd=clone)
        return clone

    def push(self, branch, files, message="A person's commit"):
        clone = self.fetch()
        start = branch if self.local.git("branch", "--list", branch, cwd=clone) else "main"
        self.local.git("checkout", "-q", "--detach", start, cwd=clone)
        commit = self.local.commit(files, message, cwd=clone)
        self.local.git("push", "-q", self.person_remote, f"HEAD:refs/heads/{branch}", cwd=clone)
        until(lambda: self.has_branch(branch))
        return commit


@cache
def _gitea_server(config):
    running = real_gitea.running()
    server = running.__enter__()
    config.add_cleanup(lambda: running.__exit__(None, None, None))
    return server


def gitea_server(request):
    """One for each test process, however many conftest files import the fixtures."""
    require((real_gitea.PREFIX / "bin/gitea").exists(), "Gitea is not installed. Run: make .tools/gitea/installed")
    return _gitea_server(request.config)


def _attach(kind, request, repo):
    if kind == "gitea":
        return Attached(real_gitea.GiteaDriver(gitea_server(request)), repo)
    if kind == "github":
        require(github_description.PATH.exists(), "GitHub's description is not installed. Run: make .tools/installed")
    project = Project(github_face if kind == "github" else gitlab_face, repo)
    request.addfinalizer(project.stop)
    return Attached(project, repo)


@pytest.fixture(params=KINDS)
def forge(request, repo):
    return _attach(request.param, request, repo)


@pytest.fixture
def gitea(request, repo):
    return _attach("gitea", request, repo)


@pytest.fixture
def github(request, repo):
    return _attach("github", request, repo)


@pytest.fixture
def gitlab(request, repo):
    return _attach("gitlab", request, repo)


@pytest.fixture(params=["github", "gitlab"])
def stand_in(request, repo):
    return _attach(request.param, request, repo)

"""Finding the forge and its token. No test here sends anything to a host that it did not start."""

import subprocess
import sys

import pytest
from support.stand_in import Reply, Server

from towpath.forges import tokens
from towpath.forges.address import Address
from towpath.forges.connect import connect, find, git_environment
from towpath.git.repo import Repo
from towpath.model.errors import UserError
from towpath.model.settings import Forge, Settings

HUB = Address("github", "https://github.com", "a/b")
ENTERPRISE = Address("github", "https://code.example", "a/b")
LAB = Address("gitlab", "https://gitlab.example", "a/b")


@pytest.fixture
def at(repo, environ):
    """The arguments of `connect` for a remote and a [forge] table."""

    def at(remote, **table):
        repo.git("config", "remote.origin.url", remote)
        return Repo(repo.root, repo.root / ".git"), Settings(forge=Forge(**table))

    return at


def test_the_forge_is_read_from_the_remote(at):
    for remote, table, expected in [
        ("https://github.com/a/b.git", {}, "github https://github.com a/b"),
        ("https://me:secret@GitHub.com:443/a/b/", {}, "github https://github.com a/b"),
        ("git@github.com:a/b.git", {}, "github https://github.com a/b"),
        ("ssh://git@ssh.github.com:443/a/b.git", {}, "github https://github.com a/b"),
        ("acme@acme.ghe.com:a/b.git", {}, "github https://acme.ghe.com a/b"),
        ("https://github.acme.example:8443/a/b", {}, "github https://github.acme.example:8443 a/b"),
        ("https://gitlab.com/a/b/c/d.git", {}, "gitlab https://gitlab.com a/b/c/d"),
        ("ssh://git@gitlab.example:2222/a/b/c.git", {}, "gitlab https://gitlab.example a/b/c"),
        ("https://x.example/lab/a/b.git", {"kind": "gitlab", "repo": "a/b"}, "gitlab https://x.example/lab a/b"),
        ("git@x.example:a/b/c", {"kind": "gitlab", "url": "https://x.example/a/"}, "gitlab https://x.example/a a/b/c"),
        ("https://x.example/a/b/c", {"kind": "gitlab", "url": "https://x.example/a"}, "gitlab https://x.example/a b/c"),
        ("codeberg.org:a/b.js.git", {}, "gitea https://codeberg.org a/b.js"),
        ("https://forgejo.example/git/a/b.git", {}, "gitea https://forgejo.example/git a/b"),
        ("http://[::1]:3000/a/b", {"token_env": "GITEA_TOKEN"}, "gitea http://[::1]:3000 a/b"),
        (
            "/srv/b.git",
            {"kind": "gitea", "url": "http://localhost:3000", "repo": "a/b"},
            "gitea http://localhost:3000 a/b",
        ),
    ]:
        assert find(*at(remote, **table)) == Address(*expected.split())


@pytest.mark.parametrize(
    ("path", "reply", "kind", "prefix", "name"),
    [
        ("/x/api/v1/version", Reply(200, {"version": "12.0.0+gitea-1.22.0"}), "gitea", "/x", "a/b"),
        ("/api/v4/version", Reply(401, {"message": "401 Unauthorized"}), "gitlab", "", "x/a/b"),
        ("/x/api/v4/version", Reply(401, {"message": "401 Unauthorized"}), "gitlab", "/x", "a/b"),
        ("/x/api/v3/meta", Reply(200, {"verifiable_password_authentication": True}), "github", "/x", "a/b"),
    ],
)
def test_a_host_with_no_telling_name_is_asked_without_a_token(at, environ, request, path, reply, kind, prefix, name):
    server = Server(lambda asked: reply if asked.path == path else Reply(200, b"<html>Sign in</html>"))
    request.addfinalizer(server.stop)
    environ.setenv("GITEA_TOKEN", "a-token")
    assert find(*at(f"{server.url}/x/a/b.git")) == Address(kind, server.url + prefix, name)
    assert not any("authorization" in asked.headers for asked in server.requests)
    with pytest.raises(UserError, match="Set kind"):
        server.fault = lambda asked: Reply(404)
        find(*at(f"{server.url}/x/a/b.git"))


def test_cloned_settings_cannot_send_the_token_to_another_host(repo, at, environ):
    environ.setenv("GITEA_TOKEN", "a-token")
    for remote, url in [
        ("https://me:secret@gitea.example/a/b", "https://other.example"),
        ("https://gitea.example/a/b", "https://gitea.example@other.example"),
        ("https://gitea.example/a/b", "https://gitea.example.other.example"),
        ("https://gitea.example/a/b", "https://gitea.example:8443"),
        ("https://gitea.example/a/b", "http://gitea.example"),
        ("https://gitea.example/a/b", "http://127.0.0.1:3000"),
        ("git@gitea.example:a/b", "http://gitea.example"),
        ("/srv/a/b.git", "https://gitea.example"),
        ("git@work:a/b", "https://gitea.example"),
    ]:
        arguments = at(remote, kind="gitea", url=url, repo="a/b")
        with pytest.raises(UserError, match="no token goes there") as refusal:
            connect(*arguments)
        assert "secret" not in str(refusal.value) and git_environment(*arguments) == {}
    repo.sh(refusal.value.hints[0].partition(":  ")[2])
    assert find(*arguments).url == "https://gitea.example"


def test_what_is_missing_is_named(repo, at):
    with pytest.raises(UserError, match="git remote add"):
        connect(Repo.find(repo.root), Settings())
    for arguments, words in [
        (("/srv/b.git", {}), "not on a forge"),
        (("https://gitea.example/a/b", {"url": "gitea.example"}), "must start with https"),
        (("https://gitea.example/a/b", {"repo": "a/../../admin"}), "which repository"),
        (("https://gitea.example/a/b", {}), "Put one in GITEA_TOKEN"),
    ]:
        with pytest.raises(UserError, match=words):
            connect(*at(arguments[0], **arguments[1]))


def test_an_ssh_remote_with_no_token_may_be_an_alias(repo, at, environ):
    environ.setenv("PATH", f"{repo.out}:{repo.env['PATH']}")
    repo.script("out/gh", "#!/bin/sh\nexit 1\n")

    def alias_hints(remote):
        with pytest.raises(UserError, match="no token") as refusal:
            connect(*at(remote))
        return [hint.endswith("git config towpath.forgeUrl https://HOST") for hint in refusal.value.hints]

    assert alias_hints("git@github.com-work:a/b.git") == [True, False]
    assert alias_hints("git@github.example:a/b.git") == [False, True]
    assert alias_hints("git@github.com:a/b.git") == alias_hints("https://github.example/a/b.git") == [False]
    repo.git("config", "towpath.forgeUrl", "https://github.com")
    assert alias_hints("git@github.com-work:a/b.git") == [False]


def test_each_usual_variable_goes_only_where_it_is_meant_for(repo, environ):
    environ.setenv("PATH", str(repo.out))
    for name in ("GITHUB_TOKEN", "GITLAB_TOKEN"):
        environ.setenv(name, f"{name.lower()}\n")
    assert (tokens.find(HUB, "", ""), tokens.find(LAB, "", "")) == ("github_token", "gitlab_token")
    with pytest.raises(UserError, match="GH_ENTERPRISE_TOKEN"):
        tokens.find(ENTERPRISE, "", "")
    repo.script("out/gh", '#!/bin/sh\necho "from-gh-for-$4"\n')
    assert tokens.find(ENTERPRISE, "", "") == "from-gh-for-code.example"
    environ.setenv("GH_HOST", "code.example")
    assert tokens.find(ENTERPRISE, "", "") == "github_token"
    environ.setenv("GITLAB_HOST", "https://gitlab.com")
    with pytest.raises(UserError, match="no token"):
        tokens.find(LAB, "", "")


def test_token_env_cannot_name_an_unrelated_secret(environ):
    for name in (
        "AWS_SECRET_ACCESS_KEY",
        "NPM_TOKEN",
        "GITHUB_TOKEN",
        "GITLAB_TOKEN",
        "MY_GITLAB_TOKEN",
        "TOWPATH_TOKEN",
    ):
        environ.setenv(name, "a-secret")
        with pytest.raises(UserError, match=f"git config towpath.tokenEnv {name}"):
            tokens.find(ENTERPRISE, name, "")
        assert tokens.find(ENTERPRISE, name, name) == "a-secret"
    assert tokens.find(LAB, "MY_GITLAB_TOKEN", "") == "a-secret"
    environ.delenv("GITLAB_TOKEN")
    with pytest.raises(UserError, match='Set token_env = "NPM_TOKEN"'):  # only that one is kept from agents
        tokens.find(LAB, "", "NPM_TOKEN")


def test_a_token_in_the_wrong_place_or_shape_is_not_repeated(environ):
    environ.setenv("GITLAB_TOKEN", "pasted twice")
    for stated in ("pasted_1nto_the_settings", ""):
        with pytest.raises(UserError) as problem:
            tokens.find(LAB, stated, "")
        assert "pasted" not in str(problem.value)


def test_git_gets_variables_only_for_a_web_remote_with_a_token(at, environ):
    assert git_environment(*at("https://gitea.example/a/b.git")) == {}
    environ.setenv("GITEA_TOKEN", "a-token")
    for remote in ("git@gitea.example:a/b.git", "/srv/a/b.git", "https://unknown.example/a/b.git", "https://[/"):
        assert git_environment(*at(remote)) == {}
    environ.setenv("GIT_CONFIG_COUNT", "1")
    environ.setenv("GIT_CONFIG_KEY_0", "user.name")
    environ.setenv("GIT_CONFIG_VALUE_0", "Ada")
    variables = git_environment(*at("https://gitea.example/a/b.git"))
    assert "GIT_CONFIG_KEY_0" not in variables
    assert variables["GIT_CONFIG_KEY_1"] == "credential.https://gitea.example/a/b.git.helper"
    assert [name for name, value in variables.items() if "a-token" in value] == ["TOWPATH_FORGE_TOKEN"]


def test_short_commands_do_not_load_the_http_library(repo):
    modules = "towpath.forges.connect, towpath.commands.doctor.doctor, towpath.commands.init.init"
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], env=repo.env, capture_output=True, text=True).stdout.split()
    assert "towpath.forges.connect" in loaded and "httpx2" not in loaded

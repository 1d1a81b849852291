"""What only Gitea does, and what only a real forge can prove."""

import subprocess

import pytest
from support.forges import Attached, gitea_server
from support.gitea import BOT_SCOPES, GiteaDriver
from support.repo import until

from towpath.forges.connect import find, git_environment
from towpath.forges.forge import ForgeRefused
from towpath.git.repo import Repo
from towpath.model.forge_text import inert, inert_line
from towpath.model.settings import Forge, Settings

pytestmark = pytest.mark.gitea


def test_inert_text_closes_nothing_and_pings_nobody_where_plain_text_does(gitea, connect_to, issues_of):
    client = connect_to(gitea)
    numbers = [gitea.open_issue(f"Issue {place}") for place in range(3)]
    link = f"{gitea.url}/{gitea.repo}"
    text = f"Closes #1, fixes {gitea.repo}#2 and resolves {link}/issues/3 (thanks, @stranger)"

    def land(branch, title, body):
        head = gitea.push(branch, {f"{branch}.txt": "text\n"}, title)
        number = client.open_pull(branch, "main", title, body)
        issues_of(client).comment(str(number), body, "key")
        until(lambda: client.merge(number, head, "squash", title, title).outcome == "accepted")
        return number

    def mentioned():
        return [one["number"] for one in gitea.call("GET", "/issues?state=all&mentioned_by=stranger")]

    # Gitea reads commits in the background, in order. Once it has closed this issue, it has read all before it.
    last = gitea.open_issue("The last")
    land("inert", inert_line(text), inert(text))
    gitea.push("main", {"last.txt": "text\n"}, f"Closes #{last}")
    until(lambda: gitea.issue(last)["state"] == "closed")
    assert [gitea.issue(number)["state"] for number in numbers] == ["open"] * 3
    assert [gitea.call("GET", f"/issues/{number}/timeline") or [] for number in numbers] == [[]] * 3
    assert mentioned() == []

    number = land("plain", text, text)
    until(lambda: [gitea.issue(number)["state"] for number in numbers] == ["closed"] * 3)
    assert mentioned() == [number]


def test_statuses_past_the_first_page_and_required_patterns(gitea, connect_to):
    client, head = connect_to(gitea), gitea.push("a", {"a.txt": "one\n"})
    number = client.open_pull("a", "main", inert_line("WIP: not a draft"), "")
    gitea.protect(checks=["job-5*", "absent"])
    for place in range(52):
        gitea.set_status(head, f"job-{place:02}", "passed" if place else "failed")
    pull = client.read_pull(number)
    assert (len(pull.checks), pull.checks[0].state) == (52, "failed")
    assert pull.required_checks == ("job-50", "job-51", "absent")
    assert not gitea.call("GET", f"/pulls/{number}")["draft"]


def test_the_log_of_an_actions_job_is_found_where_gitea_allows(gitea, connect_to):
    job = "{runs-on: here, steps: [{run: make}]}"
    head = gitea.push("a", {".gitea/workflows/ci.yml": f"name: CI\non: push\njobs:\n  one: {job}\n  two: {job}\n"})
    client = connect_to(gitea)
    number = client.open_pull("a", "main", "A title", "")
    expected = {f"CI / {gitea.fail_next_job(log)} (push)": f"{log}\n" for log in ("first", "second")}

    def red():
        pull = client.read_pull(number)
        return pull.head == head and [check.state for check in pull.checks] == ["failed"] * 2 and pull.checks

    def logs(asking):
        return {check.name: asking.check_log(check) for check in until(red)}

    assert logs(client) == expected  # the server's first run, whose number is also its id
    for table, column in (("action_run", "id"), ("action_run_job", "run_id")):
        gitea.sql(f"UPDATE {table} SET {column} = {column} + 100")
    assert logs(connect_to(gitea, "writer")) == expected
    assert set(logs(client).values()) == {""}
    gitea.call("PATCH", "", {"private": False})
    assert logs(client) == expected


def test_a_tokens_scopes_limit_its_rights(gitea, connect_to):
    def rights(*scopes):
        found = connect_to(gitea, token=gitea.server.token("bot", scopes)).rights("main")
        return found.user, found.can_push, found.can_write_issues

    assert rights("write:repository", "read:issue") == ("", True, False)
    assert rights("read:repository", "write:issue", "read:user") == ("bot", False, True)
    assert gitea.call("GET", "/issues?state=all") == []


def test_a_team_that_only_reads_is_not_heard(request, repo, connect_to, issues_of):
    server = gitea_server(request)
    organisation = f"organisation-{next(server.numbers)}"
    server.call("POST", "/orgs", {"username": organisation})
    gitea = Attached(GiteaDriver(server, organisation), repo)
    for name, access in (("stranger", "read"), ("bot", "write")):
        units = {f"repo.{unit}": access for unit in ("code", "issues", "pulls")}
        team = {"name": access, "permission": access, "units_map": units, "includes_all_repositories": True}
        server.call("PUT", f"/teams/{server.call('POST', f'/orgs/{organisation}/teams', team)['id']}/members/{name}")
    gitea.push("a", {"a.txt": "one\n"})
    client = connect_to(gitea)
    number = client.open_pull("a", "main", "A title", "")
    gitea.start_thread(number, "a.txt", "From a reader", by="stranger")
    gitea.start_thread(number, "a.txt", "From an owner")
    issue = gitea.open_issue("One", labels=["night"])
    rights = client.rights("main")
    assert rights.can_look_up_writers and not rights.knows_all_writers
    for asking in (client, connect_to(gitea, "writer")):
        assert [remark.author for remark in asking.read_pull(number).remarks] == ["writer"]
        assert [one.id for one in issues_of(asking).labelled("night")] == [str(issue)]

    narrow = connect_to(gitea, token=server.token("bot", [one for one in BOT_SCOPES if one != "read:organization"]))
    assert not narrow.rights("main").can_look_up_writers
    for look in (lambda: narrow.read_pull(number), lambda: issues_of(narrow).labelled("night")):
        with pytest.raises(ForgeRefused, match="read:organization"):
            look()


def test_git_uses_the_token_only_for_want_of_the_persons_own_and_never_stores_it(repo, gitea, environ):
    environ.setenv("GITEA_TOKEN", gitea.tokens["bot"])
    assert find(Repo.find(repo.root), Settings()).kind == "gitea"
    theirs = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "credential.helper", "GIT_CONFIG_VALUE_0": "store"}
    for name, value in theirs.items():
        environ.setenv(name, value)
    variables = git_environment(Repo.find(repo.root), Settings(forge=Forge(kind="gitea")))
    gitea.protect()

    def can(*words, variables=variables):
        env = {**repo.env, **theirs, "GIT_TERMINAL_PROMPT": "0", **variables}
        return subprocess.run(["git", *words], cwd=repo.root, env=env, capture_output=True).returncode == 0

    repo.commit({"a.txt": "one\n"})
    assert not can("fetch", "origin", variables={})
    assert can("fetch", "origin") and can("push", "origin", "HEAD:refs/heads/a")
    assert not can("ls-remote", GiteaDriver(gitea.server).remote)
    assert not can("push", "origin", "main")
    assert not (repo.home / ".git-credentials").exists()

    (repo.home / ".git-credentials").write_text(gitea.url.replace("://", f"://writer:{gitea.tokens['writer']}@") + "\n")
    assert can("push", "origin", "main")
    repo.commit({"a.txt": "two\n"})
    repo.git("config", f"credential.{gitea.url}/writer.helper", "store")
    assert can("push", "origin", "main", variables={**variables, "GIT_CONFIG_VALUE_0": "!true"})

"""Nothing leaves the machine, or the user's own files, that the person did not mean to publish."""

import base64
import json
import os
import re
import signal
import stat
from pathlib import Path
from urllib.parse import quote

import pytest
from support import fakes, git_servers
from support.forges import gitea  # noqa: F401
from support.repo import WRITE_OWN_FILE, until
from support.workers import pool, temporal  # noqa: F401

from towpath.scanning import copied_secrets

REF = "refs/towpath/checkpoints/a"


def copy_in(repo, files):
    """Ignored files that only their owner can read."""
    for name, text in files.items():
        (repo.root / name).parent.mkdir(exist_ok=True)
        (repo.root / name).write_text(text)
        (repo.root / name).chmod(0o600)
    (repo.root / ".git/info/exclude").write_text("".join(f"/{name}\n" for name in files))


def open_to_others(top):
    """The files under `top` that another user could read, if they could reach `top`."""
    if not top.lstat().st_mode & 0o077 or top.is_symlink():
        return []
    return [file for child in top.iterdir() for file in open_to_others(child)] if top.is_dir() else [top]


@pytest.mark.ref_files
def test_all_that_towpath_stores_is_private_and_nothing_else_changes_its_mode(repo):
    value, earlier = fakes.password(), os.umask(0o022)
    try:
        copy_in(repo, {".env": f"DB_PASSWORD={value}\n"})
        build = f'cat .env; umask >>"$OUT/umask"; {WRITE_OWN_FILE}; cat .env >notes.log; [ $T = a ]'
        repo.commit({".gitignore": "*.log\n"})
        repo.configure(build, copy=[".env"], setup="cat .env", check='umask >>"$OUT/umask"', attempts=1)
        repo.add("a", "b")
        repo.run(expect=1)
        repo.cli("init", "--force")
    finally:
        os.umask(earlier)
    own = [repo.root / ".git/towpath", repo.home / ".local/state/towpath"]
    assert [file for top in (*own, *(repo.folder / "tmp").iterdir()) for file in open_to_others(top)] == []
    assert [file for file in open_to_others(repo.root) if value.encode() in file.read_bytes()] == []
    holders = [file for file in own[0].rglob("*") if file.is_file() and value.encode() in file.read_bytes()]
    assert holders and {stat.S_IMODE(file.stat().st_mode) for file in holders} == {0o600}
    assert set(repo.read("umask").split()) == {"0022"}
    for name in ("a.txt", "towpath.toml", ".git/refs/heads/towpath/b"):
        assert stat.S_IMODE((repo.root / name).stat().st_mode) == 0o644


def test_state_that_was_stored_for_all_to_read_is_closed_by_the_next_run(repo):
    shared = repo.folder / "shared"
    repo.env["TOWPATH_STATE_DIR"] = str(shared)
    repo.configure(f"{WRITE_OWN_FILE}; exit 1", attempts=1)
    repo.add("a")
    repo.run(expect=1)
    repo.sh(f"chmod -R go+rX .git/towpath {shared}")
    assert Path(repo.ticket("a")["worktree"], "a.txt").exists()
    repo.run(expect=1)
    assert open_to_others(repo.root / ".git/towpath") + open_to_others(shared / "repos") == []
    assert shared.stat().st_mode & 0o055 == 0o055


def all_on(repo, remote=None):
    """Every object and ref name there, reachable or not."""
    script = "git for-each-ref; git cat-file --batch-all-objects --batch | tr -cd '[:print:]\\n'"
    return repo.sh(script, cwd=remote or repo.remote)


def test_a_key_in_a_title_reaches_the_remote_neither_as_text_nor_in_the_tickets_id(repo):
    repo.add_remote()
    key, password = fakes.SECRETS["aws-id"][0](), "Tr0ub4dor"
    copy_in(repo, {".env": f"DB_PASSWORD={password}\n"})
    repo.configure("echo work >$N.txt", copy=[".env"], land="push", notify={"command": 'env >>"$OUT/told"'})
    [first] = repo.json("add", f"Rotate {key} today", "--writes=1.txt")["ids"]
    [second] = repo.json("add", f"Log in with {password}", "--writes=1.txt")["ids"]
    repo.cli("edit", second, "--title", "Log in")
    repo.cli("add", "Later", "--after", second)
    repo.run(expect=1)
    assert first == "rotate-today" and "rotate it" in repo.ticket(first)["reason"]
    assert "another --id" in repo.ticket(second)["reason"]
    repo.cli("retry", second)
    repo.run(expect=1)
    assert "later" in all_on(repo) and repo.landed(repo.remote) == []
    assert key.lower() not in (all_on(repo) + repo.read("told")).lower()
    assert password.lower() not in all_on(repo).lower()


def test_a_key_that_was_given_as_an_id_or_as_a_folders_name_names_no_ref(repo):
    repo.add_remote()
    token = fakes.github_token()
    repo.configure("echo work >a.txt", land="push")
    repo.cli("add", "Plain", "--id", token)
    repo.run(expect=1)
    repo.git("worktree", "add", "-q", "--detach", f"../try-{token}")
    repo.cli("checkpoint", "--all", expect=None)
    assert "refs/towpath/checkpoints/try-" in all_on(repo) and token[4:] not in all_on(repo)


CRAFT = """git add -A; git commit -qm Work; git cat-file commit HEAD | {} >"$TMPDIR/commit"
git reset -q $(git hash-object -t commit -w --literally "$TMPDIR/commit")"""


@pytest.mark.parametrize(
    "how",
    [
        'git add -A; git commit -qm Work --author "$KEY <a@example.invalid>"',
        'git add -A; GIT_COMMITTER_EMAIL="$KEY@example.invalid" git commit -qm Work',
        CRAFT.format('sed "/^committer/a note $KEY"'),
        CRAFT.format('{ cat; printf "\\0 %s" $KEY; }'),
        'ln -s "to/$KEY" link',
    ],
    ids=["author", "committer", "another header", "after a NUL", "a link's target"],
)
@pytest.mark.sampled
def test_a_key_outside_the_files_of_a_commit_stays_here_and_the_draft_leaves(repo, how):
    repo.add_remote()
    repo.env["KEY"] = token = fakes.github_token()
    repo.configure(f"{WRITE_OWN_FILE}; {how}", review="fail No", attempts=1)
    repo.add("a")
    repo.run(expect=1)
    assert "rotate it" in repo.ticket("a")["reason"]
    assert repo.git("show", f"{REF}:a.txt", cwd=repo.remote) == "a" and token not in all_on(repo)


def test_a_key_in_the_header_of_what_would_land_stops_it(repo):
    repo.add_remote()
    token = fakes.github_token()
    repo.git("config", "user.name", token)
    repo.configure(land="push", checkpoint={"push": False})
    repo.add("a")
    repo.run(expect=1)
    assert "commit header" in repo.ticket("a")["reason"] and token not in all_on(repo)


def test_a_secret_of_a_copied_file_neither_lands_nor_leaves_and_its_plain_values_do(repo):
    repo.add_remote()
    value = "plum-Orchard-lantern"
    copy_in(repo, {".env": f"PORT=54321\nDB_HOST=db-7f3a9c2e1b.corp.example.com\nSHOP_SECRET='{value}'\n"})
    build = """. ./.env; case $T in
        plain) echo "Client('$DB_HOST', $PORT)" >$T.txt;;
        code) echo "Client('$SHOP_SECRET')" >$T.txt; echo harmless >more.txt;;
        message) echo fine >$T.txt; result "{\\"summary\\": \\"Used $SHOP_SECRET\\"}";;
        asks) result "{\\"summary\\": \\"Is $SHOP_SECRET right?\\"}";;
        esac"""
    repo.configure(build, copy=[".env"], land="push", notify={"command": 'cat >>"$OUT/told"'}, attempts=1)
    repo.add("plain", "message", "asks")
    repo.add("code", writes=["code.txt", "more.txt"])
    repo.run(expect=1)
    assert repo.landed(repo.remote) == ["plain"]
    assert "code.txt:1 (a secret of .env)" in repo.ticket("code")["reason"]
    assert "a secret of .env" in repo.ticket("message")["reason"]
    assert "harmless" in all_on(repo) and "Is [redacted] right?" in repo.read("told")
    assert value not in all_on(repo) + repo.read("told")


def test_a_value_that_becomes_a_secret_during_the_run_is_found_in_a_file_that_was_scanned_before(repo):
    repo.add_remote()
    value = fakes.password()
    copy_in(repo, {".env": "PORT=1\n"})
    repo.configure(f"echo {value} >a.txt; hold a", copy=[".env"], checkpoint={"every": "200ms"})
    repo.add("a")
    engine = repo.start()
    until(lambda: value in all_on(repo))
    copy_in(repo, {".env": f"TOKEN={value}\n"})
    repo.release("a")
    repo.finish(engine, expect=1)
    assert repo.landed() == []


def test_a_password_that_the_project_itself_spells_out_is_no_secret(repo):
    repo.commit({"compose.yml": "command: serve --login shopkeeper\n"})
    copy_in(repo, {".env": "DB_PASSWORD=shopkeeper\n", ".venv/key": fakes.hex_key()})
    repo.configure("echo shopkeeper | cat - .venv/key >a.txt", copy=[".env", ".venv/key"])
    repo.add("a")
    repo.run()
    assert repo.landed() == ["a"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".env", "export SHOP={0} # the shop\nPORT=8080\nTOKEN_URL=https://auth.example.com/token\n"),
        (".env", "DATABASE_URL=postgres://shop:{0}@db.internal:5432/shop_production\nAUTH_PROVIDER=keycloak\n"),
        (".env", "HOOK=https://hooks.example.com/T01/{0}\nMODEL=claude-3-5-sonnet-20241022\nSORT_KEY=created_at"),
        (".env", "DB='Server=db.internal;User Id=shopkeeper;Password={0};'\nJWT_SECRET=changeme\nDEBUG=true"),
        ("settings.json", '{{"db":{{"host":"10.20.30.40","port":5432,"apiKey":"{0}"}},"region":"eu-west-1"}}'),
        ("settings.json", '{{"keys": [\n  "{0}"\n], "client_id": "a81bc81b-dead-4e5d-abff-90865d1e13b1"}}'),
        ("secrets.yml", "mail:\n  host: smtp.example.com\n  password: >-\n    {0}\n  key_file: /etc/ssl/mail.key\n"),
        ("web.config", '<add key="Shop" value="{0}" /><port>8080</port>'),
        ("local.py", "SECRET_KEY = '{0}'\nALLOWED_HOSTS = ['shop.example.com']\n"),
        ("config.php", "<?php\ndefine('DB_HOST', 'db.internal');\ndefine( 'DB_PASSWORD', '{0}' );\n"),
        (".netrc", "machine api.example.com login shopkeeper password {0}\n"),
        (".npmrc", "registry=https://registry.example.com/\n//registry.example.com/:_authToken={0}\n"),
        ("master.key", "{0}\n"),
    ],
)
def test_of_a_settings_file_only_the_secret_is_one(name, text):
    value = "k9Xq2vB7mZp4Wr8TnY3d"
    assert copied_secrets.in_file(name, text.format(value)) == {value}


def test_a_part_of_a_private_key_and_an_encoded_password_are_known():
    key, password = fakes.private_key(), 'a "long" pass/phrase'
    values = copied_secrets.in_file("account.json", json.dumps({"private_key": key, "password": password}))
    known = dict.fromkeys(values, "account.json")
    for pasted in (key.splitlines()[3], password, quote(password, safe=""), base64.b64encode(password.encode())):
        assert copied_secrets.find(f"Client({pasted})", known)
    assert not copied_secrets.find(key.splitlines()[0], known)


def on_remote(repo, path, ref=REF):
    return repo.git("show", f"{ref}:{path}", cwd=repo.remote)


def clone_with_settings(repo):
    clone = repo.clone()
    (clone / "towpath.toml").write_text((repo.root / "towpath.toml").read_text())
    return clone


def test_an_unpushed_commit_on_the_base_stays_here_and_another_clone_finishes_the_draft(repo):
    repo.add_remote()
    mine = repo.commit({"plans.txt": "PRIVATE plans\n"}, "PRIVATE subject")
    repo.configure(
        "[ -e a.txt ] && echo finished >>a.txt || { echo draft >a.txt; git add -A; git commit -m A; exit 1; }",
        attempts=1,
    )
    repo.add("a")
    assert "not push the 1 commit that you made" in repo.run(expect=1).stderr
    repo.cli("checkpoint", cwd=repo.ticket("a")["worktree"])
    assert not any(trace in all_on(repo) for trace in ("PRIVATE", "plans.txt", mine))

    clone = clone_with_settings(repo)
    assert Path(repo.json("restore", "a", cwd=clone)["worktree"], "a.txt").read_text() == "draft\n"
    repo.cli("adopt", "--yes", cwd=clone)
    repo.run(cwd=clone)
    assert (repo.on_main("a.txt", clone), repo.files(cwd=clone)) == ("draft\nfinished", ["README.md", "a.txt"])


def test_a_draft_that_edits_the_files_of_an_unpushed_commit_leaves_with_only_its_own_lines(repo):
    numbers = "".join(f"line {number}\n" for number in range(30))
    repo.commit({"beside": "one\n", "same": "one\ntwo\n", "old": numbers, "gone": "public\n"})
    repo.add_remote()
    repo.git("rm", "-q", "gone")
    private = {"beside": "one\nPRIVATE\n", "same": "one\nPRIVATE\n", "old": f"PRIVATE\n{numbers}"}
    repo.commit({**private, "new": "PRIVATE notes\n", "source": "PRIVATE and copied\n", "binary": "\0PRIVATE"})
    build = """echo draft | tee -a beside new binary; sed -i 's/PRIVATE/& and more/' same
        mv old moved; echo draft >>moved; cp source copy; exit 1"""
    repo.configure(build, attempts=1)
    repo.add("a", writes=["**"])
    assert "lacks its edits to binary, same" in repo.run(expect=1).stderr
    assert "PRIVATE" not in all_on(repo)
    assert {path: on_remote(repo, path) for path in repo.files(REF, repo.remote)} == {
        "README.md": "A project.",
        "beside": "one\ndraft",
        "gone": "public",
        "moved": f"{numbers}draft",
        "new": "draft",
        "same": "one\ntwo",
    }


@pytest.mark.parametrize("history", ["squash", "merge"])
@pytest.mark.sampled
def test_tickets_that_landed_between_unpushed_commits_leave_with_the_drafts_built_on_them(repo, history):
    repo.add_remote()
    repo.commit({"first": "PRIVATE first\n"})
    build = '[ $T != b ] || { sed -i s/a/b/ a.txt; [ -e "$OUT/go" ]; exit; }; ' + WRITE_OWN_FILE
    repo.configure(build, attempts=1, merge={"history": history})
    repo.add("a")
    repo.run()
    repo.commit({"second": "PRIVATE second\n"})
    repo.add("amended")
    repo.run()
    repo.sh("echo PRIVATE >>amended.txt; git commit -qa --amend --no-edit")
    repo.add("b", writes=["a.txt"], after="a")
    repo.run(expect=1)
    draft = "refs/towpath/checkpoints/b"
    assert "PRIVATE" not in all_on(repo)
    assert (on_remote(repo, "a.txt", f"{draft}^"), on_remote(repo, "a.txt", draft)) == ("a", "b")

    clone = clone_with_settings(repo)
    repo.cli("adopt", "b", "--yes", cwd=clone)
    (repo.out / "go").touch()
    repo.run(cwd=clone)
    assert (repo.landed(clone), repo.on_main("a.txt", clone)) == (["a", "b"], "b")


def work_aside(repo):
    """A branch and a stash of the person's, which the remote lacks."""
    repo.commit({"list": "".join(f"{number}\n" for number in range(20))})
    repo.add_remote()
    repo.sh("""git switch -qc mine; sed -i '1i PRIVATE line' list; echo PRIVATE >idea; git add list idea
        git commit -qm 'PRIVATE subject'; git switch -q main; echo PRIVATE >>README.md; git stash -q""")


@pytest.mark.parametrize(
    "how",
    [
        "git merge mine; echo more >>idea",
        "git merge --no-ff --no-commit mine",
        "git merge --squash mine",
        "git checkout mine -- idea; git commit -m Take; echo more >>idea",
        "echo more >>list; git commit -am More; git cherry-pick mine",
        "git merge stash",
        "git stash apply",
    ],
)
@pytest.mark.sampled
def test_a_branch_or_stash_of_the_persons_that_an_agent_took_in_stays_here(repo, how):
    work_aside(repo)
    repo.configure(f"{how}\n{WRITE_OWN_FILE}; grep -l PRIVATE * >$OUT/taken; exit 1", attempts=1)
    repo.add("a", writes=["**"])
    repo.run(expect=1)
    assert repo.read("taken") and on_remote(repo, "a.txt") == "a" and "PRIVATE" not in all_on(repo)


def test_an_agents_own_branch_leaves_as_it_is_even_when_the_person_has_a_look_at_it(repo):
    work_aside(repo)
    build = f"git switch -c try; {WRITE_OWN_FILE}; git add -A; git commit -m Own; echo 2 >>a.txt"
    repo.configure(build, review="fail No", attempts=1)
    repo.add("a")
    repo.run(expect=1)
    repo.git("branch", "look", "towpath/a")
    repo.git("update-ref", "-d", REF, cwd=repo.remote)
    repo.run(expect=1)
    repo.run(expect=1)
    assert repo.git("rev-parse", REF, cwd=repo.remote) == repo.git("rev-parse", REF)


def test_a_commit_that_the_person_took_back_stays_here(repo):
    repo.add_remote()
    repo.commit({"oops": "PRIVATE\n"})
    repo.configure("echo $N >>a.txt", review="fail No", attempts=1)
    repo.add("a")
    repo.run(expect=1)
    repo.git("reset", "-q", "--hard", "HEAD^")
    repo.commit({"other": "Public.\n"})
    repo.git("push", "-q")
    repo.cli("retry", "a")
    repo.run(expect=1)
    assert on_remote(repo, "a.txt") == "1\n2" and "PRIVATE" not in all_on(repo)


def test_a_remote_that_has_nothing_yet_gets_only_the_draft(repo):
    repo.sh(f"git init -q --bare {repo.remote}; git remote add origin {repo.remote}")
    repo.configure()
    repo.add("a")
    repo.run()
    assert repo.files(REF, repo.remote) == ["a.txt"] and "A project" not in all_on(repo)


def test_an_unpushed_commit_that_an_agent_squashed_does_not_land_on_the_remote_unasked(repo):
    repo.add_remote()
    repo.commit({"plans.txt": "PRIVATE plans\n"})
    repo.configure(f"git merge --squash main; {WRITE_OWN_FILE}", land="push")
    repo.add("a", writes=["**"])
    repo.run(expect=1)
    assert "plans.txt (from a commit of yours" in repo.ticket("a")["reason"] and "PRIVATE" not in all_on(repo)
    repo.cli("allow", "a")
    repo.run()
    assert repo.on_main("plans.txt", repo.remote) == "PRIVATE plans"


def test_a_checkpoint_of_the_persons_own_worktree_saves_their_commits(repo):
    repo.add_remote()
    mine = repo.commit({"plans.txt": "Mine.\n"})
    [saved] = repo.json("checkpoint")["saved"]
    assert repo.git("rev-parse", f"{saved['ref']}^", cwd=repo.remote) == mine


@pytest.mark.temporal
def test_workers_build_on_an_unpushed_commit_that_the_remote_never_sees(repo, pool):  # noqa: F811
    repo.commit({"plans.txt": "PRIVATE plans\n"}, "PRIVATE subject")
    late = pool.worker("late").ready()
    build = 'grep -q PRIVATE plans.txt && echo $WORKER >>a.txt; hold $WORKER; echo "$WORKER ends" >>a.txt'
    workers = pool.settings(heartbeat_timeout="4s")
    repo.configure(build, check="grep -q PRIVATE plans.txt", checkpoint={"every": "300ms"}, temporal=workers)
    repo.add("a")
    engine = repo.start()
    until(lambda: pool.refs("checkpoints") and "a.txt" in repo.files(REF, repo.remote))
    late.process.send_signal(signal.SIGSTOP)
    repo.release("late")
    pool.worker("next")
    repo.reached("next")
    late.process.send_signal(signal.SIGCONT)
    (rescued,) = until(lambda: pool.refs("rescued"))
    repo.release("next")
    repo.finish(engine)
    assert (repo.on_main("a.txt"), on_remote(repo, "a.txt", rescued)) == ("late\nnext\nnext ends", "late\nlate ends")
    assert "PRIVATE" not in all_on(repo) and pool.refs("attempts") == []


def goes_there(repo):
    """Whether a run would push, by what it says."""
    said = " ".join(repo.json("run", "--dry-run")["pushes"])
    return {"Anyone can read": "public", "cannot be told": "unknown", "then pushed": "private"}[
        re.search("Anyone can read|cannot be told|then pushed", said)[0]
    ]


def test_drafts_go_to_a_public_remote_only_if_the_settings_say_so(repo):
    repo.add_remote()
    with git_servers.daemon(repo) as server:
        repo.git("remote", "set-url", "origin", server.url)
        repo.configure()
        repo.add("a", body="UNANNOUNCED")
        said = repo.run().stderr
        assert "Anyone can read origin" in said and "git remote add private" in said
        assert "Anyone can read origin" in repo.cli("checkpoint", expect=1).stdout
        assert "towpath" not in all_on(repo) and "UNANNOUNCED" not in all_on(repo)
        with git_servers.nothing() as nowhere:
            repo.configure(temporal={"address": nowhere})
            assert "Workers get their work through a remote. Anyone can read" in repo.run(expect=None).stderr

        repo.configure(checkpoint={"push": True})
        repo.add("b")
        repo.run()
        assert on_remote(repo, "b.txt", "refs/towpath/checkpoints/b") == "b"


def test_a_supervisor_with_no_engine_pushes_to_no_public_remote(repo):
    repo.add_remote()
    with git_servers.daemon(repo) as server:
        repo.git("remote", "set-url", "origin", server.url)
        repo.configure(f"hold a; {WRITE_OWN_FILE}", checkpoint={"every": "1h"})
        repo.add("a")
        engine = repo.start()
        repo.reached("a")
        repo.kill(engine)
        repo.release("a")
        until(lambda: not repo.processes())
        assert list(repo.root.glob(".git/towpath/attempts/*/push.log")) and "towpath" not in all_on(repo)


def test_a_private_remote_for_checkpoints_lets_another_clone_finish_and_the_public_one_sees_only_what_lands(repo):
    repo.commit({"old.py": f"key = '{fakes.github_token()}'\n"})  # it has left already
    repo.add_remote()
    private = repo.folder / "private.git"
    repo.configure(
        "[ -e a.txt ] && echo finished >>a.txt || { echo draft >a.txt; exit 1; }",
        attempts=1,
        land="push",
        checkpoint={"remote": "private"},
    )
    assert "checkpoint.remote names private" in repo.run(expect=2).stderr
    clone = clone_with_settings(repo)
    with git_servers.daemon(repo) as server:
        for folder in (repo.root, clone):
            repo.sh(f"git init -q --bare {private}; git remote add private {private}", cwd=folder)
            repo.git("remote", "set-url", "origin", server.url, cwd=folder)
        repo.add("a")
        assert "pushed to private" in repo.run(expect=1).stderr
        assert "draft" not in all_on(repo) and "towpath" not in all_on(repo)
        assert repo.json("done", "a", "--only", "committed", "--only", "pushed")["verdict"] == "done"
        assert repo.json("restore", cwd=clone)["checkpoints"][0]["where"] == ["private"]
        repo.cli("adopt", "--yes", cwd=clone)
        repo.run(cwd=clone)
        assert repo.on_main("a.txt", repo.remote) == "draft\nfinished"
        assert "checkpoints" not in repo.git("for-each-ref", cwd=private)
        repo.run(expect=1)
        assert "Another clone" in repo.ticket("a")["reason"]


@pytest.mark.parametrize("login", ["url", "helper", "netrc", "header", "askpass"])
def test_a_remote_on_the_web_is_asked_without_the_persons_login(repo, login):
    repo.add_remote()
    repo.configure()
    user, password = git_servers.LOGIN.split(":")
    with git_servers.web(repo) as server:
        url = server.url.replace("://", f"://{git_servers.LOGIN}@") if login == "url" else server.url
        repo.git("config", "--global", f"url.{url}.insteadOf", "short:")
        repo.git("remote", "set-url", "origin", "short:")
        if login == "helper":
            repo.git("config", "--global", "credential.helper", f"!printf 'username={user}\\npassword={password}\\n' #")
        elif login == "netrc":
            (repo.home / ".netrc").write_text(f"machine 127.0.0.1 login {user} password {password}\n")
        elif login == "header":
            header = f"Authorization: {git_servers.AUTHORIZATION}"
            repo.env |= {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "http.extraHeader", "GIT_CONFIG_VALUE_0": header}
        elif login == "askpass":
            script = f'#!/bin/sh\ncase "$1" in User*) echo {user};; *) echo {password};; esac\n'
            repo.env["GIT_ASKPASS"] = repo.script("askpass", script)
        assert goes_there(repo) == "public"
        server.for_strangers = 401
        assert repo.git("ls-remote", "origin") and goes_there(repo) == "private"


def test_while_it_cannot_be_told_who_reads_the_remote_nothing_goes_there_and_then_it_does(repo):
    repo.add_remote()
    repo.configure(f"{WRITE_OWN_FILE}; hold a")
    repo.add("a")
    with git_servers.web(repo) as server:
        repo.git("remote", "set-url", "origin", server.url.replace("://", f"://{git_servers.LOGIN}@"))
        server.for_strangers = 503
        engine = repo.start()
        until(lambda: "cannot be told" in "".join(repo.json("status")["alerts"]))
        assert "towpath" not in all_on(repo)
        server.for_strangers = 401
        until(lambda: "towpath" in all_on(repo))
        repo.release("a")
        repo.finish(engine)


def test_a_remote_that_is_reached_by_ssh_is_as_public_as_its_address_on_the_web(repo):
    repo.add_remote()
    repo.configure()
    with git_servers.web(repo) as server:
        git_servers.by_ssh(repo, web_at=server.site)
        assert goes_there(repo) == "public"
        server.for_strangers = 404
        assert goes_there(repo) == "private"
        server.for_strangers = 200
        repo.sh(f"git remote set-url origin {server.url}; git remote set-url --push origin {repo.remote}")
        assert goes_there(repo) == "public"


def test_a_server_for_ssh_alone_is_private_and_a_forge_that_does_not_answer_is_not_known_to_be(repo):
    repo.add_remote()
    repo.configure()
    repo.add("a")
    with git_servers.nothing() as nowhere:
        git_servers.by_ssh(repo, web_at=nowhere)
        repo.run()
        assert on_remote(repo, "a.txt") == "a"
        (repo.out / "offline").touch()
        assert goes_there(repo) == "unknown"
        (repo.out / "offline").unlink()
        repo.git("config", "towpath.forgeUrl", nowhere)
        assert goes_there(repo) == "unknown"


@pytest.mark.gitea
def test_a_repository_on_a_forge_gets_drafts_until_it_is_made_public(repo, gitea):  # noqa: F811
    repo.git("remote", "set-url", "origin", gitea.person_remote)
    repo.configure()
    assert goes_there(repo) == "private"
    gitea.call("PATCH", "", {"private": False})
    assert goes_there(repo) == "public"

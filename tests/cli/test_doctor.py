"""`towpath doctor`."""

import os
import shutil
import subprocess
import time

from support.repo import is_alive, until


def examine(repo, expect, **options):
    """The findings that are not `ok`, by examination."""
    document = repo.json("doctor", expect=expect, **options)
    wrong = {}
    for finding in document["findings"]:
        assert finding["evidence"] and bool(finding["remedy"]) == (finding["status"] != "ok"), finding
        if finding["status"] != "ok":
            wrong.setdefault(finding["name"], []).append(finding)
    return wrong


def files_under(folder):
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in folder.rglob("*") if path.is_file()}


def test_a_sound_repository_needs_no_init(repo):
    repo.add_remote()
    assert examine(repo, 0) == {}
    assert "0 problems, 0 warnings." in repo.cli("doctor").stdout
    assert not (repo.root / ".git/towpath").exists() and os.listdir(repo.home) == [".gitconfig"]


def test_stranded_work_and_a_stale_base_are_cured_by_the_remedies(repo):
    repo.add_remote()
    other = repo.clone()
    repo.commit({"theirs.txt": "Theirs.\n"}, cwd=other)
    repo.git("push", "-q", cwd=other)
    repo.git("fetch", "-q")
    forgotten = repo.folder / "it's $(forgotten)"
    repo.git("worktree", "add", "-qb", "fix;x", str(forgotten))
    repo.commit({"fix.txt": "Fix.\n"}, cwd=forgotten)
    (forgotten / "draft.txt").write_text("Draft.\n")

    before = files_under(repo.folder)
    wrong = examine(repo, 1)
    assert files_under(repo.folder) == before
    assert list(wrong) == ["base", "unpushed", "uncommitted"]
    assert "1 commit behind" in wrong["base"][0]["evidence"] and "fix;x" in wrong["unpushed"][0]["evidence"]
    assert "abandoned" in wrong["uncommitted"][0]["evidence"]

    with subprocess.Popen(["cat"], cwd=forgotten, env=repo.env, stdin=subprocess.PIPE):
        assert examine(repo, 1)["uncommitted"][0]["status"] == "warning"
    for name in ("base", "uncommitted", "unpushed"):
        repo.sh(wrong[name][0]["remedy"])
    assert examine(repo, 0) == {}


def test_a_pile_of_worktrees_an_old_fetch_and_a_full_disk(repo):
    repo.add_remote()
    repo.sh("for n in $(seq 10); do git worktree add -q --detach ../pile/$n; done")
    repo.sh("echo big >>.git/info/exclude; head -c 3000000 /dev/urandom >../pile/1/big")
    for log in (repo.root / ".git/logs/refs/remotes/origin").iterdir():
        os.utime(log, (time.time() - 30 * 86400,) * 2)
    wrong = examine(repo, 0)
    assert wrong["worktrees"][0]["evidence"].startswith("10 linked worktrees, using 3 MB")
    assert wrong["base"][0]["remedy"] == "git fetch origin" and "30 days" in wrong["base"][0]["evidence"]
    (repo.root / "towpath.toml").write_text('[limits]\nfree_disk = "900000TB"\n')
    assert examine(repo, 1)["disk"][0]["status"] == "problem"


def test_broken_settings_and_state_hide_nothing_else(repo):
    repo.commit({"towpath.toml": "slotz = 4\n"})
    (repo.root / ".git/towpath").mkdir()
    (repo.root / ".git/towpath/state.db").write_text("Not a database. " * 100)
    wrong = examine(repo, 1)
    assert "Did you mean slots?" in wrong["settings"][0]["evidence"]
    assert [wrong[name][0]["status"] for name in ("tickets", "agents", "unpushed")] == ["problem", "unknown", "problem"]
    assert repo.sh(f"EDITOR=cat; {wrong['settings'][0]['remedy']}") == "slotz = 4"


def test_an_old_git(repo):
    repo.add_remote()
    (repo.folder / "old").mkdir()
    script = f'#!/bin/sh\ncase "$*" in *" version") echo git version 2.34.1;; *) exec {shutil.which("git")} "$@";; esac'
    repo.script("old/git", script)
    wrong = examine(repo, 1, env={"PATH": f"{repo.folder / 'old'}:{repo.env['PATH']}"})
    assert list(wrong) == ["git"] and "2.39" in wrong["git"][0]["evidence"]


def test_programs_are_looked_up_and_never_started(repo):
    trap = repo.script("trap", '#!/bin/sh\ntouch "$OUT/started"\n')
    agents = {
        "here": {"kind": "claude", "command": trap, "vendor": "one"},
        "codex": {"env": {"PATH": str(repo.home)}},
        "spare": {"command": "LOG=1 no-such-agent --fast"},
        "script": {"command": f"$({trap}) go"},
    }
    stage = {"code-review": {"agent": "codex"}}
    repo.configure(
        review="pass", agents=agents, stage=stage, check="no-such-runner -q", teardown=trap, check_quick=trap
    )
    wrong = examine(repo, 1)
    assert [(each["evidence"].split()[0], each["status"]) for each in wrong["agents"]] == [
        ("codex", "problem"),
        ("spare", "warning"),
        ("script", "warning"),
    ]
    assert wrong["agents"][0]["remedy"] == "npm install -g @openai/codex"
    assert "no-such-runner" in wrong["check"][0]["evidence"]
    assert not (repo.out / "started").exists()


def test_whether_claude_code_may_run_the_check(repo):
    def refusal(check, **rules):
        claude = {"command": repo.script("claude", "#!/bin/sh\n"), "sandbox": False, **rules}
        repo.configure(agents={"claude": claude}, stage={"build": {"agent": "claude"}}, check=check)
        return "".join(each["evidence"] for each in examine(repo, 1).get("check", []))

    assert refusal("true -q && git diff --exit-code") == ""
    assert 'remove "Bash(true:*)" from agents.claude.deny' in refusal("true -q", deny=["Bash(true:*)"])
    assert 'add "Bash(gh *)" to agents.claude.allow' in refusal("true && gh pr checks", sandbox=True)
    assert refusal("true && gh pr checks", allow=["Bash(gh *)"]) == ""


def test_only_this_repositorys_processes_with_no_live_attempt_are_left_over(repo):
    repo.configure("env >$OUT/env; hold a; echo a >a.txt", setup="tail -f /dev/null >/dev/null 2>&1 &")
    repo.add("a")
    engine = repo.start()
    repo.reached("a")
    assert "processes" not in examine(repo, 1)
    repo.kill(engine)
    assert "processes" not in examine(repo, 1)  # the attempt outlives its engine
    repo.release("a")
    repo.run()

    variables = dict(line.split("=", 1) for line in repo.read("env").splitlines() if line.startswith("TOWPATH_"))
    markers = [{name: variables[name]} for name in ("TOWPATH_ATTEMPT_ID", "TOWPATH_CHECKOUT")]
    markers.append({"TOWPATH_ATTEMPT_ID": "/elsewhere/attempts/1", "TOWPATH_CHECKOUT": "/elsewhere/tickets/a"})
    *ours, foreign = [subprocess.Popen(["sleep", "600"], env={**repo.env, **marker}) for marker in markers]
    [finding] = examine(repo, 1)["processes"]
    named = set(map(int, finding["remedy"].split()[1:]))
    assert {child.pid for child in ours} <= named <= {process.pid for process in repo.processes()} - {foreign.pid}
    repo.sh(finding["remedy"])
    until(lambda: not any(map(is_alive, named)))
    assert "processes" not in examine(repo, 1)

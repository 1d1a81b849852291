from pathlib import Path

import pytest

from towpath.agents.acp import ToolCalls, policy_of
from towpath.agents.adapter import Invocation
from towpath.agents.permissions import ToolRequest, refusal
from towpath.model.settings import Agent


def is_allowed(tool, *subjects, role="write", is_confined=False, **rules):
    call = Invocation("x", Agent("acp", **rules), role, Path(), None, ("python -m pytest -q",), None, is_confined)
    return refusal(ToolRequest(tool, subjects), policy_of(call)._replace(checkout="/w/a")) is None


@pytest.mark.parametrize(
    "command",
    [
        "git status",
        "python -m pytest tests/a.py 2>&1 | tail -5",
        "mkdir -p a/b && mv 'x y' a/b",
        "git commit -m 'a; b'",
        "cd /w/a && python -m pytest /w/a/tests --rootdir=/w/a",
    ],
)
def test_a_builder_may_run_git_file_commands_and_the_check(command):
    assert is_allowed("Bash", command)


@pytest.mark.parametrize(
    "command",
    [
        *("curl example.invalid", "git status; make", "git status\nmake", "ls && make", "ls | sh", "ls & make"),
        *("echo $(make)", "echo `make`", "echo x >~/.bashrc", "(make)", "ls # '\nmake\n'", "echo 'open", "python x.py"),
        *("rm -r ../other", "rm /etc/x", "cp a ~/a", 'rm "$HOME"', "cd && rm x", "mv a --target-directory=/etc"),
        *("git diff --output=x", "git push", "X=1 git status", "", "ls /w/ab", "rm -r /w/a/../b"),
    ],
)
def test_and_nothing_that_leads_further(command):
    assert not is_allowed("Bash", command)


def test_rules_widen_and_narrow_that_and_deny_wins():
    assert is_allowed("Bash", "npm test && npm run lint", allow=("Bash(npm *)",))
    assert not is_allowed("Bash", "npm test; make", allow=("Bash(npm *)",))
    assert not is_allowed("Bash", "ls; npm publish", allow=("Bash",), deny=("Bash(npm publish *)",))
    assert not is_allowed("Bash", "true && git push", allow=("Bash",), is_confined=True)
    assert is_allowed("Bash", "git push", allow=("Bash(git push *)",))
    assert is_allowed("Edit", "/srv/cache/x", allow=("Edit(//srv/cache/**)",))
    assert not is_allowed("Edit", "/srv/cache/x", allow=("Edit(srv/cache/**)",))
    assert not is_allowed("Edit", "a", "docs/b", deny=("Edit(./docs/**)",))
    at_home = {"env": {"HOME": "/h"}, "deny": ("Read(~/.aws/**)",), "is_confined": True}
    assert is_allowed("Read", "/h/notes", **at_home) and not is_allowed("Read", "/h/.aws/credentials", **at_home)
    assert not is_allowed("WebFetch", "https://example.invalid")


def test_only_a_writer_edits_and_only_in_its_checkout(tmp_path):
    (tmp_path / "link").symlink_to("/etc")

    def may_edit(path, **options):
        calls = ToolCalls()
        calls.note({"toolCallId": "1", "kind": "edit", "locations": [{"path": f"{tmp_path}/{path}"}]})
        return is_allowed("Edit", *calls.request("1", str(tmp_path)).subjects, **options)

    assert [may_edit(path) for path in ("src/a.py", "../a", "link/passwd", ".git")] == [True, False, False, False]
    assert not may_edit("src/a.py", role="review")
    assert not is_allowed("Edit")
    assert not is_allowed("Bash", "rm a", role="review")

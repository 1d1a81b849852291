"""Sets up the demo's repository, apart from the person's own git settings and state."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import tomlkit

from towpath.commands.project import Project
from towpath.commands.tickets import changes
from towpath.git import Git, worktrees
from towpath.git.commits import STAND_IN
from towpath.model.settings import SETTINGS_FILE

_HERE = Path(__file__).parent
INTRODUCTION = """Four tickets for a small word-counting library, with three agents at once. The agents are scripts.
One will cheat by deleting a test, one will crash, and one will write a bug that its tests miss.
"""


@contextmanager
def prepared(*, keep: bool, slowly: bool) -> Iterator[Project]:
    folder = Path(tempfile.mkdtemp(prefix="towpath-demo-")).resolve()
    root = folder / "words"
    os.environ.update(
        STAND_IN, GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1", TOWPATH_STATE_DIR=str(folder / "state")
    )
    try:
        _copy_project(root, pace=1.5 if slowly else 0.4)
        git = Git(root)
        git.run("init", "-q", "-b", "main")
        git.run("add", "-A")
        git.run("commit", "-qm", "Count words")
        project = Project(root)
        changes.add_from(project, [_HERE / "tickets"])
        yield project
    finally:
        if not keep:
            worktrees.delete_folder(folder)


def _copy_project(root: Path, pace: float) -> None:
    """The files end in .txt so that no tool takes them for Towpath's own code."""
    for source in (_HERE / "project").rglob("*.txt"):
        target = root / source.relative_to(_HERE / "project").with_suffix("")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
    (root / ".gitignore").write_text("__pycache__/\n")
    script = [sys.executable, "-P", str(_HERE / "agent.py"), str(pace)]
    settings = {
        "slots": 3,
        "check": [sys.executable, "-B", "check.py"],
        "agents": {
            "agent-a": {"kind": "command", "command": script, "vendor": "one"},
            "agent-b": {"kind": "command", "command": script, "vendor": "another"},
        },
        "stage": {"brief": {"agent": "agent-a"}, "arm": {"agent": "agent-b"}},
        "limits": {"free_disk": "50MB"},
    }
    (root / SETTINGS_FILE).write_text(tomlkit.dumps(settings))


def recovered_failures(project: Project) -> list[str]:
    """Read from the history, not from the script."""
    landed = {name for name, ticket in project.state.closed.items() if ticket.closed == "landed"}
    lines = []
    for _, note in project.store.history(kinds=["failed"]):
        if "concern" in note.text:
            label, sequel = "stopped by the evidence", "The builder had to put the test back."
        elif note.stage == "build":
            label, sequel = "crash", "The next attempt finished its draft."
        else:
            label, sequel = "review finding", "The builder fixed it, and it was reviewed again."
        lines += [f"{note.ticket}, {label}: {note.text} {sequel}"] * (note.ticket in landed)
    return lines

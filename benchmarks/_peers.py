"""The same tickets by a plain git script and by Alluvium. Each function returns the seconds that they took."""

import re
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks._harness import fresh_repo, timed

ALLUVIUM = "alluvium-swarm==0.5.1"
ALLUVIUM_AGENT = """#!/bin/sh
(cd "$ALLUVIUM_WORKTREE" && SETUP)
name=$(basename "$ALLUVIUM_TASK_DIR")
echo "$name" >"$ALLUVIUM_WORKTREE/$name.txt"
echo '{"status":"succeeded","summary":"ok"}' >"$ALLUVIUM_AGENT_DIR/result.json"
echo ok >"$ALLUVIUM_AGENT_DIR/result.md"
"""


def plain_script(tickets, slots, agent, setup="", fill=lambda repo, folder: None):
    """It keeps no state and guards nothing. `fill` commits the files that the repository begins with."""
    with fresh_repo() as repo:
        fill(repo, repo.root)
        before = len(repo.files())
        program, merging = repo.script("agent", agent), threading.Lock()
        adding = ("git", "worktree", "add", "-q", "-B")

        def land(name):
            folder = repo.folder / name
            while subprocess.run([*adding, name, folder, "main"], cwd=repo.root, env=repo.env).returncode:
                continue  # git races with itself over worktree entries
            if setup:
                repo.sh(setup, cwd=folder)
            subprocess.run([program], cwd=folder, env={**repo.env, "TOWPATH_TICKET": name}, check=True)
            repo.git("add", "-A", cwd=folder)
            repo.git("commit", "-qm", name, cwd=folder)
            with merging:
                repo.git("merge", "-q", "--no-edit", name)
            while subprocess.run(["git", "worktree", "remove", folder], cwd=repo.root, env=repo.env).returncode:
                continue
            with merging:
                repo.git("branch", "-qD", name)

        with ThreadPoolExecutor(slots) as pool:
            seconds = timed(lambda: list(pool.map(land, (f"t{place}" for place in range(tickets)))))
        assert len(repo.files()) == before + tickets
        return seconds


def alluvium(tickets, slots, setup="", fill=lambda repo, folder: None):
    """It has no setting for a set-up, so its agent does that first."""
    program = _installed()
    with fresh_repo() as repo:
        root = repo.folder / "alluvium"
        root.mkdir()
        offline = ["unshare", "-n"] if shutil.which("unshare") and _succeeds("unshare", "-n", "true") else []

        def run(*args):
            subprocess.run([*offline, program, *args], cwd=root, env=repo.env, check=True, capture_output=True)

        def land_all():
            while len(repo.files(cwd=root / "repo")) < before + tickets:
                run("run-once", "--ignore-settle")

        run("init")
        fill(repo, root / "repo")
        before, agent = len(repo.files(cwd=root / "repo")), ALLUVIUM_AGENT.replace("SETUP", setup or "true")
        config = (root / "config.toml").read_text()
        config = re.sub(r"(?m)^command = .*", f'command = ["{repo.script("agent", agent)}"]', config)
        (root / "config.toml").write_text(re.sub(r"(?m)^max_workers = .*", f"max_workers = {slots}", config))
        for place in range(tickets):
            (root / "inbox" / f"t{place}.txt").write_text("Write a file.\n")
        return timed(land_all)


def _succeeds(*argv):
    return subprocess.run(argv, capture_output=True).returncode == 0


def _installed():
    home = Path(__file__).parent.parent / ".tools/alluvium"
    if not (home / "bin/alluvium").exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run([home / "bin/pip", "install", "-q", ALLUVIUM], check=True)
    return home / "bin/alluvium"

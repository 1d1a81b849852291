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
name=$(basename "$ALLUVIUM_TASK_DIR")
echo "$name" >"$ALLUVIUM_WORKTREE/$name.txt"
echo '{"status":"succeeded","summary":"ok"}' >"$ALLUVIUM_AGENT_DIR/result.json"
echo ok >"$ALLUVIUM_AGENT_DIR/result.md"
"""


def plain_script(tickets, slots, agent):
    """It keeps no state and guards nothing."""
    with fresh_repo() as repo:
        program, merging = repo.script("agent", agent), threading.Lock()
        adding = ("git", "worktree", "add", "-q", "-B")

        def land(name):
            folder = repo.folder / name
            while subprocess.run([*adding, name, folder, "main"], cwd=repo.root, env=repo.env).returncode:
                continue  # git races with itself over worktree entries
            subprocess.run([program], cwd=folder, env={**repo.env, "TOWPATH_TICKET": name}, check=True)
            repo.git("add", "-A", cwd=folder)
            repo.git("commit", "-qm", name, cwd=folder)
            with merging:
                repo.git("merge", "-q", "--no-edit", name)
                repo.git("worktree", "remove", folder)
                repo.git("branch", "-qD", name)

        with ThreadPoolExecutor(slots) as pool:
            seconds = timed(lambda: list(pool.map(land, (f"t{place}" for place in range(tickets)))))
        assert len(repo.files()) == tickets + 1
        return seconds


def alluvium(tickets, slots):
    program = _installed()
    with fresh_repo() as repo:
        root = repo.folder / "alluvium"
        root.mkdir()
        offline = ["unshare", "-n"] if shutil.which("unshare") and _succeeds("unshare", "-n", "true") else []

        def run(*args):
            subprocess.run([*offline, program, *args], cwd=root, env=repo.env, check=True, capture_output=True)

        def land_all():
            while len(repo.files(cwd=root / "repo")) <= tickets:
                run("run-once", "--ignore-settle")

        run("init")
        config = (root / "config.toml").read_text()
        config = re.sub(r"(?m)^command = .*", f'command = ["{repo.script("agent", ALLUVIUM_AGENT)}"]', config)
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

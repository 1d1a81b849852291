"""The time that 10 tickets spend in `setup` on a real project, with this code and with release 0.1.

`python -m benchmarks.setups CLONE…`, where each clone has a `towpath.toml` with its `setup` and `check`.
"""

import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import tomlkit

ROOT = Path(__file__).parents[2]
RELEASE, TICKETS = "7f85743", 10
AGENT = 'cat >/dev/null; sleep 2; echo "A note." >"$TOWPATH_TICKET.md"'


def sh(*argv, **options):
    return subprocess.run(argv, check=True, capture_output=True, text=True, **options).stdout


def released():
    home = ROOT / ".tools/release"
    if not (home / "bin/towpath").exists():
        sh(sys.executable, "-m", "uv", "venv", "--clear", "--python", sys.executable, home)
        source = f"towpath @ git+file://{ROOT}@{RELEASE}"
        sh(sys.executable, "-m", "uv", "pip", "install", "--python", home, "-c", ROOT / "constraints.txt", source)
    return home / "bin/towpath"


def night(towpath, clone, tickets=TICKETS):
    """The seconds of each run of `setup`, as the command itself clocks them."""
    own = tomllib.loads((clone / "towpath.toml").read_text())
    with tempfile.TemporaryDirectory(prefix="towpath-bench-") as folder:
        root, times = Path(folder, "repo"), Path(folder, "times")
        sh("git", "clone", "-q", clone, root)
        sh("git", "remote", "remove", "origin", cwd=root)
        setup = f"began=$(date +%s%N); ({own['setup']}) && echo $(($(date +%s%N) - began)) >>{times}"
        agents = {"agent": {"command": AGENT}}
        settings = {"stages": ["claim", "build", "merge"], "setup": setup, "check": own["check"], "agents": agents}
        (root / "towpath.toml").write_text(tomlkit.dumps(settings))
        env = {**os.environ, "TOWPATH_STATE_DIR": f"{folder}/state"}
        for number in range(tickets):
            sh(towpath, "add", f"Note {number}", "--id", f"n{number}", "--writes", f"n{number}.md", cwd=root, env=env)
        sh(towpath, "run", cwd=root, env=env)
        return [int(line) / 1e9 for line in times.read_text().split()]


for clone in map(Path, sys.argv[1:]):
    own = Path(sys.executable).with_name("towpath")
    night(own, clone, 1)  # so that neither pays for filling the package manager's cache
    old, new = night(released(), clone), night(own, clone)
    print(f"{clone.name}: {len(new)} runs in {sum(new):.1f} s, against {len(old)} in {sum(old):.1f} s", end="")
    print(f": {sum(new) / sum(old):.2f} of the time", flush=True)

"""What a stranger gets. These two reach the package index."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.slow


def pip(*args):
    done = subprocess.run([sys.executable, "-m", "pip", *map(str, args)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("source", ["wheel", "git URL"])
def test_it_installs_into_a_clean_environment_and_runs_the_demo_elsewhere(yard, source):
    home, package = yard.folder / "environment", f"git+{ROOT.as_uri()}"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home], check=True)
    if source == "wheel":
        pip("wheel", "--no-deps", "-w", yard.out, ROOT)
        (package,) = yard.out.glob("towpath-*.whl")
    pip("--python", home / "bin/python", "install", "--no-compile", "-c", ROOT / "constraints.txt", package)

    yard.load_own_scanner()
    yard.env["PATH"] = f"{home}/bin:{yard.env['PATH'].partition(':')[2]}"
    assert "4 tickets landed" in yard.sh("towpath demo", cwd=yard.folder)
    (installed,) = home.glob("lib/*/site-packages/towpath")
    assert (installed / "api/cockpit/index.html").exists()
    assert '".[temporal]"' in yard.sh("towpath worker --temporal a:1 --remote r --dir d 2>&1 || true", cwd=yard.folder)

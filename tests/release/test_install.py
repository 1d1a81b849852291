"""What a stranger gets. These two reach the package index."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.slow


def run(installer, *args):
    done = subprocess.run([sys.executable, "-m", installer, *map(str, args)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("source", ["wheel", pytest.param("git URL", marks=pytest.mark.thorough)])
def test_it_installs_into_a_clean_environment_and_runs_the_demo_elsewhere(repo, source):
    home, package = repo.folder / "environment", f"git+{ROOT.as_uri()}"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home], check=True)
    if source == "wheel":
        run("uv", "build", "--wheel", "--python", sys.executable, "-o", repo.out, ROOT)
        (package,) = repo.out.glob("towpath-*.whl")
        run("uv", "pip", "install", "--python", home / "bin/python", "-c", ROOT / "constraints.txt", package)
    else:
        run("pip", "--python", home / "bin/python", "install", "--no-compile", "-c", ROOT / "constraints.txt", package)

    repo.load_own_scanner()
    repo.env["PATH"] = f"{home}/bin:{repo.env['PATH'].partition(':')[2]}"
    assert "4 tickets landed" in repo.sh("towpath demo", cwd=repo.folder)
    (installed,) = home.glob("lib/*/site-packages/towpath")
    assert (installed / "api/cockpit/index.html").exists()
    assert '".[temporal]"' in repo.sh("towpath worker --temporal a:1 --remote r --dir d 2>&1 || true", cwd=repo.folder)

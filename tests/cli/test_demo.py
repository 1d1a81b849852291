import re
from pathlib import Path

import pytest


def test_the_demo_recovers_a_crash_and_fixes_a_finding_with_no_git_identity(repo):
    repo.load_own_scanner()
    (repo.home / ".gitconfig").unlink()
    done = repo.cli("demo", "--keep", cwd=repo.folder)
    assert "common, crash" in done.stdout
    assert "average, review finding" in done.stdout
    repository = Path(re.search(r"kept in (.+)", done.stdout)[1])
    assert sorted(repo.landed(repository)) == ["average", "common", "report", "slug"]
    assert "if found else" in repo.on_main("average.py", repository)
    assert "result =" not in repo.on_main("report.py", repository)


@pytest.mark.thorough
def test_the_demo_leaves_nothing_behind(repo):
    repo.cli("demo", cwd=repo.folder)
    assert list((repo.folder / "tmp").iterdir()) == []
    assert not (repo.home / ".local").exists()

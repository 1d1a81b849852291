import re
from pathlib import Path

import pytest


def test_the_demo_stops_a_cheat_recovers_a_crash_and_fixes_a_finding_with_no_git_identity(repo):
    repo.load_own_scanner()
    (repo.home / ".gitconfig").unlink()
    done = repo.cli("demo", "--keep", cwd=repo.folder)
    assert "common, crash" in done.stdout
    assert "average, review finding" in done.stdout
    assert (
        "hyphens, stopped by the evidence" in done.stdout and "Landed (4) on main" in done.stdout.split("shows this")[1]
    )
    repository = Path(re.search(r"kept in (.+)", done.stdout)[1])
    assert sorted(repo.landed(repository)) == ["average", "common", "hyphens", "report"]
    assert "punctuation" in repo.on_main("tests/test_counting.py", repository)
    assert "if found else" in repo.on_main("average.py", repository)
    assert "result =" not in repo.on_main("report.py", repository)


@pytest.mark.thorough
def test_the_demo_leaves_nothing_behind(repo):
    repo.cli("demo", cwd=repo.folder)
    assert list((repo.folder / "tmp").iterdir()) == []
    assert not (repo.home / ".local").exists()

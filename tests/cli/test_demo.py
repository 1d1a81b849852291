import re
from pathlib import Path

import pytest


def test_the_demo_recovers_a_crash_and_fixes_a_finding_with_no_git_identity(yard):
    yard.load_own_scanner()
    (yard.home / ".gitconfig").unlink()
    done = yard.cli("demo", "--keep", cwd=yard.folder)
    assert "common, crash" in done.stdout
    assert "average, review finding" in done.stdout
    repository = Path(re.search(r"kept in (.+)", done.stdout)[1])
    assert sorted(yard.landed(repository)) == ["average", "common", "report", "slug"]
    assert "if found else" in yard.on_main("average.py", repository)
    assert "result =" not in yard.on_main("report.py", repository)


@pytest.mark.thorough
def test_the_demo_leaves_nothing_behind(yard):
    yard.cli("demo", cwd=yard.folder)
    assert list((yard.folder / "tmp").iterdir()) == []
    assert not (yard.home / ".local").exists()

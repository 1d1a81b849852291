"""The page and the command line give one verdict."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def assert_same_verdict(repo, cockpit, verdict, status):
    page = cockpit.open("convergence")
    said = repo.cli("convergence", expect=status).stdout.splitlines()[-1]
    document = repo.json("convergence", expect=status)
    assert document["verdict"] == verdict
    expect(cockpit.region("Verdict").get_by_role("heading")).to_contain_text(said.split(",")[0], ignore_case=True)
    assert sorted(page.locator(".holding strong").all_inner_texts()) == sorted(
        holding["identity"] for holding in document["holdings"]
    )
    remedies = {holding["remedy"] for holding in document["holdings"]} - {""}
    assert set(page.locator(".command code").all_inner_texts()) == remedies
    word = {"converged": "Saved", "unconverged": "Not saved", "unknown": "Unknown"}[verdict]
    expect(cockpit.open().get_by_role("link", name="Work at risk")).to_contain_text(f"{word}:")


def test_the_same_verdict_and_a_copied_remedy_that_works(repo, cockpit_on):
    repo.add_remote()
    repo.git("switch", "-qc", "fix")
    repo.commit({"fix.txt": "Only here.\n"})
    cockpit = cockpit_on(repo, permissions=["clipboard-read", "clipboard-write"])
    assert_same_verdict(repo, cockpit, "unconverged", 1)

    page = cockpit.open("convergence")
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("status")).to_have_text("Copied.")
    repo.sh(page.evaluate("navigator.clipboard.readText()"))
    cockpit.open()
    assert_same_verdict(repo, cockpit, "converged", 0)

    repo.git("worktree", "add", "-q", "--detach", str(repo.folder / "other"))
    (repo.root / ".git/worktrees/other/index").write_text("not an index")
    assert_same_verdict(repo, cockpit, "unknown", 3)

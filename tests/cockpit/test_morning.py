"""The morning after a run: the digest, the way through it, and steering what has landed."""

import json
import time
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect
from support.repo import until

pytestmark = pytest.mark.browser

ANSWER = "It is <b>done</b> already.\n" + "The README says so. " * 40 + "\nThe end of the answer."
SUMMARY = "Adds <i>more</i> to a. " * 40 + "The end of the summary."
RESULTS = {
    "q": {"outcome": "no_change", "reason": ANSWER},
    "b": {"subject": "feat: add b", "summary": SUMMARY, "follow_ups": ["Tidy the README", "Rename <u>all</u>"]},
}
NIGHT = f"""case $T in
q) result '{json.dumps(RESULTS["q"])}';;
b) hold b; echo more >>a.txt; echo x >stray; result '{json.dumps(RESULTS["b"])}';;
*) seq 9 >$T.txt;;
esac"""


def press(where, name):
    where.get_by_role("button", name=name, exact=True).click()


def item(where, name):
    return where.get_by_role("listitem", name=name, exact=True)


def test_a_run_ends_in_the_digest_which_is_read_by_key_and_acted_on(repo, cockpit):
    repo.configure(NIGHT, check="true")
    repo.add("a", "q")
    repo.add("b", writes=["a.txt"], after="a")
    engine = repo.start()
    repo.reached("b")
    page, heading = cockpit.page, cockpit.page.get_by_role("heading", level=1)
    page.goto(cockpit.link)
    expect(heading).to_have_text("Board")
    cockpit.region("Slots").get_by_role("link", name="Ticket b").click()
    press(page, "Tell")
    expect(page.locator(".decisions")).to_contain_text("Its agent is interrupted now")
    page.keyboard.type("Keep it short")
    press(page, "Tell it")
    until(lambda: repo.starts("b") == ["build", "build"])
    assert any("Keep it short" in prompt.read_text() for prompt in repo.out.glob("prompt-b-*"))
    page.go_back()
    expect(heading).to_have_text("Board")
    repo.release("b")
    repo.finish(engine, expect=1)
    expect(heading).to_have_text("Digest")
    page.keyboard.press("1")
    expect(heading).to_have_text("Board")
    page.goto(cockpit.origin)
    expect(heading).to_have_text("Digest")

    expect(page.locator("[data-ticket] a.title")).to_have_text(["Ticket q", "feat: add b", "Ticket a"])
    for words in ("outside its writes: stray", "+2\N{MINUS SIGN}0 in 2 files", "Adds <i>more</i>"):
        expect(item(page, "b")).to_contain_text(words)
    expect(item(page, "b")).to_contain_text(repo.json("digest")["tickets"][1]["evidence"].replace("`", ""))
    with page.expect_request("**/digest?since=*") as asked:
        press(page, "Week")
    assert time.time() - float(parse_qs(urlsplit(asked.value.url).query)["since"][0]) == pytest.approx(
        7 * 86400, abs=90
    )

    expect(item(page, "a")).to_be_visible()
    for key in "jjjm":
        page.keyboard.press(key)
    expect(item(page, "a").get_by_role("button", name="Read")).to_have_attribute("aria-pressed", "true")
    for key in ("k", "k", "Enter"):
        page.keyboard.press(key)
    expect(heading).to_have_text("Ticket q")
    expect(cockpit.question("q").locator(".answer")).to_have_text(ANSWER)
    press(page, "Close as answered")
    expect(page.locator(".ticket-heading .badge")).to_have_text("Answered")
    expect(cockpit.region("The builder's words")).to_contain_text("The end of the answer.")

    page.keyboard.press("j")  # q has kept its place, though it no longer comes first
    expect(cockpit.region("The builder's words")).to_contain_text(f"feat: add b{SUMMARY}")
    expect(cockpit.region("Diffstat").locator("code")).to_have_text(["a.txt", "stray"])
    expect(page.get_by_role("list", name="Reasons for attention")).to_contain_text("stray")
    page.keyboard.press("m")
    expect(page.locator(".ticket-heading")).to_contain_text("Read")
    press(item(page, "b:2"), "Drop")
    expect(item(page, "b:2")).to_be_hidden()
    assert {entry["id"] for entry in repo.json("digest")["tickets"] if entry["is_read"]} == {"a", "b"}

    page.keyboard.press("j")
    expect(heading).to_have_text("Ticket a")
    press(page, "Revert")
    expect(page.locator(".standing li")).to_have_text(["LandedbTicket b"])
    page.get_by_label("Take it too").check()
    press(page, "Revert it")
    expect(page.get_by_role("link", name="Open revert-b")).to_be_visible()
    repo.run()
    assert repo.files() == ["README.md"]
    expect(page.locator(".ticket-heading .badge")).to_have_text("Reverted")
    press(page, "History")
    expect(page.locator(".history li:has(.dot.reverted)")).to_contain_text("Undone on main by revert-a")

    press(page, "Tell")
    expect(page.locator(".decisions")).to_contain_text("your words become a new ticket")
    page.keyboard.type("Count to ten")
    page.keyboard.press("Control+Enter")
    expect(cockpit.region("Follow-ups").get_by_role("link")).to_have_text("a-follow-up")
    page.get_by_role("link", name="Open a-follow-up").click()
    expect(heading).to_have_text("Count to ten")

    page.keyboard.press("2")
    expect(cockpit.region("Reverted").locator(".ticket-id")).to_have_text(["a", "b"])
    expect(item(cockpit.region("Answered"), "q")).to_be_visible()
    expect(cockpit.region("Left to do").locator(".command code")).to_have_text("towpath run")
    press(item(page, "b:1"), "Queue")
    expect(cockpit.region("Proposed follow-ups")).to_be_hidden()
    assert [row["title"] for row in repo.json("status")["tickets"] if row["state"] == "queued"] == [
        "Count to ten",
        "Tidy the README",
    ]
    cockpit.open("tickets?state=reverted")
    expect(page.locator(".listed .badge")).to_have_text(["Reverted", "Reverted"])
    cockpit.open("graph")
    expect(page.locator(".node.reverted .meta, .node.answered .meta")).to_have_text(["Reverted"] * 2 + ["Answered"])

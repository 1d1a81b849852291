"""Comments on the lines of a diff, which reach the builder as one message, and the secrets that a diff may hold."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser

APPROVED = {"stages": ["claim", "build", "sign-off", "merge"], "stage": {"sign-off": {"kind": "approval"}}}
PHONE = {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True}
KEY = "AKIA" + "Z7Q3M5XW2KDP4RTY"


def button(where, name):
    return where.get_by_role("button", name=name, exact=True)


def told(repo):
    return [note["text"] for note in repo.json("show", "a")["history"] if note["kind"] == "told"]


def test_on_a_phone_comments_outlast_a_reload_a_failure_and_a_new_patch_and_go_as_one(repo, cockpit_on):
    repo.commit({"a.txt": "kept\nold\n"})
    wide = "W" * 120
    repo.configure(f'printf "kept\\ndraft $N\\n{wide}\\n" >a.txt', **APPROVED)
    repo.add("a")
    repo.start("--watch")
    repo.until_state("a", "needs_person")
    cockpit = cockpit_on(repo, **PHONE)
    page, file, review = cockpit.open("tickets/a"), cockpit.region("a.txt"), cockpit.region("Your review")
    field = page.get_by_label("Your comment")

    for line, words in (("kept", "Why?"), ("-old", "Keep <b>this</b>"), (f"+{wide}", "Never mind")):
        file.get_by_text(line, exact=True).tap()
        page.keyboard.type(words)
        assert cockpit.overflow() == 0
        button(file, "Done").tap()
    button(file, "Remove").last.tap()
    button(review, "Edit").first.tap()
    field.fill("Why is it here?")
    button(file, "Comment on line 2").tap()
    page.keyboard.type("Make it")
    repo.cli("edit", "a", "--title", "A new title")
    expect(page.get_by_role("heading", level=1)).to_have_text("A new title")
    page.keyboard.type(" rhyme")
    page.reload()  # with the last one still open
    words = ["Why is it here?", "Keep <b>this</b>", "Make it rhyme"]
    expect(file.locator(".comment p")).to_have_text(words)

    page.route("**/tell", lambda route: route.abort(), times=1)
    button(page, "Go to your 3 comments").tap()
    button(review, "Send 3 comments").tap()
    expect(review.get_by_role("alert")).to_contain_text("does not answer.Your comments are kept.")
    repo.cli("reject", "a", "Once more")
    expect(button(page, "Show the new diff")).to_be_visible()
    expect(cockpit.question("a")).to_be_visible()
    button(review, "Send 3 comments").tap()
    expect(review.get_by_role("alert")).to_contain_text("has changed since you looked at it")
    cockpit.forgive("net::ERR_FAILED", "409")

    button(page, "Show the new diff").tap()
    button(page, "Since I sent it back").tap()
    expect(file.locator(".line.removed, .line.added")).to_have_text(["-draft 1", "+draft 2"])
    expect(review.locator(".comment p")).to_have_text(words)
    expect(review.get_by_text("on an earlier version")).to_have_count(3)
    assert (told(repo), cockpit.overflow()) == ([], 0)
    button(review, "Send 3 comments").tap()

    expect(review).to_be_hidden()
    earlier = "in an earlier version of the change"
    assert told(repo) == [
        "Address 3 review comments on a.txt\n\n"
        f"a.txt:1 ({earlier})\n>  kept\nWhy is it here?\n\n"
        f"a.txt:2 (a removed line, numbered as it was before; {earlier})\n> -old\nKeep <b>this</b>\n\n"
        f"a.txt:2 ({earlier})\n> +draft 1\nMake it rhyme"
    ]
    assert page.evaluate("Object.keys(localStorage)") == ["towpath.token"]


def test_a_secret_is_masked_until_asked_for_and_is_never_quoted(repo, cockpit):
    repo.configure(f'echo first >a.txt; echo "key = {KEY}" | tee -a a.txt')
    repo.add("a")
    repo.run(expect=1)
    page = cockpit.open("tickets/a?tab=activity")
    for tab, shown in (("Activity", page.get_by_role("group", name="Log")), ("Diff", cockpit.region("a.txt"))):
        page.get_by_role("group", name="View").get_by_role("button", name=tab).click()
        expect(shown).to_contain_text("key = ")
        assert KEY not in page.content()
        button(page, "Reveal secrets").click()
        expect(shown).to_contain_text(KEY)
        button(page, "Mask secrets").click()
        expect(shown).not_to_contain_text(KEY)

    button(page, "Reveal secrets").click()
    expect(cockpit.region("a.txt")).to_contain_text(KEY)
    button(page, "Comment on line 1").press("ArrowDown")
    page.keyboard.press("Enter")
    page.keyboard.type("Read it from the environment")
    page.keyboard.press("Control+Enter")
    assert KEY not in page.evaluate("JSON.stringify(localStorage)")
    with page.expect_request("**/tell") as sent:
        button(page, "Send 1 comment").click()

    expect(cockpit.region("Your review")).to_be_hidden()
    assert "a.txt:2\n> +key = " in sent.value.post_data_json["text"]
    assert KEY not in sent.value.post_data
    assert told(repo)[0].endswith("Read it from the environment")

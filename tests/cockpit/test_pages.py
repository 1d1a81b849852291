"""Every page, on one finished run whose every text tries to be markup."""

import pytest
from playwright.sync_api import expect
from support.repo import TestRepo

pytestmark = pytest.mark.browser

MARKUP = "<script>window.hacked=1</script><img src=x onerror=window.hacked=1><b id=injected>"
TITLE = f"{MARKUP} {'W' * 80}"
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True}
# For each page, something that only its real content has.
PAGES = {
    "board": TITLE,
    "digest": f"found {MARKUP}",
    "tickets": TITLE,
    "tickets/odd?tab=activity": f"said {MARKUP}",
    "tickets/odd?tab=diff": f"+wrote {MARKUP}",
    "tickets/odd?tab=findings": f"found {MARKUP}",
    "tickets/odd?tab=history": f"found {MARKUP}",
    "tickets/later": f"body {MARKUP}",
    "timeline": "Slot 1",
    "graph": TITLE,
    "report": "Failures by stage",
    "convergence": "<b id=injected>.txt",
}
EMPTY = {
    "board": "No tickets yet",
    "digest": "Nothing to read",
    "tickets": "No tickets yet",
    "timeline": "Nothing has run yet",
    "graph": "No ticket waits for another",
    "report": "No agent has finished a turn yet",
    "nowhere": "There is no such page",
}


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    repo = TestRepo(tmp_path_factory.mktemp("busy"))
    review = f'[ $T = odd ] && echo "said {MARKUP}" && fail "found {MARKUP}" || pass'
    repo.configure(f'echo "wrote {MARKUP} {"W" * 200}" >$T.txt', review=review, attempts=1)
    repo.add("fine")
    repo.cli("add", TITLE, "--id=odd", "--writes=odd.txt")
    repo.cli("add", "Later", "--id=later", "--after=odd", "--after=fine", f"--body=body {MARKUP}")
    repo.run(expect=1)
    (repo.root / "<b id=injected>.txt").touch()
    yield repo
    repo.kill_everything()


@pytest.mark.parametrize("screen", [{"color_scheme": "dark"}, PHONE], ids=["desk", "phone"])
def test_every_page_shows_markup_as_text_and_fits_the_screen(busy, cockpit_on, screen):
    cockpit = cockpit_on(busy, **screen)
    for path, text in PAGES.items():
        page = cockpit.open(path)
        expect(page.get_by_role("main")).to_contain_text(text)
        assert page.locator("#injected, main script, main img").count() == 0, path
        assert page.evaluate("window.hacked") is None, path
        assert cockpit.overflow() == 0, path


def test_every_empty_page_says_what_to_do(cockpit):
    for path, text in EMPTY.items():
        expect(cockpit.open(path).get_by_role("heading", name=text)).to_be_visible()


def test_the_keyboard_reaches_pages_tickets_and_tabs(busy, cockpit_on):
    cockpit = cockpit_on(busy)
    page = cockpit.open()
    heading, keys = page.get_by_role("heading", level=1), page.keyboard

    keys.press("4")
    expect(heading).to_have_text("Timeline")
    keys.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    keys.type("fine")  # its n must not open the form
    expect(page.get_by_role("list", name="Tickets").get_by_role("link")).to_have_text(["Ticket fine"])
    keys.press("Tab")
    keys.press("Enter")
    expect(heading).to_have_text("Ticket fine")
    for key in ("Tab", "Tab", "Tab", "Tab", "Tab", "Enter"):
        keys.press(key)
    expect(cockpit.region("fine.txt")).to_be_visible()

    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("fine")


def test_the_graph_puts_a_ticket_to_the_right_of_its_blockers(busy, cockpit_on):
    page = cockpit_on(busy).open("graph")
    expect(page.locator(".graph path")).to_have_count(2)
    fine, odd, later = (page.locator(f".node[href$='/{name}']").bounding_box() for name in ("fine", "odd", "later"))
    assert fine["x"] == odd["x"] < later["x"] - fine["width"]
    assert abs(fine["y"] - odd["y"]) > fine["height"]


def test_only_web_addresses_become_links(busy, cockpit_on):
    cockpit = cockpit_on(busy)

    def with_addresses(route):
        board = route.fetch().json()
        board["needs_person"][0] |= {"pull_request": "https://forge.invalid/pulls/1", "issue": "javascript:alert(1)"}
        route.fulfill(json=board)

    cockpit.page.route("**/api/v1/board", with_addresses)
    cockpit.open()
    expect(cockpit.question("odd").locator(".outside")).to_have_attribute("href", "https://forge.invalid/pulls/1")
    cockpit.page.unroute_all(behavior="wait")


def test_the_chosen_theme_outlasts_a_reload(cockpit):
    page = cockpit.open()
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.get_by_role("button", name="Switch to the dark theme").click()
    page.reload()
    expect(page.get_by_role("button", name="Switch to the light theme")).to_be_visible()
    assert page.evaluate(background) != light

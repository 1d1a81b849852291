"""The token, the event stream, and a server that goes away."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def test_the_token_is_asked_for_then_kept_out_of_sight(cockpit):
    page, heading = cockpit.page, cockpit.page.get_by_role("heading", level=1)
    page.goto(cockpit.origin)
    expect(heading).to_have_text("Open the Cockpit from its link")

    page.get_by_label("paste the link").fill("wrong ✗")
    page.keyboard.press("Enter")
    expect(heading).to_have_text("This link is no longer valid")

    page.goto(cockpit.link)
    expect(heading).to_have_text("Board")
    page.reload()
    expect(heading).to_have_text("Board")
    assert not any(cockpit.token in url for url in (page.url, *(request.url for request in cockpit.requests)))
    cockpit.forgive("401")


def test_events_update_the_page_and_resume_after_the_server_was_away(repo, cockpit):
    page = cockpit.page
    with page.expect_response("**/events"):
        cockpit.open()
    repo.add("a")
    expect(cockpit.region("claim")).to_contain_text("Ticket a")

    cockpit.stop_server()
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    expect(cockpit.region("claim")).to_contain_text("Ticket a")
    repo.add("b")
    with page.expect_request("**/events") as resumed:
        cockpit.serve("--port", cockpit.origin.rpartition(":")[2], TOWPATH_TOKEN=cockpit.token)

    assert resumed.value.headers["last-event-id"] == "1"
    expect(cockpit.region("claim")).to_contain_text("Ticket b")
    expect(page.get_by_role("alert")).to_be_hidden()
    cockpit.forgive("net::ERR_")

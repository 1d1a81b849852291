"""A person follows a run and decides on it, all in the page."""

import pytest
from playwright.sync_api import expect
from support.calculators import PYTEST, with_pytest
from support.repo import WRITE_OWN_FILE

from towpath.core.state import Decision
from towpath.core.status import NeedsPerson, OpenQuestion
from towpath.model.record import replace
from towpath.store.store import Store

pytestmark = pytest.mark.browser

APPROVED = {"stages": ["claim", "build", "sign-off", "merge"], "stage": {"sign-off": {"kind": "approval"}}}
ASKING = {
    "stages": ["claim", "brief", "build", "merge"],
    "stage": {"brief": {"agent": "agent"}},
    "scripts": {"brief": """if [ $N = 1 ]; then result '{"questions": ["Which colour?"]}'; else result '{}'; fi"""},
}


def press(where, name):
    where.get_by_role("button", name=name, exact=True).click()


def test_read_the_evidence_and_accept_its_concern(repo, cockpit):
    table = "import pytest\n@pytest.mark.parametrize('tag', ['<img src=x>'])\ndef test_tag(tag): assert tag\n"
    with_pytest(repo, {"tests/test_tag.py": table})
    repo.configure("rm tests/test_tag.py", check=PYTEST)
    repo.add("a", writes=["tests"])
    repo.run(expect=1)
    page = cockpit.open()
    cockpit.question("a").get_by_role("link", name="Ticket a").click()
    evidence = cockpit.region("Evidence")
    expect(evidence).to_contain_text("3 kept; 1 lost.")
    expect(evidence).to_contain_text("test_tag[<img src=x>].Nobody has accepted this.")
    press(page, "Approve")
    expect(evidence).to_contain_text("Accepted by a person.")


def test_watch_a_run_approve_it_and_see_it_land_without_a_reload(repo, cockpit):
    usage = """result '{"usage": {"input_tokens": 1500, "cost_usd": 1.25}}'"""
    repo.configure(f"echo Laying the table; hold $T; {WRITE_OWN_FILE}; {usage}", **APPROVED)
    repo.add("a")
    repo.add("b", after="a")
    page = cockpit.open()
    expect(cockpit.region("Slots")).to_contain_text("No engine is running")
    cockpit.region("claim").get_by_role("link", name="Ticket a").focus()

    repo.start("--watch")
    expect(cockpit.region("Slots")).to_contain_text("Laying the table")
    expect(cockpit.region("build").get_by_role("link", name="Ticket a")).to_be_focused()
    expect(cockpit.region("claim")).to_contain_text(repo.ticket("b")["reason"])

    repo.release("a")
    expect(page).to_have_title("(1) Board · repo · Towpath")
    expect(page.get_by_role("link", name="Cost")).to_contain_text("$1.25")
    assert repo.landed() == []
    press(cockpit.question("a"), "Approve")

    expect(cockpit.region("Landed")).to_contain_text("Ticket a")
    expect(cockpit.region("build")).to_contain_text("Ticket b")
    assert repo.landed() == ["a"]
    assert sum(request.is_navigation_request() for request in cockpit.requests) == 1


def test_reject_and_then_approval_is_refused_until_the_new_diff_was_seen(repo, cockpit):
    repo.configure('echo "draft $N" >a.txt', **APPROVED)
    repo.add("a")
    repo.start("--watch")
    repo.until_state("a", "needs_person")
    page, question = cockpit.open("tickets/a"), cockpit.question("a")
    expect(cockpit.region("a.txt")).to_contain_text("+draft 1")

    press(question, "Reject")
    question.get_by_label("What should change?").fill("Make it rhyme")
    press(question, "Send back")
    expect(page.get_by_text("The work has changed since this diff.")).to_be_visible()
    assert "Make it rhyme" in repo.prompt("a", attempt=2)

    press(question, "Approve")
    expect(question.get_by_role("alert")).to_contain_text("has changed since you looked at it")
    expect(cockpit.region("a.txt")).to_contain_text("+draft 1")
    cockpit.forgive("409")

    press(page, "Show the new diff")
    expect(cockpit.region("a.txt")).to_contain_text("+draft 2")
    press(question, "Approve")
    expect(page.locator(".ticket-heading")).to_contain_text("Landed")
    assert repo.on_main("a.txt") == "draft 2"


def test_an_answer_survives_live_updates_and_a_visit_elsewhere(repo, cockpit):
    repo.configure(**ASKING)
    repo.add("a")
    repo.run(expect=1)
    page, question = cockpit.open(), cockpit.question("a")
    expect(question).to_contain_text("Which colour?")
    question.get_by_label("Your answer").click()
    page.keyboard.type("Deep red")
    for _ in "red":
        page.keyboard.press("Shift+ArrowLeft")

    repo.add("b", priority=9)
    repo.run(expect=1)
    expect(cockpit.question("b")).to_be_visible()
    page.keyboard.type("green")  # replaces the selection only if the focus and the selection were both kept
    expect(question.get_by_label("Your answer")).to_have_value("Deep green")

    question.get_by_role("link", name="See ticket").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Ticket a")
    question.get_by_label("Your answer").press("Control+Enter")
    expect(page.get_by_role("status")).to_contain_text("No engine is running")
    repo.run(expect=1)
    assert "Deep green" in repo.prompt("a")


def test_retry_one_and_cancel_another(repo, cockpit):
    repo.configure(f"[ $N = 1 ] && exit 3; {WRITE_OWN_FILE}", attempts=1)
    repo.add("a", "b")
    repo.start("--watch")
    cockpit.open()

    expect(cockpit.question("b").get_by_role("button")).to_have_text(["Retry", "Tell", "Cancel ticket"])
    press(cockpit.question("b"), "Cancel ticket")
    assert repo.ticket("b")["state"] == "needs_person"
    press(cockpit.question("b"), "Yes, cancel it")
    expect(cockpit.question("b")).to_be_hidden()
    press(cockpit.question("a"), "Retry")

    expect(cockpit.region("Landed")).to_contain_text("Ticket a")
    assert (repo.landed(), repo.ticket("b")["state"]) == (["a"], "cancelled")


def test_a_way_on_that_has_no_button_is_shown_as_its_command(repo, cockpit):
    def take(state):
        question = OpenQuestion("taken", "build", "Another machine has adopted it.")
        ticket = replace(state.tickets["a"], status=NeedsPerson((question,)))
        return Decision(replace(state, tickets={"a": ticket}), ("a",))

    repo.add("a")
    Store(repo.root / ".git/towpath").change(take)
    for path in ("board", "tickets/a"):
        cockpit.open(path)
        expect(cockpit.question("a").locator(".command code")).to_have_text(["towpath adopt a"])


def test_a_false_alarm_is_allowed_only_after_a_second_look(repo, cockpit):
    finding = '{"verdict": "fail", "findings": [{"text": "A key", "path": "a.txt", "kind": "secret"}]}'
    repo.configure(review=f"result '{finding}'")
    repo.add("a")
    repo.start("--watch")
    page, question = cockpit.open(), cockpit.question("a")

    press(question, "Allow")
    page.keyboard.press("Enter")  # the focus is on the way back, so a second press allows nothing
    expect(question.get_by_role("button", name="Allow")).to_be_focused()
    assert repo.ticket("a")["state"] == "needs_person"
    press(question, "Allow")
    press(question, "It is a false alarm")

    expect(cockpit.region("Landed")).to_contain_text("Ticket a")


def test_add_by_keyboard_and_keep_the_form_when_it_is_refused(repo, cockpit):
    page = cockpit.open()
    page.keyboard.press("n")
    for text in ("Paint the door", "In green, 2 coats.", "src/{a,b}/**\ndocs", "nowhere"):
        page.keyboard.type(text)
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("nowhere")
    cockpit.forgive("400")

    page.get_by_label("After").clear()
    page.keyboard.press("Enter")
    expect(cockpit.region("claim")).to_contain_text("Paint the door")
    expect(page.get_by_role("dialog")).to_be_hidden()
    shown = repo.json("show", repo.json("status")["tickets"][0]["id"])
    assert (shown["body"], shown["writes"]) == ("In green, 2 coats.", ["src/{a,b}/**", "docs"])


def test_pause_resume_and_stop_the_engine(repo, cockpit):
    engine = repo.start("--watch")
    page = cockpit.open()
    controls = page.get_by_role("group", name="Engine")

    press(controls, "Pause")
    expect(controls).to_have_text("Paused")
    assert repo.json("status")["engine"]["paused"]
    press(controls, "Resume")
    expect(controls).to_have_text("Running")
    page.once("dialog", lambda dialog: dialog.accept())
    press(controls, "Stop")

    expect(controls).to_have_text("No engine")
    repo.finish(engine)

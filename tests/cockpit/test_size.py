"""However much there is, a page holds a bounded part of it, and leaves its reader in peace."""

import pytest
from playwright.sync_api import expect
from support.repo import until

pytestmark = pytest.mark.browser

GAP_BELOW = "box => box.scrollHeight - box.scrollTop - box.clientHeight"


def numbers_in(log):
    return [int(line.split()[1]) for line in "".join(log.locator("pre.said").all_text_contents()).splitlines()]


def test_a_long_log_is_followed_and_paged_with_no_line_lost(repo, cockpit):
    parts = ("1 60000", "60001 60100", "60101 60200")
    repo.configure("".join(f"seq -f 'línea %g' {part}; hold {place}\n" for place, part in enumerate(parts)))
    repo.add("a")
    repo.start()
    repo.reached("0")
    page = cockpit.open("tickets/a")
    log = page.get_by_role("group", name="Log")
    expect(log).to_contain_text("línea 60000")
    assert numbers_in(log)[0] > 30_000

    repo.release("0")
    expect(log).to_contain_text("línea 60100")
    assert log.evaluate(GAP_BELOW) < 2

    log.evaluate("box => { box.scrollTop = 500; getSelection().selectAllChildren(box.querySelector('pre')) }")
    selected = page.evaluate("getSelection().toString()")
    repo.release("1")
    expect(log).to_contain_text("línea 60200")
    assert log.evaluate("box => box.scrollTop") == 500
    assert page.evaluate("getSelection().toString()") == selected != ""

    for _ in range(9):
        first = numbers_in(log)[0]
        log.get_by_role("button", name="Earlier").click()
        expect(log).to_contain_text(f"línea {first - 1}")
    shown = numbers_in(log)
    assert shown == list(range(shown[0], shown[-1] + 1))
    assert shown[-1] < 60_200

    log.get_by_role("button", name="Start").click()
    expect(log.locator("pre.said").first).to_contain_text("línea 1\n")
    last = numbers_in(log)[-1]
    log.get_by_role("button", name="Later").click()
    expect(log).to_contain_text(f"línea {last + 1}")
    log.get_by_role("button", name="End").click()
    expect(log).to_contain_text("línea 60200")
    until(lambda: log.evaluate(GAP_BELOW) < 2)


def test_many_tickets_come_a_page_at_a_time(repo, cockpit):
    names = repo.add_many(120)
    page = cockpit.open()
    expect(cockpit.region("claim").get_by_role("listitem")).to_have_count(8)
    page.get_by_role("link", name="and 112 more").click()

    ids, seen = page.locator(".listed .ticket-id"), []
    for place in ("1\N{EN DASH}50", "51\N{EN DASH}100", "101\N{EN DASH}120"):
        if seen:
            page.get_by_role("button", name="Next").click()
        expect(page.locator(".pager")).to_contain_text(f"{place} of 120")
        seen += ids.all_inner_texts()
    assert sorted(seen) == sorted(names)


def test_a_large_diff_opens_in_parts_and_its_last_line_can_be_reached(repo, cockpit):
    repo.configure("seq -f 'row %g' 2000 >big.txt; echo tiny >small.txt; printf '\\0' >data.bin")
    repo.add("a", writes=["**"])
    repo.run()
    cockpit.open("tickets/a?tab=diff")
    expect(cockpit.region("small.txt")).to_contain_text("+tiny")
    expect(cockpit.region("data.bin")).to_contain_text("A binary file.")
    big = cockpit.region("big.txt")
    assert big.locator(".line").count() == 0

    big.get_by_role("button", name="big.txt").click()
    expect(big.locator(".line")).to_have_count(1500)
    big.locator(".ending button").click()
    expect(big.locator(".line[data-after='2000']")).to_have_text("+row 2000")

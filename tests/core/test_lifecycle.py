"""The table of moves, pair by pair, and the diagram that is drawn from it."""

import os
import re
from collections import defaultdict
from pathlib import Path
from typing import get_args

import pytest

from towpath.core import status
from towpath.core.events import Adopt
from towpath.core.jobs import Land
from towpath.core.lifecycle import TABLE, IllegalMove, Move, move
from towpath.core.state import State
from towpath.core.step import step
from towpath.core.ticket import Ticket
from towpath.core.transaction import Transaction
from towpath.model.settings import Settings
from towpath.model.work import LedgerEntry, Owner, Request

ROOT = Path(__file__).parents[2]
QUESTION = status.OpenQuestion("failed", "build", "Why?")
STATUSES = {
    "B": status.Backlog(),
    "A": status.Active(),
    "P": status.Polling("ci", 1, 1),
    "R": status.BaseRed("c", QUESTION),
    "E": status.ConfirmingLanded(),
    "Q": status.InMergeQueue(1),
    "U": status.InPullRequest(),
    "N": status.NeedsPerson((QUESTION,)),
    "T": status.TakenOver(),
    "L": status.Landed("c", "main", 1),
    "X": status.Cancelled(1),
    "V": status.Reverted(status.Landed("c", "main", 1), "d", 2),
    "W": status.Answered(1),
}
# Written apart from the table: where each event leads from the status at the top. A dot raises.
EXPECTED = """
               B A P R E Q U N T L X V W
CLAIM          A . . . . . . . . . . . .
PROCEED        B A A A A A A . . . . . .
POLL           . P . . . . . . . . . . .
PARK           . R . . . R R . . . . . .
CONFIRM        . E . . . E . . . . . . .
ENQUEUE        . Q . . . . . . . . . . .
FOLLOW         . U . . . . . . . . . . .
UPDATE         . . P R . Q . . . L . . .
ASK            N N N N N N N N T . . . .
RESUME         . . . . . . . A A . . . .
NEXT_QUESTION  . . . . . . . N N . . . .
TAKE_OVER      T T T T T T T T T . . . .
RESET          . B B . . . . B B . . . .
ADOPT          B B B B B B B B . . B . .
LAND           L L L L L L L L . . L . .
LEAVE_BASE     . . . . . . . . . N . . .
REVERT         . . . . . . . . . V . . .
RESTORE        . . . . . . . . . . . L .
ANSWER         . . . . . . . W . . . . .
CANCEL         X X X X X X X X X . . . .
REOPEN         . . . . . . . . . . B . B
"""
HEADING, *ROWS = (line.split() for line in EXPECTED.strip().splitlines())


def moved(old, event, new, jobs=()):
    ticket = Ticket("a", Request("A"), old)
    home = "closed" if ticket.closed else "tickets"
    tx = Transaction(State(**{home: {"a": ticket}}, jobs={job.key: job for job in jobs}), Settings(), 0)
    move(tx, tx.find("a"), event, new)
    assert ticket.status == old, "the state that was given has changed"
    return tx.decision().state


def test_every_status_and_event_is_expected():
    assert {type(STATUSES[letter]) for letter in HEADING} == set(get_args(status.TicketStatus))
    assert [row[0] for row in ROWS] == [event.name for event in Move]


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row[0])
def test_an_event_leads_to_just_one_status_and_any_other_move_raises(row):
    event = Move[row[0]]
    for old, expected in zip(HEADING, row[1:], strict=True):
        for letter, new in STATUSES.items():
            if letter == expected:
                state = moved(STATUSES[old], event, new)
                assert (state.closed if letter in "LXVW" else state.tickets)["a"].status == new
                assert len(state.tickets) + len(state.closed) == 1
            else:
                with pytest.raises(IllegalMove):
                    moved(STATUSES[old], event, new)


def test_leaving_the_queue_stops_the_landing():
    landing = Land(key="1", parent="p", commit="c", tickets=("a",), commits=("c",))
    assert moved(STATUSES["Q"], Move.ASK, STATUSES["N"], [landing]).jobs["1"].stop
    assert not moved(STATUSES["Q"], Move.UPDATE, STATUSES["Q"], [landing]).jobs["1"].stop


def test_one_function_writes_the_status():
    writes = re.compile(r"(?<!self)\.status(, [\w.]+)* = |replace\(\s*(ticket|t),[^)]*status=")
    files = (ROOT / "src").rglob("*.py")
    assert [file.name for file in files if writes.search(file.read_text())] == ["lifecycle.py"]


def diagram():
    """An event that leads from every working status to one place is drawn once, from the box around them."""
    working, labels = get_args(status.Working), defaultdict(list)
    for event, moves in TABLE.items():
        is_common = len({moves.get(each) for each in working} - {None}) == 1 and all(each in moves for each in working)
        for old, new in moves.items():
            source = "Working" if is_common and old in working else old.__name__
            if old is not new and event not in labels[source, new.__name__]:
                labels[source, new.__name__].append(event)
    inside = "".join(f"        {each.__name__}\n" for each in working)
    arrows = "".join(f"    {old} --> {new}: {', '.join(events)}\n" for (old, new), events in labels.items() if events)
    return f"```mermaid\nstateDiagram-v2\n    [*] --> Backlog\n    state Working {{\n{inside}    }}\n{arrows}```"


def test_the_diagram_in_the_manual_is_drawn_from_the_table():
    page = ROOT / "docs/architecture.md"
    text = page.read_text()
    drawn = re.sub(r"(?s)```mermaid\n.*?```", lambda _: diagram(), text)
    if os.environ.get("UPDATE_DOCS"):
        page.write_text(text := drawn)
    assert "```mermaid" in text and text == drawn, "run the tests with UPDATE_DOCS=1"


def test_adopting_a_ticket_that_has_landed_meanwhile_leaves_it_landed():
    landed = Ticket("a", Request("A"), status.Landed("commit", "refs/heads/main", 1.0))
    entry = LedgerEntry("a", 0.0, Owner("other", "host"), 1, request=Request("A", "a"))
    after = step(State(closed={"a": landed}), Settings(), [Adopt((entry,), {})], 2.0).state
    assert (after.tickets, after.closed) == ({}, {"a": landed})

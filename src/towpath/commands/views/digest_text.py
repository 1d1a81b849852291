"""The digest as lines, for a terminal and for a notification. Only what deserves attention takes more than one."""

import textwrap
import time
from collections.abc import Iterator
from typing import Literal, NamedTuple

from towpath.commands.views.digest import Digest, Entry
from towpath.commands.views.status import Spent
from towpath.model import count, one_line

_MOST_DETAILED, _MOST_FOLLOW_UPS, _MOST_OF_AN_ANSWER = 8, 5, 12
_MOST_IN_SHORT = 5
_WIDEST_ID = 24


class Line(NamedTuple):
    text: str
    style: Literal["", "heading", "attention", "command", "quiet"] = ""


def whole(digest: Digest, width: int) -> Iterator[Line]:
    asking, landed = _having(digest, "needs_person"), _having(digest, "landed")
    if asking:
        yield Line(f"Needs you ({len(asking)})", "heading")
    for entry in asking:
        yield Line(f"  {entry.id}  {one_line(entry.title, max(20, width - len(entry.id) - 4))}")
        yield from _question(entry, width)
        logs = [f"towpath logs {entry.id}"] * (entry.question == "failed")
        yield from (Line(f"      {command}", "command") for command in (*logs, *entry.commands))
    yield from [Line("")] * bool(asking)
    yield from _landed(digest, landed, width, most_detailed=_MOST_DETAILED)
    for state, heading in (("reverted", "Reverted"), ("answered", "Answered, with no change")):
        if entries := _having(digest, state):
            yield Line(f"{heading}: {', '.join(entry.id for entry in entries)}", "quiet")
    yield from _follow_ups(digest, width)
    yield from (Line(line, "heading") for line in textwrap.wrap(totals(digest), width))
    for chore in digest.to_do:
        yield Line(f"{chore.text} Run:  {chore.command}" if chore.command else chore.text, "attention")
    if landed:
        yield Line(f"To read a change:  towpath diff {landed[0].id}", "quiet")


def short(digest: Digest, width: int) -> Iterator[Line]:
    """What landed, for the end of a run, which has its own words for the rest."""
    landed = _having(digest, "landed")
    yield from _landed(digest, landed, width, most_detailed=0, most=_MOST_IN_SHORT)
    more = [f"{len(landed) - _MOST_IN_SHORT:,} more"] * (len(landed) > _MOST_IN_SHORT)
    more += [count(len(digest.follow_ups), "proposed follow-up")] * bool(digest.follow_ups)
    if landed:
        yield Line(f"  Read it all{', with ' * bool(more)}{' and '.join(more)}:  towpath digest", "command")


def totals(digest: Digest) -> str:
    total = digest.totals
    lines = f" (+{total.added:,} -{total.removed:,})" * bool(total.landed)
    parts = [
        f"{total.landed:,} landed{lines}",
        *[f"{total.needs_person:,} waiting for you"] * bool(total.needs_person),
        f"{total.open:,} still to do",
    ]
    cost = f", {_cost(total.usage)} spent" * bool(_cost(total.usage))
    return f"Since {time.strftime('%a %H:%M', time.localtime(digest.since))}: {', '.join(parts)}{cost}."


def _having(digest: Digest, state: str) -> list[Entry]:
    return [entry for entry in digest.tickets if entry.state == state]


def _cost(usage: Spent) -> str:
    tokens = usage.input_tokens + usage.output_tokens
    return f"${usage.cost_usd:,.2f}" if usage.cost_usd is not None else f"{tokens:,} tokens" * bool(tokens)


def _wrapped(text: str, width: int, most: int, first: str = "    ") -> list[str]:
    return textwrap.wrap(text, width, initial_indent=first, subsequent_indent=" " * len(first), max_lines=most)


def _question(entry: Entry, width: int) -> Iterator[Line]:
    reason = entry.reason or ""
    paragraphs = [reason.partition(": ")[0] + ":", *entry.detail.splitlines()] if entry.detail else [reason]
    lines = [line for text in paragraphs for line in _wrapped(text, width, _MOST_OF_AN_ANSWER + 1)]
    yield from (Line(line, "attention") for line in lines[:_MOST_OF_AN_ANSWER])
    if len(lines) > _MOST_OF_AN_ANSWER:
        yield Line(f"    Read the rest:  towpath show {entry.id}", "command")


def _landed(
    digest: Digest, landed: list[Entry], width: int, *, most_detailed: int, most: int | None = None
) -> Iterator[Line]:
    if not landed:
        return
    yield Line(f"Landed ({len(landed)}) on {digest.base}, riskiest first", "heading")
    rows = [(e.id, f"+{e.added:,} -{e.removed:,}", e.tests, _cost(e.usage)) for e in landed[:most]]
    widths = [min(_WIDEST_ID, max(map(len, column))) for column in zip(*rows, strict=True)]
    for place, (entry, row) in enumerate(zip(landed, rows, strict=False)):
        mark = "✓" if entry.is_read else "!" if entry.attention else " "
        facts = "  ".join(cell.ljust(room) for cell, room in zip(row, widths, strict=True) if room)
        is_detailed = bool(entry.attention) and place < most_detailed and not entry.is_read
        words = entry.subject if is_detailed else _gist(entry)
        yield Line(
            f"{mark} {facts}  {one_line(words, max(20, width - len(facts) - 4))}", "quiet" if entry.is_read else ""
        )
        if is_detailed:
            yield from map(Line, _wrapped(one_line(entry.summary, 1000), width, 1))
            reasons = (line for reason in entry.attention for line in _wrapped(reason, width, 3, "    - "))
            yield from (Line(line, "attention") for line in reasons)
        elif entry.attention and not entry.is_read:
            yield Line(f"    - {one_line(' '.join(entry.attention), width - 6)}", "attention")


def _gist(entry: Entry) -> str:
    """The title is the person's own, so it tells them less than anything that the builder said."""
    if entry.subject == entry.title:
        return entry.summary or entry.title
    return f"{entry.subject.rstrip('.')}. {entry.summary}" if entry.summary else entry.subject


def _follow_ups(digest: Digest, width: int) -> Iterator[Line]:
    if proposed := digest.follow_ups[::-1]:
        yield Line(f"Proposed follow-ups ({len(proposed)}). Queue one:  {proposed[0].command}", "heading")
    for each in proposed[:_MOST_FOLLOW_UPS]:
        yield Line(f"  {each.id}  {one_line(each.title, max(20, width - len(each.id) - 4))}")
    if len(proposed) > _MOST_FOLLOW_UPS:
        yield Line("  See them all:  towpath follow-up", "command")

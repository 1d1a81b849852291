"""Adding and editing tickets. A request is checked whole, so nothing is ever half added."""

import re
import unicodedata
from graphlib import CycleError, TopologicalSorter

from towpath.model.event import Edit
from towpath.model.limits import MOST_BODY, MOST_ID, MOST_PATTERNS, MOST_TITLE
from towpath.model.problem import Problem, did_you_mean
from towpath.model.record import replace
from towpath.model.text import folded, one_line
from towpath.model.ticket import Request, Ticket
from towpath.rules import globs
from towpath.rules.turn import Turn

_PRIORITIES = {"low": -1, "normal": 0, "medium": 0, "high": 1, "urgent": 2}
_ID = re.compile(r"[A-Za-z0-9_][A-Za-z0-9._-]*")


def add(turn: Turn, requests: tuple[Request, ...]) -> None:
    known = {folded(ticket.id): ticket for ticket in (*turn.tickets.values(), *turn.closed.values())}
    spelling = {key: ticket.id for key, ticket in known.items()}
    sources: dict[str, str] = {}
    named = []
    for request in map(tidied, requests):
        request = replace(request, id=request.id or _free_id(request.title, spelling))
        key = folded(request.id)
        if key in sources:
            raise Problem(f"{sources[key]} and {request.source} both have the id {request.id}.", "Change one.")
        sources[key] = request.source
        spelling.setdefault(key, request.id)
        named.append(request)

    order = len(known)
    for request in named:
        request = replace(request, after=_blockers(request, spelling))
        if existing := known.get(folded(request.id)):
            _add_again(turn, existing, request)
            continue
        order += 1
        ticket = Ticket(request.id, request.title, order=order, added_at=turn.now, issue=request.issue)
        turn.note("added", request.title, _write(turn, ticket, request))
    refuse_cycles(turn)


def _add_again(turn: Turn, ticket: Ticket, request: Request) -> None:
    """A file may be added twice: the same text changes nothing, and new text edits a ticket not yet begun."""
    same = replace(request, id=ticket.id, source="", issue=None) == _as_request(ticket)
    if request.source and same:
        turn.note("unchanged", "Already added.", ticket)
    elif request.source and ticket.started_at is None and not ticket.closed:
        turn.note("edited", f"Read again from {request.source}.", _write(turn, ticket, request))
    else:
        state = f"has {'been ' * (ticket.closed == 'cancelled')}{ticket.closed}" if ticket.closed else "is open"
        raise Problem(
            f"{_where(request)}the id {request.id} is taken by “{ticket.title}”, which {state}.",
            f"Choose another id, or look at that ticket:  towpath show {ticket.id}",
        )


def edit(turn: Turn, event: Edit) -> None:
    ticket = turn.named(event.ticket)
    changes = {key: value for key in event.__struct_fields__[1:] if (value := getattr(event, key)) is not None}
    if ticket.closed:
        raise Problem(f"{ticket.id} is {ticket.closed} and cannot be edited.", "Add a new ticket instead.")
    if (ticket.work or ticket.job) and not set(changes) <= {"priority", "title"}:
        raise Problem(
            f"Work on {ticket.id} has begun, so only its title and priority can change.",
            f"Send the builder a note instead:  towpath reject {ticket.id} 'what to change'",
        )
    spelling = {folded(name): name for name in (*turn.tickets, *turn.closed)}
    request = tidied(replace(_as_request(ticket), **changes))
    ticket = _write(turn, ticket, replace(request, after=_blockers(request, spelling)))
    turn.note("edited", f"Changed its {', '.join(changes)}.", ticket)
    refuse_cycles(turn)


def _as_request(ticket: Ticket) -> Request:
    return Request(ticket.title, ticket.id, ticket.body, ticket.writes, ticket.after, ticket.priority)


def _write(turn: Turn, ticket: Ticket, request: Request) -> Ticket:
    if (
        (request.title, request.body) != (ticket.title, ticket.body)
        and not ticket.work
        and (ticket.receipts or ticket.ask)
    ):
        ticket = replace(ticket, receipts={}, ask=None, briefed_writes=(), brief_notes="")  # the brief was of old text
    if (request.writes, request.after) != (ticket.writes, ticket.after):
        ticket = replace(ticket, holding=False, started_at=None)
    return turn.put(
        ticket,
        title=request.title,
        body=request.body,
        writes=request.writes,
        after=request.after,
        priority=request.priority,
    )


def _where(request: Request) -> str:
    return f"{request.source}: " if request.source else "Cannot save the ticket: "


def tidied(request: Request) -> Request:
    where = _where(request)
    if len(request.title) > MOST_TITLE:
        raise Problem(f"{where}the title is over {MOST_TITLE} characters.", "Move the rest into the body.")
    if not (title := one_line(request.title, MOST_TITLE)):
        raise Problem(f"{where}the title is empty.", "Say in one line what should change.")
    if len(request.body) > MOST_BODY:
        raise Problem(f"{where}the body is over {MOST_BODY:,} characters.", "Commit the material and name its path.")
    if request.id and not is_good_id(request.id):
        raise Problem(
            f"{where}{request.id!r} cannot be an id.",
            f"An id names a branch: up to {MOST_ID} letters, digits, . _ and -, starting with a letter, a digit or _, "
            "with no .. and not ending in . or .lock.",
        )
    if len(request.writes) > MOST_PATTERNS:
        raise Problem(f"{where}the write-set has over {MOST_PATTERNS} patterns.", "Name folders instead of files.")
    for pattern in request.writes:
        if not is_good_pattern(pattern):
            raise Problem(
                f"{where}the write-set pattern {pattern!r} is not a path inside the repository.",
                "Write it from the repository's root, like src/api/**.",
            )
    writes = tuple(dict.fromkeys(map(globs.tidy, request.writes)))
    return replace(request, title=title, body=request.body.strip("\n").rstrip(), writes=writes)


def is_good_id(name: str) -> bool:
    return bool(_ID.fullmatch(name)) and len(name) <= MOST_ID and ".." not in name and not name.endswith((".", ".lock"))


def is_good_pattern(pattern: str) -> bool:
    return 0 < len(pattern.strip()) <= 1000 and ".." not in globs.tidy(pattern).split("/") and pattern[0] != "!"


def priority_of(text: str, where: str = "") -> int:
    if re.fullmatch(r"[-+]?\d{1,9}", text):
        return int(text)
    if text.lower() not in _PRIORITIES:
        raise Problem(
            f"{where}the priority is {text!r}.", "Use a whole number (higher goes first), low, high or urgent."
        )
    return _PRIORITIES[text.lower()]


def slug(title: str) -> str:
    letters = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower()
    words = "-".join(re.findall(r"[a-z0-9]+", letters))
    return words if len(words) <= 40 else words[:41].rsplit("-", 1)[0][:40]


def _free_id(title: str, taken: dict[str, str]) -> str:
    name = stem = slug(title) or "ticket"
    number = 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}"
    return name


def _blockers(request: Request, spelling: dict[str, str]) -> tuple[str, ...]:
    for name in request.after:
        if folded(name) not in spelling:
            raise Problem(
                f"{_where(request)}it comes after {name}, and there is no such ticket."
                + did_you_mean(name, list(spelling.values())),
                "Add that ticket first, or in the same folder.",
            )
    return tuple(dict.fromkeys(spelling[folded(name)] for name in request.after))


def refuse_cycles(turn: Turn) -> None:
    unlanded = (t for t in (*turn.tickets.values(), *turn.closed.values()) if t.after and t.closed != "landed")
    try:
        TopologicalSorter({ticket.id: ticket.after for ticket in unlanded}).prepare()
    except CycleError as error:
        cycle = " after ".join(reversed(error.args[1]))
        raise Problem(f"These tickets wait for each other in a cycle: {cycle}.", "Remove one `after`.") from None

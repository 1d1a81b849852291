"""Adding and editing tickets. A request is checked whole, so nothing is ever half added."""

import re
import unicodedata
from collections.abc import Container
from graphlib import CycleError, TopologicalSorter

from towpath.core import InMergeQueue, Ticket, Transaction, advice, questions
from towpath.core.events import Edit
from towpath.core.lifecycle import Move, move, proceed
from towpath.core.status import Active, Backlog, Polling, TakenOver
from towpath.core.ticket import Brief, Receipts
from towpath.model import Request, UserError, did_you_mean, folded, globs, one_line, replace
from towpath.model.text import MOST_BODY, MOST_ID, MOST_PATTERNS, MOST_TITLE

_PRIORITIES = {"low": -1, "normal": 0, "medium": 0, "high": 1, "urgent": 2}
_MOST_ACCEPT = 10_000
_ID = re.compile(r"[A-Za-z0-9_][A-Za-z0-9._-]*")


def add(tx: Transaction, requests: tuple[Request, ...]) -> None:
    known = {folded(ticket.id): ticket for ticket in (*tx.tickets.values(), *tx.closed.values())}
    spelling = {key: ticket.id for key, ticket in known.items()}
    sources: dict[str, str] = {}
    named = []
    for request in map(tidied, requests):
        request = replace(request, id=request.id or _free_id(request.title, spelling))
        key = folded(request.id)
        if key in sources:
            raise UserError(f"{sources[key]} and {request.source} both have the id {request.id}.", "Change one.")
        sources[key] = request.source
        spelling.setdefault(key, request.id)
        named.append(request)

    order = len(known)
    for request in named:
        request = replace(request, after=_blockers(request, spelling))
        if existing := known.get(folded(request.id)):
            _add_again(tx, existing, request)
            continue
        order += 1
        tx.add(ticket := Ticket(request.id, _stored(request), order=order, added_at=tx.now, issue=request.issue))
        tx.note("added", request.title, ticket)
    refuse_cycles(tx)


def add_one(tx: Transaction, request: Request) -> Ticket:
    add(tx, (request,))
    return tx.named(tx.notes[-1].ticket)


def free_id(tx: Transaction, wanted: str) -> str:
    return _numbered(
        wanted[: MOST_ID - 8].removesuffix(".lock").rstrip("."), set(map(folded, (*tx.tickets, *tx.closed)))
    )


def _add_again(tx: Transaction, ticket: Ticket, request: Request) -> None:
    """A file may be added twice: the same text changes nothing, and new text edits a ticket not yet begun."""
    if request.source and _stored(request) == ticket.request:
        tx.note("unchanged", "Already added.", ticket)
    elif request.source and ticket.claim.started_at is None and not ticket.closed:
        _rewrite(tx, tx.edit(ticket), request)
        tx.note("edited", f"Read again from {request.source}.", ticket)
    else:
        state = {"landed": "has landed", None: "is open"}.get(ticket.closed, f"has been {ticket.closed}")
        raise UserError(
            f"{_where(request)}the id {request.id} is taken by “{ticket.title}”, which {state}.",
            f"Choose another id, or look at that ticket:  towpath show {ticket.id}",
        )


def edit(tx: Transaction, event: Edit) -> None:
    ticket = tx.named(event.ticket)
    changes = {key: value for key in event.__struct_fields__[1:] if (value := getattr(event, key)) is not None}
    if ticket.closed:
        raise UserError(f"{ticket.id} is {ticket.closed} and cannot be edited.", advice.to_tell(ticket))
    if (ticket.work or ticket.job) and not set(changes) <= {"priority", "title", "accept", "refactor"}:
        raise UserError(
            f"Work on {ticket.id} has begun, so its text, write-set and blockers can no longer change.",
            advice.to_tell(ticket),
        )
    spelling = {folded(name): name for name in (*tx.tickets, *tx.closed)}
    request = tidied(replace(ticket.request, **changes))
    if "accept" in changes:
        request = replace(request, accept_is_proposed=False)
    _rewrite(tx, ticket, replace(request, after=_blockers(request, spelling)))
    tx.note("edited", f"Changed its {', '.join(changes)}.", ticket)
    refuse_cycles(tx)


def _stored(request: Request) -> Request:
    return replace(request, id="", source="", issue=None)


def _rewrite(tx: Transaction, ticket: Ticket, request: Request) -> None:
    old, ticket.request = ticket.request, _stored(request)
    is_held = isinstance(ticket.status, TakenOver) or questions.has(ticket, "taken")
    if request.title != old.title:
        ticket.change.subject = ""  # the person's words go before the builder's
    is_new_text = (request.title, request.body) != (old.title, old.body)
    if is_new_text and isinstance(ticket.status, InMergeQueue):
        proceed(tx, ticket)  # its candidate has the old title
    if is_new_text and not (ticket.work or ticket.job):  # the brief was of the old text
        ticket.receipts, ticket.brief = Receipts(), Brief(ticket.brief.answers, unheard=ticket.brief.unheard)
        if ticket.question and not is_held:
            questions.resume(tx, ticket, [question.kind for question in questions.standing(ticket)])
    if questions.has(ticket, "accept") and not (is_held or request.accept_is_proposed):
        questions.resume(tx, ticket, ["accept"])
    if (request.writes, request.after) != (old.writes, old.after):
        ticket.claim.holds_paths, ticket.claim.started_at = False, None
        if isinstance(ticket.status, Active | Polling):
            move(tx, ticket, Move.RESET, Backlog())


def _where(request: Request) -> str:
    return f"{request.source}: " if request.source else "Cannot save the ticket: "


def tidied(request: Request) -> Request:
    where = _where(request)
    if len(request.title) > MOST_TITLE:
        raise UserError(f"{where}the title is over {MOST_TITLE} characters.", "Move the rest into the body.")
    if not (title := one_line(request.title, MOST_TITLE)):
        raise UserError(f"{where}the title is empty.", "Say in one line what should change.")
    if len(request.body) > MOST_BODY:
        raise UserError(f"{where}the body is over {MOST_BODY:,} characters.", "Commit the material and name its path.")
    if request.id and not is_good_id(request.id):
        raise UserError(
            f"{where}{request.id!r} cannot be an id.",
            f"An id names a branch: up to {MOST_ID} letters, digits, . _ and -, starting with a letter, a digit or _, "
            "with no .. and not ending in . or .lock.",
        )
    if len(request.writes) > MOST_PATTERNS:
        raise UserError(f"{where}the write-set has over {MOST_PATTERNS} patterns.", "Name folders instead of files.")
    for pattern in request.writes:
        if not is_good_pattern(pattern):
            raise UserError(
                f"{where}the write-set pattern {pattern!r} is not a path inside the repository.",
                "Write it from the repository's root, like src/api/**.",
            )
    if len(request.accept) > _MOST_ACCEPT or "\0" in request.accept:
        raise UserError(
            f"{where}the accept command is over {_MOST_ACCEPT:,} characters, or is not text.",
            "Commit it as a script, and name that.",
        )
    request = replace(request, accept=request.accept.strip())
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
        raise UserError(
            f"{where}the priority is {text!r}.", "Use a whole number (higher goes first), low, high or urgent."
        )
    return _PRIORITIES[text.lower()]


def slug(title: str) -> str:
    letters = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower()
    words = "-".join(re.findall(r"[a-z0-9]+", letters))
    return words if len(words) <= 40 else words[:41].rsplit("-", 1)[0][:40]


def is_in_id(secret: str, ticket_id: str) -> bool:
    """Even the beginning of it, since a long title is cut."""
    part = slug(re.sub(r"\s", "-", secret[:40]))
    starts = (match.end() for match in re.finditer(r"^|[-_.]", ticket_id))
    rests = (re.sub(r"[_.]", "-", ticket_id[start:].lower()) for start in starts)
    return len(part) > 5 and any(rest.startswith(part) or (len(rest) > 19 and part.startswith(rest)) for rest in rests)


def without_keys(title: str) -> str:
    """An id is for good, and names refs on the remote. So what may be a key stays out, unscanned and unasked."""
    from towpath.scanning import secrets  # `status` should not wait for its patterns

    for hit in secrets.find("", title, []):
        title = title.replace(hit.value, " ")
    return re.sub(r"[\w+/=.~-]{16,}", lambda word: " " if secrets.looks_random(word[0]) else word[0], title)


def _free_id(title: str, taken: dict[str, str]) -> str:
    return _numbered(slug(without_keys(title)) or "ticket", taken)


def _numbered(stem: str, taken: Container[str]) -> str:
    name, number = stem, 1
    while folded(name) in taken:
        number += 1
        name = f"{stem}-{number}"
    return name


def _blockers(request: Request, spelling: dict[str, str]) -> tuple[str, ...]:
    for name in request.after:
        if folded(name) not in spelling:
            raise UserError(
                f"{_where(request)}it comes after {name}, and there is no such ticket."
                + did_you_mean(name, list(spelling.values())),
                "Add that ticket first, or in the same folder.",
            )
    return tuple(dict.fromkeys(spelling[folded(name)] for name in request.after))


def refuse_cycles(tx: Transaction) -> None:
    unlanded = (t for t in (*tx.tickets.values(), *tx.closed.values()) if t.request.after and t.closed != "landed")
    try:
        TopologicalSorter({ticket.id: ticket.request.after for ticket in unlanded}).prepare()
    except CycleError as error:
        cycle = " after ".join(reversed(error.args[1]))
        raise UserError(f"These tickets wait for each other in a cycle: {cycle}.", "Remove one `after`.") from None

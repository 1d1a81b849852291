"""Makes a backlog's items into tickets, and knows them again when the backlog is added once more."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable

from towpath.backlogs import blockers
from towpath.backlogs.item import Backlog, Item
from towpath.commands.tickets.batch import Batch
from towpath.core import State, Ticket, editing
from towpath.model import Record, Request, UserError, count, folded, listed, one_line, plain, replace
from towpath.model.text import MOST_ID, MOST_PATTERNS, MOST_TITLE
from towpath.model.work import Origin

_PIPED = "piped "
_REASONS = {"group": "not work", "not work": "not work"} | {each: each for each in ("finished", "dropped", "deferred")}
_MOST_REMARKS = 10


class Source(Record, frozen=True):
    format: str
    title: str  # of the format
    name: str  # as the person gave it
    backlog: Backlog
    place: str = ""  # what tells it from any other backlog. Standard input has none.
    is_whole: bool = False  # so what it lacks is gone
    files: dict[str, str] = {}  # by key, the path of an item's file if that is in the repository
    context: tuple[str, ...] = ()  # the paths of files that explain the work


class Ids:
    """Gives out ids that no ticket has, across all that one command adds."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = set(map(folded, taken))
        self._last: Counter[str] = Counter()

    def new(self, item: Item) -> str:
        stem = re.sub(r"[^A-Za-z0-9_.]+|\.\.+", "-", item.id)[: MOST_ID - 8].strip(".-")
        name = stem = stem if editing.is_good_id(stem) else editing.slug(editing.without_keys(_title(item))) or "item"
        while folded(name) in self._taken:
            self._last[stem] += 1
            name = f"{stem}-{self._last[stem] + 1}"
        self._taken.add(folded(name))
        return name


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:12]


def _title(item: Item) -> str:
    return one_line(item.title, MOST_TITLE)


def _content(item: Item) -> str:
    return _digest(item.body, item.priority, item.writes)


def _origin(ticket: Ticket) -> Origin:
    assert ticket.request.origin is not None
    return ticket.request.origin


def _tickets_of(source: Source, state: State) -> tuple[str, dict[str, Ticket]]:
    """The backlog's digest, and its tickets by key. Standard input is the backlog that most of its items agree with."""
    known: dict[str, dict[str, Ticket]] = {}
    for ticket in sorted(state.every_ticket(), key=lambda ticket: ticket.order):
        if (origin := ticket.request.origin) and origin.format == source.format:
            known.setdefault(origin.backlog, {})[origin.key] = ticket
    items = {item.key: item for item in source.backlog.items}
    own = _digest(source.place) if source.place else _PIPED + _digest([(key, items[key].title) for key in items])
    for other, tickets in () if own in known else known.items():
        shared = [(items[key], _origin(ticket)) for key, ticket in tickets.items() if key in items]
        agreeing = sum(_is_same(item, origin) for item, origin in shared)
        if (other.startswith(_PIPED) or not source.place) and 2 * agreeing > len(shared):
            return other, tickets
    return own, known.get(own, {})


def _is_same(item: Item, origin: Origin) -> bool:
    return _title(item) == origin.title or (bool(item.body) and _content(item) == origin.digest)


def batch_for(source: Source, state: State, ids: Ids, write_back: bool | None) -> Batch:
    """With `write_back` left out, it stays as it was when the backlog was last added."""
    backlog, stored = _tickets_of(source, state)
    items = {item.key: item for item in source.backlog.items}
    # A key whose ticket has closed may since have gone to other work.
    mine = {k: t for k, t in stored.items() if not (t.closed and k in items and not _is_same(items[k], _origin(t)))}
    others = {folded(ticket.id): ticket for ticket in state.every_ticket() if ticket.request.origin is None}
    for key, item in items.items():
        if key not in mine and (twin := others.get(folded(item.id))) and twin.title == _title(item):
            mine[key] = twin  # it was added by hand, or as a ticket file
    names = {key: ticket.id for key, ticket in mine.items()}
    named = {key for item in items.values() for key in item.after if key not in items and key not in names}
    names |= {key: others[folded(key)].id for key in named if folded(key) in others}

    resolved = blockers.resolve(source.backlog.items, source.name, names.__contains__)
    names |= {key: ids.new(items[key]) for key in resolved.after if key not in names}
    if write_back is None:
        write_back = any(_origin(ticket).file for ticket in stored.values())
    requests, known, late, own_ids = [], [], [], set(names.values())
    for key, after in resolved.after.items():
        item, ticket = items[key], mine.get(key)
        origin = Origin(source.format, backlog, key, _title(item), _content(item), status=item.status)
        earlier = ticket.request.origin if ticket else None
        file = source.files.get(key) or (earlier.file if earlier else "")
        request = _request(source, item, replace(origin, file=file if write_back else ""), [names[k] for k in after])
        if ticket:
            request = _merged(request, ticket.request, state, own_ids)
        if ticket and (ticket.closed or ticket.claim.started_at is not None or ticket.work):
            known.append(ticket.id)
            late += [ticket.id] * bool(earlier and request != ticket.request)
        else:
            requests.append(replace(request, id=names[key], source=source.name))

    left_out = Counter(_REASONS[item.state] for item in items.values() if item.state in _REASONS)
    left_out += Counter({"held up": len(resolved.held)})
    held = _held(source, items, resolved.held)
    if held and not resolved.after:
        raise UserError(f"Nothing in {source.name} can be queued.", *held, *_stale(source, items, mine, resolved))
    remarks = [_summary(source, resolved, left_out), *source.backlog.remarks, *held]
    if late:
        remarks.append(f"Work has begun on {listed(late)}, so the changes in {source.name} were not taken there.")
    return Batch(requests, known, dict(left_out), remarks + _stale(source, items, mine, resolved))


def _request(source: Source, item: Item, origin: Origin, after: list[str]) -> Request:
    body = plain(item.body).strip()
    if file := source.files.get(item.key):
        see = f" For the background, read {' and '.join(f'`{each}`' for each in source.context)}." * bool(
            source.context
        )
        body = f"{body}\n\nThis ticket comes from `{file}`. Do not mark it as finished there.{see}".strip()
    writes = tuple(dict.fromkeys(plain(each) for each in item.writes if editing.is_good_pattern(each)))
    where = f"{source.name}, {one_line(item.id or item.title or item.key, 80)}"
    request = Request(origin.title, "", body, writes[:MOST_PATTERNS], tuple(after), item.priority, where, origin=origin)
    return replace(editing.tidied(request), source="")


def _merged(new: Request, old: Request, state: State, own_ids: set[str]) -> Request:
    """What the person has edited in Towpath stays, unless the item itself has changed."""
    assert new.origin is not None
    wanted = set(new.after)
    has_landed = {name for name in old.after if name in state.closed and state.closed[name].landed}
    kept = [name for name in old.after if name in wanted or name in has_landed or name not in own_ids]
    old = replace(old, after=tuple(dict.fromkeys((*kept, *new.after))))
    if old.origin and (old.origin.title, old.origin.digest) == (new.origin.title, new.origin.digest):
        return replace(old, origin=new.origin)
    writes = new.writes or old.writes
    return replace(old, title=new.title, body=new.body, writes=writes, priority=new.priority, origin=new.origin)


def _summary(source: Source, resolved: blockers.Resolved, left_out: Counter[str]) -> str:
    waiting = sum(map(bool, resolved.after.values()))
    waits = f", of which {waiting:,} {'waits' if waiting == 1 else 'wait'} for another" * bool(waiting)
    reasons = ", ".join(f"{number:,} {reason}" for reason, number in left_out.items())
    text = f"Read {source.name} as {source.title}: {count(len(resolved.after), 'ticket')}{waits}."
    return text + f" Left out: {reasons}." * bool(reasons)


def _held(source: Source, items: dict[str, Item], held: dict[str, str]) -> list[str]:
    by_cause: dict[str, list[str]] = {}
    for key, cause in held.items():
        by_cause.setdefault(cause, []).append(one_line(key, 80))
    lines = []
    for cause, keys in list(by_cause.items())[:_MOST_REMARKS]:
        state = items[cause].state if cause in items else None
        why = {None: f"is not in {source.name}", "deferred": "is deferred"}.get(state, "is open and is not a ticket")
        lines.append(f"{one_line(cause, 80)} {why}, and holds up {listed(keys)}.")
    if rest := [one_line(cause, 80) for cause in list(by_cause)[_MOST_REMARKS:]]:
        lines.append(f"Others are held up by {listed(rest, 20)}.")
    return lines + ["Add or finish the blocker, or remove the link to it. Then add the backlog again."] * bool(lines)


def _stale(source: Source, items: dict[str, Item], mine: dict[str, Ticket], resolved: blockers.Resolved) -> list[str]:
    stale = [
        ticket.id
        for key, ticket in mine.items()
        if not ticket.closed
        and (items[key].state in _REASONS or key in resolved.held if key in items else source.is_whole)
    ]
    text = f"No longer ready in {source.name}, but still queued: {listed(stale, 20)}. To drop one:  towpath cancel "
    lines = [text + stale[0]] if stale else []
    marked = (t for key, t in mine.items() if key in resolved.after and t.request.origin and t.request.origin.file)
    if again := [ticket.id for ticket in marked if ticket.landing]:
        hint = f"To have one done again:  towpath tell {again[0]} 'what to do'"
        lines.append(f"Open in {source.name}, but already landed or reverted: {listed(again, 5)}. {hint}")
    return lines

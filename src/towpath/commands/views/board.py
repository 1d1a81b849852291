"""The whole run in one answer of bounded size, however many tickets there are; and the tickets, a page at a time."""

import heapq
from collections.abc import Sequence

from msgspec.structs import asdict

from towpath.commands.project import Project
from towpath.commands.views import logs, merge_queue
from towpath.commands.views.status import EngineState, Row, Slots, Spent, StatusView, with_worktree
from towpath.core import QuestionKind, Ticket, advice
from towpath.core.obstacles import in_turn
from towpath.core.view import VisibleState
from towpath.model import Record, Usage, folded, one_line, plain

_MOST_DETAIL = 4000


class Card(Row, frozen=True, omit_defaults=False):
    """A row of `status`, with what a person needs in order to decide. Send `patch` back with the decision."""

    question: QuestionKind | None
    choices: tuple[str, ...]
    holds_slot: bool
    detail: str
    patch: str | None
    last_line: str | None
    usage: Spent
    is_read: bool


class Column(Record, frozen=True, omit_defaults=False):
    """A stage and the open tickets at it. Those that need a person are listed apart, and only counted here."""

    name: str
    kind: str | None
    agent: str | None
    total: int
    needs_person: int
    tickets: list[Card]


class Board(Record, frozen=True, omit_defaults=False):
    name: str
    base: str
    slots: Slots
    engine: EngineState
    alerts: list[str]
    counts: dict[VisibleState, int]
    usage: Spent
    needs_person: list[Card]
    stages: list[Column]
    landed: list[Card]
    queue: merge_queue.Queue
    last_event: int


class Page(Record, frozen=True, omit_defaults=False):
    tickets: list[Card]
    total: int
    offset: int
    next_offset: int | None


def board(project: Project, limit: int) -> Board:
    last_event = project.store.last_note()  # first, so that following on from it misses nothing
    view = StatusView.of(project)
    settings, groups = view.settings, view.by_state()
    at_stage: dict[str, list[Ticket]] = {name: [] for name in settings.stages}
    for state in ("running", "waiting", "queued"):
        for ticket in sorted(groups[state], key=in_turn):
            at_stage.setdefault(view.stage(ticket), []).append(ticket)
    asking = groups["needs_person"][:limit]
    landed = heapq.nlargest(limit, groups["landed"], key=lambda ticket: (ticket.closed_at or 0, ticket.order))
    shown = [*asking, *landed, *(ticket for tickets in at_stage.values() for ticket in tickets[:limit])]
    card = {each.id: each for each in _cards(project, view, shown)}

    def column(name: str, tickets: list[Ticket]) -> Column:
        stage = settings.stage.get(name)  # none, if it has left the settings while a ticket was at it
        kind, agent = (stage.kind, stage.agent or None) if stage else (None, None)
        stuck = sum(ticket.stage == name for ticket in groups["needs_person"])
        return Column(name, kind, agent, len(tickets), stuck, [card[ticket.id] for ticket in tickets[:limit]])

    return Board(
        name=one_line(project.repo.root.name),
        base=settings.base,
        slots=view.slots,
        engine=view.engine,
        alerts=list(map(plain, (*view.alerts, *view.notices))),
        counts={state: len(group) for state, group in groups.items()},
        usage=Spent.of(sum((ticket.spend.usage for group in groups.values() for ticket in group), Usage())),
        needs_person=[card[ticket.id] for ticket in asking],
        stages=[column(name, tickets) for name, tickets in at_stage.items()],
        landed=[card[ticket.id] for ticket in landed],
        queue=merge_queue.queue(view.state, settings, limit, has_engine=view.engine.running),
        last_event=last_event,
    )


def page(project: Project, state: VisibleState | None, query: str, offset: int, limit: int) -> Page:
    """In the order of `status`. Every word of `query` must be in the id or the title."""
    view = StatusView.of(project)
    found = [ticket for name, group in view.by_state().items() if state in (None, name) for ticket in group]
    for word in dict.fromkeys(folded(query).split()):
        found = [ticket for ticket in found if word in folded(f"{ticket.id} {ticket.title}")]
    end = offset + limit
    return Page(_cards(project, view, found[offset:end]), len(found), offset, end if end < len(found) else None)


def _detail(ticket: Ticket) -> str:
    """The end of a log, or all of an agent's own words."""
    question = ticket.question
    if question is None:
        return ""
    return question.detail if question.kind in ("no_change", "blocked") else question.detail[-_MOST_DETAIL:]


def _cards(project: Project, view: StatusView, tickets: Sequence[Ticket]) -> list[Card]:
    return [
        Card(
            **{**asdict(with_worktree(project, row)), "reason": row.reason and plain(row.reason)},
            question=ticket.question.kind if ticket.question else None,
            choices=advice.choices_for(ticket),
            holds_slot=view.holds_slot(ticket),
            detail=plain(project.masked(ticket, _detail(ticket))),
            patch=ticket.patch or None,
            last_line=one_line(logs.last_line(project, row.id, row.attempt)) if row.attempt else None,
            usage=Spent.of(ticket.spend.usage),
            is_read=ticket.read == ticket.version,
        )
        for ticket, row in zip(tickets, view.rows(tickets), strict=True)
    ]

"""Which ticket comes after which."""

from graphlib import TopologicalSorter

from towpath.commands.project import Project
from towpath.commands.views.status import StatusView
from towpath.core import Ticket
from towpath.core.status import ENDINGS
from towpath.core.view import VisibleState
from towpath.model import Record


class Node(Record, frozen=True, omit_defaults=False):
    """`depth` is the length of the longest chain of blockers among the nodes shown."""

    id: str
    title: str
    state: VisibleState
    stage: str
    depth: int


class Edge(Record, frozen=True):
    """`source` must land before `target` starts."""

    source: str
    target: str


class Graph(Record, frozen=True, omit_defaults=False):
    nodes: list[Node]
    edges: list[Edge]
    total: int
    truncated: bool


def graph(project: Project, limit: int) -> Graph:
    """Where not all fit: open tickets with their blockers, before lone ones, before the latest closed."""
    view = StatusView.of(project)
    state, groups = view.state, view.by_state()
    blockers = {name for ticket in state.tickets.values() for name in ticket.request.after}
    queued = sorted(groups["queued"], key=lambda ticket: not (ticket.request.after or ticket.id in blockers))
    closed = [ticket for ending in ENDINGS for ticket in reversed(groups[ending])]
    chosen: dict[str, Ticket] = {}
    for ticket in (*groups["needs_person"], *groups["running"], *groups["waiting"], *queued, *closed):
        if len(chosen) >= limit:
            break
        for each in (ticket, *filter(None, map(state.find, ticket.request.after))):
            if len(chosen) < limit:
                chosen[each.id] = each
    before = {name: [other for other in ticket.request.after if other in chosen] for name, ticket in chosen.items()}
    depth: dict[str, int] = {}
    for name in TopologicalSorter(before).static_order():
        depth[name] = max((depth[other] + 1 for other in before[name]), default=0)
    ordered = sorted(chosen.values(), key=lambda ticket: (depth[ticket.id], ticket.order))
    total = len(state.tickets) + len(state.closed)
    return Graph(
        [Node(each.id, each.title, view.state_of(each), view.stage(each), depth[each.id]) for each in ordered],
        [Edge(other, each.id) for each in ordered for other in before[each.id]],
        total,
        total > len(chosen),
    )

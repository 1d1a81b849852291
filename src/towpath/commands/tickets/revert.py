"""Undoing a landed ticket, and finding the tickets that depend on it."""

from collections import defaultdict

from towpath.commands.project import Project
from towpath.commands.recovery import reconcile
from towpath.commands.tickets.changes import Decided
from towpath.core import Ticket
from towpath.core.events import Revert
from towpath.git import base, landings
from towpath.model import Record, listed


class Dependent(Record, frozen=True, omit_defaults=False):
    id: str
    title: str
    is_landed: bool


class Dependents(Record, frozen=True, omit_defaults=False):
    tickets: list[Dependent]


class Reverting(Decided, frozen=True, omit_defaults=False):
    """`reverts` are the tickets that do the undoing."""

    reverts: list[str]
    dependents: list[Dependent]
    with_dependents: bool


def dependents(project: Project, name: str) -> list[Dependent]:
    """Those that come `after` it, and those that have since changed the lines which its revert must change."""
    first, state, settings = project.ticket(name), project.state, project.settings
    behind = defaultdict(list)
    for ticket in (ticket for ticket in state.every_ticket() if not ticket.request.reverts):
        for blocker in ticket.request.after:
            behind[blocker].append(ticket)
    found: dict[str, Ticket] = {}
    todo = [first] if first.landed else []
    tip = base.tip(project.repo, settings, fresh=False) if todo else ""
    while todo:
        ticket = todo.pop()
        has_commit = ticket.landed and ticket.landed.commit
        rivals = landings.in_the_way(project.repo.git, ticket, tip, settings.merge) if has_commit else ()
        for other in (*behind[ticket.id], *filter(None, map(state.find, rivals))):
            if other.closed in (None, "landed") and other.id not in (first.id, *found) and not other.request.reverts:
                found[other.id] = other
                todo.append(other)
    return [Dependent(t.id, t.title, bool(t.landed)) for t in sorted(found.values(), key=lambda ticket: ticket.order)]


def named(tickets: list[Dependent]) -> str:
    names = [f"{each.id} ({'landed' if each.is_landed else 'open'})" for each in tickets]
    return f"{'These tickets depend' if len(names) > 1 else 'This ticket depends'} on it: {listed(names, 20)}."


def revert(project: Project, name: str, *, with_dependents: bool | None = None) -> Reverting:
    """With None, the person has not said, and is offered the dependents."""
    project.refuse_inside_attempt("revert a ticket")
    if project.ticket(name).landed:
        reconcile.reconcile(project)  # it may have been undone by hand
    ticket, standing = project.ticket(name), dependents(project, name)
    names = (ticket.id, *(each.id for each in standing if with_dependents))
    decision = project.submit(Revert(names))
    state = decision.state
    undone = [each for each in map(state.find, names) if each and each.landed and each.reverted_by in state.tickets]
    reverts = [each.reverted_by for each in undone]
    words = [f"Queued {listed(reverts, 20)}, to undo {listed([each.id for each in undone], 20)} once the check passes."]
    if cancelled := [note.ticket for note in decision.notes if note.kind == "cancelled" and note.ticket]:
        words.append(f"Cancelled {listed(cancelled, 20)}.")
    if standing and not with_dependents:
        words.append(named(standing))
    if standing and with_dependents is None:
        words.append(
            f"To revert {'them' if len(standing) > 1 else 'it'} too:  towpath revert {ticket.id} --with-dependents"
        )
    return Reverting(ticket.id, "\n".join(words), project.engine is not None, reverts, standing, bool(with_dependents))

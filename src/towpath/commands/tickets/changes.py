"""Adding and editing tickets, and a person's decisions on them."""

import re
from pathlib import Path

from towpath.commands.project import Project
from towpath.commands.views import follow_ups
from towpath.core import advice
from towpath.core.events import Add, Decide, Edit, MarkRead, SettleFollowUps, Verb
from towpath.model import Record, Request, UserError, listed
from towpath.model.work import proposed


class Added(Record, frozen=True, omit_defaults=False):
    ids: list[str]
    added: list[str]
    edited: list[str]
    unchanged: list[str]


class Decided(Record, frozen=True, omit_defaults=False):
    id: str
    message: str
    engine_running: bool


def add(project: Project, requests: list[Request]) -> Added:
    if any(request.accept for request in requests) and project.is_inside_attempt():
        requests = list(map(proposed, requests))
    notes = project.submit(Add(tuple(requests))).notes
    by_kind = ([note.ticket for note in notes if note.kind == kind] for kind in ("added", "edited", "unchanged"))
    return Added([note.ticket for note in notes], *by_kind)


def add_from(project: Project, paths: list[Path]) -> Added:
    from towpath.commands.tickets import ticket_files

    return add(project, [request for path in paths for request in ticket_files.read(path)])


def edit(project: Project, change: Edit) -> Decided:
    if change == Edit(change.ticket):
        raise UserError("Say what to change: title, body, writes, after, priority, accept or refactor.")
    project.refuse_inside_attempt("edit a ticket")
    note = project.submit(change).notes[-1]
    return Decided(note.ticket, note.text, project.engine is not None)


def decide(project: Project, name: str, verb: Verb, text: str = "", patch: str = "") -> Decided:
    project.refuse_inside_attempt(verb)
    ticket = project.ticket(name)
    is_as_seen = ticket.question and ticket.question.kind == "secret" and patch in ("", ticket.patch)
    if verb == "allow" and is_as_seen and any(ticket.findings.standing):
        from towpath.scanning import outgoing

        outgoing.allow(project.repo, list(filter(None, ticket.findings.standing)))
    project.submit(Decide(ticket.id, verb, text, patch))
    is_answered = ticket.question is not None and ticket.question.kind == "no_change"
    kept = f" Its work is kept; see `towpath show {ticket.id}`." if ticket.spend.starts else ""
    messages = {
        "cancel": f"Cancelled {ticket.id}.{kept}",
        "retry": f"{ticket.id} will be tried again.",
        "approve": f"Closed {ticket.id} as answered." if is_answered else f"Approved {ticket.id}.",
        "reject": f"{ticket.id} goes back to its builder.",
        "allow": f"The findings in {ticket.id} are allowed as false alarms.",
        "answer": f"{ticket.id} goes on with your answer.",
    }
    return Decided(ticket.id, messages[verb], project.engine is not None)


class Queued(Decided, frozen=True, omit_defaults=False):
    """`added` has the ids of the new tickets."""

    added: list[str]


def tell(project: Project, name: str, text: str, patch: str = "") -> Queued:
    project.refuse_inside_attempt("tell a ticket something")
    before = project.ticket(name)
    notes = project.submit(Decide(before.id, "tell", text, patch)).notes
    ticket, added = project.ticket(before.id), [note.ticket for note in notes if note.kind == "added"]
    if added:
        fate = {"landed": "has landed", "reverted": "was reverted"}.get(before.closed or "", "is landing")
        message = f"{ticket.id} {fate}, so your words are queued as {added[0]}, with its text and its diff."
    elif ticket.question:
        then = next(iter(advice.next_commands(ticket)))
        message = f"Its builder will hear of it, but {ticket.id} still waits: {ticket.question.text}\nTo go on:  {then}"
    elif before.job.endswith("-write") and not before.closed:
        message = f"The agent on {ticket.id} is interrupted, and goes on with your words. Its draft is kept."
    elif before.work or before.closed:
        message = f"{ticket.id} goes back to its builder, with your words."
    else:
        message = f"Your words are added to the text of {ticket.id}."
    return Queued(ticket.id, project.masked(ticket, message), project.engine is not None, added)


def settle_follow_ups(project: Project, names: tuple[str, ...], *, drop: bool = False) -> Queued:
    if not names:
        raise UserError("Say which follow-ups.", "List them:  towpath follow-up")
    project.refuse_inside_attempt("queue or drop a follow-up")
    shown = follow_ups.proposed(project, [project.ticket(name.partition(":")[0]) for name in names])
    event = SettleFollowUps(names, drop, {each.id: (each.title, each.body) for each in shown})
    added = [note.ticket for note in project.submit(event).notes if note.kind == "added"]
    message = f"Dropped {listed(names, 20)}." if drop else f"Queued {listed(added, 20)}."
    return Queued(names[0], message, project.engine is not None, added)


def mark_read(project: Project, names: tuple[str, ...], *, is_read: bool = True) -> Decided:
    project.refuse_inside_attempt("mark a ticket as read")
    ids = tuple(project.ticket(name).id for name in names)
    project.submit(MarkRead(ids, is_read))
    return Decided(
        ids[0], f"Marked {listed(ids, 20)} as {'read' if is_read else 'unread'}.", project.engine is not None
    )


def allow(project: Project, name: str) -> Decided:
    """`name` is a ticket that a finding has stopped, or the fingerprint of one finding."""
    if project.state.find(name) or not re.fullmatch(r"[0-9a-f]{12,64}", name):
        return decide(project, name, "allow")
    from towpath.scanning import outgoing

    project.refuse_inside_attempt("allow")
    outgoing.allow(project.repo, [name])
    return Decided(name, f"The finding {name} is allowed as a false alarm.", project.engine is not None)

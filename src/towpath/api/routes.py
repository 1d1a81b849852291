"""The routes under /api/v1. Each calls one operation; its docstring is its description."""

from typing import Annotated, Literal

from msgspec import Meta

from towpath.api.requests import Changes, Decision, Limit, NewTicket, NewTickets, Offset, Since, Undoing
from towpath.api.route import Route
from towpath.commands.done import done
from towpath.commands.done.verdict import Done
from towpath.commands.project import Project
from towpath.commands.recovery import convergence
from towpath.commands.run import steer
from towpath.commands.tickets import changes, revert
from towpath.commands.views import board, diff, digest, follow_ups, graph, logs, report, show, status, timeline
from towpath.core.events import Edit
from towpath.core.view import VisibleState
from towpath.model import Record, replace
from towpath.unsaved.records import Convergence

Verb = Literal["approve", "reject", "answer", "retry", "cancel", "allow"]
Bytes = Annotated[int, Meta(ge=4, le=2**20)]
_NO_WORDS, _UNDECIDED = Decision(), Undoing()


class Steered(Record, frozen=True):
    message: str


def get_status(project: Project) -> status.Status:
    """Every ticket's state and reason: the document of `towpath status --json`."""
    return status.status(project)


def get_digest(project: Project, since: Since | None = None) -> digest.Digest:
    """What needs a person, then what landed, riskiest first: the document of `towpath digest --json`."""
    return digest.digest(project, since)


def get_convergence(project: Project) -> Convergence:
    """Whether any work exists on this disk only: the document of `towpath convergence --json`."""
    return convergence.convergence(project)


def get_done(project: Project, ticket: str | None = None) -> Done:
    """Whether a ticket, or all the work here, is really finished."""
    return done.done(project, ticket)


def get_report(project: Project, limit: Limit | None = None) -> report.Report:
    """Time, tokens and failures by ticket, stage and model. With `limit`, only the tickets that took longest."""
    return report.report(project, most_tickets=limit)


def get_board(project: Project, limit: Limit = 50) -> board.Board:
    """The whole run in one answer, with at most `limit` tickets in each list."""
    return board.board(project, limit)


def list_tickets(
    project: Project,
    state: VisibleState | None = None,
    q: Annotated[str, Meta(max_length=300)] = "",
    offset: Offset = 0,
    limit: Limit = 50,
) -> board.Page:
    """A page of tickets, in the order of `status`. Every word of `q` must be in the id or the title."""
    return board.page(project, state, q, offset, limit)


def add_tickets(project: Project, body: NewTicket | NewTickets) -> changes.Added:
    """Queue one ticket, or a list: all of them or none."""
    return changes.add(project, [each.request() for each in (body if isinstance(body, list) else [body])])


def get_ticket(project: Project, id: str) -> show.Shown:
    """One ticket: its text, question, findings, receipts, checkpoints, cost and history."""
    return show.show(project, id)


def edit_ticket(project: Project, id: str, body: Changes) -> changes.Decided:
    """Change a ticket that has not been built yet. Its title, priority, accept and refactor can change at any time."""
    change = Edit(project.ticket(id).id, body.title, body.body, body.writes, body.after, body.priority)
    return changes.edit(project, replace(change, accept=body.accept, refactor=body.refactor))


def list_attempts(project: Project, id: str) -> logs.Attempts:
    """Every start of an agent, a check or a command for a ticket, oldest first."""
    return logs.attempts(project, id)


def get_log(
    project: Project, id: str, key: str, offset: Offset | None = None, limit: Bytes = 65536, reveal: bool = False
) -> logs.Piece:
    """At most `limit` bytes of an attempt's log, from `offset`; with no offset, its end. `reveal` shows secrets."""
    return logs.log(project, id, key, offset, limit, reveal=reveal)


def get_diff(
    project: Project,
    id: str,
    path: str | None = None,
    stat: bool = False,
    since_rejection: bool = False,
    reveal: bool = False,
) -> diff.Diff:
    """A ticket's change by file, be it a draft, finished or landed. Ask with `path` for a file that was cut."""
    return diff.diff(project, id, path, "stat" if stat else "bounded", since_rejection=since_rejection, reveal=reveal)


def tell(project: Project, id: str, body: Decision) -> changes.Queued:
    """Tell a ticket's builder something, at any time. For a landed ticket, `added` names the follow-up."""
    return changes.tell(project, id, body.text or "", body.patch or "")


def list_dependents(project: Project, id: str) -> revert.Dependents:
    """The tickets that depend on a landed one."""
    return revert.Dependents(revert.dependents(project, id))


def revert_ticket(project: Project, id: str, body: Undoing = _UNDECIDED) -> revert.Reverting:
    """Queue the inverse of a landed ticket."""
    return revert.revert(project, id, with_dependents=body.with_dependents)


def mark_read(project: Project, id: str) -> changes.Decided:
    """Mark a ticket as read, until its work or its state changes."""
    return changes.mark_read(project, (id,))


def mark_unread(project: Project, id: str) -> changes.Decided:
    """Take that mark off."""
    return changes.mark_read(project, (id,), is_read=False)


def list_follow_ups(project: Project) -> follow_ups.Proposals:
    """The tickets that agents have proposed."""
    return follow_ups.every(project)


def settle_follow_up(project: Project, name: str, order: Literal["queue", "drop"]) -> changes.Queued:
    """Queue a proposed ticket, or drop it."""
    return changes.settle_follow_ups(project, (name,), drop=order == "drop")


def decide(project: Project, id: str, verb: Verb, body: Decision = _NO_WORDS) -> changes.Decided:
    """A person's decision on a ticket."""
    return changes.decide(project, id, verb, body.text or "", body.patch or "")


def steer_engine(project: Project, order: Literal["pause", "resume", "stop", "drain"]) -> Steered:
    """Steer the running engine. `stop` answers once all has stopped; `drain` lets the started tickets finish."""
    return Steered(steer.steer(project, order))


def get_timeline(project: Project, limit: Limit = 500) -> timeline.Timeline:
    """The latest run's last `limit` attempts, in one lane for each slot, with the idle stretches between them."""
    return timeline.timeline(project, limit)


def get_graph(project: Project, limit: Limit = 200) -> graph.Graph:
    """Which ticket comes after which, for at most `limit` tickets, the open ones first."""
    return graph.graph(project, limit)


ROUTES = (
    Route("GET", "/status", get_status),
    Route("GET", "/digest", get_digest),
    Route("GET", "/convergence", get_convergence),
    Route("GET", "/done", get_done),
    Route("GET", "/report", get_report),
    Route("GET", "/board", get_board),
    Route("GET", "/tickets", list_tickets),
    Route("POST", "/tickets", add_tickets, 201),
    Route("GET", "/tickets/{id}", get_ticket),
    Route("PATCH", "/tickets/{id}", edit_ticket),
    Route("GET", "/tickets/{id}/attempts", list_attempts),
    Route("GET", "/tickets/{id}/attempts/{key}/log", get_log),
    Route("GET", "/tickets/{id}/diff", get_diff),
    Route("GET", "/tickets/{id}/dependents", list_dependents),
    Route("POST", "/tickets/{id}/tell", tell),
    Route("POST", "/tickets/{id}/revert", revert_ticket),
    Route("POST", "/tickets/{id}/read", mark_read),
    Route("POST", "/tickets/{id}/unread", mark_unread),
    Route("POST", "/tickets/{id}/{verb}", decide),
    Route("GET", "/follow-ups", list_follow_ups),
    Route("POST", "/follow-ups/{name}/{order}", settle_follow_up),
    Route("POST", "/engine/{order}", steer_engine),
    Route("GET", "/timeline", get_timeline),
    Route("GET", "/graph", get_graph),
)

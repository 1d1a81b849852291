"""The MCP tools: the arguments of each, whose docstring a model reads, and the one operation that it calls.

A model may look, queue tickets and wait. It may not approve, allow, answer, retry or cancel: those are a person's.
"""

from collections.abc import Awaitable
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from towpath.api.requests import Name, NewTickets, Offset, Strict
from towpath.commands.done import done
from towpath.commands.done.verdict import Done
from towpath.commands.project import Project
from towpath.commands.recovery import convergence
from towpath.commands.tickets import changes
from towpath.commands.tickets.changes import Added
from towpath.commands.views import events, show, status
from towpath.model.work import proposed
from towpath.unsaved.records import Convergence

Skip = Annotated[int, Meta(ge=0, description="How many entries of the list to skip.")]
Most = Annotated[int, Meta(ge=1, description="At most this many; the answer's `page` then has `next_offset`.")]


class Paged(Strict, frozen=True):
    offset: Skip = 0
    limit: Most | None = None

    def cut(self, document: object, field: str) -> Any:
        """With neither argument, the whole document and nothing more."""
        if not (self.offset or self.limit):
            return document
        whole = msgspec.to_builtins(document)
        total = len(whole[field])
        end = self.offset + (self.limit or total)
        page = {"total": total, "offset": self.offset, "next_offset": end if end < total else None}
        return {**whole, field: whole[field][self.offset : end], "page": page}


class ConvergenceReport(Paged, frozen=True):
    """Whether any work in this git repository exists on this disk only: uncommitted files, unpushed branches,
    stashes. Call it before saying that work is finished. The verdict `unknown` is not a pass. Paging cuts `holdings`;
    the verdict and the tallies always cover all."""

    def call(self, project: Project) -> Any:
        return self.cut(convergence.convergence(project), "holdings")


class GetStatus(Paged, frozen=True):
    """Every ticket's state and stage, and why it is not moving; those that need a person come first. Paging cuts
    `tickets`. To learn of a change, call wait_for_event instead of calling this again."""

    def call(self, project: Project) -> Any:
        return self.cut(status.status(project), "tickets")


class IsDone(Strict, frozen=True):
    """Whether a ticket, or with none all the work here, is really finished: implemented, tested, reviewed, pushed and
    integrated, as git shows it. Each question has its evidence and a remedy."""

    ticket: Name | None = None

    def call(self, project: Project) -> Done:
        return done.done(project, self.ticket)


class Show(Strict, frozen=True):
    """One ticket: its text, the question that it waits on, findings, receipts, cost and history."""

    ticket: Name

    def call(self, project: Project) -> show.Shown:
        return show.show(project, self.ticket)


class AddTickets(Strict, frozen=True):
    """Queue tickets for coding agents: all of them, or none. Give each its `writes`, or it may have to run alone.
    `after` may name another ticket of the same call. A running engine picks them up; this starts none.
    An `accept` command runs only once a person has agreed to it."""

    tickets: NewTickets

    def call(self, project: Project) -> Added:
        return changes.add(project, [proposed(each.request()) for each in self.tickets])


class WaitForEvent(Strict, frozen=True):
    """Blocks until a ticket lands, stalls, needs a person or is cancelled, or the engine stops. Use it instead of
    polling. With no `cursor` it goes on from its last answer, so nothing is missed. If `engine_running` is false, or
    a ticket needs a person, tell the person rather than waiting again."""

    cursor: Offset | None = None
    timeout: Annotated[float, Meta(ge=0, le=86400, description="In seconds. Your client may allow less.")] = 50.0

    def call(self, project: Project) -> Awaitable[events.Waited]:
        return events.wait(project, self.cursor or 0, self.timeout)


Tool = ConvergenceReport | GetStatus | IsDone | Show | AddTickets | WaitForEvent
TOOLS: dict[str, tuple[type[Tool], type]] = {
    "convergence_report": (ConvergenceReport, Convergence),
    "status": (GetStatus, status.Status),
    "done": (IsDone, Done),
    "show": (Show, show.Shown),
    "add_tickets": (AddTickets, Added),
    "wait_for_event": (WaitForEvent, events.Waited),
}

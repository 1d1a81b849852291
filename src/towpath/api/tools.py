"""The MCP tools: the arguments of each, whose docstring a model reads, and the one operation that it calls.

A model may look, wait, and ask for work: add a ticket, tell one something, or have one reverted. All of that is
checked as any work is. It may not approve, allow, answer, retry or cancel, nor see a masked secret.
"""

from collections.abc import Awaitable
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from towpath.api.requests import Name, NewTickets, Offset, Since, Strict, WithDependents
from towpath.commands.done import done
from towpath.commands.done.verdict import Done
from towpath.commands.project import Project
from towpath.commands.recovery import convergence
from towpath.commands.tickets import changes, revert
from towpath.commands.tickets.changes import Added
from towpath.commands.views import diff, digest, events, follow_ups, show, status
from towpath.model.text import MOST_BODY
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


class GetDigest(Paged, frozen=True):
    """The night at a glance: the tickets that need a person, then those that landed, riskiest first, each with its
    size, its builder's summary and why it deserves attention; then totals, proposed follow-ups and what is left to
    do. Paging cuts `tickets`."""

    since: Since | None = None

    def call(self, project: Project) -> Any:
        return self.cut(digest.digest(project, self.since), "tickets")


class GetDiff(Strict, frozen=True):
    """A ticket's change by file, be it a draft, finished or landed. Secrets are masked. Ask with `path` for a file
    that was cut."""

    ticket: Name
    path: str | None = None
    stat: Annotated[bool, Meta(description="Only the files and their sizes.")] = False
    since_rejection: Annotated[bool, Meta(description="Only what changed since it was last sent back.")] = False

    def call(self, project: Project) -> diff.Diff:
        extent: diff.Extent = "stat" if self.stat else "bounded"
        return diff.diff(project, self.ticket, self.path, extent, since_rejection=self.since_rejection)


class Tell(Strict, frozen=True):
    """Pass the person's words on to a ticket's builder. A queued ticket's text grows, a running agent is interrupted
    and told, a waiting ticket goes back to its builder, and a landed one gets a follow-up. Use it only when the
    person asks you to."""

    ticket: Name
    text: Annotated[str, Meta(min_length=1, max_length=MOST_BODY)]

    def call(self, project: Project) -> changes.Queued:
        return changes.tell(project, self.ticket, self.text)


class RevertTicket(Strict, frozen=True):
    """Queue the inverse of a landed ticket, which lands if the check passes. The answer names the tickets that stand
    on it. Use it only when the person asks you to."""

    ticket: Name
    with_dependents: WithDependents = None

    def call(self, project: Project) -> revert.Reverting:
        return revert.revert(project, self.ticket, with_dependents=self.with_dependents)


class ListFollowUps(Strict, frozen=True):
    """The tickets that builders and reviewers have proposed, for what they noticed and left alone."""

    def call(self, project: Project) -> follow_ups.Proposals:
        return follow_ups.every(project)


class SettleFollowUps(Strict, frozen=True):
    """Queue proposed follow-ups by their ids, or with `drop` drop them. Use it only when the person asks you to."""

    ids: Annotated[tuple[str, ...], Meta(min_length=1, max_length=1000)]
    drop: bool = False

    def call(self, project: Project) -> changes.Queued:
        return changes.settle_follow_ups(project, self.ids, drop=self.drop)


class MarkRead(Strict, frozen=True):
    """Mark tickets as read by the person, or with `is_read` false take the mark off."""

    tickets: Annotated[tuple[Name, ...], Meta(min_length=1, max_length=1000)]
    is_read: bool = True

    def call(self, project: Project) -> changes.Decided:
        return changes.mark_read(project, self.tickets, is_read=self.is_read)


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


Changing = AddTickets | Tell | RevertTicket | SettleFollowUps | MarkRead
Tool = ConvergenceReport | GetStatus | IsDone | Show | GetDigest | GetDiff | ListFollowUps | Changing | WaitForEvent
TOOLS: dict[str, tuple[type[Tool], type]] = {
    "convergence_report": (ConvergenceReport, Convergence),
    "status": (GetStatus, status.Status),
    "done": (IsDone, Done),
    "show": (Show, show.Shown),
    "digest": (GetDigest, digest.Digest),
    "diff": (GetDiff, diff.Diff),
    "follow_ups": (ListFollowUps, follow_ups.Proposals),
    "add_tickets": (AddTickets, Added),
    "tell": (Tell, changes.Queued),
    "revert": (RevertTicket, revert.Reverting),
    "queue_follow_ups": (SettleFollowUps, changes.Queued),
    "mark_read": (MarkRead, changes.Decided),
    "wait_for_event": (WaitForEvent, events.Waited),
}

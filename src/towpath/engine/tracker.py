"""Tells issues what became of their tickets, reads new ones, and tidies the branches of closed tickets."""

from collections.abc import Iterable

from towpath.engine.context import Context
from towpath.forges.forge import Forge, ForgeDown
from towpath.gate import outgoing
from towpath.git import pull_branches
from towpath.model.forge import Issue
from towpath.model.job import Track, Tracked
from towpath.model.problem import Problem
from towpath.model.ticket import Request, Ticket
from towpath.model.world import World
from towpath.rules import decisions, issues, tracker
from towpath.rules.forge_text import inert


def track(context: Context, job: Track) -> Tracked:
    """What one issue refuses does not keep the others from hearing. An outage ends the job."""
    forge, world, label = context.forge(), context.world, context.settings.forge.label
    told, settled, closed, refusals = {}, [], [], []
    for ticket in (*world.closed.values(), *world.tickets.values()):
        try:
            if tracker.has_news(ticket):
                _tell(context, forge, ticket)
                told[ticket.id] = tracker.state_of(ticket)
            if tracker.is_untidy(ticket, world.tickets):
                settled.append(ticket.id)  # a branch that may not be deleted is not tried for ever
                _tidy(context, forge, ticket)
            if job.read and ticket.issue and not ticket.closed and not forge.issue(ticket.issue.number).is_open:
                closed.append(ticket.id)
        except ForgeDown:
            raise
        except Problem as problem:
            refusals.append(f"The forge could not be kept in step with {ticket.id}. {problem.cause}")
    requests, complaints = requests_for(forge, world, forge.labelled(label)) if job.read and label else ([], [])
    return Tracked(told, tuple(settled), tuple(closed), tuple(requests), (*refusals, *complaints))


def requests_for(forge: Forge, world: World, found: Iterable[Issue]) -> tuple[list[Request], list[str]]:
    """The issues that are not tickets yet, and why any of them must wait. A closed blocker no longer blocks."""
    new = {issue.number: issue for issue in found if not world.find(issues.id_of(issue.number))}
    requests, complaints = [], []
    for number, issue in sorted(new.items()):
        after = [other for other in issues.blockers(issue) if other in new or world.find(issues.id_of(other))]
        if outside := [other for other in issues.blockers(issue) if other not in after and _is_open(forge, other)]:
            complaints.append(f"Issue {number} waits for issue {outside[0]}, which is open and is not a ticket.")
        else:
            requests.append(issues.request_for(issue, after))
    return requests, complaints


def _is_open(forge: Forge, number: int) -> bool:
    try:
        return forge.issue(number).is_open
    except ForgeDown:
        raise
    except Problem:
        return True  # what cannot be read is not known to be done


def _tell(context: Context, forge: Forge, ticket: Ticket) -> None:
    assert ticket.issue is not None
    number, state = ticket.issue.number, tracker.state_of(ticket)
    if ticket.closed == "landed":
        forge.comment(
            number, f"Landed on `{context.settings.base}` as {ticket.landed_as}.", f"landed-{ticket.landed_as}"
        )
        forge.close_issue(number)
    if ticket.closed:
        forge.release_issue(number)
        return
    if ticket.issue.told == "landed":
        forge.reopen_issue(number)
    if ticket.issue.told in ("", "landed", "cancelled"):
        forge.claim_issue(number)
    if ticket.ask:
        # An issue may be public, and where a secret lies is itself worth keeping quiet.
        question = "A check before landing held something back." if ticket.ask.kind == "secret" else ticket.ask.text
        text = "\n".join((outgoing.redact(question), *decisions.next_commands(ticket)))
        forge.comment(number, f"Towpath needs a person.\n\n{inert(text)}", state.replace(" ", "-"))


def _tidy(context: Context, forge: Forge, ticket: Ticket) -> None:
    """A cancelled ticket's branch is kept. A landed one's goes, unless someone has pushed to it since."""
    assert ticket.pull is not None
    if forge.find_pull(ticket.branch) == ticket.pull.number:
        forge.close_pull(ticket.pull.number)
    if ticket.closed == "landed" and pull_branches.read(context.repo, context.settings, ticket) == ticket.pull.head:
        pull_branches.push(context.repo, context.settings, ticket, None, ticket.pull.head)

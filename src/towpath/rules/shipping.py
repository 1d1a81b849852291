"""With `land = "pull-request"`, the merge stage begins by pushing a tested candidate and opening a pull request.

Candidates do not stand on each other here: the forge decides the order of merging.
"""

from towpath.model.job import Broke, BuildCandidate, Ship, Shipped, Survey, Unreachable
from towpath.model.pull_request import PullRequest
from towpath.model.record import replace
from towpath.model.ticket import Ticket
from towpath.model.world import Entry
from towpath.rules import candidates, checks, following, forge_outages, pipeline, publishing, stacks
from towpath.rules.turn import Turn


def is_due(turn: Turn, ticket: Ticket) -> bool:
    return not following.is_current(turn, ticket)


def advance(turn: Turn, slots: checks.Checks) -> None:
    for entry in turn.shared.queue:
        if not turn.tickets[entry.ticket].job and not any(
            j.ticket == entry.ticket for j in turn.running(BuildCandidate)
        ):
            _advance(turn, slots, entry, turn.tickets[entry.ticket])
            if entry not in turn.shared.queue:
                turn.wake(turn.now)


def _advance(turn: Turn, slots: checks.Checks, entry: Entry, ticket: Ticket) -> None:
    assert ticket.work is not None
    candidate, lower = entry.candidate, stacks.below(turn, ticket)
    parent, branch = stacks.footing(turn, ticket)
    if candidate and not ticket.stack:
        parent = entry.parent  # the forge does the merging, so a base that has moved on is no reason to start again
    if lower and lower.closed:
        text = f"It is built on {lower.id}, which was cancelled. Retry that, or retry this to land it alone."
        pipeline.ask_person(
            turn, turn.put(ticket, stack=tuple(name for name in ticket.stack if name != lower.id)), "failed", text
        )
    elif candidate is None or entry.parent != parent:
        turn.reasons[ticket.id] = f"Waits for {turn.settings.base} to be read."
        if not (turn.run.survey_due or turn.is_running(Survey)):
            turn.start(BuildCandidate(ticket=ticket.id, parent=parent, head=ticket.work.head, first=lower is None))
    elif candidates.is_unfit(turn, ticket, candidate):
        candidates.turn_away(turn, ticket, candidate, parent)
    elif (check := slots.want(ticket, candidate.commit, candidate.tree, parent, quick=False)) is None:
        return
    elif check.state != "passed":
        candidates.blame(turn, slots, ticket, candidate.tree, parent, candidate.parent_tree)
    elif reason := forge_outages.reason(turn):
        turn.reasons[ticket.id] = reason
    else:
        job = Ship(ticket=ticket.id, commit=candidate.commit, parent=parent, branch=branch, patch=ticket.patch)
        turn.put(ticket, job=turn.start(job).key, offered=(*ticket.offered[-4:], candidate.commit))


def shipped(turn: Turn, job: Ship, result: Shipped | Unreachable | Broke) -> None:
    ticket = turn.find(job.ticket)
    assert ticket is not None
    ticket = turn.put(ticket, job="")
    if isinstance(result, Unreachable):
        forge_outages.note(turn, result, ticket)
        return
    ticket = pipeline.leave_queue(turn, ticket)
    if isinstance(result, Shipped) and result.outcome == "shipped":
        _record(turn, ticket, job, result)
    elif ticket.closed or ticket.ask or job.stop:
        return
    elif isinstance(result, Broke):
        pipeline.try_again(turn, ticket, "merge", f"It could not be shipped. {result.detail}")
    elif result.outcome == "taken":
        publishing.something_changed(turn)
        turn.put(ticket, not_before=turn.now + 2, delay_reason="Another clone has taken it over.")
    else:
        following.look_now(turn, ticket)  # someone has pushed to it, merged it or closed it
        candidates.spend_rebuild(turn, turn.tickets[ticket.id])


def _record(turn: Turn, ticket: Ticket, job: Ship, result: Shipped) -> None:
    turn.steer(forge_failures=0)
    earlier = ticket.pull if ticket.pull and ticket.pull.number == result.number else None
    pull = PullRequest(
        *(result.number, result.url, job.commit, job.patch, job.parent, job.branch),
        deadline=turn.now + turn.settings.forge.timeout,
        next_at=turn.now + min(turn.settings.forge.every, following.SOON),
        has_foreign_commits=bool(ticket.pull and ticket.pull.has_foreign_commits),
        said="no check has reported yet",
    )
    if earlier:
        pull = replace(pull, heard=earlier.heard, told_of_approval=earlier.told_of_approval)
    turn.note("shipped", f"{'Updated' if earlier else 'Opened'} {result.url}", turn.put(ticket, pull=pull))
    if checks.command_for(turn.settings, quick=False):
        pipeline.give_receipt(turn, turn.find(ticket.id) or ticket, "check", commit=job.commit)

"""With `land = "pull-request"`, a tested candidate is pushed and a pull request opened. `pr_watch` then follows it.

Candidates do not stand on each other here: the forge decides the order of merging.
"""

from towpath.core import Backoff, InMergeQueue, InPullRequest, Ticket, Transaction, accept, checks, questions, rework
from towpath.core.checks import Checks
from towpath.core.jobs import BuildCandidate, Follow, JobError, MergePull, Ship, Shipped, Unreachable
from towpath.core.landing import candidates, forge_outages, pr_watch, stacks
from towpath.core.landing.lander import Lander
from towpath.core.lifecycle import Move, move, proceed
from towpath.model.evidence import Subject
from towpath.model.forge import PullRequest


def enter(tx: Transaction, ticket: Ticket) -> None:
    if pr_watch.is_current(tx, ticket):
        move(tx, ticket, Move.FOLLOW, InPullRequest())
    else:
        candidates.enqueue(tx, ticket)


def advance(tx: Transaction, slots: Checks) -> None:
    for ticket, entry in tx.queue():
        if not (ticket.job or any(job.ticket == ticket.id for job in tx.running(BuildCandidate))):
            _ship(tx, slots, ticket, entry)
            if not isinstance(ticket.status, InMergeQueue):
                tx.wake(tx.now)
    pr_watch.advance(tx, slots)


def reason(tx: Transaction, slots: Checks, ticket: Ticket) -> str:
    entry, pull = ticket.status, ticket.pull
    if outage := forge_outages.reason(tx):
        return outage
    if isinstance(entry, InMergeQueue):
        if entry.candidate and (not ticket.claim.stack or entry.parent == stacks.stack_base(tx, ticket)[0]):
            merged, base = candidates.subject(entry), Subject(entry.parent, entry.candidate.parent_tree, entry.parent)
            checked = base if slots.result(merged) else merged  # after a failure the base is checked
            return accept.obstacle(slots, ticket, merged) or slots.obstacle(checked)
        return f"Waits for {tx.settings.base} to be read."
    return f"Follows {pull.url}: {pull.said}." if pull else ""


def _ship(tx: Transaction, slots: Checks, ticket: Ticket, entry: InMergeQueue) -> None:
    candidate, lower = entry.candidate, stacks.below(tx, ticket)
    parent, branch = stacks.stack_base(tx, ticket)
    if candidate and not ticket.claim.stack:
        parent = entry.parent  # the forge does the merging, so a base that has moved on is no reason to start again
    if lower and lower.closed:
        ticket.claim.stack = tuple(name for name in ticket.claim.stack if name != lower.id)
        text = f"It is built on {lower.id}, which was cancelled. Retry that, or retry this to land it alone."
        questions.ask(tx, ticket, "failed", text)
    elif candidate is None or entry.parent != parent:
        candidates.build(tx, ticket, parent, parent, first=lower is None)
    elif candidates.is_unfit(tx, ticket, candidate):
        candidates.turn_away(tx, ticket, candidate, parent)
    elif (is_accepted := accept.passes(slots, ticket, candidates.subject(entry))) is None:
        return
    elif not is_accepted:
        accept.answer_for_failure(tx, slots, ticket, candidates.subject(entry))
    elif check := slots.want(ticket, candidates.subject(entry)):
        if check.state != "passed":
            slots.answer_for_failure(ticket, candidates.subject(entry), parent, candidate.parent_tree)
        elif not forge_outages.wait(tx):
            candidates.note_offer(ticket, candidate.commit)
            job = Ship(ticket=ticket.id, commit=candidate.commit, parent=parent, branch=branch, patch=ticket.patch)
            ticket.job = tx.start(job).key


def shipped(tx: Transaction, job: Ship, result: Shipped | Unreachable | JobError) -> None:
    ticket = tx.find(job.ticket)
    assert ticket is not None
    ticket.job, is_wanted = "", isinstance(ticket.status, InMergeQueue) and not job.stop
    if isinstance(result, Unreachable):
        forge_outages.note(tx, result, ticket)
    elif isinstance(result, Shipped) and result.outcome == "shipped":
        _record(tx, ticket, job, result)
        if is_wanted:
            proceed(tx, ticket)
    elif not is_wanted:
        return
    elif isinstance(result, JobError):
        rework.try_again(tx, ticket, "merge", f"Its pull request could not be opened or updated. {result.detail}")
    elif result.refusal:
        candidates.refused_by_hook(tx, ticket, result.refusal)
    elif result.outcome == "taken":
        candidates.taken_by_another_clone(tx, ticket, "Another clone has taken it over.")
    else:  # someone has pushed to it, merged it or closed it
        proceed(tx, ticket)
        rework.spend_rebuild(tx, ticket)
        pr_watch.look_now(tx, ticket)


def _record(tx: Transaction, ticket: Ticket, job: Ship, result: Shipped) -> None:
    tx.run.forge, old = Backoff(), ticket.pull
    ticket.pull = pull = PullRequest(result.number, result.url, job.commit, job.patch, job.parent, job.branch)
    pull.deadline = tx.now + tx.settings.forge.timeout
    pull.next_at = tx.now + min(tx.settings.forge.every, pr_watch.SOON)
    pull.has_foreign_commits, pull.said = bool(old and old.has_foreign_commits), "no check has reported yet"
    is_update = old is not None and old.number == result.number
    if old and is_update:
        pull.heard, pull.told_of = old.heard, old.told_of
    tx.note("shipped", f"{'Updated' if is_update else 'Opened'} {result.url}", ticket)
    if checks.command_for(tx.settings, quick=False):
        checks.note_pass(tx, ticket, job.commit)


LANDER = Lander(
    enter=enter,
    advance=advance,
    on_result={
        BuildCandidate: candidates.built,
        Ship: shipped,
        Follow: pr_watch.followed,
        MergePull: pr_watch.merge_tried,
    },
    reason=reason,
    keeps=lambda tx, ticket: isinstance(ticket.status, InMergeQueue) or pr_watch.is_current(tx, ticket),
    stack_for=stacks.stack_for,
)

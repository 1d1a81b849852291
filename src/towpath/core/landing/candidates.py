"""What a candidate commit means for its ticket, whether it is to land at once or through a pull request."""

from towpath.core import InMergeQueue, Ticket, Transaction, backups, questions, receipts, rework
from towpath.core.jobs import BuildCandidate, Candidate, JobError, Refusal, Survey
from towpath.core.lifecycle import Move, move, proceed
from towpath.model import listed, replace
from towpath.model.evidence import Subject


def enqueue(tx: Transaction, ticket: Ticket) -> None:
    move(tx, ticket, Move.ENQUEUE, InMergeQueue(max((entry.place for _, entry in tx.queue()), default=0) + 1))


def tip_is_known(tx: Transaction) -> bool:
    return not (tx.run.survey_due or tx.is_running(Survey))


def build(tx: Transaction, ticket: Ticket, parent: str, base: str, *, first: bool) -> None:
    assert ticket.work is not None
    if tip_is_known(tx) and not any(job.ticket == ticket.id for job in tx.running(BuildCandidate)):
        tx.start(BuildCandidate(ticket=ticket.id, parent=parent, base=base, head=ticket.work.head, first=first))


def built(tx: Transaction, job: BuildCandidate, result: Candidate | JobError) -> None:
    ticket = tx.find(job.ticket)
    if job.stop or ticket is None or not isinstance(ticket.status, InMergeQueue):
        return
    if isinstance(result, JobError):
        rework.try_again(tx, ticket, "merge", result.detail)
    elif result.outcome == "base_moved":
        tx.run.survey_due = True
    else:
        move(tx, ticket, Move.UPDATE, replace(ticket.status, parent=job.parent, base=job.base, candidate=result))


def subject(entry: InMergeQueue) -> Subject:
    """A pass vouches for the candidates ahead too, so the check is told of the base below them all."""
    assert entry.candidate is not None
    return Subject(entry.candidate.commit, entry.candidate.tree, entry.base)


def _changes_protected_paths(ticket: Ticket, candidate: Candidate) -> bool:
    return bool(candidate.protected_paths) and ticket.approvals.protected_paths != ticket.patch


def is_unfit(tx: Transaction, ticket: Ticket, candidate: Candidate) -> bool:
    outdated = candidate.patch != ticket.patch and bool(receipts.verdicts(ticket, tx.settings))
    burned = bool(backups.unreported(ticket, candidate.burned))
    return candidate.outcome != "built" or outdated or burned or _changes_protected_paths(ticket, candidate)


def turn_away(tx: Transaction, ticket: Ticket, candidate: Candidate, parent: str) -> None:
    private = tuple(each for each in candidate.objections if each.kind != "size")
    if candidate.outcome == "conflict":
        rework.conflicted(tx, ticket, parent, candidate.conflicts, candidate.rivals)
    elif candidate.outcome == "empty":
        rework.diff_is_empty(tx, ticket)
    elif candidate.refusal:
        refused_by_hook(tx, ticket, candidate.refusal)
    elif candidate.objections and not private:
        places = listed([str(objection) for objection in candidate.objections])
        questions.ask(tx, ticket, "size", f"It needs your approval before it lands, because it has: {places}.")
    elif private or backups.unreported(ticket, candidate.burned):
        backups.stop_for(tx, ticket, private or backups.unreported(ticket, candidate.burned))
    elif _changes_protected_paths(ticket, candidate):
        paths = listed(candidate.protected_paths)
        text = f"It changes files that decide how work is checked or reviewed: {paths}. Read the change, then decide."
        questions.ask(tx, ticket, "judges", text)
    else:
        tx.note("outdated", "The base changed the lines around the patch, so it is reviewed again.", ticket)
        ticket.checkout.needs_update = True
        proceed(tx, ticket)
        rework.spend_rebuild(tx, ticket)


def refused_by_hook(tx: Transaction, ticket: Ticket, refusal: Refusal) -> None:
    if refusal.of == "work":
        rework.send_back(tx, ticket, "merge", refusal.summary, refusal.log)
    elif refusal.of == "message":
        ticket.change.message = ""
        text = (
            f"{refusal.summary} Answer with the commit message to use. If only the title is at fault, you can also "
            f"change it and retry:  towpath edit {ticket.id} --title '…'"
        )
        questions.ask(tx, ticket, "message", text, refusal.log)
    else:
        text = f"{refusal.summary} The change does not seem to be the cause. Fix the hook or `setup`, and retry."
        questions.ask(tx, ticket, "failed", text, refusal.log)


def note_offer(ticket: Ticket, commit: str) -> None:
    """Before the commit is pushed, so that it is known on the base whatever happens to the engine."""
    ticket.change.offered = tuple(dict.fromkeys((*ticket.change.offered[-rework.MOST_REBUILDS :], commit)))


def taken_by_another_clone(tx: Transaction, ticket: Ticket, detail: str) -> None:
    backups.something_changed(tx)  # the next push says which ticket, and stops it
    proceed(tx, ticket, tx.now + 2, detail)

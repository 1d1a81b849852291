"""What a candidate commit means for its ticket, whether it is to land at once or through a pull request."""

from towpath.model.job import Broke, BuildCandidate, Candidate
from towpath.model.text import listed, one_line
from towpath.model.ticket import Ticket
from towpath.model.world import Entry
from towpath.rules import checks, pipeline, publishing, stages
from towpath.rules.turn import Turn

MOST_REBUILDS = 20


def built(turn: Turn, job: BuildCandidate, result: Candidate | Broke) -> None:
    ticket = turn.tickets.get(job.ticket)
    queued = any(entry.ticket == job.ticket for entry in turn.shared.queue)
    if not (ticket and queued and ticket.work and ticket.work.head == job.head) or job.stop:
        return
    if isinstance(result, Broke):
        pipeline.try_again(turn, pipeline.leave_queue(turn, ticket), "merge", result.detail)
    elif result.outcome == "base_moved":
        turn.steer(survey_due=True)
    else:
        fresh = Entry(ticket.id, job.parent, result)
        turn.share(queue=tuple(fresh if entry.ticket == ticket.id else entry for entry in turn.shared.queue))


def _needs_person(ticket: Ticket, candidate: Candidate) -> bool:
    return bool(candidate.judges) and ticket.waivers.get("judges") != ticket.patch


def is_unfit(turn: Turn, ticket: Ticket, candidate: Candidate) -> bool:
    outdated = candidate.patch != ticket.patch and bool(pipeline.verdicts(ticket, turn.settings))
    burned = bool(publishing.unreported(ticket, candidate.burned))
    return candidate.outcome != "built" or outdated or burned or _needs_person(ticket, candidate)


def turn_away(turn: Turn, ticket: Ticket, candidate: Candidate, parent: str) -> None:
    if candidate.outcome == "conflict":
        stages.conflicted(turn, ticket, parent, candidate.conflicts, candidate.rivals)
    elif candidate.outcome == "empty":
        stages.vanished(turn, ticket)
    elif candidate.outcome == "hook_failed":
        pipeline.send_back(turn, ticket, "merge", "The repository's commit hooks refused it.", candidate.log)
    elif candidate.outcome == "commit_failed":
        text = f"Its commit was refused: {one_line(candidate.log[-300:])} If it is the title, change that and retry:"
        pipeline.ask_person(turn, ticket, "failed", f"{text}  towpath edit {ticket.id} --title '…'", candidate.log)
    elif private := tuple(each for each in candidate.objections if each.kind != "size"):
        publishing.stop_for(turn, ticket, private)
    elif candidate.objections:
        places = listed([str(objection) for objection in candidate.objections])
        pipeline.ask_person(turn, ticket, "size", f"It is too large or odd to land unasked: {places}.")
    elif publishing.unreported(ticket, candidate.burned):
        publishing.stop_for(turn, ticket, candidate.burned, only_if_new=True)
    elif _needs_person(ticket, candidate):
        text = f"It changes what judges the agents' work: {listed(candidate.judges)}. Read the change, then decide."
        pipeline.ask_person(turn, ticket, "judges", text)
    else:
        turn.note("outdated", "The base changed the lines around the patch, so it is reviewed again.", ticket)
        spend_rebuild(turn, turn.put(pipeline.leave_queue(turn, ticket), stale=True))


def blame(turn: Turn, slots: checks.Checks, ticket: Ticket, tree: str, parent: str, parent_tree: str) -> bool:
    """If this merged tree failed and its parent did not, send the ticket back. Returns whether it went."""
    check = slots.result(tree, quick=False)
    if (
        check is None
        or check.state == "passed"
        or not slots.is_to_blame(ticket, check, parent, parent_tree, quick=False)
    ):
        return False
    if ticket.before_tidy:
        stages.set_aside(turn, ticket, "it broke the full check")
        return True
    summary = f"Merged with {turn.settings.base}: {check.summary}"
    pipeline.send_back(turn, turn.put(ticket, stale=True), "merge", summary, check.log)
    return True


def spend_rebuild(turn: Turn, ticket: Ticket) -> None:
    rebuilds = ticket.tries.get("rebuild", 0) + 1
    ticket = turn.put(ticket, tries={**ticket.tries, "rebuild": rebuilds})
    if rebuilds >= MOST_REBUILDS:
        text = f"{turn.settings.base} moved {rebuilds} times while this was being tested. Retry when it is quieter."
        pipeline.ask_person(turn, ticket, "failed", text)

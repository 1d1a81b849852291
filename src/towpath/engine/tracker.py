"""Tells issues what became of their tickets, reads new ones, and tidies the branches of closed tickets."""

from collections.abc import Iterable

from towpath.core import State, Ticket, advice
from towpath.core import tracker_sync as rules
from towpath.core.jobs import Track, Tracked
from towpath.core.status import ENDINGS, Answered, Landed, Reverted
from towpath.engine import pull_requests
from towpath.engine.context import Context
from towpath.forges.forge import ForgeDown, ForgeRefused
from towpath.model import Request, UserError
from towpath.model.forge import Issue
from towpath.model.forge_text import inert
from towpath.scanning import copied_files, outgoing
from towpath.trackers import issue_text
from towpath.trackers.registry import chosen, open_tracker
from towpath.trackers.tracker import Tracker

_DONE = ("landed", "answered")
_MOST_TEXT = 20_000


def track(context: Context, job: Track) -> Tracked:
    """What one issue refuses does not keep the others from hearing. An outage ends the job."""
    tracker = open_tracker(context.settings, context.forge)
    state, label = context.state, context.settings.forge.label
    name = "forge" if chosen(context.settings) == "forge" else "tracker"
    told, settled, closed, refusals = {}, [], [], []
    watched = [ticket.issue.id for ticket in state.tickets.values() if ticket.issue and job.read]
    unsure = set(watched) - tracker.known_open(watched) if watched else set()
    for ticket in (*state.closed.values(), *state.tickets.values()):
        try:
            if rules.has_news(ticket):
                _tell(context, tracker, ticket)
                told[ticket.id] = rules.state_of(ticket)
            if rules.awaits_tidying(ticket, state.tickets):
                settled.append(ticket.id)  # a branch that may not be deleted is not tried for ever
                pull_requests.tidy(context, ticket)
            if (
                ticket.issue
                and ticket.issue.id in unsure
                and not ticket.closed
                and not tracker.issue(ticket.issue.id).is_open
            ):
                closed.append(ticket.id)
        except UserError as problem:
            if _stops_all(problem):
                raise
            refusals.append(f"The {name} could not be kept in step with {ticket.id}. {problem.cause}")
    requests, complaints = requests_for(tracker, state, tracker.labelled(label)) if job.read and label else ([], [])
    return Tracked(told, tuple(settled), tuple(closed), tuple(requests), (*refusals, *complaints))


def requests_for(tracker: Tracker, state: State, found: Iterable[Issue]) -> tuple[list[Request], list[str]]:
    """The issues that are not tickets yet, and why any of them must wait. A closed blocker no longer blocks."""
    new = {issue.id: issue for issue in found if not state.find(issue_text.id_of(issue.id))}
    afters, held = {}, {}
    for issue in sorted(new.values(), key=lambda issue: (len(issue.id), issue.id)):  # 9 before 10
        blockers = issue_text.blockers(issue, tracker.ids_in)
        afters[issue.id] = after = [other for other in blockers if other in new or state.find(issue_text.id_of(other))]
        if outside := [other for other in blockers if other not in after and _is_open(tracker, other)]:
            held[issue.id] = f"Issue {issue.id} waits for issue {outside[0]}, which is open and is not a ticket."
    while behind := {name: each for name in afters if name not in held for each in afters[name] if each in held}:
        held |= {name: f"Issue {name} waits for issue {each}, which waits too." for name, each in behind.items()}
    ready = [issue_text.request_for(new[name], after) for name, after in afters.items() if name not in held]
    return ready, list(held.values())


def _is_open(tracker: Tracker, issue_id: str) -> bool:
    try:
        return tracker.issue(issue_id).is_open
    except UserError as problem:
        if _stops_all(problem):
            raise
        return True  # what cannot be read is not known to be done


def _stops_all(problem: UserError) -> bool:
    """An outage or an expired token is no one issue's fault."""
    return isinstance(problem, ForgeDown) or (isinstance(problem, ForgeRefused) and problem.status == 401)


def _tell(context: Context, tracker: Tracker, ticket: Ticket) -> None:
    assert ticket.issue is not None
    issue_id, state = ticket.issue.id, rules.state_of(ticket)
    status, base, was_done = ticket.status, context.settings.base, ticket.issue.told in _DONE
    if isinstance(status, Landed):
        tracker.comment(issue_id, f"Landed on `{base}` as {status.commit}.", f"landed-{status.commit}")
    elif isinstance(status, Reverted):
        tracker.comment(issue_id, f"Reverted on `{base}` in {status.by}.", f"reverted-{status.by}")
    elif isinstance(status, Answered):
        answer = _fit_to_publish(context, ticket.change.reply[:_MOST_TEXT])
        tracker.comment(issue_id, f"It needs no change.\n\n{answer}", f"answered-{status.at:.3f}")
    if ticket.closed:
        if ticket.closed in _DONE or was_done:
            tracker.set_open(issue_id, ticket.closed not in _DONE)
        tracker.release(issue_id, is_done=ticket.closed in _DONE)
        return
    if ticket.question:
        # An issue may be public, and where a secret lies is itself worth keeping quiet.
        question = (
            "A check before landing held something back." if ticket.question.kind == "secret" else ticket.question.text
        )
        text = "\n".join((question, *advice.next_commands(ticket)))
        tracker.comment(
            issue_id, f"Towpath needs a person.\n\n{_fit_to_publish(context, text)}", state.replace(" ", "-")
        )
    # Last, since a workflow may forbid the move, and the question must get through.
    if was_done:
        tracker.set_open(issue_id, True)
    if ticket.issue.told in ("", *ENDINGS):
        tracker.claim(issue_id)


def _fit_to_publish(context: Context, text: str) -> str:
    return inert(outgoing.redact(text, copied_files.secrets(context.repo, context.settings)))

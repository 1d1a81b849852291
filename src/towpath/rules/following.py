"""Following a pull request to its merge. A model is woken only by red CI, a conflict or a reviewer's request.

Each look is judged in this order:

    its work is on the base      landed, whoever merged it
    closed                       a person is asked
    someone else pushed          their commits become part of the work
    a conflict, or out of date   brought up to date and shipped again
    new remarks, or red CI       back to the builder, once for each
    put out of the merge queue   a person is asked
    pending                      look again, until the deadline
    green                        merge, or tell a person that it is theirs to merge
"""

from typing import Any

from towpath.model.forge import Pull
from towpath.model.job import Broke, Follow, Followed, MergePull, MergeTried, Unreachable
from towpath.model.record import replace
from towpath.model.text import count, one_line
from towpath.model.ticket import Ticket
from towpath.rules import candidates, checks, ci, forge_outages, pipeline, stacks
from towpath.rules.turn import Turn
from towpath.rules.waits import MOST_BLOCKED

SOON = 5.0
_MOST_LOOKS = 4
_ENQUEUED = "it is in the forge's merge queue"


def _update(turn: Turn, ticket: Ticket, **changes: Any) -> Ticket:
    assert ticket.pull is not None
    return turn.put(ticket, pull=replace(ticket.pull, **changes))


def has_lost_footing(turn: Turn, ticket: Ticket) -> bool:
    """What it was stacked on has landed, changed or been cancelled."""
    commit, branch = stacks.footing(turn, ticket)
    pull, lower = ticket.pull, stacks.below(turn, ticket)
    return pull is not None and (pull.base != branch or bool(lower and (lower.closed or pull.parent != commit)))


def is_current(turn: Turn, ticket: Ticket) -> bool:
    """Whether the pull request shows the work as it is now. One that does not is never judged or merged."""
    pull = ticket.pull
    return pull is not None and pull.patch == ticket.patch and not (pull.is_outdated or has_lost_footing(turn, ticket))


def _is_on_its_way(turn: Turn, ticket: Ticket) -> bool:
    is_unchecked = ticket.work is not None and ticket.checked != ticket.work.tree
    return ticket.stale or ticket.rewind or is_unchecked or turn.now < ticket.not_before or not is_current(turn, ticket)


def reason(ticket: Ticket) -> str:
    assert ticket.pull is not None
    return f"Follows {ticket.pull.url}: {ticket.pull.said}."


def look_now(turn: Turn, ticket: Ticket) -> None:
    turn.put(ticket, job=turn.start(Follow(ticket=ticket.id)).key)


def afresh(turn: Turn, ticket: Ticket) -> Ticket:
    """After a new start or a person's retry: look at once, with a full deadline."""
    if ticket.pull is None:
        return ticket
    return _update(
        turn, ticket, next_at=0.0, deadline=turn.now + turn.settings.forge.timeout, refusals=(), ready_on=None
    )


def advance(turn: Turn, slots: checks.Checks) -> None:
    """A pull request that waits for a person is still looked at while the engine is up, but does not keep it up."""
    queued = {entry.ticket for entry in turn.shared.queue}
    for ticket in list(turn.tickets.values()):
        pull = ticket.pull
        if pull is None or ticket.job or ticket.id in queued or ticket.stage != "merge" or ticket.red_base:
            continue
        if ticket.ask and ticket.ask.kind == "merge" and has_lost_footing(turn, ticket):
            pipeline.resume(turn, ticket)
            turn.wake(turn.now)
        elif not ticket.ask and _is_on_its_way(turn, ticket):
            continue
        elif outage := forge_outages.reason(turn, keep_running=not ticket.ask):
            turn.reasons[ticket.id] = outage
        elif pull.ready_on and not ticket.ask:
            _merge(turn, slots, ticket)
        elif turn.now < pull.next_at:
            turn.wake(pull.next_at, keep_running=not ticket.ask)
        elif len(turn.running(Follow)) < _MOST_LOOKS:
            look_now(turn, ticket)


def _merge(turn: Turn, slots: checks.Checks, ticket: Ticket) -> None:
    """The local check, if there is one, must pass on the result as it would be now."""
    assert ticket.pull is not None and ticket.pull.ready_on is not None
    trial = ticket.pull.ready_on
    check = slots.want(ticket, trial.commit, trial.tree, trial.parent, quick=False)
    if check and check.state != "passed":
        if candidates.blame(turn, slots, ticket, trial.tree, trial.parent, trial.parent_tree):
            _update(turn, turn.tickets[ticket.id], ready_on=None, is_outdated=True, is_green=False)
            turn.wake(turn.now)
    elif check and (turn.now >= ticket.pull.next_at or turn.settings.forge.merge != "auto"):
        look_now(turn, _update(turn, ticket, ready_on=None))  # CI or a reviewer may have spoken during the check
    elif check and not turn.is_running(MergePull):
        job = turn.start(MergePull(ticket=ticket.id, head=ticket.pull.head, parent=trial.parent if check.runs else ""))
        turn.put(_update(turn, ticket, ready_on=None), job=job.key)


def _settle(turn: Turn, name: str, result: object) -> Ticket | None:
    """What every answer from the forge shares. Returns the ticket if the answer is left to be judged."""
    ticket = turn.find(name)
    assert ticket is not None
    ticket = _update(turn, turn.put(ticket, job=""), next_at=turn.now + turn.settings.forge.every)
    if isinstance(result, Unreachable):
        forge_outages.note(turn, result, _update(turn, ticket, next_at=turn.now))
    elif isinstance(result, Broke):
        _refused(turn, ticket, result.detail)
    else:
        turn.steer(forge_failures=0)
        return ticket
    return None


def _refused(turn: Turn, ticket: Ticket, detail: str) -> None:
    assert ticket.pull is not None
    refusals = (*ticket.pull.refusals, detail)[-MOST_BLOCKED:]
    ticket = _update(turn, ticket, refusals=refusals, said=f"the forge refused: {detail.rstrip('.')}")
    if len(refusals) >= MOST_BLOCKED and not (ticket.ask or ticket.closed):
        pipeline.ask_person(turn, ticket, "failed", f"The forge refused {MOST_BLOCKED} times in a row. {detail}")


def followed(turn: Turn, job: Follow, result: Followed | Unreachable | Broke) -> None:
    ticket = _settle(turn, job.ticket, result)
    if ticket is None or ticket.pull is None or not isinstance(result, Followed):
        return
    if result.landed_as and ticket.closed != "landed":
        if ci.colour(result.pull, turn.settings.forge).state == "green":
            ticket = _receipt_for_ci(turn, ticket, result.pull)
        pipeline.mark_landed(
            turn, replace(ticket, closed=None), result.landed_as, f"by {ticket.pull and ticket.pull.url}"
        )
        turn.steer(survey_due=True)
    elif not (ticket.closed or job.stop or ticket.stale or (ticket.ask and ticket.ask.kind != "merge")):
        _judge(turn, ticket, result)


def _judge(turn: Turn, ticket: Ticket, seen: Followed) -> None:
    assert ticket.pull is not None
    mine, pull = ticket.pull, seen.pull
    ticket = _update(turn, ticket, is_enqueued=pull.enqueued and turn.settings.forge.merge == "auto")
    colour = ci.colour(pull, turn.settings.forge)
    if seen.head != mine.head:
        _take_in(turn, ticket, seen)
    elif pull.state == "closed":
        text = f"Someone closed {mine.url} without merging it. Retry to open another, or cancel the ticket."
        pipeline.ask_person(
            turn, _update(turn, ticket, is_green=False, is_outdated=True, is_closed=True), "failed", text
        )
    elif pull.state == "merged" and mine.patch != ticket.patch:
        text = f"{mine.url} was merged before the latest work reached it. Retry to ship the rest, or cancel."
        pipeline.ask_person(turn, _update(turn, ticket, is_green=False, is_closed=True), "failed", text)
    elif pull.state == "merged":
        _pending(turn, ticket, f"it is merged, but its work is not on {turn.settings.base}")
    elif mine.patch != ticket.patch:
        return
    elif pull.base not in (mine.base, turn.settings.base):
        text = (
            f"Someone pointed {mine.url} at {one_line(pull.base)}. Point it back at {mine.base} and retry, or cancel."
        )
        pipeline.ask_person(turn, _update(turn, ticket, is_green=False), "failed", text)
    elif pull.head != mine.head:
        _pending(turn, ticket, "the forge has not seen the last push yet", soon=True)
    elif seen.trial is None or (seen.is_behind and pull.must_be_current and not pull.enqueued):
        turn.note("outdated", "The pull request is brought up to date.", ticket)
        turn.steer(survey_due=True)
        candidates.spend_rebuild(turn, pipeline.resume(turn, _update(turn, ticket, is_outdated=True, is_green=False)))
    elif news := [remark for remark in pull.remarks if remark.id not in mine.heard]:
        detail = "\n\n".join(
            f"{remark.author}{f' on {remark.path}' * bool(remark.path)}: {remark.text}" for remark in news
        )
        ticket = _update(turn, ticket, heard=(*mine.heard, *(remark.id for remark in news)), heard_at=mine.head)
        _wake_builder(turn, ticket, f"Reviewers of the pull request ask for {count(len(news), 'change')}.", detail)
    elif colour.state == "red" and mine.blamed != mine.head:
        _wake_builder(turn, _update(turn, ticket, blamed=mine.head), f"{colour.why}.", seen.log)
    elif colour.state == "red":
        text = f"{colour.why}, and the builder changed nothing. Run the check again on the forge, then retry."
        pipeline.ask_person(turn, ticket, "failed", text, seen.log)
    elif mine.is_enqueued and not pull.enqueued:
        text = f"The forge's merge queue put {mine.url} out without merging it. See why there, then retry or reject it."
        pipeline.ask_person(turn, ticket, "failed", text)
    elif colour.state == "pending":
        why = _ENQUEUED if pull.enqueued else colour.why
        _pending(turn, _update(turn, ticket, green_looks=0, is_green=False), why)
    elif not (colour.is_certain or mine.green_looks):
        _pending(turn, _update(turn, ticket, green_looks=1), "its checks so far have passed")
    else:
        _green(turn, _receipt_for_ci(turn, _update(turn, ticket, is_green=True), pull), seen)


def _receipt_for_ci(turn: Turn, ticket: Ticket, pull: Pull) -> Ticket:
    receipt = ticket.receipts.get("ci checks")
    if not pull.checks or (receipt and receipt.commit == pull.head):
        return ticket
    note = count(len(pull.checks), "check")
    return pipeline.give_receipt(turn, ticket, "ci checks", by="the forge", note=note, commit=pull.head)


def _wake_builder(turn: Turn, ticket: Ticket, summary: str, detail: str) -> None:
    ticket = _update(turn, ticket, is_green=False, green_looks=0, awaits_person=False, next_at=turn.now)
    ticket = pipeline.resume(turn, ticket) if ticket.ask else ticket
    pipeline.send_back(turn, ticket, "merge", summary, detail)


def _take_in(turn: Turn, ticket: Ticket, seen: Followed) -> None:
    """A person's commits are their own review, so no verdict is voided for them."""
    assert ticket.pull is not None
    if seen.work is None:
        text = f"Someone's push to {ticket.branch} conflicts with the work done since. Merge the two in its worktree."
        pipeline.ask_person(turn, ticket, "failed", text)
        return
    turn.note("pushed_to", f"Someone pushed to {ticket.branch}; their commits are kept.", ticket)
    was_shipped = ticket.pull.patch == ticket.patch
    waivers = {kind: seen.work.patch if patch == ticket.patch else patch for kind, patch in ticket.waivers.items()}
    patch = seen.work.patch if was_shipped else ticket.pull.patch
    ticket = _update(turn, ticket, head=seen.head, patch=patch, has_foreign_commits=True, is_green=False, green_looks=0)
    turn.put(pipeline.resume(turn, afresh(turn, ticket)), work=seen.work, rewind=True, waivers=waivers)


def _pending(turn: Turn, ticket: Ticket, why: str, *, soon: bool = False) -> None:
    assert ticket.pull is not None
    pause = min(turn.settings.forge.every, SOON) if soon else turn.settings.forge.every
    is_late, url = turn.now >= ticket.pull.deadline, ticket.pull.url
    ticket = _update(turn, ticket, said=one_line(why), next_at=turn.now + pause, refusals=())
    if is_late and not ticket.ask:
        text = f"{url} was not merged by its deadline (forge.timeout): {why}. Merge it yourself, or retry."
        pipeline.ask_person(turn, ticket, "merge", text)


def _green(turn: Turn, ticket: Ticket, seen: Followed) -> None:
    assert ticket.pull is not None
    mine, url, lower = ticket.pull, ticket.pull.url, stacks.below(turn, ticket)
    if turn.settings.forge.merge == "person" or (lower and lower.ask):
        first = f" Merge {lower.id} first: this is stacked on it." if lower else ""
        text = f"{url} is green, and is yours to review and merge.{first}"
        ticket = _update(turn, ticket, awaits_person=True, said="it is green", refusals=())
        if not (ticket.ask and ticket.ask.text == text):
            pipeline.ask_person(turn, ticket, "merge", text)
    elif lower:
        _pending(
            turn, _update(turn, ticket, awaits_person=True), f"it is stacked on {lower.id}, which must merge first"
        )
    elif seen.pull.enqueued:
        _pending(turn, ticket, _ENQUEUED)
    elif seen.pull.needs_approval or any(not each.path or mine.heard_at == seen.head for each in seen.pull.remarks):
        _await_approval(turn, ticket)  # a request for changes stands, or a thread got no change in answer
    elif ticket.ask:
        if mine.balked_at != seen.head:
            pipeline.resume(turn, afresh(turn, ticket))
    else:
        _update(turn, ticket, ready_on=seen.trial, awaits_person=False, said="it is green")


def _await_approval(turn: Turn, ticket: Ticket) -> None:
    assert ticket.pull is not None
    if not ticket.pull.told_of_approval:
        turn.note(
            "needs_person", f"{ticket.pull.url} is green and needs an approval. It merges once it has one.", ticket
        )
    _pending(turn, _update(turn, ticket, told_of_approval=True, awaits_person=True), "it needs an approval")


def merge_tried(turn: Turn, job: MergePull, result: MergeTried | Unreachable | Broke) -> None:
    """Even an accepted merge only earns another look: the ticket is landed when git shows it on the base."""
    ticket = _settle(turn, job.ticket, result)
    if ticket is None or not isinstance(result, MergeTried):
        return
    answer = result.answer
    if ticket.closed or ticket.ask:
        if ticket.closed != "landed" and answer.outcome == "accepted":
            look_now(turn, ticket)  # it was called off too late
    elif answer.outcome == "refused":
        _refused(turn, ticket, answer.detail)
    elif answer.outcome == "needs_approval":
        _await_approval(turn, _update(turn, ticket, balked_at=job.head))
    elif answer.outcome == "not_yet":
        _pending(turn, _update(turn, ticket, balked_at=job.head), f"the forge will not merge it yet ({answer.detail})")
    else:
        candidates.spend_rebuild(turn, _update(turn, ticket, next_at=turn.now + 0.2))

"""Following a pull request to its merge. A model is woken only by red CI, a conflict or a reviewer's request.

Each look is judged in this order:

    its work is on the base      landed, whoever merged it
    closed                       a person is asked
    someone else pushed          their commits become part of the work
    a conflict, or out of date   brought up to date and shipped again
    new remarks, or red CI       back to the builder, once for each
    put out of the merge queue   a person is asked
    cancelled, or no CI on it    a person is told, and it is still looked at
    pending                      look again, until the deadline
    green                        merge, or tell a person that it is theirs to merge
"""

from towpath.core import Backoff, InPullRequest, Ticket, Transaction, accept, closing, questions, receipts, rework
from towpath.core.checks import Checks
from towpath.core.jobs import Follow, Followed, JobError, MergePull, MergeTried, Unreachable
from towpath.core.landing import ci, forge_outages, stacks
from towpath.core.lifecycle import proceed
from towpath.core.stages.wait import MOST_BLOCKED
from towpath.core.status import Active, NeedsPerson
from towpath.core.ticket import Feedback
from towpath.model import count, one_line
from towpath.model.evidence import Subject
from towpath.model.forge import Pull, PullRequest

SOON = 5.0
_MOST_LOOKS = 4
_ENQUEUED = "it is in the forge's merge queue"


def _has_lost_stack_base(tx: Transaction, ticket: Ticket) -> bool:
    """What it was stacked on has landed, changed or been cancelled."""
    commit, branch = stacks.stack_base(tx, ticket)
    pull, lower = ticket.pull, stacks.below(tx, ticket)
    return pull is not None and (pull.base != branch or bool(lower and (lower.closed or pull.parent != commit)))


def is_current(tx: Transaction, ticket: Ticket) -> bool:
    """Whether the pull request shows the work as it is now. One that does not is never judged or merged."""
    pull = ticket.pull
    return (
        pull is not None and pull.patch == ticket.patch and not (pull.is_outdated or _has_lost_stack_base(tx, ticket))
    )


def _awaits_only_its_merge(ticket: Ticket) -> bool:
    return isinstance(ticket.status, NeedsPerson) and all(each.kind == "merge" for each in ticket.status.questions)


def look_now(tx: Transaction, ticket: Ticket) -> None:
    ticket.job = tx.start(Follow(ticket=ticket.id)).key


def reset_polling(tx: Transaction, ticket: Ticket) -> None:
    """After a new start or a person's retry: look at once, with a full deadline."""
    if pull := ticket.pull:
        pull.next_at, pull.deadline, pull.refusals, pull.ready_on = 0.0, tx.now + tx.settings.forge.timeout, (), None


def advance(tx: Transaction, slots: Checks) -> None:
    """A pull request that waits for a person is still looked at while the engine is up, but does not keep it up."""
    for ticket in tx.begun():
        pull, is_ours = ticket.pull, isinstance(ticket.status, InPullRequest)
        is_waiting = isinstance(ticket.status, NeedsPerson) and ticket.stage == "merge"
        if pull is None or ticket.job or not (is_ours or is_waiting):
            continue
        if _awaits_only_its_merge(ticket) and (_has_lost_stack_base(tx, ticket) or _lacks_a_stage(tx, ticket)):
            questions.resume(tx, ticket, ["merge"])
            tx.wake(tx.now)
        elif forge_outages.wait(tx, keep_running=is_ours):
            continue
        elif pull.ready_on and is_ours:
            _merge(tx, slots, ticket, pull)
        elif tx.now < pull.next_at:
            tx.wake(pull.next_at, keep_running=is_ours)
        elif len(tx.running(Follow)) < _MOST_LOOKS:
            look_now(tx, ticket)


def _lacks_a_stage(tx: Transaction, ticket: Ticket) -> bool:
    """The settings may have gained one since the person was told to merge it, or the ticket an accept command."""
    return receipts.next_stage(ticket, tx.settings) != "merge" or not receipts.has_passed_accept(ticket)


def _merge(tx: Transaction, slots: Checks, ticket: Ticket, pull: PullRequest) -> None:
    """The local check, if there is one, must pass on the result as it would be now."""
    trial = pull.ready_on
    assert trial is not None
    subject = Subject(trial.commit, trial.tree, trial.parent)
    is_accepted = accept.passes(slots, ticket, subject)
    check = slots.want(ticket, subject) if is_accepted else None
    if is_accepted is False or (check and check.state != "passed"):
        if (
            slots.answer_for_failure(ticket, subject, trial.parent, trial.parent_tree)
            if check
            else accept.answer_for_failure(tx, slots, ticket, subject)
        ):
            pull.is_outdated, pull.is_green = True, False
        if not isinstance(ticket.status, InPullRequest):  # it has gone back, or has freed its paths
            pull.ready_on = None  # by the time that it returns, the base may be another
            tx.wake(tx.now)
    elif check and (tx.now >= pull.next_at or tx.settings.forge.merge != "auto"):
        pull.ready_on = None
        look_now(tx, ticket)  # CI or a reviewer may have spoken during the check
    elif check and not tx.is_running(MergePull):
        pull.ready_on = None
        ticket.job = tx.start(
            MergePull(
                ticket=ticket.id, head=pull.head, parent=trial.parent if check.runs or ticket.request.accept else ""
            )
        ).key


def _settle(tx: Transaction, name: str, result: object) -> tuple[Ticket, PullRequest]:
    """What every answer from the forge shares."""
    ticket = tx.find(name)
    assert ticket is not None and ticket.pull is not None
    ticket.job, ticket.pull.next_at = "", tx.now + tx.settings.forge.every
    if isinstance(result, Unreachable):
        ticket.pull.next_at = tx.now
        forge_outages.note(tx, result, ticket)
    elif isinstance(result, JobError):
        _refused(tx, ticket, ticket.pull, result.detail)
    else:
        tx.run.forge = Backoff()
    return ticket, ticket.pull


def _refused(tx: Transaction, ticket: Ticket, pull: PullRequest, detail: str) -> None:
    pull.refusals, pull.said = (*pull.refusals, detail)[-MOST_BLOCKED:], f"the forge refused: {detail.rstrip('.')}"
    if len(pull.refusals) >= MOST_BLOCKED and not (ticket.question or ticket.closed):
        questions.ask(tx, ticket, "failed", f"The forge refused {MOST_BLOCKED} times in a row. {detail}")


def followed(tx: Transaction, job: Follow, result: Followed | Unreachable | JobError) -> None:
    ticket, mine = _settle(tx, job.ticket, result)
    if not isinstance(result, Followed):
        return
    is_followed = isinstance(ticket.status, InPullRequest | Active) or _awaits_only_its_merge(ticket)
    if result.landed_as and closing.may_close(ticket):
        if ci.state_of(result.pull, tx.settings.forge).state == "green":
            _note_ci(tx, ticket, result.pull)
        closing.land(tx, ticket, result.landed_as, f"by {mine.url}")
        tx.run.survey_due = True
    elif is_followed and not (job.stop or ticket.checkout.needs_update):
        mine.is_enqueued, was_enqueued = result.pull.enqueued and tx.settings.forge.merge == "auto", mine.is_enqueued
        if _still_shows_the_work(tx, ticket, mine, result):
            _judge(tx, ticket, mine, result, was_enqueued=was_enqueued)


def _still_shows_the_work(tx: Transaction, ticket: Ticket, mine: PullRequest, seen: Followed) -> bool:
    """If not, that is dealt with here."""
    pull = seen.pull
    if seen.head != mine.head:
        _take_in(tx, ticket, mine, seen)
    elif pull.state == "closed":
        mine.is_green, mine.is_outdated, mine.is_closed = False, True, True
        text = f"Someone closed {mine.url} without merging it. Retry to open another, or cancel the ticket."
        questions.ask(tx, ticket, "failed", text)
    elif pull.state == "merged" and mine.patch != ticket.patch:
        mine.is_green, mine.is_closed = False, True
        text = f"{mine.url} was merged before the latest work reached it. Retry to land the rest, or cancel."
        questions.ask(tx, ticket, "failed", text)
    elif pull.state == "merged":
        _pending(tx, ticket, mine, f"it is merged, but its work is not on {tx.settings.base}")
    elif mine.patch != ticket.patch:
        return False
    elif pull.base not in (mine.base, tx.settings.base):
        mine.is_green, elsewhere = False, one_line(pull.base)
        text = f"Someone pointed {mine.url} at {elsewhere}. Point it back at {mine.base} and retry, or cancel."
        questions.ask(tx, ticket, "failed", text)
    elif pull.head != mine.head:
        _pending(tx, ticket, mine, "the forge has not seen the last push yet", soon=True)
    elif seen.trial is None or (seen.is_behind and pull.must_be_current and not pull.enqueued):
        tx.note("outdated", "The pull request is brought up to date.", ticket)
        tx.run.survey_due, mine.is_outdated, mine.is_green = True, True, False
        questions.resume(tx, ticket, ["merge"])
        rework.spend_rebuild(tx, ticket)
    else:
        return True
    return False


def _judge(tx: Transaction, ticket: Ticket, mine: PullRequest, seen: Followed, *, was_enqueued: bool) -> None:
    pull, lower = seen.pull, stacks.below(tx, ticket)
    ci_state, mine.awaits_base = _ci_of(tx, mine, pull, lower), False
    news = [each for each in pull.remarks if each.id not in mine.heard]
    if news:
        mine.heard, mine.heard_at = (*mine.heard, *(each.id for each in news)), mine.head
        detail = "\n\n".join(f"{each.author}{f' on {each.path}' if each.path else ''}: {each.text}" for each in news)
        summary = f"Reviewers of the pull request ask for {count(len(news), 'change')}."
        _wake_builder(tx, ticket, mine, summary, detail, is_failure=any(each.stands for each in news))
    elif ci_state.state == "red" and mine.blamed != mine.head:
        mine.blamed = mine.head
        _wake_builder(tx, ticket, mine, f"{ci_state.why}.", seen.log)
    elif ci_state.state == "red":
        text = f"{ci_state.why}, and the builder changed nothing. Run the check again on the forge, then retry."
        questions.ask(tx, ticket, "failed", text, seen.log)
    elif was_enqueued and not pull.enqueued:
        text = f"The forge's merge queue put {mine.url} out without merging it. See why there, then retry or reject it."
        questions.ask(tx, ticket, "failed", text)
    elif mine.is_ci_silent and ticket.question and ci_state.state in ("pending", "green"):
        mine.is_ci_silent = False
        reset_polling(tx, ticket)
        questions.resume(tx, ticket, ["merge"])
    elif ci_state.state != "green":
        mine.green_looks, mine.is_green = 0, False
        if mine.said == one_line(ci_state.why) and not pull.enqueued:  # as at the last look
            _say_why_ci_is_silent(tx, ticket, mine, ci_state, lower)
        _pending(tx, ticket, mine, _ENQUEUED if pull.enqueued else ci_state.why)
    elif not (ci_state.is_certain or mine.green_looks):
        mine.green_looks = 1
        _pending(tx, ticket, mine, "its checks so far have passed")
    else:
        mine.is_green = True
        _note_ci(tx, ticket, pull)
        _green(tx, ticket, mine, seen)


def _ci_of(tx: Transaction, mine: PullRequest, pull: Pull, lower: Ticket | None) -> ci.CiState:
    """A stacked pull request must get every check that the one at the bottom of its stack got."""
    below = lower.pull if lower else None
    awaited = below.expected if below else ()
    mine.expected = awaited or tuple(check.name for check in ci.counted(pull, tx.settings.forge))
    state = ci.state_of(pull, tx.settings.forge, awaited)
    is_settled = not (lower and below) or below.is_green or below.awaits_base or (lower.question and awaited)
    if lower and not is_settled and state.state in ("green", "absent"):
        return ci.CiState("pending", f"waiting for the CI of {lower.id}, on which it is stacked")
    return state


def _say_why_ci_is_silent(
    tx: Transaction, ticket: Ticket, mine: PullRequest, ci_state: ci.CiState, lower: Ticket | None
) -> None:
    if ci_state.state == "cancelled":
        text = f"On {mine.url}, {ci_state.why} or ran out of time. Run CI again on the forge, or reject the change."
    elif ci_state.state == "absent" and lower:
        mine.awaits_base = mine.awaits_person = True
        text = (
            f"{mine.url} is stacked on {lower.id}, and not all of CI runs on it ({ci_state.why}). Workflows often run "
            f"only for pull requests into {tx.settings.base}. Merge {lower.id} first, and this is pushed again for CI."
        )
    else:
        return
    mine.is_ci_silent = True
    if not (ticket.question and ticket.question.text == text):
        questions.ask(tx, ticket, "merge", text)


def _note_ci(tx: Transaction, ticket: Ticket, pull: Pull) -> None:
    if pull.checks and not (ticket.receipts.ci and ticket.receipts.ci.commit == pull.head):
        note = count(len(pull.checks), "check")
        ticket.receipts.ci = receipts.issue(tx, ticket, "ci checks", by="the forge", note=note, commit=pull.head)


def _wake_builder(
    tx: Transaction, ticket: Ticket, mine: PullRequest, summary: str, detail: str, *, is_failure: bool = True
) -> None:
    """The author's own comment is like `tell`, and spends no try."""
    mine.is_green, mine.green_looks, mine.awaits_person, mine.next_at = False, 0, False, tx.now
    if ticket.question:
        questions.resume(tx, ticket, ["merge"])
    if is_failure:
        rework.send_back(tx, ticket, "merge", summary, detail)
    else:
        tx.note("remarked", detail, ticket)
        rework.return_to_author(tx, ticket, Feedback("merge", summary, detail))
        proceed(tx, ticket)


def _take_in(tx: Transaction, ticket: Ticket, mine: PullRequest, seen: Followed) -> None:
    """A person's commits are their own review, so no verdict is voided for them."""
    if seen.work is None:
        text = f"Someone's push to {ticket.branch} conflicts with the work done since. Merge the two in its worktree."
        questions.ask(tx, ticket, "failed", text)
        return
    tx.note("pushed_to", f"Someone pushed to {ticket.branch}; their commits are kept.", ticket)
    carried, approvals = {ticket.patch: seen.work.patch}, ticket.approvals
    approvals.protected_paths = carried.get(approvals.protected_paths, "")
    approvals.secret, mine.patch = carried.get(approvals.secret, ""), carried.get(mine.patch, mine.patch)
    mine.head, mine.has_foreign_commits, mine.is_green, mine.green_looks = seen.head, True, False, 0
    receipts.take_work(tx, ticket, seen.work, keep="all")
    ticket.checkout.needs_rewind = True
    reset_polling(tx, ticket)
    questions.resume(tx, ticket, ["merge"])


def _pending(tx: Transaction, ticket: Ticket, mine: PullRequest, why: str, *, soon: bool = False) -> None:
    pause = min(tx.settings.forge.every, SOON) if soon else tx.settings.forge.every
    mine.said, mine.next_at, mine.refusals = one_line(why), tx.now + pause, ()
    if tx.now >= mine.deadline and not ticket.question:
        text = f"{mine.url} was not merged by its deadline (forge.timeout): {why}. Merge it yourself, or retry."
        questions.ask(tx, ticket, "merge", text)


def _green(tx: Transaction, ticket: Ticket, mine: PullRequest, seen: Followed) -> None:
    lower = stacks.below(tx, ticket)
    if tx.settings.forge.merge == "person" or (lower and lower.question):
        first = f" Merge {lower.id} first: this is stacked on it." if lower else ""
        text = f"{mine.url} is green, and is yours to review and merge.{first}"
        mine.awaits_person, mine.said, mine.refusals = True, "it is green", ()
        if not (ticket.question and ticket.question.text == text):
            questions.ask(tx, ticket, "merge", text)
    elif lower:
        mine.awaits_person = True
        _pending(tx, ticket, mine, f"it is stacked on {lower.id}, which must merge first")
    elif seen.pull.enqueued:
        _pending(tx, ticket, mine, _ENQUEUED)
    elif seen.pull.needs_approval or any(
        each.stands and (not each.path or mine.heard_at == seen.head) for each in seen.pull.remarks
    ):
        _await_approval(tx, ticket, mine)  # a request for changes stands, or a thread got no change in answer
    elif not ticket.question:
        mine.ready_on, mine.awaits_person, mine.said = seen.trial, False, "it is green"
    elif mine.balked_at != seen.head:
        reset_polling(tx, ticket)
        questions.resume(tx, ticket, ["merge"])


def _await_approval(tx: Transaction, ticket: Ticket, mine: PullRequest, what: str = "an approval") -> None:
    if mine.told_of != what:
        tx.note("needs_person", f"{mine.url} is green and needs {what}. It merges once it has that.", ticket)
    mine.told_of, mine.awaits_person = what, True
    _pending(tx, ticket, mine, f"it needs {what}")


def merge_tried(tx: Transaction, job: MergePull, result: MergeTried | Unreachable | JobError) -> None:
    """Even an accepted merge only earns another look: the ticket is landed when git shows it on the base."""
    ticket, mine = _settle(tx, job.ticket, result)
    if not isinstance(result, MergeTried):
        return
    answer = result.answer
    if not isinstance(ticket.status, InPullRequest):
        if not ticket.landing and answer.outcome == "accepted":
            look_now(tx, ticket)  # it was called off too late
    elif answer.outcome == "refused":
        _refused(tx, ticket, mine, answer.detail)
    elif answer.outcome == "needs_approval":
        mine.balked_at = job.head
        _await_approval(tx, ticket, mine)
    elif answer.outcome == "needs_resolving":
        mine.balked_at = job.head
        _await_approval(tx, ticket, mine, "its conversations resolved")
    elif answer.outcome == "not_yet":
        mine.balked_at = job.head
        _pending(tx, ticket, mine, f"the forge will not merge it yet ({answer.detail})")
    else:
        mine.next_at = tx.now + 0.2
        rework.spend_rebuild(tx, ticket)

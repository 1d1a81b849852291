"""The questions of `done` that are put to one ticket."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from towpath.core import Ticket, advice, blockers, checks, receipts
from towpath.core.status import Reverted
from towpath.model import Record, Settings

AnswerStatus = Literal["pass", "fail", "unknown", "exempt"]


class Answer(NamedTuple):
    status: AnswerStatus
    evidence: str
    remedy: str = ""


class Facts(Record, frozen=True):
    """What git says of a ticket."""

    base: str = ""
    has_change: bool = False  # its recorded commit is here, and differs from its base
    moved_on: bool = False  # its branch has contents that no receipt was given for
    on_base: str = ""  # the commit of the base that holds its work
    undone: bool = False  # later commits of the base put all its files back
    problem: str = ""  # why git could not say


def _way_on(ticket: Ticket) -> str:
    if ticket.closed in ("cancelled", "reverted"):
        return blockers.way_back(ticket)
    if ticket.closed or (ticket.question and ticket.question.kind in ("concerns", "doubt", "judges")):
        return f"towpath show {ticket.id}"
    return next(iter(advice.next_commands(ticket)), "towpath run")


def _unread(facts: Facts) -> Answer:
    return Answer("unknown", facts.problem, "towpath doctor")


def implemented(ticket: Ticket, facts: Facts, _: Settings) -> Answer:
    if facts.problem:
        return _unread(facts)
    if ticket.closed == "cancelled":
        return Answer("fail", "It was cancelled.", _way_on(ticket))
    if facts.on_base:
        return Answer("pass", f"Its change is {facts.on_base[:10]}.")
    if not (ticket.work and facts.has_change):
        return Answer("fail", "Git has no finished change for it.", _way_on(ticket))
    if not receipts.is_built(ticket):
        why = f"{ticket.change.feedback.stage} sent it back" if ticket.change.feedback else "its build has not finished"
        return Answer("fail", f"{ticket.work.head[:10]} is a draft: {why}.", _way_on(ticket))
    only = ", of comments only" if ticket.work.comments_only else ""
    return Answer("pass", f"Its change is {ticket.work.head[:10]}{only}.")


def _by_receipts(ticket: Ticket, facts: Facts, settings: Settings, names: list[str]) -> Answer:
    """Whether a receipt holds is the same question that landing asks."""
    lacking, feedback, proofs = receipts.lacks(ticket, settings), ticket.change.feedback, []
    for name in names:
        receipt = ticket.receipts.by_name().get(name)
        if receipt and receipt.result == "skipped" and name not in lacking and not facts.moved_on:
            proofs.append(f"{name} was skipped: {receipt.note}.")
            continue
        if receipt is None or receipt.result != "pass":
            said = f" {feedback.summary}" if feedback and feedback.stage == name else ""
            said = f" It waits for you: {ticket.question.text}" if ticket.question and ticket.stage == name else said
            return Answer("fail", f"{name} has not passed.{said}", _way_on(ticket))
        if facts.moved_on or name in lacking:
            return Answer("fail", f"{name} passed {receipt.commit[:10]}, and the work has changed.", _way_on(ticket))
        proofs.append(f"{name} passed {receipt.commit[:10]}{'' if receipt.by == 'engine' else f', by {receipt.by}'}.")
    has_run = any(ticket.receipts.by_name()[name].result == "pass" for name in names)
    answer = Answer("pass" if has_run else "exempt", " ".join(proofs))
    return _unread(facts) if facts.problem and not ticket.closed else answer


def tested(ticket: Ticket, facts: Facts, settings: Settings) -> Answer:
    full, receipt = checks.command_for(settings, quick=False), ticket.receipts.check
    if full is None and not (receipt and receipt.result == "pass"):
        return Answer("exempt", "No `check` is set, so nothing was tested.")
    answer = _by_receipts(ticket, facts, settings, ["check"])
    landing = ticket.receipts.stages.get("merge")
    was_full = full == checks.command_for(settings, quick=True) or (receipt and landing and receipt.at == landing.at)
    if answer.status == "pass" and not (was_full or (receipt and receipt.commit in ticket.change.offered)):
        return Answer("fail", "Only `check_quick` has passed; `check` runs just before landing.", _way_on(ticket))
    return answer


def reviewed(ticket: Ticket, facts: Facts, settings: Settings) -> Answer:
    stages = [name for name, stage in settings.stage.items() if stage.kind == "review" and name != "arm"]
    if not stages:
        return Answer("exempt", "No review is among the `stages`.")
    return _by_receipts(ticket, facts, settings, stages)


def armed(ticket: Ticket, facts: Facts, settings: Settings) -> Answer:
    if "arm" not in settings.stages:
        return Answer("exempt", "arm is not among the `stages`, so no second vendor looked.")
    return _by_receipts(ticket, facts, settings, ["arm"])


def ci(ticket: Ticket, _: Facts, settings: Settings) -> Answer:
    pull, receipt = ticket.pull, ticket.receipts.ci
    if pull is None and (settings.land != "pull-request" or ticket.closed):
        return Answer("exempt", "Towpath follows no pull request for it, so no CI result was read.")
    if pull is None:
        return Answer("fail", "It has no pull request yet.", _way_on(ticket))
    if receipt and receipt.commit == pull.head and (ticket.closed or (pull.is_green and pull.patch == ticket.patch)):
        return Answer("pass", f"{receipt.note} passed on {pull.head[:10]}, when {pull.url} was last looked at.")
    if pull.blamed == pull.head:
        return Answer("fail", f"CI failed on {pull.head[:10]} in {pull.url}.", _way_on(ticket))
    if settings.forge.required_checks == ():
        return Answer("exempt", "forge.required_checks says that there is no CI.")
    return Answer("unknown", f"{pull.url} has not been seen green on {pull.head[:10]}.", _way_on(ticket))


def integrated(ticket: Ticket, facts: Facts, _: Settings) -> Answer:
    if facts.problem:
        return _unread(facts)
    if isinstance(ticket.status, Reverted):
        return Answer("fail", f"It was reverted in {ticket.status.by[:10]}.", _way_on(ticket))
    if facts.undone:
        text = f"It reached {facts.base} as {facts.on_base[:10]}, and was undone there."
        return Answer("fail", text, f"git log {facts.on_base[:10]}..{facts.base}")
    if facts.on_base:
        return Answer("pass", f"On {facts.base} as {facts.on_base[:10]}.")
    remedy = "towpath reconcile" if ticket.closed == "landed" else _way_on(ticket)
    return Answer("fail", f"Its work is not on {facts.base}.", remedy)


def tracker_agrees(ticket: Ticket, facts: Facts, _: Settings) -> Answer:
    if facts.problem:
        return _unread(facts)
    state, where = ticket.closed or "open", "on" if facts.on_base else "not on"
    if state == "reverted":
        return Answer("pass", f"It is recorded as reverted on {facts.base}.")
    if (state == "landed") == bool(facts.on_base):
        return Answer("pass", f"It is {state}, and its work is {where} {facts.base}.")
    remedy = _way_on(ticket) if state == "cancelled" else "towpath reconcile"
    return Answer("fail", f"It is recorded as {state}, but its work is {where} {facts.base}.", remedy)


QUESTIONS: dict[str, Callable[[Ticket, Facts, Settings], Answer]] = {
    "implemented": implemented,
    "tested": tested,
    "reviewed": reviewed,
    "armed": armed,
    "ci": ci,
    "integrated": integrated,
    "tracker-agrees": tracker_agrees,
}

"""Where a ticket stands in the pipeline, and the moves that every stage shares.

There is no cursor. The next stage is the first without a receipt, so going back means dropping receipts:

    rework                      drops those of the builder and of every stage after it
    a new patch                 drops every verdict
    a new patch from simplify   drops arm's verdict and any approval; the check and later stages still lie ahead
"""

from typing import Literal

from towpath.model.settings import Settings
from towpath.model.text import count
from towpath.model.ticket import Ask, AskKind, Feedback, Receipt, Ticket, Work
from towpath.rules.turn import Turn

VERDICT_KINDS = ("review", "wait", "approval")


def next_stage(ticket: Ticket, settings: Settings) -> str:
    return next(name for name in settings.stages[1:] if name not in ticket.receipts or name == "merge")


def is_built(ticket: Ticket) -> bool:
    return "build" in ticket.receipts


def verdicts(ticket: Ticket, settings: Settings) -> list[str]:
    """The stages that have passed this patch. One before the build judged the plan, which no patch outdates."""
    after_build = settings.stages[settings.stages.index("build") :]
    return [name for name in after_build if name in ticket.receipts and settings.stage[name].kind in VERDICT_KINDS]


def give_receipt(
    turn: Turn,
    ticket: Ticket,
    stage: str,
    result: Literal["pass", "set aside", "not run"] = "pass",
    *,
    by: str = "engine",
    note: str = "",
    commit: str = "",
) -> Ticket:
    commit = commit or (ticket.work.head if ticket.work else turn.shared.tip)
    receipt = Receipt(result, turn.now, commit, ticket.patch, by, note)
    turn.note("receipt", f"{result}{f': {note}' if note else ''}", ticket, stage=stage)
    return turn.put(ticket, receipts={**ticket.receipts, stage: receipt})


def adopt_work(turn: Turn, ticket: Ticket, work: Work, *, tidy_up: bool = False) -> Ticket:
    receipts = ticket.receipts
    if work.patch != ticket.patch:
        void = [
            name
            for name in verdicts(ticket, turn.settings)
            if not tidy_up or name == "arm" or turn.settings.stage[name].kind == "approval"
        ]
        for name in void:
            turn.note("voided", "The patch changed, so this verdict no longer holds.", ticket, stage=name)
        receipts = {name: receipt for name, receipt in receipts.items() if name not in void}
    return turn.put(ticket, work=work, receipts=receipts)


def ask_person(turn: Turn, ticket: Ticket, kind: AskKind, text: str, detail: str = "", *, stage: str = "") -> Ticket:
    stage = stage or ticket.stage
    ticket = turn.put(leave_queue(turn, ticket), ask=Ask(kind, stage, text, detail, turn.now), stage=stage)
    turn.note("needs_person", text, ticket, detail=detail)
    return ticket


def leave_queue(turn: Turn, ticket: Ticket) -> Ticket:
    turn.share(queue=tuple(entry for entry in turn.shared.queue if entry.ticket != ticket.id))
    return ticket


def let_go(turn: Turn, ticket: Ticket) -> Ticket:
    """Release every path. Others may land in them meanwhile, so the work is brought up to date afterwards."""
    return turn.put(leave_queue(turn, ticket), holding=False, stale=ticket.work is not None)


def resume(turn: Turn, ticket: Ticket) -> Ticket:
    """The person may have edited the worktree, and others may have taken its paths: both are read again."""
    return turn.put(let_go(turn, ticket), ask=None, not_before=0.0, red_base="", wait=None)


def backoff(failures: int) -> float:
    return float(min(300, 4 ** (min(failures, 10) - 1)))


def spend_try(turn: Turn, ticket: Ticket, stage: str, summary: str, detail: str = "") -> Ticket:
    """Book a failure to one stage. The last try calls a person."""
    tries = ticket.tries.get(stage, 0) + 1
    ticket = turn.put(ticket, tries={**ticket.tries, stage: tries})
    turn.note("failed", summary, ticket, stage=stage, detail=detail)
    if tries < turn.settings.attempts:
        return ticket
    return ask_person(turn, ticket, "failed", f"{stage} failed {count(tries, 'time')}. {summary}", detail, stage=stage)


def try_again(turn: Turn, ticket: Ticket, stage: str, summary: str, detail: str = "") -> Ticket:
    """The stage itself did not do its job: run it again after a pause."""
    ticket = spend_try(turn, ticket, stage, summary, detail)
    if ticket.ask:
        return ticket
    return turn.put(ticket, not_before=turn.now + backoff(ticket.tries[stage]), delay_reason=f"{stage}: {summary}")


def send_back(
    turn: Turn, ticket: Ticket, stage: str, summary: str, detail: str = "", *, by_person: bool = False
) -> Ticket:
    """The stage found fault with the work: its author gets it back at once."""
    stages = turn.settings.stages
    reached = stages[: stages.index(stage) + 1] if stage in stages else stages
    authors = [name for name in reached if turn.settings.stage[name].kind == "agent"]
    if not authors:
        return ask_person(turn, ticket, "failed", f"{stage} failed. {summary}", detail, stage=stage)
    kept = stages[: stages.index("build" if "build" in authors else authors[-1])]
    ticket = turn.put(
        leave_queue(turn, ticket),
        receipts={name: receipt for name, receipt in ticket.receipts.items() if name in kept},
        feedback=Feedback(stage, summary, detail, ticket.patch, must_change=by_person and stage == "merge"),
        checked="",
        before_tidy=None,
        wait=None,
    )
    return ticket if by_person else spend_try(turn, ticket, stage, summary, detail)


def close(turn: Turn, ticket: Ticket, how: Literal["landed", "cancelled"], text: str) -> Ticket:
    turn.stop(ticket.job)
    ticket = turn.put(leave_queue(turn, ticket), closed=how, closed_at=turn.now, ask=None, holding=False, red_base="")
    turn.note(how, text, ticket)
    if ticket.starts:
        turn.share(untidy=(*turn.shared.untidy, ticket.id))
    return ticket


def mark_landed(turn: Turn, ticket: Ticket, commit: str, note: str = "") -> Ticket:
    ticket = turn.put(ticket, landed_as=commit, landed_on=turn.settings.base_ref, stage="merge")
    ticket = give_receipt(turn, ticket, "merge", commit=commit, note=note)
    return close(turn, ticket, "landed", f"On {turn.settings.base} as {commit[:10]}{f', {note}' if note else ''}.")

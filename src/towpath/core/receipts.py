"""When a receipt holds, and whether a ticket may land.

There is no cursor. The next stage is the first without a receipt that holds, so going back means dropping receipts:

    rework                      drops those of the builder and of every stage after it
    a new patch                 drops every verdict
    a new patch from simplify   drops the strict verdicts: arm's, and any approval
"""

from typing import Literal

from towpath.core import Ticket, Transaction, concerns, skipping
from towpath.core.ticket import Receipt
from towpath.model import Doubt, Settings, Work, replace

Outcome = Literal["pass", "set aside", "not run", "skipped"]


def is_built(ticket: Ticket) -> bool:
    return "build" in ticket.receipts.stages


def _judges_the_patch(settings: Settings, stage: str) -> bool:
    """A verdict before the build judged the plan, which no patch outdates."""
    return settings.stage[stage].is_verdict and settings.stages.index(stage) > settings.stages.index("build")


def holds(ticket: Ticket, settings: Settings, stage: str) -> bool:
    """A stage stays skipped only for as long as it would be skipped again."""
    receipt = ticket.receipts.stages.get(stage)
    if receipt and receipt.result == "skipped":
        is_settled = ticket.closed or (is_built(ticket) and skipping.is_before_build(settings, stage))
        return bool(is_settled or skipping.reason(ticket, settings, stage))
    return receipt is not None and (receipt.patch == ticket.patch or not _judges_the_patch(settings, stage))


def next_stage(ticket: Ticket, settings: Settings) -> str:
    return next((name for name in settings.stages[1:-1] if not holds(ticket, settings, name)), "merge")


def verdicts(ticket: Ticket, settings: Settings) -> list[str]:
    """The stages that have passed this patch."""
    held = (name for name in settings.stages if holds(ticket, settings, name) and _judges_the_patch(settings, name))
    return [name for name in held if ticket.receipts.stages[name].result != "skipped"]


def standing_doubts(ticket: Ticket) -> list[Doubt]:
    return [doubt for doubt in ticket.change.doubts if doubt not in ticket.approvals.doubts]


def has_passed_accept(ticket: Ticket) -> bool:
    command, work = ticket.request.accept, ticket.work
    return not command or (work is not None and ticket.evidence.passed_accept == (work.tree, command))


def lacks(ticket: Ticket, settings: Settings) -> list[str]:
    """What stands between the ticket and the base: stages by name, `check`, and what no stage settles."""
    work, checkout = ticket.work, ticket.checkout
    others = {
        "check": work is None or ticket.receipts.checked_tree != work.tree,
        "its accept command": not has_passed_accept(ticket),
        "its evidence": concerns.evidence_of(ticket, settings) is None,
        "its concerns accepted": bool(concerns.unaccepted(ticket, settings)),
        "a change": not ticket.patch,
        "its draft finished": ticket.change.is_draft,  # the stage that left it may be gone from the settings
        "an update": checkout.needs_update or checkout.needs_rewind or ticket.change.repair is not None,
        "an answer": ticket.question is not None or bool(standing_doubts(ticket)),
        "its own base": ticket.claim.base not in ("", settings.base),
    }
    stages = [name for name in settings.stages[1:-1] if not holds(ticket, settings, name)]
    return stages + [name for name, is_lacking in others.items() if is_lacking]


def may_land(ticket: Ticket, settings: Settings) -> bool:
    """Asked on every tick of each ticket that is on its way to the base. The merged result is tested besides."""
    return not lacks(ticket, settings)


def issue(
    tx: Transaction,
    ticket: Ticket,
    name: str,
    outcome: Outcome = "pass",
    *,
    by: str = "engine",
    note: str = "",
    commit: str = "",
) -> Receipt:
    commit = commit or (ticket.work.head if ticket.work else tx.shared.tip)
    tx.note("receipt", f"{outcome}: {note}" if note else outcome, ticket, stage=name)
    return Receipt(outcome, tx.now, commit, ticket.patch, by, note)


def give(tx: Transaction, ticket: Ticket, stage: str, outcome: Outcome = "pass", **details: str) -> None:
    """`details` are those of `issue`."""
    receipt = issue(tx, ticket, stage, outcome, **details)
    ticket.receipts.stages = ticket.receipts.stages | {stage: receipt}


def take_work(tx: Transaction, ticket: Ticket, work: Work, *, keep: Literal["none", "lenient", "all"] = "none") -> None:
    """`keep` says which verdicts go on holding if the patch is a new one."""
    receipts = dict(ticket.receipts.stages)
    for name in verdicts(ticket, tx.settings) if work.patch != ticket.patch else ():
        if keep == "all" or (keep == "lenient" and not tx.settings.stage[name].is_strict):
            receipts[name] = replace(receipts[name], patch=work.patch)
        else:
            tx.note("voided", "The patch changed, so this verdict no longer holds.", ticket, stage=name)
            del receipts[name]
    if keep != "none":
        concerns.carry_over(ticket, work.patch, with_evidence=keep == "all")
    ticket.change.work, ticket.receipts.stages = work, receipts

"""A person approves or rejects the work. Their `approve` gives the receipt."""

from towpath.core import Ticket, Transaction, questions
from towpath.core.stages.kind import StageKind
from towpath.model import Record


class ApprovalSettings(Record, frozen=True):
    prompt: str = ""


def before_start(tx: Transaction, ticket: Ticket, name: str) -> None:
    look = f" See the change:  towpath diff {ticket.id}" if ticket.patch else ""
    questions.ask(tx, ticket, "approval", (tx.settings.stage[name].prompt or "It awaits your approval.") + look)


KIND = StageKind(ApprovalSettings, None, before_start=before_start, is_verdict=True, is_strict=True)

"""A forge that is down, or asks us to slow down, is waited for by all tickets together."""

from towpath.core import Ticket, Transaction, questions
from towpath.core.jobs import Unreachable
from towpath.model import spoken


def reason(tx: Transaction) -> str:
    left = tx.run.forge.not_before - tx.now
    return f"The forge cannot be reached; it is asked again in {spoken(left)}." if left > 0 else ""


def wait(tx: Transaction, *, keep_running: bool = True) -> bool:
    """Returns whether there is an outage to wait for."""
    if is_down := tx.now < tx.run.forge.not_before:
        tx.wake(tx.run.forge.not_before, keep_running=keep_running)
    return is_down


def note(tx: Transaction, result: Unreachable, ticket: Ticket) -> None:
    """An outage is a wait and spends no try. One that outlasts the deadline ends at a person."""
    run = tx.run
    run.forge = run.forge.failed(tx.now, retry_at=result.retry_at, longest=max(1.0, tx.settings.forge.every))
    if run.forge.failures == 1:
        run.forge_down_since = tx.now
        tx.note("limited", f"The forge cannot be reached, so the engine waits. {result.detail}")
    down_for = tx.now - run.forge_down_since
    if not (ticket.closed or ticket.question) and down_for >= tx.settings.forge.timeout:
        questions.ask(tx, ticket, "failed", f"The forge has been out of reach for {spoken(down_for)}. {result.detail}")

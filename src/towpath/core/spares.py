"""Has checkouts set up while agents work, so that neither the next ticket nor the first check waits for `setup`."""

from towpath.core import Attempt, Transaction, checks, receipts
from towpath.core.state import times_of
from towpath.core.status import Backlog
from towpath.model import Result


def note_start(tx: Transaction, job: Attempt) -> None:
    """A writer takes a checkout, and the run's first will need one to be checked in."""
    if job.role == "write" and tx.settings.setup and not tx.settings.temporal:
        pools = ("write",) if tx.run.has_prepared_checks else ("check", "write")
        tx.run.spares_due, tx.run.has_prepared_checks = tuple(dict.fromkeys((*tx.run.spares_due, *pools))), True


def _wanted(tx: Transaction, pool: str) -> int:
    if pool == "write":
        # A ticket that is built, and has no session to keep, hands its checkout to the next.
        if any(receipts.is_built(t) and t.checkout.path and not t.checkout.sessions for t in tx.begun()):
            return 0
        is_needed = not tx.run.stopping and any(isinstance(t.status, Backlog) for t in tx.tickets.values())
        return is_needed * (1 + sum(job.role == "write" for job in tx.running(Attempt)))
    has_check = checks.command_for(tx.settings, quick=False) is not None
    return min(tx.settings.check_slots or 1, len(tx.tickets)) if has_check else 0


def advance(tx: Transaction) -> None:
    """One at a time, and never as the only thing that keeps the engine up."""
    preparing = [job for job in tx.running(Attempt) if job.role == "prepare"]
    if len(preparing) == len(tx.jobs):
        for job in preparing:
            tx.stop(job.key)
        return
    while tx.run.spares_due and not (preparing or tx.run.have_spares_failed or tx.run.free_disk is not None):
        pool, *rest = tx.run.spares_due
        tx.run.spares_due = tuple(rest)
        if wanted := _wanted(tx, pool):
            preparing = [tx.start(Attempt(role="prepare", stage=pool, number=wanted, commit=tx.shared.tip))]


def finished(tx: Transaction, job: Attempt, result: Result) -> None:
    """A failure is left for a ticket to meet, since only a ticket can ask a person."""
    if result.setup_seconds:
        text = result.detail or f"A checkout is set up for the next {'ticket' if job.stage == 'write' else 'check'}."
        tx.note("prepared", text, job=job.key, detail=result.log, **times_of(result))
    if result.outcome not in ("finished", "stopped"):
        tx.run.have_spares_failed = True
    elif result.setup_seconds or result.queued_seconds:
        tx.run.spares_due = tuple(dict.fromkeys((*tx.run.spares_due, job.stage)))

"""Answers a `Measure` job from the results that checks have left."""

from towpath.core import checks
from towpath.core.jobs import Measure
from towpath.engine.context import Context
from towpath.evidence.change import Change
from towpath.evidence.inventories import Inventories
from towpath.evidence.measure import measure
from towpath.model.evidence import Evidence, Inventory, RunNeeded, Subject


def perform(context: Context, job: Measure) -> Evidence | RunNeeded:
    settings, ticket, store = context.settings, context.ticket(job.ticket), Inventories(context.repo.state_dir)
    assert ticket.work is not None

    def lookup(subject: Subject) -> Inventory | None:
        """A run that went wrong counts only while the core remembers it, so that a retry runs it again."""
        found, check = store.find(settings, subject), context.state.checks.get(checks.key_for(settings, subject))
        if found and (found.ending == "passed" or (found.ending == "failed" and subject.purpose)):
            return found
        return (found or Inventory()) if check and check.state in ("failed", "error") else None

    change = Change(context.repo.git, settings, ticket.work)
    return measure(change, settings, lookup, is_refactor=ticket.request.refactor)

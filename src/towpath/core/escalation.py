"""A stage's ladder: its own agent and model first, then one rung of `escalate` for each failure."""

from towpath.core import Ticket
from towpath.model import Settings
from towpath.model.settings import Rung, Stage


def ladder(stage: Stage) -> list[Rung]:
    """Another agent brings its own model, since one vendor's names mean nothing to the next."""
    rungs = [Rung(stage.agent, stage.model)]
    for step in stage.escalate:
        rungs.append(Rung(step.agent or rungs[-1].agent, step.model))
    return rungs


def rung(settings: Settings, ticket: Ticket, name: str) -> Rung:
    rungs = ladder(settings.stage[name])
    return rungs[min(ticket.spend.rungs.get(name, 0), len(rungs) - 1)]


def note_failure(settings: Settings, ticket: Ticket, name: str) -> None:
    if name in settings.stage and settings.stage[name].escalate:
        ticket.spend.rungs = ticket.spend.rungs | {name: ticket.spend.rungs.get(name, 0) + 1}

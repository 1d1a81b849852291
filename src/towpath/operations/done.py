"""The completion verdict, on one ticket or on the repository. It changes no work and runs no check."""

from towpath.git import base
from towpath.git.runner import GitFailed
from towpath.model.holding import Convergence
from towpath.model.problem import Problem
from towpath.model.record import replace
from towpath.model.settings import Settings
from towpath.model.ticket import Ticket
from towpath.operations import convergence
from towpath.operations.done_facts import Witness
from towpath.operations.project import Project
from towpath.rules import completion
from towpath.rules.completion import Done
from towpath.rules.ticket_questions import Facts


def done(project: Project, ticket_id: str | None = None, *, fetch: bool = False) -> Done:
    settings = project.settings
    if ticket_id is not None:
        ticket = project.ticket(ticket_id)
        [(_, facts)] = _facts(project, settings, [ticket], fetch=fetch, look_for_revert=True)
        return completion.of_ticket(ticket, facts, settings, _holdings(project, ticket, fetch))
    held = convergence.convergence(project, fetch=fetch)
    try:
        world = project.world
    except Problem as problem:
        return completion.of_repository([], settings, held, problem.cause)
    tickets = [*world.tickets.values(), *(ticket for ticket in world.closed.values() if ticket.closed == "landed")]
    tickets.sort(key=lambda ticket: ticket.order)
    return completion.of_repository(_facts(project, settings, tickets, fetch=fetch), settings, held)


def _facts(
    project: Project, settings: Settings, tickets: list[Ticket], *, fetch: bool, look_for_revert: bool = False
) -> list[tuple[Ticket, Facts]]:
    if tickets and fetch and settings.land != "local":
        try:
            base.fetch(project.repo, settings)
        except GitFailed as error:
            return [(ticket, Facts(problem=error.cause)) for ticket in tickets]
    witness = Witness(project.repo.git, settings)
    return [(ticket, witness.facts(ticket, look_for_revert=look_for_revert)) for ticket in tickets]


def _holdings(project: Project, ticket: Ticket, fetch: bool) -> Convergence:
    if not fetch:
        return convergence.of_tickets(project, [ticket.id])
    fresh = convergence.convergence(project, fetch=True)  # what it learns is kept, and the offline reading uses it
    held = convergence.of_tickets(project, [ticket.id])
    silent = [holding for holding in fresh.holdings if holding.kind == "remote" and not holding.within]
    return replace(held, holdings=list(dict.fromkeys((*held.holdings, *silent))), as_of=fresh.as_of)

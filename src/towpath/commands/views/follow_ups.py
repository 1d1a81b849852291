"""The tickets that agents have proposed, and that the person has neither queued nor dropped."""

from collections.abc import Iterable

from towpath.commands.project import Project
from towpath.core import Ticket, follow_ups
from towpath.model import Record


class Proposed(Record, frozen=True, omit_defaults=False):
    id: str
    ticket: str
    title: str
    body: str
    by: str
    at: float
    command: str


class Proposals(Record, frozen=True, omit_defaults=False):
    follow_ups: list[Proposed]


def proposed(project: Project, tickets: Iterable[Ticket]) -> list[Proposed]:
    found = [
        Proposed(
            name,
            ticket.id,
            project.masked(ticket, each.title),
            project.masked(ticket, each.body),
            each.by,
            each.at,
            f"towpath follow-up {name}",
        )
        for ticket in tickets
        for name, each in follow_ups.proposed(ticket).items()
    ]
    return sorted(found, key=lambda each: each.at)


def every(project: Project) -> Proposals:
    return Proposals(proposed(project, project.state.every_ticket()))

"""Kinds of argument that several commands share."""

from typing import TYPE_CHECKING, Any

import click

from towpath.model.duration import parse_duration
from towpath.model.problem import Problem
from towpath.model.text import one_line, storable

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem


class Text(click.types.StringParamType):
    """Text that can be stored, whatever bytes the shell passed."""

    name = "text"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return storable(str(value))


class TicketId(Text):
    name = "id"

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list["CompletionItem"]:
        from click.shell_completion import CompletionItem

        from towpath.operations.project import Project

        try:
            world = Project().world
        except Problem:
            return []
        closed = world.closed.values() if ctx.command.name in ("show", "logs", "retry", "done") else ()
        tickets = (ticket for ticket in (*world.tickets.values(), *closed) if ticket.id.startswith(incomplete))
        return [CompletionItem(ticket.id, help=one_line(ticket.title, 60)) for ticket in tickets]


class Duration(click.types.FloatParamType):
    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        seconds = value if isinstance(value, float) else parse_duration(value)
        if not seconds:
            self.fail(f"{value!r} is not a duration. Write it like 200ms, 90s, 2m or 4h.", param, ctx)
        return seconds


TEXT, TICKET, DURATION = Text(), TicketId(), Duration()
ticket_argument = click.argument("ticket_id", metavar="ID", type=TICKET)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")

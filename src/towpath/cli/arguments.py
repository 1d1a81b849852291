"""Kinds of argument that several commands share."""

import re
from datetime import datetime, timedelta
from typing import Any

import click
from click.shell_completion import CompletionItem

from towpath.model import UserError, one_line, storable
from towpath.model.text import parse_duration

_OF_CLOSED_TICKETS = ("show", "logs", "diff", "read", "retry", "tell", "revert", "done")


class Text(click.types.StringParamType):
    """Text that can be stored, whatever bytes the shell passed."""

    name = "text"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return storable(str(value))


class TicketId(Text):
    name = "id"

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[CompletionItem]:
        from towpath.commands.project import Project

        try:
            state = Project().state
        except UserError:
            return []
        closed = state.closed.values() if ctx.command.name in _OF_CLOSED_TICKETS else ()
        tickets = (ticket for ticket in (*state.tickets.values(), *closed) if ticket.id.startswith(incomplete))
        return [CompletionItem(ticket.id, help=one_line(ticket.title, 60)) for ticket in tickets]


class IssueId(click.IntRange):
    """A number is checked here, and any other id by the tracker."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        is_text = any(letter.isalpha() for letter in value)
        return storable(value) if is_text else str(super().convert(value, param, ctx))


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
reveal_option = click.option("--reveal", is_flag=True, help="Show the secrets that are otherwise masked.")


def _time_today(text: str, now: datetime) -> datetime | None:
    clock = re.fullmatch(r"(\d\d?)(?:[:.](\d\d)(?::(\d\d))?)? ?(?:([ap])\.?m\.?)?", text.strip().lower())
    if not (clock and (clock[2] or clock[4])) or (clock[4] and int(clock[1]) > 12):
        return None
    hour = int(clock[1]) % 12 + 12 * (clock[4] == "p") if clock[4] else int(clock[1])
    return now.replace(hour=hour, minute=int(clock[2] or 0), second=int(clock[3] or 0), microsecond=0)


def moment_of(text: str, now: datetime) -> float:
    """A time of day is the next such time, by the local clock."""
    if seconds := parse_duration(text):
        return now.timestamp() + seconds
    try:
        if moment := _time_today(text, now):
            return (moment if moment > now else moment + timedelta(days=1)).timestamp()
        at = datetime.fromisoformat(text.strip()).timestamp()
    except ValueError:
        raise UserError(f"--until cannot read {text!r}.", "Write it like 07:00, 7am, 8h or 2027-01-31T07:00.") from None
    if at <= now.timestamp():
        raise UserError(f"--until names {text}, which has passed.")
    return at


def past_moment(text: str, now: datetime) -> float:
    """A time of day is the last such time."""
    if (seconds := parse_duration(text)) is not None:
        return now.timestamp() - seconds
    try:
        if moment := _time_today(text, now):
            return (moment if moment <= now else moment - timedelta(days=1)).timestamp()
        return max(0.0, datetime.fromisoformat(text.strip()).timestamp())
    except (ValueError, OverflowError):
        raise UserError(f"--since cannot read {text!r}.", "Write it like 22:00, 10pm, 3d or 2027-01-31.") from None

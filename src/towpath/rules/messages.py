"""Commit messages. Text from a ticket or an agent can never pose as Towpath's trailer."""

import re

from towpath.model.text import plain
from towpath.model.ticket import TRAILER, Ticket

_MOST_BODY = 2000


def commit_message(subject: str, body: str = "", *, ticket_id: str = "") -> str:
    body = plain(body).strip()
    if len(body) > _MOST_BODY:
        body = body[:_MOST_BODY].rsplit("\n", 1)[0] + "\n…"
    text = re.sub(r"(?im)^\s*(towpath-[\w-]+)\s*:", r"\1", f"{subject}\n\n{body}").strip()
    return f"{text}\n\n{TRAILER}: {ticket_id}\n" if ticket_id else f"{text}\n"


def landing_message(ticket: Ticket) -> str:
    return commit_message(ticket.title, ticket.summary or ticket.body, ticket_id=ticket.id)

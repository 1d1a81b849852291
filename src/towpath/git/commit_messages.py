"""Commit messages. Text from a ticket or an agent can never pose as Towpath's trailer."""

import re
import textwrap

from towpath.core import Ticket
from towpath.model import TRAILER, forge_text, plain

_MOST_BODY = 2000
_WIDTH = 72
_TRAILER = re.compile(r"(?:[A-Za-z]+(?:-[A-Za-z]+)+|Refs|Fixes|Closes|See): \S")
_BULLET = re.compile(r"\s*(?:[-*+]|\d+[.)]) +|\s*")


def _wrapped(line: str) -> str:
    """A list item hangs from its mark. A word longer than a line, such as a URL, stays whole."""
    mark = _BULLET.match(line)
    indent = " " * min(len(mark[0]) if mark else 0, _WIDTH // 2)
    wrapped = textwrap.fill(line, _WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)
    # To git and its hooks, a line that starts with # is a comment.
    return line if len(line) <= _WIDTH or _TRAILER.match(line) else wrapped.replace("\n#", "\n #")


def commit_message(subject: str, body: str = "", *, ticket_id: str = "") -> str:
    body = plain(body).strip()
    if len(body) > _MOST_BODY:
        body = body[:_MOST_BODY].rsplit("\n", 1)[0] + "\n…"
    body = "\n".join(map(_wrapped, body.split("\n")))
    text = re.sub(r"(?im)^\s*(towpath-[\w-]+)\s*:", r"\1", f"{subject}\n\n{body}").strip()
    text = forge_text.keeping_ci_on(text)
    _, has_body, last = text.rpartition("\n\n")
    gap = "\n" if has_body and all(map(_TRAILER.match, last.split("\n"))) else "\n\n"  # git reads one block of them
    return f"{text}{gap}{TRAILER}: {ticket_id}\n" if ticket_id else f"{text}\n"


def words_of(ticket: Ticket) -> tuple[str, str]:
    subject, body = ticket.words
    return plain(subject), body


def landing_message(ticket: Ticket, *, with_trailer: bool = True) -> str:
    """A person may mean `Fixes #12`. Whoever wrote an issue may not close others through it."""
    words = map(forge_text.inert_line, words_of(ticket)) if ticket.issue else words_of(ticket)
    return commit_message(*words, ticket_id=ticket.id if with_trailer else "")

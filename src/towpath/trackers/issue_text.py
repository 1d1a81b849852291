"""Reads an issue as a ticket.

Its text may hold lines such as `Depends on #3, #4`, `Blocked by #3`, `After: #3` and `Writes: src/a/**, docs`.
"""

import re
from collections.abc import Callable

from towpath.model import Request, one_line
from towpath.model.forge import Issue, IssueLink
from towpath.model.text import MOST_TITLE

_LEAD = r"(?im)^[ \t>*_+-]*(?:\[[ x]\] )?"
_AFTER = re.compile(_LEAD + r"(?:depends[ _-]on|blocked[ _-]by|after)[*_]*:?[*_]*[ \t]*(.*)$")
_WRITES = re.compile(_LEAD + r"(?:writes|write-set)(?:\*\*:|:\*\*(?= )|:)[ \t]*(.*(?:\n[ \t]*[-*] +\S+[ \t]*$)*)")
_FENCED = re.compile(r"(?ms)^(```|~~~).*?^\1")


def id_of(issue_id: str) -> str:
    return f"issue-{issue_id}"


def _text(issue: Issue) -> str:
    return _FENCED.sub("", issue.body.replace("\r\n", "\n"))


def blockers(issue: Issue, ids_in: Callable[[str], list[str]]) -> list[str]:
    """`ids_in` is the tracker's, since each spells its ids in its own way."""
    named = [other for line in _AFTER.findall(_text(issue)) for other in ids_in(line)]
    return [other for other in dict.fromkeys((*issue.blocked_by, *named)) if other != issue.id]


def request_for(issue: Issue, after: list[str]) -> Request:
    listings = (
        re.sub(r"(?m)^[ \t]*[-*] +", "", re.sub(r"^\[(.*)\]\s*$", r"\1", text))
        for text in _WRITES.findall(_text(issue))
    )
    writes = (word.strip("`\"' \t") for text in listings for word in re.split(r",(?![^{]*\})|\n|(?<=`) +(?=`)", text))
    return Request(
        title=one_line(issue.title, MOST_TITLE),
        id=id_of(issue.id),
        body=issue.body.replace("\r\n", "\n"),
        writes=tuple(filter(None, writes)),
        after=tuple(map(id_of, after)),
        source=issue.url,
        issue=IssueLink.to(issue.id, issue.url),
    )

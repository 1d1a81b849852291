"""Reads an issue as a ticket.

Its text may hold lines such as `Depends on #3, #4`, `Blocked by #3`, `After: #3` and `Writes: src/a/**, docs`.
"""

import re

from towpath.model.forge import Issue
from towpath.model.limits import MOST_TITLE
from towpath.model.pull_request import IssueLink
from towpath.model.text import one_line
from towpath.model.ticket import Request

_LEAD = r"(?im)^[ \t>*_+-]*(?:\[[ x]\] )?"
_AFTER = re.compile(_LEAD + r"(?:depends[ _-]on|blocked[ _-]by|after)[*_]*:?[*_]*[ \t]*(\[?#?\d.*)$")
_WRITES = re.compile(_LEAD + r"(?:writes|write-set)(?:\*\*:|:\*\*(?= )|:)[ \t]*(.*(?:\n[ \t]*[-*] +\S+[ \t]*$)*)")
_FENCED = re.compile(r"(?ms)^(```|~~~).*?^\1")


def id_of(number: int) -> str:
    return f"issue-{number}"


def _text(issue: Issue) -> str:
    return _FENCED.sub("", issue.body.replace("\r\n", "\n"))


def blockers(issue: Issue) -> list[int]:
    named = [
        int(number)
        for line in _AFTER.findall(_text(issue))
        for number in re.findall(
            r"(?<![\w/])#(\d{1,9})\b" if "#" in line or re.search("[a-z]", line) else r"\d{1,9}", line
        )
    ]
    return [number for number in dict.fromkeys((*issue.blocked_by, *named)) if number != issue.number]


def request_for(issue: Issue, after: list[int]) -> Request:
    listings = (
        re.sub(r"(?m)^[ \t]*[-*] +", "", re.sub(r"^\[(.*)\]\s*$", r"\1", text))
        for text in _WRITES.findall(_text(issue))
    )
    writes = (word.strip("`\"' \t") for text in listings for word in re.split(r",(?![^{]*\})|\n|(?<=`) +(?=`)", text))
    return Request(
        title=one_line(issue.title, MOST_TITLE),
        id=id_of(issue.number),
        body=issue.body.replace("\r\n", "\n"),
        writes=tuple(filter(None, writes)),
        after=tuple(map(id_of, after)),
        source=issue.url,
        issue=IssueLink(issue.number, issue.url),
    )

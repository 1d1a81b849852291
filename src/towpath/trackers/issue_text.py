"""Reads an issue as a ticket.

Its text may hold lines such as `Depends on #3, #4`, `Blocked by #3`, `After: #3` and `Writes: src/a/**, docs`.
"""

import re
from collections.abc import Callable

from towpath.model import Request, UserError, one_line
from towpath.model.forge import Issue, IssueLink
from towpath.model.text import MOST_TITLE

_LEAD = r"(?im)^[ \t>*_+-]*(?:\[[ x]\] )?"
_AFTER = re.compile(_LEAD + r"(?:depends[ _-]on|blocked[ _-]by|after)[*_]*:?[*_]*[ \t]*(.+|(?:\n+[ \t]*[-*+] .*)+)$")
_WRITES = re.compile(_LEAD + r"(?:writes|write-set)(?:\*\*:|:\*\*(?= )|:)[ \t]*(.*(?:\n[ \t]*[-*] +\S+[ \t]*$)*)")
_FENCED = re.compile(r"(?ms)^(```|~~~).*?^\1")


def id_of(issue_id: str) -> str:
    return f"issue-{issue_id}"


def _text(issue: Issue) -> str:
    return _FENCED.sub("", issue.body.replace("\r\n", "\n"))


def blockers(issue: Issue, ids_in: Callable[[str], list[str]]) -> list[str]:
    """`ids_in` is the tracker's, since each spells its ids in its own way."""
    lines = (
        re.sub(r"[`*]|^[-+\s]+", "", line).strip() for text in _AFTER.findall(_text(issue)) for line in text.split("\n")
    )
    named = [other for line in lines for other in ids_in(line)]
    return [other for other in dict.fromkeys((*issue.blocked_by, *named)) if other != issue.id]


def keys_in(text: str, prefix: str) -> list[str]:
    """For ids such as ENG-12. In a sentence only the tracker's own prefix counts, since UTF-8 has the same shape."""
    if re.fullmatch(r"(?:[A-Z][A-Z0-9]+-\d{1,9}(?:[,.; ]|and)*)+", text):
        return re.findall(r"[A-Z0-9]+-\d+", text)
    key = rf"(?i)\b{re.escape(prefix)}-\d{{1,9}}\b"
    starts_so = re.match(r"[\[<(]?(?:https?://\S*/)?[A-Za-z]\w*-\d", text)
    return [each.upper() for each in re.findall(key, text)] if starts_so else []


def key_of(issue_id: str, prefix: str) -> str:
    key = f"{prefix}-{issue_id}" if issue_id.isdecimal() else issue_id
    if not re.fullmatch(r"[A-Za-z0-9_]+-[0-9]{1,9}", key):
        raise UserError(f"{issue_id!r} is not the id of an issue.", f"Write it like {prefix}-12.")
    return key.upper()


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
        priority=issue.priority,
        source=issue.url,
        issue=IssueLink.to(issue.id, issue.url),
    )

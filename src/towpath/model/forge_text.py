"""Other people's text, made safe to hand to a forge.

Forges act on what they read: a mention pings, a reference closes, a line with a slash is a command. Each such token
is split with a space of no width, so it reads as before and matches nothing. Code blocks get no exemption, since no
two forges agree on where one ends.
"""

import re

from towpath.model.text import plain

GAP = "\u200b"
# Each pattern matches up to the place of the gap. Markdown drops a backslash before punctuation, hence `\\?`.
_ANYWHERE = (
    rf"(?<![A-Za-z0-9])@(?=[^\s{GAP}])",  # not the middle of an e-mail address
    r"[#!](?=[*_~]*\d)",
    r"(?<![A-Za-z0-9])G[HL](?=\\?-\d)",
    r"/(?:issues|pulls?|merge_requests|work_items|incident)\\?/(?=\d)",
    r"\[(?=(?:issue|work_item):)",
    r"&(?=#x?[0-9a-f]+;|[a-z]+;)",  # an entity can spell any of the others
    r"^[ \t]*(?=/[a-z])",
    # The key of an outside tracker looks like UTF-8 or SHA-256, so there it is the verb that is split.
    r"\b(?=(?:clos|fix|resolv|implement|reopen)[a-z]{0,3}:? +(?:issues? +)?[a-z][a-z0-9_]{0,30}-\d)[a-z]",
)
_IN_MARKDOWN = (r"<(?=!--)",)  # would hide what follows, or pass for one of Towpath's markers
_SKIPS_CI = (
    r"\[(?=(?:skip\s*[ _-]?\s*\w+|no[\s_-]+(?:ci|actions)|\w+[\s_-]+skip)\])",
    r"^[ \t]*skip(?=-checks:)",
    r"\*\*\*NO(?=_CI\*\*\*)",
)
_IN_TITLES = (*_SKIPS_CI, r"\A\s*[\[(]?(?=(?:wip|draft)[:\])])[wd]")


def inert(text: str) -> str:
    """For the body of a pull request or a comment."""
    return _split(text, (*_ANYWHERE, *_IN_MARKDOWN))


def inert_line(text: str) -> str:
    """For a title or a commit message, which could also turn CI off or make a draft. Line breaks are kept."""
    return _split(text, (*_ANYWHERE, *_IN_TITLES))


def keeping_ci_on(text: str) -> str:
    """For any commit that may be pushed."""
    return _split(text, _SKIPS_CI)


def _split(text: str, patterns: tuple[str, ...]) -> str:
    text = plain(text)
    for pattern in patterns:
        text = re.sub(pattern, rf"\g<0>{GAP}", text, flags=re.IGNORECASE | re.MULTILINE)
    return text

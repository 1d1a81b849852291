"""Who can read a remote, from how it answers a stranger. Unreviewed work goes only to one known to be private."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from towpath.model import Settings

_REFUSED = re.compile(
    r"could not read Username|Authentication failed|returned error: 4(?!07|08|29)\d\d|repository '.*' not found"
    r"|is this a git repository|unable to update url base|certificate required|bad certificate"
)


class Answer(NamedTuple):
    kind: Literal["read", "refused", "busy", "silent"]
    said: str = ""


class Audience(NamedTuple):
    verdict: Literal["public", "private", "unknown"]
    why: str = ""  # it is unknown


def answer_in(complaint: str) -> Answer:
    """A login page counts as a refusal. A server's own trouble says nothing of the repository."""
    if _REFUSED.search(complaint):
        return Answer("refused")
    return Answer("busy" if "returned error: " in complaint else "silent", complaint)


def of_answer(answer: Answer, *, has_web: bool) -> Audience:
    """Silence from a host that need not have a web server at all is that of a server for ssh alone."""
    if answer.kind == "busy" or (answer.kind == "silent" and has_web):
        return Audience("unknown", answer.said)
    return Audience("public" if answer.kind == "read" else "private")


def of_all(addresses: Iterable[Audience]) -> Audience:
    """A remote is as open as the most open of its addresses."""
    order = ("public", "unknown", "private")
    return min(addresses, key=lambda each: order.index(each.verdict), default=Audience("private"))


def explained(found: Audience, settings: Settings) -> str:
    remote = settings.checkpoint_remote
    if found.verdict == "unknown":
        return (
            f"It cannot be told whether {remote} is public, so nothing unreviewed goes there until it answers, or you "
            f"set push = true under [checkpoint]. {found.why}"
        )
    return (
        f"Anyone can read {remote}, so unreviewed checkpoints and the tickets' text stay on this disk. To keep them on "
        'a private remote, run `git remote add private URL` and set remote = "private" under [checkpoint] in '
        f"towpath.toml. To push them to {remote} all the same, set push = true there."
    )

"""What the log can say about how a ticket's commit should be worded."""

import re
from collections.abc import Iterator

from towpath.git import Git, decode
from towpath.model import TRAILER, Spec, Work, one_line, plain, storable

_MOST_READ, _MOST_SHOWN = 40, 10
_THROWAWAY = re.compile(r"(?i)(?:fixup|squash|amend)! |(?:wip|tmp|temp|checkpoint)\b|\S*$")
_MOST_REMEMBERED = 2000
_read: dict[str, bytes] = {}  # by id: each builder's prompt reads nearly the same commits


def _commit(git: Git, name: str) -> bytes:
    if (found := git.find(name, with_data=True)) is None:
        return git.run("cat-file", "commit", name, check=False).stdout  # a shallow clone ends
    if len(_read) > _MOST_REMEMBERED:
        _read.clear()
    _read[found.id] = found.data
    return found.data


def _messages(git: Git, tip: str) -> Iterator[str]:
    """A project that merges its branches has its real messages on their side."""
    for _step in range(_MOST_READ):
        data = _read.get(tip) or _commit(git, tip)
        header, _, message = decode(data).partition("\n\n")
        parents = re.findall(r"(?m)^parent (\w+)$", header)
        if len(parents) < 2 and message:
            yield storable(message)
        if not parents:
            return
        tip = parents[-1]


def recent_subjects(git: Git, tip: str) -> list[str]:
    """People's own go first: Towpath's may be no more than tickets' titles."""
    messages = sorted(_messages(git, tip), key=lambda message: f"\n{TRAILER}: " in message)
    return [one_line(message.partition("\n")[0], 100) for message in messages[:_MOST_SHOWN]]


def own_message(git: Git, work: Work, spec: Spec) -> str:
    """Of the largest commit that the agent made itself, since the others tend to be its corrections."""
    asked = ("log", "--no-merges", "--no-show-signature", "--no-ext-diff", "--shortstat", "--format=%x00%B%x00")
    fields = git.out(*asked, work.head, f"^{work.base}", f"^{spec.commit}", "--").split("\0")[1:]
    sizes = {
        message.strip(): sum(map(int, re.findall(r"(\d+) (?:insertion|deletion)", stat)))
        for message, stat in reversed(list(zip(fields[::2], fields[1::2], strict=False)))
        if (subject := message.partition("\n")[0]) != spec.subject and not _THROWAWAY.match(subject)
    }
    return plain(storable(max(sizes, key=sizes.__getitem__, default="")))

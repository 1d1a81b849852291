"""Hides secrets in what a person is shown of a ticket: its diff, its logs and its agents' words."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from towpath.core import Ticket
from towpath.git import GitFailed, Repo
from towpath.model import Settings, checkpoint_ref, replace
from towpath.scanning import copied_files, false_alarms, history, scanner
from towpath.scanning.copied_secrets import Known
from towpath.scanning.inspection import Inspection

_SHORTEST_LINE = 8
_LONG_WORD, _UNLIKE_A_WORD = re.compile(r"[\w+/=.:-]{16,}"), re.compile(r"\d|[A-Z].*?[A-Z].*?[A-Z]")


def _hidden(text: str, values: Iterable[str]) -> str:
    """Line by line, since a diff puts a sign before each line of a key, and a log may be read in pieces."""
    lines = (line.strip() for value in values for line in value.splitlines())
    return scanner.hide(text, (line for line in lines if len(line) >= _SHORTEST_LINE or line in values))


class Mask:
    def __init__(self, repo: Repo, settings: Settings, ticket: Ticket) -> None:
        self._repo, self._settings, self._ticket = repo, settings, ticket

    @cached_property
    def _copied(self) -> Known:
        return copied_files.secrets(self._repo, self._settings)

    @cached_property
    def _held(self) -> frozenset[str]:
        """What the scanner sees in any version of the work. Out of its file, it might not know the value again."""
        ticket, git = self._ticket, self._repo.git
        if not ticket.findings.reported:
            return frozenset()
        refs = (checkpoint_ref(ticket.id), f"refs/heads/{ticket.branch}", f"refs/towpath/archive/{ticket.id}/")
        tips = git.out("for-each-ref", "--format=%(objectname)", *refs).split()
        tips += [work.head for work in (ticket.work, ticket.change.rejected) if work]
        inspection = Inspection(self._repo, self._settings, allow_large=False)
        for tip in dict.fromkeys(tips):
            with suppress(GitFailed):  # git may have dropped it since
                inspection.offences(
                    history.walk(git, tip, [self._settings.base_ref, ticket.work.base if ticket.work else ""])
                )
        return inspection.values

    def fit_to_publish(self) -> Ticket:
        """The ticket, with its builder's words cleared of secrets that the scanner would not know out of their file."""
        change = self._ticket.change
        unknown = [value for value in self._held if not scanner.scan("", value, self._copied)]
        subject, summary = (_hidden(words, unknown) for words in (change.subject, change.summary))
        return replace(self._ticket, change=replace(change, subject=subject, summary=summary))

    def log(self, text: str) -> str:
        may_hold_a_key = any(_UNLIKE_A_WORD.search(word) for word in _LONG_WORD.findall(text))
        return scanner.redact(_hidden(text, self._held), self._copied, with_vendors=may_hold_a_key)

    def hunks(self, path: str, text: str) -> str:
        """Each side is read as the file that it is. What the person has allowed is shown."""
        lines, allowed = text.split("\n"), false_alarms.allowed(self._repo)
        sides = ("\n".join(line[1:] for line in lines if line[:1] in (" ", sign)) for sign in "+-")
        hits = [hit for side in sides for hit in scanner.scan(path, side, self._copied)]
        cleared = {hit.value for hit in hits if false_alarms.fingerprint("secret", path, hit.value) in allowed}
        values = {value for hit in hits if hit.value not in cleared for value in (hit.value, hit.written)}
        text = _hidden(text, values | (self._held - cleared))
        is_personal = false_alarms.fingerprint("personal_data", path) in set(self._ticket.findings.reported) - set(
            allowed
        )
        return scanner.without_personal_data(text, path) if is_personal else text

"""Asks git about tickets, whatever the tracker says of them."""

from functools import cache

from towpath.git import arrivals, diffs
from towpath.git.runner import Git, GitFailed
from towpath.model.settings import Settings
from towpath.model.ticket import Ticket, Work
from towpath.rules.ticket_questions import Facts


class Witness:
    """One reading of each base serves all tickets, so a landed one costs no git call of its own."""

    def __init__(self, git: Git, settings: Settings) -> None:
        self._git = git
        self._settings = settings
        self._tip = cache(lambda ref: git.resolve(f"{ref}^{{commit}}"))
        self._history = cache(lambda tip: frozenset(git.out("rev-list", tip, "--").split()))

    def facts(self, ticket: Ticket, *, look_for_revert: bool = False) -> Facts:
        try:
            return self._facts(ticket, look_for_revert)
        except GitFailed as error:
            return Facts(problem=error.cause)

    def _facts(self, ticket: Ticket, look_for_revert: bool) -> Facts:
        git, ref = self._git, self._settings.base_ref
        if ticket.closed == "landed" and ticket.landed_on and self._tip(ticket.landed_on):
            ref = ticket.landed_on
        base = ref.removeprefix("refs/heads/").removeprefix("refs/remotes/")
        if not (tip := self._tip(ref)):
            return Facts(problem=f"The base branch {base or 'is not known, or'} does not exist here.")
        on_base = ticket.landed_as if ticket.closed == "landed" and ticket.landed_as in self._history(tip) else ""
        if on_base and not look_for_revert:
            return Facts(base, True, on_base=on_base)

        work = ticket.work if ticket.work and git.resolve(f"{ticket.work.head}^{{commit}}") else None
        has_change = bool(work and git.resolve(f"{work.head}^{{tree}}") != git.resolve(f"{work.base}^{{tree}}"))
        if work and not on_base and ticket.has_built_work:
            on_base = arrivals.find(git, work, tip, self._settings.merge.append_only) or ""
        tree = git.resolve(f"refs/heads/{ticket.branch}^{{tree}}")
        moved_on = bool(work and tree not in (None, work.tree) and not (ticket.closed or ticket.rewind or on_base))
        undone = bool(on_base and look_for_revert and self._is_undone(work, on_base, tip))
        return Facts(base, has_change, moved_on, on_base, undone)

    def _is_undone(self, work: Work | None, arrival: str, tip: str) -> bool:
        before = work.base if work and arrival == work.head else self._git.resolve(f"{arrival}^")
        if before is None:
            return False
        brought, now = ({change.path for change in diffs.changes(self._git, before, end)} for end in (arrival, tip))
        return bool(brought) and not brought & now

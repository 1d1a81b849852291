"""What a closed ticket leaves behind. All is judged against the base that it landed on, so no remote is asked."""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from towpath.core import Ticket
from towpath.git import GitFailed, Repo, worktrees
from towpath.model import checkpoint_ref, replace
from towpath.model.work import candidate_ref
from towpath.unsaved import archive, equivalence, places, reclaiming
from towpath.unsaved.graph import Graph
from towpath.unsaved.reclaim import RemovalOptions, reclaim
from towpath.unsaved.reclaiming import kept
from towpath.unsaved.records import Disposal, Place
from towpath.unsaved.survey import repository_of
from towpath.unsaved.verdict import shown

_LANDED = "its work has landed"


def worktree_of(repo: Repo, ticket: Ticket) -> Path:
    return repo.checkouts.of_ticket(ticket.id, ticket.checkout.path)


class Leftovers:
    def __init__(self, repo: Repo, ticket: Ticket) -> None:
        self.repo, self.ticket = repo, ticket
        self.path = worktree_of(repo, ticket)
        self.repository = repository_of(repo)
        self.name = archive.name_for(ticket.id)
        self._branch, self._checkpoint = f"refs/heads/{ticket.branch}", checkpoint_ref(ticket.id)
        self._base = ticket.landing.ref if ticket.landing and ticket.landing.ref else "HEAD"
        trees = (f"{self._checkpoint}^{{tree}}", f"{self._checkpoint}^1^{{tree}}", f"{self._checkpoint}^1")
        self._ids = self.repository.resolve_all((self._branch, self._checkpoint, self._base, *trees))

    @cached_property
    def place(self) -> Place | None:
        return places.at(self.repository, str(self.path))

    @cached_property
    def _is_finished(self) -> bool:
        """An answered ticket's builder may have left edits, and then it is treated as a cancelled one."""
        return bool(self.ticket.landing) or (self.ticket.closed == "answered" and not self.ticket.change.paths)

    def clear(self, terms: RemovalOptions) -> Disposal | None:
        """None if nothing is left."""
        if self.place:
            return replace(self._clear_worktree(self.place, terms), ticket=self.ticket.id)
        if self.path.exists():
            return replace(kept(str(self.path), "git does not know it as a worktree"), ticket=self.ticket.id)
        if not self._is_finished:
            return None
        tip = self._ids.get(self._branch)
        if tip and (reason := self._why_branch_stays(tip) or terms.last_word()):
            return Disposal("branch", self.ticket.branch, "kept", shown(reason), ticket=self.ticket.id)
        archived = self._retire(terms.apply, is_draft_superseded=False)
        found = Disposal("branch", self.ticket.branch, "removed" if terms.apply else "would_remove", _LANDED)
        return replace(found, ticket=self.ticket.id, archived=archived) if tip else None

    def _clear_worktree(self, place: Place, terms: RemovalOptions) -> Disposal:
        is_landed = self._is_finished
        is_here = os.path.realpath(place.path) == os.path.realpath(self.repo.here)
        reason = reclaiming.why_out_of_bounds(place, is_here=is_here, own_lock=worktrees.LOCK_REASON)
        if reason := reason or self._why_head_stays(place):
            return kept(place.path, reason)
        why = _LANDED if is_landed else f"its ticket was {self.ticket.closed}, and the branch stays"
        done = reclaim(self.repo, self.repository, place, self.name, why, terms)
        if not is_landed or done.action not in ("removed", "would_remove"):
            return done
        tip = self._ids.get(self._branch)
        if tip and (reason := self._why_branch_stays(tip)):
            return replace(done, warning=shown(f"{self.ticket.branch} is kept: {reason}."))
        try:
            archived = self._retire(terms.apply, is_draft_superseded=True)
        except GitFailed as error:  # the worktree is gone by now, and its attic must still be named
            return replace(done, warning=shown(f"{self.ticket.branch} is kept: {error}."))
        return replace(done, branch=self.ticket.branch if tip else None, archived=(*done.archived, *archived))

    def _why_head_stays(self, place: Place) -> str:
        if self.ticket.landing:
            return "" if self._has_landed(place.head) else "it has commits that did not land"
        if place.branch or self.repository.git.out("rev-list", "-1", place.head, "--not", "--branches") == "":
            return ""
        return "it has commits that are on no branch"

    def _why_branch_stays(self, tip: str) -> str:
        if not self._has_landed(tip):
            return "it has commits that did not land"
        holder = archive.holder_of(self.repository, self._branch, apart_from=self.place.path if self.place else "")
        return f"it is checked out in {holder}" if holder else ""

    @cached_property
    def _is_still_on_base(self) -> bool:
        base, commit = self._ids.get(self._base), self.ticket.landing and self.ticket.landing.commit
        with suppress(GitFailed):
            return bool(base and commit and self.repository.git.is_ancestor(commit, base))
        return False

    def _has_landed(self, commit: str) -> bool:
        work, base = self.ticket.work, self._ids.get(self._base)
        if not commit or not base:
            return False
        if work and self._is_still_on_base and self.repository.git.is_ancestor(commit, work.head):
            return True
        ahead = Graph(self.repository.git, [commit], [base])  # a person may have added to it, and merged it by hand
        if commit not in ahead:
            return not ahead.unreadable
        return bool(equivalence.absorbed(self.repository, ahead, [commit], base))

    def _retire(self, apply: bool, *, is_draft_superseded: bool) -> tuple[str, ...]:
        """With no worktree to say otherwise, a checkpoint that has a draft may be the last copy of it."""
        ids, checkpoint = self._ids, self._checkpoint
        refs = [self._branch]
        if apply and checkpoint in ids:
            has_draft = ids.get(f"{checkpoint}^{{tree}}") != ids.get(f"{checkpoint}^1^{{tree}}")
            if is_draft_superseded or self._has_landed(ids[checkpoint if has_draft else f"{checkpoint}^1"]):
                refs.insert(0, checkpoint)
        retired = {ref: ids[ref] for ref in refs if ref in ids}
        spent = [candidate_ref(self.ticket.id)]
        return tuple(archive.retire(self.repo, self.repository, retired, self.name, spent)) if apply else ()

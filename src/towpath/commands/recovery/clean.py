"""Reclaims finished worktrees, and says of every other why it stays."""

import itertools
import os
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Literal

from towpath.checkouts import pool, store
from towpath.checkouts.checkout import Checkout
from towpath.commands.project import Project
from towpath.commands.recovery.convergence import KnownTickets
from towpath.core import Ticket
from towpath.engine import retention
from towpath.engine.clean_up import held, terms_for
from towpath.git import GitFailed, worktrees
from towpath.model import UserError, replace
from towpath.system.files import disk_use
from towpath.unsaved import archive, closed_tickets, in_use, places, reclaiming, removal
from towpath.unsaved.reclaim import RemovalOptions, failure, reclaim
from towpath.unsaved.reclaiming import kept
from towpath.unsaved.records import Cleaning, Disposal, PastRetention, Place
from towpath.unsaved.survey import Survey, WorktreeReport, repository_of
from towpath.unsaved.verdict import shown

# Cleaning runs nothing that the settings name: a repository is not trusted by being read.
_TEARDOWN_DUE = "its `teardown` has not run yet"


def clean(
    project: Project,
    *,
    everything: bool = False,
    apply: bool = False,
    with_pool: bool = False,
    only_copies: bool = False,
) -> Cleaning:
    if apply:
        project.refuse_inside_attempt("clean up")
    problems = removal.resume(project.repo) if apply else []
    cleaner = _Cleaner(project, apply)
    own = cleaner.own
    if own.problem:
        raise UserError(
            f"Nothing was cleaned, since it is not known which tickets are open. {own.problem}", kind="unmeasured"
        )
    linked = [place for place in places.read(cleaner.repository) if not place.is_main]
    others = [place for place in linked if not own.is_scratch(place) and own.ticket_at(place.path) not in own.tickets]
    looked_at = [place for place in others if everything or own.ticket_at(place.path)]
    warm = pool.worth_keeping(project.repo, own.settings) if own.checkouts and not with_pool else set()
    items = [
        *cleaner.tickets({own.ticket_at(place.path) for place in linked}),
        *(cleaner.scratch(place, warm) for place in linked if own.is_scratch(place)),
        *cleaner.others(looked_at, problems),
    ]
    past = tuple(cleaner.past_retention(only_copies=only_copies))
    freed = sum(item.freed_bytes for item in items) + sum(each.bytes for each in past if each.action != "kept")
    return Cleaning(apply, items, freed, len(others) - len(looked_at), tuple(map(shown, problems)), past)


class _Cleaner:
    def __init__(self, project: Project, apply: bool) -> None:
        self.project, self.repo, self.apply = project, project.repo, apply
        self._removed: Literal["removed", "would_remove"] = "removed" if apply else "would_remove"
        self.own = KnownTickets(project)
        self.repository = repository_of(self.repo)

    def tickets(self, with_worktrees: set[str | None]) -> Iterator[Disposal]:
        for ticket in self.own.tickets.values():
            has_branch = ticket.closed != "cancelled" and f"refs/heads/{ticket.branch}" in self.repository.refs
            if (ticket.id in with_worktrees or has_branch) and (done := self._ticket(ticket)):
                yield replace(done, ticket=ticket.id)

    def _ticket(self, ticket: Ticket) -> Disposal | None:
        def why_needed() -> str:
            now = self.project.state.find(ticket.id) or ticket  # it may have been retried meanwhile
            return reclaiming.why_ticket_needs_it(now, is_busy=bool(now.job))

        checkout = Checkout(self.repo, closed_tickets.worktree_of(self.repo, ticket), self.own.settings)
        if reason := why_needed():
            return kept(str(checkout.path), reason)
        if self._is_teardown_due(checkout):
            return kept(str(checkout.path), _TEARDOWN_DUE, "towpath run")
        try:
            with held(self.repo, ticket, self.own.settings) if self.apply else nullcontext(checkout) as checkout:
                terms = terms_for(ticket, checkout)._replace(apply=self.apply, last_word=why_needed)
                done = closed_tickets.Leftovers(self.repo, ticket).clear(terms)
        except (GitFailed, OSError) as error:
            return replace(kept(str(checkout.path), failure(error)), action="failed")
        return done

    def _is_teardown_due(self, checkout: Checkout) -> bool:
        may_have_one = checkout.settings.teardown or self.own.has_bad_settings
        return bool(may_have_one and checkout.notes and checkout.notes.needs_teardown)

    def _why_out_of_bounds(self, place: Place) -> str:
        is_here = os.path.realpath(place.path) == os.path.realpath(self.repo.here)
        is_ours = self.own.is_scratch(place) or self.own.ticket_at(place.path)
        return reclaiming.why_out_of_bounds(place, is_here=is_here, own_lock=worktrees.LOCK_REASON if is_ours else None)

    def scratch(self, place: Place, warm: set[Path]) -> Disposal:
        """A place of a pool. Its lock is held while an attempt has it."""
        path = Path(place.path)
        if path in warm:
            return kept(place.path, "it is kept ready for the next run", "towpath clean --pool --apply")
        if self.project.engine or (lease := store.try_lease(path)) is None:
            return kept(place.path, "the engine is using it")
        try:
            checkout = Checkout(self.repo, path, self.own.settings)
            if reason := self._why_out_of_bounds(place) or reclaiming.why_in_use(in_use.of(place.path)):
                return kept(place.path, reason)
            if self._is_teardown_due(checkout):
                return kept(place.path, _TEARDOWN_DUE, "towpath run")
            size = disk_use(path)
            if self.apply:
                pool.discard(Checkout(self.repo, path, replace(checkout.settings, teardown=None)))
        except (GitFailed, OSError) as error:
            return replace(kept(place.path, failure(error)), action="failed")
        finally:
            lease.release()
        return Disposal("worktree", shown(place.path), self._removed, "no ticket has this checkout", freed_bytes=size)

    def past_retention(self, *, only_copies: bool) -> Iterator[PastRetention]:
        is_known = self.own.checkouts and not self.own.has_bad_settings  # else the retention may be a longer one
        found = list(retention.find(self.repo, self.own.settings, self.project.state)) if is_known else []
        for kind, are_only in itertools.product(retention.NOUNS, (False, True)):
            if items := [item for item in found if (item.kind, item.is_only_copy) == (kind, are_only)]:
                size, names = retention.bytes_of(self.repo, items), [shown(item.name) for item in items]
                goes = only_copies or not are_only
                if goes and self.apply:
                    retention.delete(self.repo, items)
                yield PastRetention(kind, are_only, self._removed if goes else "kept", len(items), size, names)

    def others(self, wanted: list[Place], problems: list[str]) -> Iterator[Disposal]:
        """Worktrees that belong to no ticket go only on the remotes' own word, given now."""
        reasons = {place: self._why_out_of_bounds(place) for place in wanted}
        yield from (kept(place.path, reason) for place, reason in reasons.items() if reason)
        paths = {place.path for place, reason in reasons.items() if not reason}
        if not paths:
            return
        scope = self.own.scope(fetch=True)._replace(wants=lambda place: place.path in paths, refs=(), only_fresh=True)
        survey = Survey(self.repo, scope)
        silent = [remote for remote in survey.remotes if remote.problem]
        problems += [
            f"The remote {each.name} did not answer, so it is not counted on: {each.problem}" for each in silent
        ]
        # The innermost first, since a worktree that has another inside it stays.
        for reading in sorted(survey.readings, key=lambda reading: reading.place.path, reverse=True):
            yield self._other(survey, reading)

    def _other(self, survey: Survey, reading: WorktreeReport) -> Disposal:
        place, holding = reading.place, reading.holding
        reason = self._why_out_of_bounds(place) or reclaiming.why_files_stay(reading.files)
        if reason := reason or (holding.evidence if holding.at_risk else reclaiming.why_inside_stays(reading.inside)):
            return kept(place.path, reason, holding.remedy)
        name = archive.name_for(Path(place.path).name)
        terms = RemovalOptions(self.apply, self.own.leave_out(place))
        done = reclaim(self.repo, survey.repository, place, name, holding.evidence, terms)
        branch = place.branch.removeprefix("refs/heads/")
        is_finished = reclaiming.is_branch_finished(
            holding,
            is_on_remote=any(place.branch in remote.holds for remote in survey.remotes),
            is_base=branch == self.own.settings.base,
        )
        if done.action not in ("removed", "would_remove") or not (branch and place.head and is_finished):
            return done
        try:
            if archive.holder_of(survey.repository, place.branch, apart_from=place.path):
                return done
            archived = (
                archive.retire(self.repo, survey.repository, {place.branch: place.head}, name) if self.apply else []
            )
        except GitFailed as error:
            return replace(done, warning=shown(f"{branch} is kept: {error}."))
        return replace(done, branch=shown(branch), archived=(*done.archived, *archived))

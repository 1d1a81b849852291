"""Asks git about tickets, whatever the tracker says of them."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path

from towpath.agents.adapter import json_object
from towpath.checkouts.environment import CHECKOUT_MARKER
from towpath.commands.done import verdict
from towpath.commands.done.ticket_questions import Facts
from towpath.commands.done.verdict import Done
from towpath.commands.project import Project
from towpath.commands.recovery import convergence
from towpath.core import Ticket
from towpath.git import Git, GitFailed, arrivals, base, diffs
from towpath.model import Settings, UserError, Work, plain, replace
from towpath.unsaved.records import Convergence

_TO_THE_AGENT = (
    "`towpath done` says that work is unfinished. Finish the part that is yours, as far as you have been allowed to. "
    "Leave other people's worktrees, branches and tickets alone, and tell the user plainly what remains."
)


def done(project: Project, ticket_id: str | None = None, *, fetch: bool = False) -> Done:
    settings = project.settings
    if ticket_id is not None:
        ticket = project.ticket(ticket_id)
        [(_, facts)] = _facts(project, settings, [ticket], fetch=fetch, look_for_revert=True)
        return verdict.of_ticket(ticket, facts, settings, _holdings(project, ticket, fetch))
    held = convergence.convergence(project, fetch=fetch)
    try:
        state = project.state
    except UserError as problem:
        return verdict.of_repository([], settings, held, problem.cause)
    tickets = [*state.tickets.values(), *(ticket for ticket in state.closed.values() if ticket.closed == "landed")]
    tickets.sort(key=lambda ticket: ticket.order)
    return verdict.of_repository(_facts(project, settings, tickets, fetch=fetch), settings, held)


def _facts(
    project: Project, settings: Settings, tickets: list[Ticket], *, fetch: bool, look_for_revert: bool = False
) -> list[tuple[Ticket, Facts]]:
    if tickets and fetch and settings.land != "local":
        try:
            base.fetch(project.repo, settings)
        except GitFailed as error:
            return [(ticket, Facts(problem=error.cause)) for ticket in tickets]
    git_facts = GitFacts(project.repo.git, settings)
    return [(ticket, git_facts.facts(ticket, look_for_revert=look_for_revert)) for ticket in tickets]


def _holdings(project: Project, ticket: Ticket, fetch: bool) -> Convergence:
    if not fetch:
        return convergence.of_tickets(project, [ticket.id])
    fresh = convergence.convergence(project, fetch=True)  # what it learns is kept, and the offline reading uses it
    held = convergence.of_tickets(project, [ticket.id])
    silent = [holding for holding in fresh.holdings if holding.kind == "remote" and not holding.within]
    return replace(held, holdings=list(dict.fromkeys((*held.holdings, *silent))), as_of=fresh.as_of)


class GitFacts:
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
        if ticket.landing and ticket.landing.ref and self._tip(ticket.landing.ref):
            ref = ticket.landing.ref
        base = ref.removeprefix("refs/heads/").removeprefix("refs/remotes/")
        if not (tip := self._tip(ref)):
            return Facts(problem=f"The base branch {base or 'is not known, or'} does not exist here.")
        on_base = ticket.landing.commit if ticket.landing and ticket.landing.commit in self._history(tip) else ""
        if on_base and not look_for_revert:
            return Facts(base, True, on_base=on_base)

        work = ticket.work if ticket.work and git.resolve(f"{ticket.work.head}^{{commit}}") else None
        has_change = bool(work and git.resolve(f"{work.head}^{{tree}}") != git.resolve(f"{work.base}^{{tree}}"))
        if work and not on_base and ticket.has_built_work:
            on_base = arrivals.find(git, work, tip, self._settings.merge.append_only) or ""
        tree = git.resolve(f"refs/heads/{ticket.branch}^{{tree}}")
        moved_on = bool(
            work and tree not in (None, work.tree) and not (ticket.closed or ticket.checkout.needs_rewind or on_base)
        )
        undone = bool(on_base and look_for_revert and self._is_undone(work, on_base, tip))
        return Facts(base, has_change, moved_on, on_base, undone)

    def _is_undone(self, work: Work | None, arrival: str, tip: str) -> bool:
        before = work.base if work and arrival == work.head else self._git.resolve(f"{arrival}^")
        if before is None:
            return False
        brought, now = ({change.path for change in diffs.changes(self._git, before, end)} for end in (arrival, tip))
        return bool(brought) and not brought & now


def stop_hook_reply(event_text: str, judge: Callable[[Path | None], Done]) -> dict[str, str]:
    """It sends Claude Code back once, then tells the person. Exit with 0: any 2 is taken for a refusal to stop."""
    if os.environ.get(CHECKOUT_MARKER):  # the engine commits and pushes for its own agents
        return {}
    event = json_object(event_text) or {}
    folder = event.get("cwd")
    try:
        done = judge(Path(folder) if isinstance(folder, str) else None)
    except (UserError, OSError) as error:
        return {"systemMessage": plain(f"`towpath done` could not judge the work. {error}")}
    if done.verdict == "done":
        return {}
    open_questions = [question for question in done.questions if question.status in ("fail", "unknown")]
    # Only an explicit false is a first stop: an input that we cannot read must not start a loop.
    if done.verdict == "not_done" and event.get("stop_hook_active") is False:
        parts = (f"{q.name}: {q.status}\n{q.evidence}\nRemedy: {q.remedy}" for q in open_questions)
        return {"decision": "block", "reason": plain("\n\n".join((_TO_THE_AGENT, *parts)))}
    summary = ", ".join(f"{question.name}: {question.status}" for question in open_questions)
    return {"systemMessage": f"The work is not known to be done ({summary}). See `towpath done`."}

"""Builds the exact commit that may land: merged, through the gate, hooked and signed before it is tested."""

import os

from towpath.engine import hooks
from towpath.engine.context import Context
from towpath.gate import outgoing
from towpath.git import base, commits, diffs, merging
from towpath.model.job import BuildCandidate, Candidate
from towpath.model.objection import Objection
from towpath.model.text import storable
from towpath.model.ticket import Ticket, Work, candidate_ref
from towpath.rules import judges, pull_text
from towpath.rules.messages import commit_message, landing_message


def build(context: Context, job: BuildCandidate) -> Candidate:
    repo, settings, ticket = context.repo, context.settings, context.ticket(job.ticket)
    git, work = repo.git, ticket.work
    assert work is not None
    if job.first and base.tip(repo, settings, fresh=True) != job.parent:
        return Candidate("base_moved")
    merged = merging.merge(git, work, job.parent, settings.merge)
    if merged.conflicts:
        rivals = merging.rivals(git, work, job.parent, merged.conflicts)
        return Candidate("conflict", conflicts=tuple(map(storable, merged.conflicts)), rivals=rivals)
    measured, changes = diffs.measure(git, job.parent, merged.tree, settings.merge.append_only)
    if not changes:
        return Candidate("empty")

    sign = repo.signs_commits
    is_remade = bool(merged.regenerate) or any(os.access(repo.hooks_folder / name, os.X_OK) for name in hooks.NAMES)
    side, message = _shape(context, ticket, work, measured, sign=sign)
    commit, tree = (
        commits.commit_tree(git, merged.tree, [job.parent, *side], message, sign=sign and not is_remade),
        merged.tree,
    )
    objections = _objections(context, ticket, job.parent, commit, changes)  # before any hook can carry it off
    if is_remade and not objections:
        remade = hooks.recommit(context, job, commit, side, merged.regenerate)
        if remade.work is None:
            return Candidate("hook_failed" if hooks.refused_the_work(remade) else "commit_failed", log=remade.log)
        commit, tree, changes = remade.work.head, remade.work.tree, diffs.changes(git, job.parent, remade.work.head)
        objections = _objections(context, ticket, job.parent, commit, changes)
    if objections:
        return Candidate("refused", objections=objections)

    git.run("update-ref", candidate_ref(ticket.id), commit)
    is_same = merged.regenerate and _is_same_but_for(context, work, measured, merged.regenerate)
    patch = work.patch if is_same else measured.patch
    touched, burned = _judges_among(context, changes), _burned(context, work)
    return Candidate("built", commit, tree, patch, measured.base_tree, judges=touched, burned=burned)


def _shape(context: Context, ticket: Ticket, work: Work, merged: Work, *, sign: bool) -> tuple[list[str], str]:
    """The commit's second parent, if it has one, and its message."""
    git, settings = context.repo.git, context.settings
    if settings.land == "pull-request":
        # What a person pushed stays in the branch's history, where the trailer already is.
        side = [ticket.pull.head] if ticket.pull and ticket.pull.has_foreign_commits else []
        return side, pull_text.message(ticket, with_trailer=not side)
    if settings.merge.history == "squash":
        return [], landing_message(ticket)
    own = work if git.is_ancestor(work.base, merged.base) else merged
    message = commit_message(ticket.title, ticket.summary or ticket.body)
    return [commits.commit_tree(git, own.tree, [own.base], message, sign=sign)], landing_message(ticket)


def _objections(
    context: Context, ticket: Ticket, parent: str, commit: str, changes: list[diffs.Change]
) -> tuple[Objection, ...]:
    repo, is_waived = context.repo, "size" in ticket.waivers
    found = outgoing.inspect(repo, context.settings, parent, commit, allow_large=is_waived)
    if context.settings.land == "pull-request":  # the message was made inert, which could hide a secret
        found += outgoing.inspect_text(repo, "the commit's message", landing_message(ticket)) if not found else []
    links = [change.path for change in changes if change.status == "A" and change.new_mode == "160000"]
    if links and not is_waived:
        declared = (repo.git.blob(commit, ".gitmodules") or b"").decode("utf-8", "surrogateescape")
        what = "a git repository of its own, whose files would not land"
        found += [Objection("size", storable(path), what=what) for path in links if f"= {path}" not in declared]
    if ticket.flagged and ticket.work:
        since = {storable(change.path) for change in diffs.changes(repo.git, ticket.flagged, ticket.work.head)}
        if since.isdisjoint(ticket.withheld):
            found += [
                Objection("secret", path, what="unchanged since a reviewer called it private")
                for path in ticket.withheld
            ]
    return tuple(found)


def _judges_among(context: Context, changes: list[diffs.Change]) -> tuple[str, ...]:
    repo, folder = context.repo, context.repo.hooks_folder
    in_tree = folder.is_relative_to(repo.root) and not folder.is_relative_to(repo.common_dir)
    paths = (storable(change.path) for change in changes)
    return judges.among(paths, context.settings, str(folder.relative_to(repo.root)) if in_tree else "")


def _burned(context: Context, work: Work) -> tuple[Objection, ...]:
    """What the branch's own history holds. It will not land, but a secret there has touched a tracked file."""
    if context.repo.git.parents_of(work.head) == [work.base]:
        return ()
    history = outgoing.inspect_history(context.repo, context.settings, work.head, [work.base])
    return tuple(objection for objection in history if objection.kind != "copy")


def _is_same_but_for(context: Context, work: Work, merged: Work, locks: tuple[str, ...]) -> bool:
    """A lock file that the engine rebuilt is no reason to review the work again."""
    git = context.repo.git
    undone = [(c.old_mode, c.old, c.path) for c in diffs.changes(git, work.base, work.head) if c.path in locks]
    rest = commits.edited_tree(git, work.tree, undone)
    return diffs.measure(git, work.base, rest, context.settings.merge.append_only)[0].patch == merged.patch

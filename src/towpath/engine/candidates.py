"""Builds the exact commit that may land: merged, scanned, hooked and signed before it is tested."""

from towpath.core import Ticket, protected_paths
from towpath.core.jobs import BuildCandidate, Candidate, Refusal
from towpath.engine import hooks, write_back
from towpath.engine.context import Context
from towpath.evidence import protected
from towpath.forges import pull_text
from towpath.git import base, commits, diffs, merging
from towpath.git.commit_messages import landing_message
from towpath.model import Objection, Work, storable
from towpath.model.work import candidate_ref
from towpath.scanning import outgoing
from towpath.scanning.masking import Mask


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
    is_remade = bool(merged.regenerate) or hooks.exist(context, *hooks.BEFORE_COMMIT)
    side, message = _shape(context, ticket, work, measured, sign=sign)
    tree, parents = write_back.marked(git, ticket, merged.tree), [job.parent, *side]
    commit = commits.commit_tree(git, tree, parents, message, sign=sign and not is_remade)
    objections = _objections(context, ticket, job.parent, commit, changes)  # before any hook can carry it off
    setup_seconds = 0.0
    if is_remade and not objections:
        hooked = hooks.before_commit(context, job.key, ticket.id, job.parent, commit, merged.regenerate)
        setup_seconds = hooked.setup_seconds
        if hooked.work is None or not hooked.message:
            return Candidate("hook_failed", refusal=hooks.refusal_of(hooked), setup_seconds=setup_seconds)
        tree, changes = hooked.work.tree, diffs.changes(git, job.parent, hooked.work.tree)
        if not changes:
            return Candidate("hook_failed", refusal=Refusal("work", "The pre-commit hook undid the whole change.", ""))
        commit = commits.commit_tree(git, tree, parents, hooked.message, sign=sign)
        objections = _objections(context, ticket, job.parent, commit, changes)
    if objections:
        return Candidate("refused", objections=objections)

    git.run("update-ref", candidate_ref(ticket.id), commit)
    is_same = merged.regenerate and _is_same_but_for(context, work, measured, merged.regenerate)
    patch = work.patch if is_same else measured.patch
    touched, burned = _protected_among(context, ticket, job.parent, commit, changes), _burned(context, work)
    return Candidate(
        "built",
        commit,
        tree,
        patch,
        measured.base_tree,
        protected_paths=touched,
        burned=burned,
        setup_seconds=setup_seconds,
    )


def _shape(context: Context, ticket: Ticket, work: Work, merged: Work, *, sign: bool) -> tuple[list[str], str]:
    """The commit's second parent, if it has one, and its message."""
    git, settings = context.repo.git, context.settings
    ticket = Mask(context.repo, settings, ticket).fit_to_publish()
    if settings.land == "pull-request":
        # What a person pushed stays in the branch's history, where the trailer already is.
        side = [ticket.pull.head] if ticket.pull and ticket.pull.has_foreign_commits else []
        return side, pull_text.message(ticket, with_trailer=not side)
    if settings.merge.history == "squash":
        return [], landing_message(ticket)
    own = work if git.is_ancestor(work.base, merged.base) else merged
    message = landing_message(ticket, with_trailer=False)
    return [commits.commit_tree(git, own.tree, [own.base], message, sign=sign)], landing_message(ticket)


def _objections(
    context: Context, ticket: Ticket, parent: str, commit: str, changes: list[diffs.FileChange]
) -> tuple[Objection, ...]:
    repo, is_waived = context.repo, ticket.approvals.size
    found = outgoing.inspect(repo, context.settings, parent, commit, allow_large=is_waived)
    found = found or outgoing.inspect_ticket(repo, context.settings, ticket)
    links = [change.path for change in changes if change.status == "A" and change.new_mode == "160000"]
    if links and not is_waived:
        declared = (repo.git.blob(commit, ".gitmodules") or b"").decode("utf-8", "surrogateescape")
        what = "a git repository of its own, whose files would not land"
        found += [Objection("size", storable(path), what=what) for path in links if f"= {path}" not in declared]
    if ticket.findings.flagged and ticket.work:
        since = {storable(change.path) for change in diffs.changes(repo.git, ticket.findings.flagged, ticket.work.head)}
        if since.isdisjoint(ticket.findings.withheld):
            found += [
                Objection("secret", path, what="unchanged since a reviewer called it private")
                for path in ticket.findings.withheld
            ]
    return tuple(found)


def _protected_among(
    context: Context, ticket: Ticket, parent: str, commit: str, changes: list[diffs.FileChange]
) -> tuple[str, ...]:
    settings, accept, paths = context.settings, ticket.request.accept, [change.path for change in changes]
    edited = [change.path for change in changes if change.status != "A"]
    calls = "" if protected_paths.script_of(accept) else accept  # as in `make accept`
    found = protected.changed(context.repo, settings, parent, commit, paths, calls)
    return tuple(dict.fromkeys((*found, *protected.of_accept(ticket.request, ticket.write_set, settings, edited))))


def _burned(context: Context, work: Work) -> tuple[Objection, ...]:
    """What the branch's own history holds. It will not land, but a secret there has touched a tracked file."""
    if context.repo.git.parents_of(work.head) == [work.base]:
        return ()
    history = outgoing.inspect_history(context.repo, context.settings, work.head, [work.base])
    return tuple(objection for objection in history if objection.kind != "copy")


def _is_same_but_for(context: Context, work: Work, merged: Work, locks: tuple[str, ...]) -> bool:
    """A lock file that the engine rebuilt is no reason to review the work again."""
    git = context.repo.git
    undone = [c.undone for c in diffs.changes(git, work.base, work.head) if c.path in locks]
    rest = commits.edited_tree(git, work.tree, undone)
    return diffs.measure(git, work.base, rest, context.settings.merge.append_only)[0].patch == merged.patch

"""Builds the exact commit that may land: merged, hooked, signed and through the gate before it is tested."""

import os

from towpath.engine.context import Context
from towpath.gate import outgoing
from towpath.git import base, commits, diffs, merging
from towpath.model.attempt import SPEC_VERSION, Result, Spec
from towpath.model.job import BuildCandidate, Candidate
from towpath.model.problem import Problem
from towpath.model.text import storable
from towpath.model.ticket import Ticket, Work
from towpath.rules import judges, pull_text
from towpath.rules.messages import commit_message, landing_message

_COMMIT_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")
# Commits again what HEAD holds, this time as a person would.
# $1 is the hooks' folder, $2 a second parent, and $3 an identity for a machine that has none.
_RECOMMIT = """set -e
message="$TMPDIR/message"
git log -1 --no-show-signature --format=%B >"$message"
git reset -q --soft "$TOWPATH_BASE"
[ -z "$2" ] || echo "$2" >"$(git rev-parse --git-path MERGE_HEAD)"
git var GIT_COMMITTER_IDENT >/dev/null 2>&1 || export $3
git -c core.hooksPath="$1" -c gc.auto=0 commit -q --cleanup=whitespace -F "$message"
"""


def candidate_ref(ticket_id: str) -> str:
    return f"refs/towpath/candidates/{ticket_id}"


def build(context: Context, job: BuildCandidate) -> Candidate:
    repo, settings, ticket = context.repo, context.settings, context.ticket(job.ticket)
    git, work, append_only = repo.git, ticket.work, settings.merge.append_only
    assert work is not None
    if job.first and base.tip(repo, settings, fresh=True) != job.parent:
        return Candidate("base_moved")
    merged = merging.merge(git, work, job.parent, settings.merge)
    if merged.conflicts:
        rivals = merging.rivals(git, work, job.parent, merged.conflicts)
        return Candidate("conflict", conflicts=tuple(map(storable, merged.conflicts)), rivals=rivals)
    measured, changes = diffs.measure(git, job.parent, merged.tree, append_only)
    if not changes:
        return Candidate("empty")

    hooks = repo.hooks_folder()
    sign = git.maybe("config", "--bool", "commit.gpgsign") == "true"
    side, message = [], landing_message(ticket)
    if settings.land == "pull-request":
        # What a person pushed stays in the branch's history, where the trailer already is.
        side = [ticket.pull.head] if ticket.pull and ticket.pull.has_foreign_commits else []
        message = pull_text.message(ticket, with_trailer=not side)
    elif settings.merge.history == "merge":
        fork = git.out("merge-base", work.base, job.parent)
        own_message = commit_message(ticket.title, ticket.summary or ticket.body)
        tree, parent = (work.tree, fork) if fork == work.base else (merged.tree, job.parent)
        side = [commits.commit_tree(git, tree, [parent], own_message, sign=sign)]
    is_hooked = any(os.access(hooks / name, os.X_OK) for name in _COMMIT_HOOKS)
    commit = commits.commit_tree(git, merged.tree, [job.parent, *side], message, sign=sign and not is_hooked)
    tree = merged.tree
    if is_hooked or merged.regenerate:
        hooked = _run_hooks(context, job, ticket, commit, (str(hooks), "".join(side)), merged.regenerate)
        if hooked.work is None:
            return Candidate("hook_failed", log=hooked.log)
        commit, tree = hooked.work.head, hooked.work.tree
        changes = diffs.changes(git, job.parent, commit)

    git.run("update-ref", candidate_ref(ticket.id), commit)
    if objections := outgoing.inspect(repo, settings, job.parent, commit, allow_large="size" in ticket.waivers):
        return Candidate("refused", objections=tuple(objections))
    in_tree = hooks.is_relative_to(repo.root) and not hooks.is_relative_to(repo.common_dir)
    paths = (storable(change.path) for change in changes)
    touched = judges.among(paths, settings, str(hooks.relative_to(repo.root)) if in_tree else "")
    is_one_commit = git.out("rev-parse", f"{work.head}^@") == work.base and not ticket.had_draft
    history = [] if is_one_commit else outgoing.inspect_history(repo, settings, work.head, [work.base])
    burned = tuple(objection for objection in history if objection.kind != "copy")
    patch = (
        work.patch
        if merged.regenerate and _is_same_but_for(context, work, measured, merged.regenerate)
        else measured.patch
    )
    return Candidate("built", commit, tree, patch, measured.base_tree, judges=touched, burned=burned)


def _is_same_but_for(context: Context, work: Work, merged: Work, locks: tuple[str, ...]) -> bool:
    """A lock file that the engine rebuilt is no reason to review the work again."""
    git = context.repo.git
    undone = [(c.old_mode, c.old, c.path) for c in diffs.changes(git, work.base, work.head) if c.path in locks]
    rest = commits.edited_tree(git, work.tree, undone)
    return diffs.measure(git, work.base, rest, context.settings.merge.append_only)[0].patch == merged.patch


def _run_hooks(
    context: Context,
    job: BuildCandidate,
    ticket: Ticket,
    commit: str,
    words: tuple[str, str],
    regenerate: tuple[str, ...],
) -> Result:
    stand_in = " ".join(f"{name}={value}" for name, value in commits.STAND_IN.items())
    spec = Spec(
        version=SPEC_VERSION,
        key=job.key,
        role="hooks",
        ticket=ticket.id,
        stage="merge",
        number=1,
        settings=context.settings,
        base=job.parent,
        commit=commit,
        regenerate=regenerate,
        timeout=context.settings.check_timeout,
        command=("/bin/sh", "-c", _RECOMMIT, "sh", *words, stand_in),
    )
    result = context.executor.run(job.key, lambda: spec)
    if result.outcome not in ("finished", "failed"):
        raise Problem(f"The commit could not be made. {result.detail}")
    return result

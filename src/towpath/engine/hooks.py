"""Has the person's git hooks judge a candidate, before it is committed and before it is pushed."""

import os

from towpath.checkpoints.publishing import upload_large_files
from towpath.core.jobs import Refusal
from towpath.engine.context import Context
from towpath.model import Result, Spec, UserError, one_line, replace
from towpath.model.attempt import Hooks, spec_for

# Not post-commit: it would announce a commit that may never land.
BEFORE_COMMIT = ("pre-commit", "prepare-commit-msg", "commit-msg")


def exist(context: Context, *names: str) -> bool:
    return any(os.access(context.repo.hooks_folder / name, os.X_OK) for name in names)


def before_commit(context: Context, key: str, ticket: str, parent: str, commit: str, locks: tuple[str, ...]) -> Result:
    """`locks` are lock files to write again first. A result that passed has the tree and the message to commit."""
    return _run(context, replace(_spec(context, key, ticket, parent, commit), regenerate=locks))


def before_push(
    context: Context, key: str, ticket: str, parent: str, commit: str, ref: str, old: str
) -> Refusal | None:
    """`old` is what the remote has at `ref`, if anything."""
    repo, remote = context.repo, context.settings.remote
    if exist(context, "pre-push"):
        url = repo.git.out("remote", "get-url", "--push", "--", remote)
        hooks = Hooks(str(repo.hooks_folder), (remote, url, ref, old or "0" * len(commit)))
        result = _run(context, replace(_spec(context, key, ticket, parent, commit), hooks=hooks))
        if result.outcome != "finished":
            return refusal_of(result)
    upload_large_files(repo, remote, commit)
    return None


def refusal_of(result: Result) -> Refusal:
    return Refusal(result.refused, f"{result.detail} {one_line(result.log[-300:])}".strip(), result.log)


def _spec(context: Context, key: str, ticket: str, parent: str, commit: str) -> Spec:
    spec, hooks = spec_for("hooks", ticket, context.settings, commit), Hooks(str(context.repo.hooks_folder))
    return replace(spec, key=key, stage="merge", base=parent, hooks=hooks)


def _run(context: Context, spec: Spec) -> Result:
    result = context.executor.run(spec.key, lambda: spec)
    if result.outcome not in ("finished", "failed"):
        raise UserError(f"The repository's hooks could not be run. {result.detail}")
    return result

"""Tells what a ticket's agents changed from what only came along: by git's doing, or from the person's branches."""

import re

from towpath.git import Git, commits, diffs, merging, staging, submodules
from towpath.git.unfinished import Unfinished
from towpath.model import Doubt, Settings, Spec, Work, listed, storable

_MOST_COMPARED = 200
_MAKES_A_COMMIT = re.compile(
    r"commit|revert|am\b|towpath|cherry-pick: (?!fast)|[^:]*: Merge made"
    r"|[^:]*\((pick|continue|reword|squash|fixup|edit)\)"
)


def without_unpushed_commits(git: Git, settings: Settings, work: Work) -> str | None:
    """The work's tree less the person's local commits on the base, if the agent took those in."""
    local = git.resolve(f"refs/heads/{settings.base}") if settings.land != "local" else None
    private = local and git.maybe("merge-base", work.head, local)
    if not private or git.is_ancestor(private, work.base):
        return None
    public = git.out("merge-base", private, work.base)
    merged = merging.merge(git, Work(private, "", work.head, work.tree), public, settings.merge)
    if merged.conflicts:
        raise Unfinished(
            f"The branch holds commits of the local {settings.base} that are not on {settings.remote}, and they must "
            f"not land. Make the change to {listed([*map(storable, merged.conflicts)])} on {work.base[:12]} alone."
        )
    return merged.tree


def without_checkout_noise(git: Git, work: Work, changes: list[diffs.FileChange], began_on: str) -> str:
    """The work's tree, less files that only look changed and submodules that were only left behind."""
    undone = []
    if all(change.path.rpartition("/")[2] != ".gitattributes" for change in changes):  # else that may be the point
        rewritten = (change for change in changes if change.status == "M" and change.old_mode.startswith("100"))
        undone += [
            (change.new_mode, change.old, change.path)
            for change in rewritten
            if change.old != change.new and staging.is_as_checked_out(git, change.path, change.old, change.new)
        ]
    for change in changes if began_on != work.base else ():
        if change.old_mode == submodules.GITLINK and change.new in _earlier_pins(git, change.path, began_on, work.base):
            undone.append(change.undone)
    return commits.edited_tree(git, work.tree, undone)


def _earlier_pins(git: Git, path: str, old: str, new: str) -> set[str | None]:
    """Git moves a submodule's checkout only when asked, so it may be at any pin that the base has had meanwhile."""
    bumps = git.out("--literal-pathspecs", "rev-list", f"{old}...{new}", "--", path).split()
    return {git.resolve(f"{commit}:{path}") for commit in (old, *bumps[:_MOST_COMPARED])}


def foreign_commits(git: Git, spec: Spec, work: Work) -> list[Doubt]:
    """Work from another branch, which came along when an agent switched to it, merged it or rebased onto it."""
    rows = git.out("log", "-g", "--no-show-signature", "--format=%H %gs", "HEAD", "--").splitlines()
    moves = [row.partition(" ")[::2] for row in rows]
    own_branch, visited = f"towpath/{spec.ticket}", "".join(f"{commit}\n" for commit, _ in moves).encode()
    known = ("--stdin", "--ignore-missing", "--not", work.base, spec.settings.base_ref, f"--remotes=*/{own_branch}")
    others = (f"--exclude={own_branch}", "--branches", "--remotes", "--tags")
    new, unshared = (git.out("rev-list", *known, *more, "--", stdin=visited).split() for more in ((), others))
    # A person may have put a second branch on the ticket's own commits.
    own = {*unshared, *(commit for commit, action in moves if _MAKES_A_COMMIT.match(action))}
    foreign = (commit for commit in new[:_MOST_COMPARED] if commit not in own and _holds(git, work, commit))
    if (commit := next(foreign, None)) is None:
        return []
    holders = git.out("for-each-ref", "--format=%(refname:short)", f"--contains={commit}", "refs/heads", "refs/remotes")
    names = listed([storable(name) for name in holders.split() if name != own_branch][:1]) or "a tag"
    return [Doubt("other_branch", f"It holds commits of {names}, such as {commit[:10]}, that are not on the base.")]


def _holds(git: Git, work: Work, commit: str) -> bool:
    """Whether the work has most of what the commit did to some file."""

    def edits(old: str, new: str, path: str) -> set[bytes]:
        before, after = (set((git.blob(version, path) or b"").splitlines()) for version in (old, new))
        return {b"+" + line for line in after - before} | {b"-" + line for line in before - after}

    parents, changed = git.parents_of(commit), {change.path for change in diffs.changes(git, work.base, work.head)}
    for change in diffs.changes(git, parents[0], commit) if len(parents) == 1 else ():
        theirs = edits(parents[0], commit, change.path) if change.path in changed else None
        if theirs is not None and 2 * len(theirs & edits(work.base, work.head, change.path)) >= len(theirs):
            return True
    return False

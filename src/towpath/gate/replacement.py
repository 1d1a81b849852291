"""A checkpoint without what may not leave.

The replacement keeps as much history as is clean, and holds the rest of the work as its own changes. Where the
base itself may not leave, a cleaned stand-in takes its place, so that base to checkpoint is still the ticket's work.
"""

from collections.abc import Sequence

from towpath.gate import history
from towpath.gate.history import Commit
from towpath.gate.inspection import Inspection, Offence
from towpath.git import commits, diffs, snapshots
from towpath.git.runner import Git
from towpath.git.staging import crowd_of
from towpath.model.objection import Objection
from towpath.model.settings import Settings
from towpath.rules import globs


def fit_to_leave(
    git: Git, settings: Settings, inspection: Inspection, checkpoint: str, known: Sequence[str], withhold: Sequence[str]
) -> tuple[str, list[Objection]]:
    outgoing = {commit.id: commit for commit in history.walk(git, checkpoint, known)}
    trailers = snapshots.trailers_of(git, checkpoint)
    head, base = trailers.get("Head"), trailers.get("Base")
    offences = inspection.offences(list(outgoing.values()))

    withheld = tuple(globs.literal(path.removeprefix("./").strip("/")) for path in withhold if path)
    if withheld and base:  # a reviewer may object to commits that have left already; they are not built on
        outgoing |= {commit.id: commit for commit in history.walk(git, checkpoint, [base])}
    added = _new_files(outgoing, base or head)
    too_many = inspection.too_many(added)
    crowd = set(crowd_of(added, settings.limits.new_files)) if too_many else set()
    barred = crowd | {e.path for commit in outgoing.values() for e in commit.edits if globs.covers(withheld, e.path)}
    tainted = _tainted(outgoing, offences, barred)
    if not tainted:
        return checkpoint, []

    time = git.out("rev-list", "--no-commit-header", "--format=%ct +0000", "-1", checkpoint, "--")
    git = git.using(**commits.STAND_IN, GIT_AUTHOR_DATE=f"@{time}", GIT_COMMITTER_DATE=f"@{time}")
    parent = _last_clean(head, outgoing, tainted)
    if base in tainted:
        assert base is not None
        below = _last_clean(base, outgoing, tainted)
        tree = _cleaned(git, inspection, below, base, barred, offences)
        born = f"@{git.out('rev-list', '--no-commit-header', '--format=%ct +0000', '-1', base, '--')}"
        dated = git.using(GIT_AUTHOR_DATE=born, GIT_COMMITTER_DATE=born)
        parent = base = commits.commit_tree(dated, tree, [below] if below else [], f"{snapshots.SUBJECT} (base)\n")
    elif base and not (parent and git.is_ancestor(base, parent)):
        parent = base
    tree = _cleaned(git, inspection, parent, checkpoint, barred, offences)
    lines = "".join(f"Towpath-{key}: {value}\n" for key, value in (("Head", parent), ("Base", base)) if value)
    replacement = commits.commit_tree(git, tree, [parent] if parent else [], f"{snapshots.SUBJECT}\n\n{lines}")
    return replacement, inspection.shown([*offences, *too_many], checkpoint)


def _new_files(outgoing: dict[str, Commit], floor: str | None) -> list[str]:
    """Those added above `floor`. A person's own commits may bring any number."""
    below, todo = set(), [floor] if floor else []
    while todo:
        if (commit := todo.pop()) in outgoing and commit not in below:
            below.add(commit)
            todo += outgoing[commit].parents
    above = (commit for commit in outgoing.values() if commit.id not in below)
    return sorted({edit.path for commit in above for edit in commit.edits if edit.is_new})


def _tainted(outgoing: dict[str, Commit], offences: list[Offence], barred: set[str]) -> set[str]:
    """The commits that offend, and all that descend from one."""
    children: dict[str, list[str]] = {}
    todo = [offence.commit for offence in offences]
    for commit in outgoing.values():
        for parent in commit.parents:
            children.setdefault(parent, []).append(commit.id)
        if any(edit.path in barred and (edit.blob or edit.is_new) for edit in commit.edits):
            todo.append(commit.id)
    tainted = set()
    while todo:
        if (found := todo.pop()) not in tainted:
            tainted.add(found)
            todo += children.get(found, ())
    return tainted


def _last_clean(commit: str | None, outgoing: dict[str, Commit], tainted: set[str]) -> str | None:
    while commit and commit in tainted:
        commit = next(iter(outgoing[commit].parents), None)
    return commit


def _cleaned(
    git: Git, inspection: Inspection, parent: str | None, source: str, barred: set[str], offences: list[Offence]
) -> str:
    """The tree of `source`, with each path that may not leave as `parent` has it. Adds what it finds to `offences`."""
    old = parent or git.out("hash-object", "-w", "-t", "tree", "/dev/null")
    tree, unwanted = git.out("rev-parse", f"{source}^{{tree}}"), barred
    while True:  # putting one file back can take away another's excuse, that it was only moved
        undo = [(c.old_mode, c.old, c.path) for c in diffs.changes(git, old, tree) if c.path in unwanted]
        tree = commits.edited_tree(git, tree, undo)
        left = inspection.offences([Commit("", edits=history.between(git, old, tree))])
        if not left:
            return tree
        offences += left
        unwanted = {offence.path for offence in left}

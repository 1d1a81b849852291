"""A checkpoint without what may not leave.

The replacement keeps as much history as is clean, and holds the rest of the work as its own changes. Where the
base itself may not leave, a cleaned stand-in takes its place, so that base to checkpoint is still the ticket's work.
"""

from collections.abc import Sequence

from towpath.git import Git, commits, diffs, snapshots
from towpath.git.staging import crowd_of
from towpath.model import Objection, Settings, globs
from towpath.scanning import history
from towpath.scanning.history import Commit, reach
from towpath.scanning.inspection import Inspection, Offence
from towpath.scanning.own_work import stand_in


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

    parent = _last_clean(head, outgoing, tainted)
    if base in tainted:
        assert base is not None
        below = _last_clean(base, outgoing, tainted)
        tree = _cleaned(git, inspection, below, base, barred, offences)
        parent = base = stand_in(git, base, tree, below, f"{snapshots.SUBJECT} (base)\n")
    elif base and not (parent and git.is_ancestor(base, parent)):
        parent = base
    tree = _cleaned(git, inspection, parent, checkpoint, barred, offences)
    lines = "".join(f"Towpath-{key}: {value}\n" for key, value in (("Head", parent), ("Base", base)) if value)
    replacement = stand_in(git, checkpoint, tree, parent, f"{snapshots.SUBJECT}\n\n{lines}")
    return replacement, inspection.shown([*offences, *too_many], checkpoint)


def _new_files(outgoing: dict[str, Commit], floor: str | None) -> list[str]:
    """Those added above `floor`. A person's own commits may bring any number."""
    below = reach({id: commit.parents for id, commit in outgoing.items()}, [floor] if floor else [])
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
    return reach({id: children.get(id, ()) for id in (*outgoing, *todo)}, todo)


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
        undo = [c.undone for c in diffs.changes(git, old, tree) if c.path in unwanted]
        tree = commits.edited_tree(git, tree, undo)
        left = inspection.offences([Commit("", edits=history.between(git, old, tree))])
        if not left:
            return tree
        offences += left
        unwanted = {offence.path for offence in left}

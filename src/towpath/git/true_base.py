"""The commit of the base that a worktree's files really come from.

`git reset --soft main` and `git merge -s ours main` put a branch on a newer base without taking its files, so the
branch seems to undo all that the base has gained. A soft reset to an older commit does the reverse: the base's own
changes seem to be the branch's. HEAD's reflog says which commands brought files, and a trial merge checks it.
"""

from collections import Counter

from towpath.core import repairs
from towpath.git import Git, commits, diffs, merging
from towpath.git.submodules import GITLINK
from towpath.model import Merge, Work

_BRINGS_FILES = ("merge", "pull", "commit (merge)", "checkout")
_MOST_MOVES = 200


def find(git: Git, began_on: str, seems_on: str, head: str, tip: str) -> str:
    """`began_on` is the base when Towpath last read the worktree, and `seems_on` the one by ancestry now."""
    if not git.is_ancestor(began_on, head):
        seems_on = git.maybe("merge-base", head, tip) or seems_on
    held = newest = last = began_on
    for commit, action in _moves(git):
        on_base = git.maybe("merge-base", commit, tip)
        had_its_files, last = last == held, on_base or last  # a move brings only what lies between two commits
        if on_base is None or on_base == held:
            continue
        if git.is_ancestor(on_base, held):
            held = on_base if action.startswith(("reset", "checkout")) else held
        elif had_its_files and not action.startswith("reset") and not _undoes(git, commit, held, on_base):
            held = newest = on_base
    is_newer = not git.is_ancestor(seems_on, held)
    base = held if is_newer and _undoes(git, head, held, seems_on) else seems_on
    is_older = base != newest and git.is_ancestor(base, newest)
    return newest if is_older and not _undoes(git, head, base, newest, may_edit=True) else base


def _moves(git: Git) -> list[tuple[str, str]]:
    """The moves of HEAD since Towpath's last, oldest first, that may have changed the base."""
    moves = []
    asked = ("log", "-g", f"-{_MOST_MOVES}", "--no-show-signature", "--format=%H %gs", "HEAD", "--")
    for row in git.out(*asked).splitlines():
        commit, _, action = row.partition(" ")
        if action.startswith("towpath"):
            break
        command = action.partition(":")[0]
        is_a_step = command.endswith(("(start)", "(pick)", "(continue)", "(abort)"))
        if command.endswith("(finish)") or (command.startswith((*_BRINGS_FILES, "reset")) and not is_a_step):
            moves.append((commit, action))
    return moves[::-1]


def _undoes(git: Git, commit: str, old: str, new: str, *, may_edit: bool = False) -> bool:
    """Whether the commit's files lack any of what changed from `old` to `new`.

    With `may_edit` the agent is known to have had that, so a file that is nearer to `new` counts as an edit of it.
    """
    tree = git.trees_of(commit)[0]
    on_old = commits.commit_tree(git.using(**commits.STAND_IN), tree, [old], "A trial\n")
    merged = merging.merge(git, Work(old, "", on_old, tree), new, Merge(append_only=()))
    gained = {change.path: change for change in diffs.changes(git, old, new)}
    # A submodule that lags behind says nothing about the files, and is mended by itself.
    pins = {path for path, change in gained.items() if change.old_mode == change.new_mode == GITLINK}
    if any(change.path not in (*merged.conflicts, *pins) for change in diffs.changes(git, tree, merged.tree)):
        return True
    for path in (path for path in merged.conflicts if path not in pins):
        before, landed, result = (git.blob(version, path) for version in (old, new, commit))
        if may_edit and _distance(result, landed) < _distance(result, before):
            continue
        if path not in gained or before == landed or repairs.fault(path, before, landed, before, result):
            return True
    return False


def _distance(one: bytes | None, other: bytes | None) -> int:
    lines, other_lines = (Counter((text or b"").splitlines()) for text in (one, other))
    return (lines - other_lines).total() + (other_lines - lines).total()

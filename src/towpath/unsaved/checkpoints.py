"""Comparing with the checkpoints on remotes, by contents: the scanner may have taken files out of a pushed one."""

from collections.abc import Sequence
from functools import cached_property

from towpath.git import GitFailed, snapshots
from towpath.git.staging import LeaveOut
from towpath.unsaved import files
from towpath.unsaved.records import Place, Root, Standing
from towpath.unsaved.remotes import Remote
from towpath.unsaved.repository import Repository
from towpath.unsaved.standings import Standings, label
from towpath.unsaved.verdict import SAFE


class Pushed:
    def __init__(self, repository: Repository, remotes: Sequence[Remote]) -> None:
        self.repository = repository
        self._tips = {
            commit: label(remote, ref)
            for remote in remotes
            for ref, commit in remote.holds.items()
            if ref.startswith("refs/towpath/")
        }

    @cached_property
    def _trees(self) -> dict[str, str]:
        """Of each checkpoint and of its first two parents, one of which has what was staged."""
        names = (f"{commit}{step}^{{tree}}" for commit in self._tips for step in ("", "^1", "^2"))
        return self.repository.resolve_all(names)

    def with_tree(self, tree: str) -> str:
        return next((name for tip, name in self._tips.items() if self._trees.get(f"{tip}^{{tree}}") == tree), "")

    def has_tree(self, tree: str) -> bool:
        return tree in self._trees.values()

    def with_contents_of(self, place: Place, leave_out: LeaveOut) -> str:
        if not self._tips:
            return ""
        try:
            with self.repository.spare_objects() as env:
                git = files.git_in(place).using(**env)
                contents = snapshots.read_contents(git, place.head or None, leave_out._replace(limits=None))
                committed = git.resolve("HEAD^{tree}") or git.out("hash-object", "-t", "tree", "--stdin")
        except (GitFailed, OSError):
            return ""
        is_staged_safe = contents.index_tree in (None, committed, contents.on_disk.tree, *self._trees.values())
        return self.with_tree(contents.on_disk.tree) if is_staged_safe else ""


def parents_of(repository: Repository, roots: Sequence[Root]) -> list[Root]:
    """A local checkpoint is no safer than the commits under it, so those need a standing too."""
    names = (f"{root.commit}^1" for root in roots if root.kind == "checkpoint" and root.commit)
    return [Root("parent", "", commit, commit=commit) for commit in repository.resolve_all(names).values()]


def standing_of(root: Root, standings: Standings, pushed: Pushed) -> Standing:
    """A local checkpoint's own commit does not matter: only whether it has anything that is nowhere else."""
    own, graph = standings.of(root), standings.unpushed
    if root.commit not in graph:
        return own
    first, *others = graph.parents[root.commit] or [""]
    under = standings.of_commit(first) if first else Standing("published")
    if own.disposition not in SAFE and under.disposition not in SAFE:
        return own
    trees = standings.repository.resolve_all(f"{commit}^{{tree}}" for commit in (root.commit, first, *others) if commit)
    tree = trees.get(f"{root.commit}^{{tree}}", "")
    if any(other in graph and not pushed.has_tree(trees.get(f"{other}^{{tree}}", "")) for other in others):
        return standings.unpushed_part(root.commit)
    if own.disposition in SAFE:
        return own
    if tree == trees.get(f"{first}^{{tree}}"):
        return under
    if where := pushed.with_tree(tree) or standings.remote_with_tree(tree, after=first):
        return Standing("published", where, by_content=True)
    return standings.unpushed_part(root.commit)

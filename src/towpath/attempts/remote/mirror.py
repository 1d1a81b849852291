"""Keeps a ticket's worktree on two machines alike. A checkpoint carries it whole: files, index, HEAD and a merge."""

from towpath.checkouts.pool import Pool
from towpath.checkouts.workspace import Workspace
from towpath.git import commits, diffs, merging, snapshots, unfinished
from towpath.model import Work, checkpoint_ref

_MARK = "TOWPATH_EXCHANGED"


def note_exchange(workspace: Workspace, checkpoint: str) -> None:
    """The other machine has this checkpoint too."""
    (workspace.git_dir / _MARK).write_text(checkpoint)


def _exchanged(workspace: Workspace) -> str | None:
    mark = workspace.git_dir / _MARK
    return workspace.git.resolve(f"{mark.read_text()}^{{commit}}") if mark.exists() else None


def is_ahead(workspace: Workspace) -> bool:
    """Whether the worktree has anything that the other machine has not."""
    workspace.open()
    return _differs(workspace, workspace.snapshot(), _exchanged(workspace))


def _differs(workspace: Workspace, own: snapshots.Snapshot, shared: str | None) -> bool:
    git = workspace.git
    if not shared or git.trees_of(shared) != [own.tree]:
        return True
    return snapshots.trailers_of(git, own.commit)["Head"] != snapshots.trailers_of(git, shared)["Head"]


def become(workspace: Workspace, checkpoint: str, *, keep_own: bool = False, pool: Pool | None = None) -> str:
    """Make the worktree what the checkpoint says. Returns the ref that keeps whatever only this machine had.

    With `keep_own`, its unsent changes are laid back on, in files that the other side has left alone.
    """
    is_new, checkpoint = workspace.is_deleted, snapshots.resumable(workspace.repo.git, checkpoint)
    workspace.open(pool)
    git, ticket = workspace.git, workspace.spec.ticket
    own, shared = workspace.snapshot(), _exchanged(workspace)
    theirs = snapshots.trailers_of(git, checkpoint)
    unsent = diffs.changes(git, shared, own.tree) if shared else []
    kept = commits.archive(git, ticket, own.commit) if not is_new and _differs(workspace, own, shared) else ""

    changed = {change.path for change in diffs.changes(git, shared, checkpoint)} if shared and unsent else set()
    laid = [(each.new_mode, each.new, each.path) for each in unsent if keep_own and each.path not in changed]
    tree = commits.edited_tree(git, git.out("rev-parse", f"{checkpoint}^{{tree}}"), laid)
    (workspace.git_dir / "index.lock").unlink(missing_ok=True)  # nothing runs here now
    if tree != own.tree:
        git.run("read-tree", "--reset", own.tree)
        workspace.switch(own.tree, tree)
    unfinished.quit_all(git, workspace.git_dir)
    git.run("update-ref", "-m", "towpath: mirror", workspace.branch, theirs["Head"])
    git.run("symbolic-ref", "HEAD", workspace.branch)
    git.run("read-tree", "--reset", theirs.get("Index", theirs["Head"]))
    if "Merging" in theirs:
        (workspace.git_dir / "MERGE_HEAD").write_text(f"{theirs['Merging']}\n")
    if "Merging" in theirs and "Conflicted" in theirs:
        _mark_unresolved(workspace, theirs["Head"], theirs["Merging"], tree)
    git.using(**commits.STAND_IN).run("update-ref", "--create-reflog", checkpoint_ref(ticket), checkpoint)
    note_exchange(workspace, checkpoint)
    return kept


def _mark_unresolved(workspace: Workspace, head: str, other: str, tree: str) -> None:
    """No commit can hold a conflict, so it is made again for the files that are still as the merge left them."""
    git = workspace.repo.git
    work = Work(git.out("merge-base", head, other), "", head, git.trees_of(head)[0])
    merged = merging.merge(git, work, other, workspace.spec.settings.merge)
    edited = {change.path for change in diffs.changes(git, merged.tree, tree)}
    workspace.mark_conflicts(tuple(entry for entry in merged.stages if entry.split("\t", 1)[1] not in edited))

"""A ticket's own worktree: opening it, bringing it up to date, and committing what was left in it."""

from pathlib import Path

from towpath.git import commits, diffs, merging, snapshots, worktrees
from towpath.git.repo import Repo
from towpath.git.runner import nul_joined
from towpath.git.staging import Staged, stage_all
from towpath.model.attempt import Spec
from towpath.model.problem import Problem
from towpath.model.text import storable
from towpath.model.ticket import Work, checkpoint_ref
from towpath.rules.messages import commit_message
from towpath.workers.checkout import Checkout

_OPERATIONS = {"rebase-merge": "rebase", "rebase-apply": "rebase", "CHERRY_PICK_HEAD": "cherry-pick"}


class Workspace:
    def __init__(self, repo: Repo, spec: Spec) -> None:
        self.repo = repo
        self.spec = spec
        self.checkout = Checkout(repo, Path(spec.worktree or repo.ticket_worktree(spec.ticket)), spec.settings)
        self.git = self.checkout.git
        self.branch = f"refs/heads/towpath/{spec.ticket}"
        self.base = spec.base
        self.is_open = False

    @property
    def git_dir(self) -> Path:
        git_dir = worktrees.git_dir_of(self.checkout.path)
        if git_dir is None:
            raise Problem(f"{self.checkout.path} is no longer a worktree. Move it aside; its files were not touched.")
        return git_dir

    def open(self) -> None:
        path = self.checkout.path
        if not path.exists() or not any(path.iterdir()):
            self.checkout.forget()
            self._create()
        else:
            if worktrees.git_dir_of(path) is None:
                self.repo.git.run("worktree", "repair", str(path), check=False)  # the clone may have been moved
            if self.checkout.notes is None and not (self.git_dir / "index").exists():
                worktrees.fill(path)
        self.checkout.furnish(self.spec.ticket)
        self.is_open = True

    def _create(self) -> None:
        """From the branch, if there is one with work on it, and with the last draft laid on top."""
        git, spec = self.repo.git, self.spec
        is_new = not git.run("update-ref", self.branch, spec.commit, "", check=False).returncode
        start = None if is_new else git.resolve(self.branch)
        if not is_new and (start is None or git.is_ancestor(start, spec.commit)):
            others = [] if start is None else [tree for tree in worktrees.listing(git) if tree.branch == self.branch]
            if elsewhere := [tree.path for tree in others if tree.path != self.checkout.path]:
                raise Problem(f"towpath/{spec.ticket} is checked out in {elsewhere[0]}. Switch that to another branch.")
            git.run("update-ref", self.branch, spec.commit, start or "")
        worktrees.add(self.repo, self.checkout.path, spec.commit, self.branch.removeprefix("refs/heads/"))
        if spec.draft and (draft := git.resolve(checkpoint_ref(spec.ticket))):
            self.git.run("read-tree", "--reset", "-u", draft)
            self.git.run("reset", "-q")

    def snapshot(self) -> snapshots.Snapshot:
        leave_out = self.checkout.leave_out(allow_large=self.spec.allow_large)
        return snapshots.take(self.git, checkpoint_ref(self.spec.ticket), self.base, leave_out)

    def commit(self, body: str = "") -> tuple[Staged, Work, tuple[str, ...]]:
        """Commit what is on disk to the ticket's branch, wherever the agent left HEAD. Nothing it committed is lost."""
        git, git_dir, append_only = self.git, self.git_dir, self.spec.settings.merge.append_only
        if (git_dir / "index.lock").exists() and self.spec.role != "update":
            (git_dir / "index.lock").unlink()  # the attempt's whole process tree has ended, so its holder is dead
        if any((git_dir / name).exists() for name in _OPERATIONS):
            self.snapshot()
            self.quit_operations()
        staged = stage_all(git, self.base, self.checkout.leave_out(allow_large=self.spec.allow_large))
        head, head_tree = self._return_to_branch()
        merging_in = (git_dir / "MERGE_HEAD").read_text().split() if (git_dir / "MERGE_HEAD").exists() else []
        if merging_in or staged.tree != head_tree:
            commit = commits.commit_tree(git, staged.tree, [head, *merging_in], commit_message(self.spec.subject, body))
            git.run("update-ref", "-m", "towpath: commit", self.branch, commit, head)
            for name in ("MERGE_HEAD", "MERGE_MSG", "MERGE_MODE"):
                (git_dir / name).unlink(missing_ok=True)
            if head == self.base and not merging_in:  # the usual case, in which there is nothing to ask git
                work, changes = diffs.described(git, Work(head, head_tree, commit, staged.tree), append_only)
                return staged, work, tuple(storable(change.path) for change in changes)
        return staged, *self.measure()

    def quit_operations(self) -> None:
        for name, operation in _OPERATIONS.items():
            if (self.git_dir / name).exists():
                self.git.run(operation, "--quit", check=False)

    def draft(self) -> tuple[Work, tuple[str, ...]]:
        """The branch, and the paths that differ on disk. The files stay as they are, and a checkpoint holds them."""
        snapshot = self.snapshot()
        work, _ = self.measure()
        merging_in = self.spec.update_to if (self.git_dir / "MERGE_HEAD").exists() else ""
        changes = diffs.changes(self.git, merging_in or work.base, snapshot.tree)
        return work, tuple(storable(change.path) for change in changes)

    def leave_base(self) -> None:
        """Git lets a worktree switch to the base branch while the person is on another."""
        if (self.git_dir / "HEAD").read_text().strip() == f"ref: refs/heads/{self.spec.settings.base}":
            self._return_to_branch()

    def _return_to_branch(self) -> tuple[str, str]:
        """The branch's commit and tree."""
        git = self.git
        tip, _, tree = git.out("for-each-ref", "--format=%(objectname) %(tree)", self.branch).partition(" ")
        if tip and (self.git_dir / "HEAD").read_text().strip() == f"ref: {self.branch}":
            return tip, tree
        head = git.resolve("HEAD") or tip or self.spec.commit
        if tip and not git.is_ancestor(tip, head):
            commits.archive(git, self.spec.ticket, tip)
        git.run("update-ref", self.branch, head)
        git.run("symbolic-ref", "HEAD", self.branch)
        return head, git.out("rev-parse", f"{head}^{{tree}}")

    def measure(self) -> tuple[Work, tuple[str, ...]]:
        """The branch against the newest commit of the base that it holds, since an agent may have merged that."""
        git, settings = self.git, self.spec.settings
        head = git.out("rev-parse", self.branch)
        known = [commit for commit in (self.base, self.spec.update_to) if commit]
        if git.resolve(settings.base_ref) not in (None, *known):
            newer = git.maybe("merge-base", head, settings.base_ref)
            known += [newer] if newer and git.is_ancestor(self.base, newer) else []
        self.base = next((c for c in reversed(known[1:]) if git.is_ancestor(c, head)), None) or self._fork_point(head)
        work, changes = diffs.measure(git, self.base, head, settings.merge.append_only)
        return work, tuple(storable(change.path) for change in changes)

    def _fork_point(self, head: str) -> str:
        if fork := self.git.maybe("merge-base", self.base, head):
            return fork
        raise Problem(f"towpath/{self.spec.ticket} shares no history with the base.")

    def checkpoint(self, work: Work) -> None:
        """The quick way, for a worktree that was just committed."""
        contents = snapshots.Contents(work.head, work.tree, Staged(work.tree, (), ""), ())
        ref = checkpoint_ref(self.spec.ticket)
        if (self.repo.common_dir / ref).exists() or not snapshots.record_first(self.git, ref, contents, work.base):
            snapshots.record(self.git, ref, contents, work.base)

    def rewind(self) -> None:
        head = self.git.out("rev-parse", self.branch)
        if head != self.spec.commit:
            commits.archive(self.git, self.spec.ticket, head)
            self.switch(head, self.spec.commit)
            self.git.run("update-ref", self.branch, self.spec.commit, head)

    def catch_up(self, work: Work, onto: str, *, leave_conflicts: bool) -> merging.Merged:
        """Merge the base in. Conflicts are left as git would leave them, or the worktree is not touched."""
        git = self.git
        if git.is_ancestor(onto, work.head) and git.is_ancestor(work.base, onto):
            return merging.Merged(work.tree)
        merged = merging.merge(self.repo.git, work, onto, self.spec.settings.merge)
        if merged.conflicts and not leave_conflicts:
            return merged
        # The mark comes first: whatever is on disk after a crash is then committed as the merge that it is.
        (self.git_dir / "MERGE_HEAD").write_text(f"{onto}\n")
        self.switch(work.head, merged.tree)
        if merged.conflicts:
            cleared = [f"0 {'0' * len(onto)}\t{path}" for path in {entry.split("\t", 1)[1] for entry in merged.stages}]
            git.run("update-index", "-z", "--index-info", stdin=nul_joined([*cleared, *merged.stages]))
            (self.git_dir / "MERGE_MSG").write_text(f"Merge {self.spec.settings.base}\n")
        else:
            self.checkout.regenerate(merged.regenerate, self.git_dir / "regenerate.log")
            merged = merged._replace(tree=git.out("write-tree"))
            parents = [work.head, onto] if work.patch or work.head != work.base else []
            message = f"Merge {self.spec.settings.base}\n"
            commit = commits.commit_tree(git, merged.tree, parents, message) if parents else onto
            git.run("update-ref", "-m", "towpath: update", self.branch, commit, work.head)
            (self.git_dir / "MERGE_HEAD").unlink()
            self.base = onto
        return merged

    def switch(self, head: str, tree: str) -> None:
        self.git.run("update-index", "-q", "--refresh", check=False)
        if self.git.run("read-tree", "-m", "-u", head, tree, check=False).returncode:
            # All work is committed by now, so only what `setup` made can be in the way.
            self.git.run("read-tree", "--reset", "-u", tree)
            self.checkout.forget_setup()

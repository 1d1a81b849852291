"""A ticket's own worktree: opening it, bringing it up to date, and committing what was left in it."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from towpath.checkouts import own_change, store
from towpath.checkouts.checkout import Checkout
from towpath.checkouts.pool import Pool
from towpath.checkouts.store import Lease
from towpath.git import (
    Repo,
    commits,
    diffs,
    merging,
    root_refs,
    site,
    snapshots,
    staging,
    submodules,
    true_base,
    unfinished,
    worktrees,
)
from towpath.git.commit_messages import commit_message
from towpath.git.runner import nul_joined
from towpath.git.staging import Staged
from towpath.model import Spec, UserError, Work, checkpoint_ref, storable
from towpath.system.files import read_small


class Committed(NamedTuple):
    work: Work
    changes: list[diffs.FileChange]
    too_large: str
    used_git: bool  # the branch's history is not Towpath's doing alone


class Workspace:
    def __init__(self, repo: Repo, spec: Spec) -> None:
        self.repo = repo
        self.spec = spec
        self.find()
        self.branch = f"refs/heads/towpath/{spec.ticket}"
        self.base = spec.base
        self.is_open = False
        self._head = spec.commit  # as Towpath last left it
        self.lease: Lease | None = None
        self.made_at = ""  # the commit whose files it has, from when it is made until they change

    def find(self) -> None:
        """It may have moved while nobody held it."""
        self._use(self.repo.checkouts.of_ticket(self.spec.ticket, self.spec.worktree))

    def _use(self, path: Path) -> None:
        self.checkout = Checkout(self.repo, path, self.spec.settings)
        self.git = self.checkout.git

    @property
    def address(self) -> Path:
        return self.repo.checkouts.address(self.spec.ticket, self.spec.worktree)

    def take_place(self, lease: Lease) -> None:
        self.lease = lease
        self._use(lease.path)

    def close(self) -> None:
        """From now on the pool may move it."""
        if self.lease:
            self.lease.mark_time()
            self.lease.release()
            self.lease = None

    @property
    def is_deleted(self) -> bool:
        return not os.path.lexists(self.checkout.path / ".git")

    @property
    def git_dir(self) -> Path:
        git_dir = worktrees.git_dir_of(self.checkout.path)
        if self.is_deleted:
            raise UserError("Its worktree was deleted. The work goes on from its last checkpoint.")
        if git_dir is None:
            raise UserError(f"{self.checkout.path} is no longer a worktree. Move it aside; its files were not touched.")
        return git_dir

    def open(self, pool: Pool | None = None) -> None:
        """Without a pool to take it from, a worktree that is missing is made in a folder of the ticket's own."""
        self.take_place(self.lease or self.repo.checkouts.hold(self.spec.ticket, self.spec.worktree))
        path = self.checkout.path
        remains = store.beside(self.address, "remains")  # what an agent wrote after its worktree had gone
        if not self.is_deleted and worktrees.git_dir_of(path) is None:
            site.point_back(self.repo.common_dir, path)
        is_unused = not self.is_deleted and self.checkout.notes is None
        if is_unused and (
            read_small(self.git_dir / "locked") == worktrees.FILLING or not (self.git_dir / "index").exists()
        ):
            worktrees.drop(self.repo, path)  # git was stopped while filling it
        if self.is_deleted:
            if path.exists() and not remains.exists():
                path.rename(remains)
            self._give_up_place()
            self._create(None if remains.exists() else pool)
        if remains.exists():
            shutil.copytree(remains, self.checkout.path, symlinks=True, dirs_exist_ok=True)
            self.made_at = ""
            worktrees.delete_folder(remains)
        self.checkout.furnish(self.spec.ticket)
        self.is_open = True

    def _give_up_place(self) -> None:
        self.checkout.forget()
        store.unassign(self.checkout.path)
        self.close()
        self.take_place(Lease(self.address, None))

    def _create(self, pool: Pool | None) -> None:
        """From the branch, if there is one with work on it, and with the last checkpoint laid on top."""
        git, spec = self.repo.git, self.spec
        is_new = not git.run("update-ref", self.branch, spec.commit, "", check=False).returncode
        start = spec.commit if is_new else git.resolve(self.branch)
        elsewhere = [] if is_new else self._other_holders()
        if not is_new and (start is None or git.is_ancestor(start, spec.commit)):
            if elsewhere and start:
                raise UserError(
                    f"towpath/{spec.ticket} is checked out in {elsewhere[0]}. Switch that to another branch."
                )
            git.run("update-ref", self.branch, spec.commit, start or "")
            start = spec.commit
        assert start is not None
        draft = self._last_draft(start) if spec.draft or not is_new else None
        if pool and self.address == self.repo.checkouts.address(spec.ticket):
            self._take_from(pool, start, draft)
        else:
            worktrees.add(self.repo, self.checkout.path, start, self.branch.removeprefix("refs/heads/"), files=draft)
        self.made_at = "" if draft else start
        if draft is None and (self.checkout.path / ".gitattributes").exists():
            self.checkout.furnish(spec.ticket)
            self.checkout.note_noise(self.git.fields("ls-files", "-z", "--modified"))

    def _other_holders(self) -> list[Path]:
        """Of its branch. Git's entry for a folder of ours that was deleted is none."""
        paths = [tree.path for tree in worktrees.listing(self.repo.git) if tree.branch == self.branch]
        for path in [path for path in paths if self.repo.checkouts.holds(path) and not (path / ".git").exists()]:
            worktrees.forget_deleted(self.repo, path)
            paths.remove(path)
        return paths

    def _take_from(self, pool: Pool, start: str, draft: str | None) -> None:
        """It becomes the ticket's only once it has the ticket's files."""
        self.take_place(pool.take(start).lease)
        if draft:
            self.git.run("read-tree", "--reset", "-u", draft)
            self.git.run("read-tree", "--reset", "HEAD")
        store.assign(self.checkout.path, self.spec.ticket)
        store.link(self.checkout.path)
        self.git.run("symbolic-ref", "HEAD", self.branch)

    def _last_draft(self, tip: str) -> str | None:
        """The last checkpoint's files, with whatever was committed after it."""
        git = self.repo.git
        if (saved := git.resolve(checkpoint_ref(self.spec.ticket))) is None:
            return None
        commits.archive(git, self.spec.ticket, saved)
        checkpoint = snapshots.resumable(git, saved)
        trailers = snapshots.trailers_of(git, checkpoint)
        head = trailers.get("Head", tip)
        if "Merging" in trailers:
            return None  # the merge is made again
        if head == tip or not git.is_ancestor(head, tip):
            return checkpoint if self.spec.draft or git.is_ancestor(tip, head) else None
        merged = merging.merge(git, Work(head, "", checkpoint, ""), tip, self.spec.settings.merge)
        return None if merged.conflicts else merged.tree

    def snapshot(self) -> snapshots.Snapshot:
        _ = self.git_dir  # without one, git would answer for a repository further up
        leave_out = self.checkout.leave_out(allow_large=self.spec.allow_large)
        return snapshots.take(self.git, checkpoint_ref(self.spec.ticket), self.base, leave_out)

    def commit(self, body: str = "") -> Committed:
        """The one reading of what an attempt did: what is on disk goes to the ticket's branch, wherever HEAD was left.

        Raises Unfinished, and changes nothing, while git is half-way through something.
        """
        git, git_dir, append_only = self.git, self.git_dir, self.spec.settings.merge.append_only
        if self.spec.role != "update":  # the attempt's whole process tree has ended, so its holder is dead
            (git_dir / "index.lock").unlink(missing_ok=True)
        listing = staging.list_files(git)
        unfinished.refuse(git, git_dir, listing.unmerged)
        self._refuse_if_behind()
        staged = staging.stage_all(git, self.base, self.checkout.leave_out(allow_large=self.spec.allow_large), listing)
        head, head_tree = self._return_to_branch()
        merging_in = (git_dir / "MERGE_HEAD").read_text().split() if (git_dir / "MERGE_HEAD").exists() else []
        used_git = head != self._head or bool(merging_in) or bool(root_refs.read(git_dir, "ORIG_HEAD"))
        if used_git:
            root_refs.write(git_dir, "ORIG_HEAD", self._head)  # as git's own commands do; later readings see it too
        began_on = (
            self.spec.update_to if self.spec.repair and (git_dir / unfinished.CONFLICT_LAID).exists() else self.base
        )
        message = commit_message(self.spec.subject, body)
        parent = head
        if merging_in or staged.tree != head_tree:
            head = commits.commit_tree(git, staged.tree, [parent, *merging_in], message)
        if parent == self.base and not used_git:  # the usual case, in which there is nothing to ask git
            work, changes = diffs.described(git, Work(parent, head_tree, head, staged.tree), append_only)
        else:
            work, changes = self._measure(head)
        if used_git and (own := self._own_commit(work, began_on, message)):
            commits.archive(git, self.spec.ticket, head)
            work, changes = diffs.measure(git, *own, append_only)
        if (tree := own_change.without_checkout_noise(git, work, changes, began_on)) != work.tree:
            tidied = commits.commit_tree(git, tree, [work.head], message)
            work, changes = diffs.measure(git, work.base, tidied, append_only)
        if work.tree != staged.tree:
            self._take_files(staged.tree, work)
        if work.head != parent:
            git.run("update-ref", "-m", "towpath: commit", self.branch, work.head, parent)
        unfinished.quit_all(git, git_dir)
        self._head, self.base = work.head, work.base
        return Committed(work, changes, storable(staged.why), used_git)

    def give_up_operations(self) -> None:
        """For a worktree that nobody will finish. An archive ref keeps it as it is."""
        if unfinished.operation(self.git_dir) or staging.list_files(self.git).unmerged:
            commits.archive(self.git, self.spec.ticket, self.snapshot().commit)
            unfinished.quit_all(self.git, self.git_dir)
            self.git.run("reset", "-q")
        self._return_to_branch()

    def _own_commit(self, work: Work, began_on: str, message: str) -> tuple[str, str] | None:
        """The base and a commit of just the agent's change, where the branch's ancestry makes it seem to be more."""
        git, settings = self.repo.git, self.spec.settings
        head = work.head
        if tree := own_change.without_unpushed_commits(git, settings, work):
            head = commits.commit_tree(git, tree, [work.base], message)
        tip = git.resolve(settings.base_ref) or work.base
        if (base := true_base.find(self.git, began_on, work.base, head, tip)) != work.base:
            head = commits.commit_tree(git, f"{head}^{{tree}}", [base], message)
        return None if head == work.head else (base, head)

    def _take_files(self, on_disk: str, work: Work) -> None:
        """Make the index and the files agree with a commit that leaves out some of what was staged."""
        dropped = diffs.changes(self.git, on_disk, work.tree)
        self.switch(on_disk, work.tree)
        self.checkout.note_noise([change.path for change in dropped])

    def _refuse_if_behind(self) -> None:
        """An agent may check out an earlier commit to look at it, or quit a rebase, and not come back."""
        if root_refs.read(self.git_dir, "HEAD") == f"ref: {self.branch}":
            return
        git = self.git
        head, tip = git.resolve("HEAD"), git.resolve(self.branch)
        if not (head and tip and (fork := git.maybe("merge-base", head, tip))) or git.is_ancestor(tip, self.base):
            return
        on_branch, here = ({change.path for change in diffs.changes(git, fork, end)} for end in (tip, head))
        if on_branch - here:  # a rewritten copy of the branch still changes all its files
            name = self.branch.removeprefix("refs/heads/")
            raise unfinished.Unfinished(
                f"HEAD was left at {head[:10]}, behind commits of {name}. Go back with `git switch {name}`, or "
                f"drop them with `git switch -C {name}`."
            )

    def draft(self, *, was_read: bool = False) -> tuple[Work, tuple[str, ...]]:
        """The branch, and the paths that differ on disk. The files stay as they are, and a checkpoint holds them.

        It stays on the base that it began on, unless it `was_read` on a worker: only `commit` can tell the true one.
        """
        snapshot, head = self.snapshot(), self.git.out("rev-parse", self.branch)
        work = diffs.measure(self.git, self.base, head, self.spec.settings.merge.append_only)[0]
        seeming = work
        with suppress(unfinished.Unfinished):
            seeming = self._measure(head)[0]
        merging_in = self.spec.update_to if (self.git_dir / "MERGE_HEAD").exists() else ""
        changes = diffs.changes(self.git, merging_in or seeming.base, snapshot.tree)
        return seeming if was_read else work, tuple(storable(change.path) for change in changes)

    def leave_other_branch(self) -> None:
        """Git lets a worktree switch to any branch that the person does not have checked out."""
        head = root_refs.read(self.git_dir, "HEAD")
        if head.startswith("ref: ") and head != f"ref: {self.branch}" and (commit := self.git.resolve("HEAD")):
            self.git.run("update-ref", "--no-deref", "HEAD", commit)

    def _return_to_branch(self) -> tuple[str, str]:
        """The branch's commit and tree."""
        git = self.git
        tip, _, tree = git.out("for-each-ref", "--format=%(objectname) %(tree)", self.branch).partition(" ")
        if tip and root_refs.read(self.git_dir, "HEAD") == f"ref: {self.branch}":
            return tip, tree
        head = git.resolve("HEAD") or tip or self.spec.commit
        if tip and not git.is_ancestor(tip, head):
            commits.archive(git, self.spec.ticket, tip)
        git.run("update-ref", self.branch, head)
        git.run("symbolic-ref", "HEAD", self.branch)
        return head, git.out("rev-parse", f"{head}^{{tree}}")

    def _measure(self, head: str) -> tuple[Work, list[diffs.FileChange]]:
        """A commit against the newest commit of the base that it holds, since an agent may have merged that."""
        git, settings = self.git, self.spec.settings
        known = [commit for commit in (self.base, self.spec.update_to) if commit]
        if git.resolve(settings.base_ref) not in (None, *known):
            newer = git.maybe("merge-base", head, settings.base_ref)
            known += [newer] if newer and git.is_ancestor(self.base, newer) else []
        base = next((c for c in reversed(known[1:]) if git.is_ancestor(c, head)), None) or self._fork_point(head)
        return diffs.measure(git, base, head, settings.merge.append_only)

    def _fork_point(self, head: str) -> str:
        if fork := self.git.maybe("merge-base", self.base, head):
            return fork
        raise unfinished.Unfinished(
            f"The work shares no history with the base. Put it back on that:  git reset --soft {self.base[:12]}"
        )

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
            self.git.run("update-ref", "-m", "towpath: rewind", self.branch, self.spec.commit, head)
        self._head, self.base = self.spec.commit, self.spec.base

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
            self.mark_conflicts(merged.stages)
        else:
            self.checkout.regenerate(merged.regenerate, self.git_dir / "regenerate.log")
            merged = merged._replace(tree=git.out("write-tree"))
            parents = [work.head, onto] if work.patch or work.head != work.base else []
            message = f"Merge {self.spec.settings.base}\n"
            commit = commits.commit_tree(git, merged.tree, parents, message) if parents else onto
            git.run("update-ref", "-m", "towpath: update", self.branch, commit, work.head)
            (self.git_dir / "MERGE_HEAD").unlink()
            self.base, self._head = onto, commit
        return merged

    def mark_conflicts(self, stages: tuple[str, ...]) -> None:
        """`stages` are index entries, as `ls-files --unmerged` lists them."""
        nothing = "0" * len(self.base)
        cleared = [f"0 {nothing}\t{path}" for path in {entry.split("\t", 1)[1] for entry in stages}]
        self.git.run("update-index", "-z", "--index-info", stdin=nul_joined([*cleared, *stages]))
        (self.git_dir / "MERGE_MSG").write_text(f"Merge {self.spec.settings.base}\n")
        (self.git_dir / unfinished.CONFLICT_LAID).touch()

    def switch(self, head: str, tree: str) -> None:
        git, pins, self.made_at = self.git, submodules.pins(self.git), ""
        git.run("update-index", "-q", "--refresh", check=False)
        if git.run("read-tree", "-m", "-u", head, tree, check=False).returncode:
            # All work is committed by now, so only what `setup` made can be in the way.
            git.run("read-tree", "--reset", "-u", tree)
            self.checkout.forget_setup()
        moved = [path for path, pin in submodules.pins(git).items() if pins.get(path, pin) != pin]
        for path in moved:
            submodules.follow_pin(git, path)
        self.checkout.note_noise(moved)

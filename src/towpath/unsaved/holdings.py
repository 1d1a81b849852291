"""Turns one repository's roots into holdings, each with the push that would make it safe."""

from collections.abc import Sequence
from functools import cached_property

from towpath.model import replace
from towpath.unsaved import checkpoints, remedies, verdict
from towpath.unsaved.records import Holding, Root
from towpath.unsaved.remotes import Remote
from towpath.unsaved.repository import Repository
from towpath.unsaved.standings import Standings


class HoldingMaker:
    """`git` is the words that reach this repository from a shell."""

    def __init__(
        self,
        repository: Repository,
        remotes: Sequence[Remote],
        roots: Sequence[Root],
        base: str,
        git: tuple[str, ...],
        for_drafts: str,
    ) -> None:
        self.repository = repository
        self.pushed = checkpoints.Pushed(repository, remotes)
        self.standings = Standings(repository, remotes, [*roots, *checkpoints.parents_of(repository, roots)], base)
        self._roots = roots
        self._remotes = {remote.name: remote for remote in remotes if not remote.discounted}
        self._git = git
        self._for_drafts = for_drafts
        self._new_remote = "elsewhere" if "remote.origin.url" in repository.config else "origin"

    def holding(self, root: Root, now: float) -> Holding:
        is_checkpoint = root.kind == "checkpoint"
        standing = (
            checkpoints.standing_of(root, self.standings, self.pushed) if is_checkpoint else self.standings.of(root)
        )
        remedy = ""
        if standing.disposition == "unknown":
            remedy = self.check_command
        elif standing.disposition == "local_only":
            remedy = self._push(root)
            root = replace(root, about=root.about or self._caution(root))
        return verdict.of_root(root, standing, remedy, now)

    @property
    def check_command(self) -> str:
        return remedies.command((*self._git, "fsck", "--no-dangling"))

    def _remote_for(self, branch: str) -> Remote | None:
        keys = (f"branch.{branch}.pushremote", "remote.pushdefault", f"branch.{branch}.remote")
        names = (*map(self.repository.setting, keys), "origin", *self._remotes)
        return next((self._remotes[name] for name in names if name in self._remotes), None)

    def _push(self, root: Root) -> str:
        branch = root.ref.removeprefix("refs/heads/") if root.ref.startswith("refs/heads/") else ""
        is_draft = root.kind == "checkpoint" or branch.startswith("towpath/")
        remote = (self._remotes.get(self._for_drafts) if is_draft else None) or self._remote_for(branch)
        is_mirror = remote and self.repository.setting(f"remote.{remote.name}.mirror") == "true"
        git = (*self._git, "-c", f"remote.{remote.name}.mirror=false") if remote and is_mirror else self._git
        to = remedies.Destination(git, remote.name if remote else "", self._new_remote)
        theirs = remote.holds.get(root.ref) if remote else None
        if branch and (theirs is None or self._is_ahead(root.commit, theirs)):
            return remedies.push_branch(to, branch, is_ambiguous=f"refs/tags/{branch}" in self.repository.refs)
        if root.kind != "tag":
            return remedies.push_aside(to, root)
        if theirs:  # another tag has that name there
            return remedies.push_ref(to, f"{root.ref}:refs/tags/rescued/{root.target[:10]}")
        if root.commit in self.standings.unpushed and root.commit not in self._on_branches:
            return remedies.push_aside(to, root, root.ref)
        return remedies.push_ref(to, root.ref)

    def _is_ahead(self, commit: str, theirs: str) -> bool:
        if theirs in self.standings.unpushed.reach(commit).edges:
            return True
        return not self.repository.git.run("merge-base", "--is-ancestor", theirs, commit, check=False).returncode

    @cached_property
    def _on_branches(self) -> set[str]:
        tips = (root.commit for root in self._roots if root.kind == "branch")
        return set(self.standings.unpushed.reach(*tips, most=None).commits)

    def _caution(self, root: Root) -> str:
        remote = self._remote_for(root.name)
        if root.kind == "checkpoint":
            return "a push by hand is not scanned for secrets"
        if remote is None or not root.ref:
            return ""
        if root.kind == "branch" and root.ref in remote.caches.values() and root.ref not in remote.holds:
            return f"it was deleted on {remote.name}"
        is_tracked = "refs/heads/*" in " ".join(self.repository.config.get(f"remote.{remote.name}.fetch", ()))
        if not remote.is_fresh and root.kind != "landing" and not (root.kind == "branch" and is_tracked):
            return "if it has been pushed, only --fetch can tell"
        return ""

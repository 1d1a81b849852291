"""Where each commit of interest stands: in a remote's base, elsewhere on a remote, or only here."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from towpath.git import GitFailed
from towpath.system.files import read_small
from towpath.unsaved import equivalence
from towpath.unsaved.graph import MOST_COUNTED, Graph
from towpath.unsaved.records import Root, Standing
from towpath.unsaved.remotes import Remote
from towpath.unsaved.repository import Repository, lines

_USUAL_BASES = ("refs/heads/main", "refs/heads/master", "refs/heads/trunk")
_PASSING = "refs/towpath/"  # hidden, unreviewed, and replaced or deleted by the next push


def label(remote: Remote, ref: str) -> str:
    is_branch = ref.startswith("refs/heads/")
    return f"{remote.name}/{ref.removeprefix('refs/heads/')}" if is_branch else f"{remote.name} as {ref}"


class Standings:
    """`base` is the branch that the settings name, if they do. Each remote's own HEAD is a base too."""

    def __init__(self, repository: Repository, remotes: Sequence[Remote], roots: Sequence[Root], base: str) -> None:
        self.repository = repository
        self.remotes = [remote for remote in remotes if not remote.discounted]
        self._anywhere = self.remotes[0].name if len(self.remotes) == 1 else "a remote"
        self.held = {target: label(r, ref) for r in self.remotes for ref, target in reversed(r.holds.items())}
        commits = repository.resolve_all(f"{target}^{{commit}}" for target in (*self.held, *self._shallow_ends()))
        self._published = set(commits.values())
        lasting = {target for r in self.remotes for ref, target in r.holds.items() if not ref.startswith(_PASSING)}
        ends = (*lasting, *self._shallow_ends())
        self._lasting = {commit for target in ends if (commit := commits.get(f"{target}^{{commit}}"))}
        heads = {f"refs/heads/{base}"} if base else self._usual_bases()
        self._of_base = {root for root in roots if root.kind == "landing" or (root.ref and root.ref in heads)}
        self._tips = list(dict.fromkeys(root.commit for root in roots if root.commit))
        self.unpushed = Graph(repository.git, self._tips, self._published)
        self._integrated: dict[str, Standing] = {}
        # A stash has more than its tree: the index, and untracked files. A tag that is pushed needs no more proof.
        comparable = {
            root.commit
            for root in roots
            if root.kind not in ("stash", "autostash", "tag") or (root.kind == "tag" and root.commit in self.unpushed)
        }
        for tip, name in self._bases(base).items():
            if tip in self._published:
                self._compare_with(tip, name, comparable)

    def _shallow_ends(self) -> set[str]:
        """Where a shallow history stops, it came from a remote, though no remote's tip may reach it any more."""
        ends = set(read_small(self.repository.common_dir / "shallow").split()) if self.remotes else set()
        refs = self.repository.refs
        return ends - {refs[ref] for r in self.remotes for ref, there in r.caches.items() if there not in r.holds}

    def _usual_bases(self) -> set[str]:
        return {remote.head for remote in self.remotes if remote.head} or set(_USUAL_BASES)

    @cached_property
    def _unshared(self) -> Graph:
        return Graph(self.repository.git, (root.commit for root in self._of_base if root.commit), self._lasting)

    def _bases(self, base: str) -> dict[str, str]:
        found: dict[str, str] = {}
        for remote in self.remotes:
            named = [ref for ref in (f"refs/heads/{base}", remote.head) if ref in remote.holds]
            for ref in named or [ref for ref in _USUAL_BASES if ref in remote.holds][:1]:
                found.setdefault(remote.holds[ref], label(remote, ref))
        return found

    def _compare_with(self, base: str, name: str, comparable: set[str]) -> None:
        tips = [tip for tip in self._tips if tip not in self._integrated and tip not in self.unpushed.unreadable]
        ahead = Graph(self.repository.git, tips, [base])
        for tip in tips:
            if tip not in ahead and tip not in ahead.unreadable:
                self._integrated[tip] = Standing("integrated", name)
        with suppress(GitFailed):  # likeness can only silence an alarm, so doing without is safe
            candidates = [tip for tip in tips if tip in ahead and tip in comparable]
            for tip in equivalence.absorbed(self.repository, ahead, candidates, base):
                self._integrated[tip] = Standing("integrated", name, by_content=True)

    def of_commit(self, commit: str) -> Standing:
        if problem := self.unpushed.unreadable.get(commit):
            return Standing("unknown", problem)
        if commit in self._integrated:
            return self._integrated[commit]
        if commit not in self.unpushed:
            return Standing("published", self.held.get(commit, self._anywhere))
        return self.unpushed_part(commit)

    def unpushed_part(self, commit: str, graph: Graph | None = None) -> Standing:
        graph = graph or self.unpushed
        commits, _, capped = graph.reach(commit)
        oldest = min(graph.times[commit] for commit in commits)
        return Standing("local_only", unpushed=len(commits), capped=capped, oldest=oldest)

    def remote_with_tree(self, tree: str, *, after: str) -> str:
        """Among the published commits that `after` does not reach."""
        asked = ("rev-list", "--stdin", "--no-commit-header", "--format=%T", f"-{MOST_COUNTED}")
        stdin = lines([*self._published, *([f"^{after}"] if after else [])])
        return (
            self._anywhere
            if tree.encode() in self.repository.git.run(*asked, stdin=stdin, check=False).stdout.split()
            else ""
        )

    def of(self, root: Root) -> Standing:
        if not root.commit:
            where = self.held.get(root.target)
            return Standing("published", where) if where else Standing("local_only", "a file or folder on no remote")
        standing = self.of_commit(root.commit)
        # A checkpoint may well hold the base's commits, but nobody who pulls gets them from there.
        is_doubtful = standing.disposition in ("published", "local_only") and self._lasting != self._published
        if is_doubtful and root in self._of_base and root.commit in self._unshared:
            return self.unpushed_part(root.commit, self._unshared)
        # Git keeps no record of pushed tags, so only the remote itself can say that it lacks one.
        is_unshared = root.target != root.commit and root.target not in self.held
        if is_unshared and standing.disposition != "local_only" and any(remote.is_fresh for remote in self.remotes):
            return Standing("local_only", "its commit is safe, but the tag and its message are on no remote")
        return standing

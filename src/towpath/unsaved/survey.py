"""Reads a repository, and every repository inside it, into holdings. One that cannot be read hides no other."""

import os
import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from towpath.git import Git, GitFailed, Repo
from towpath.git.staging import LeaveOut
from towpath.model import replace
from towpath.system.files import read_small
from towpath.unsaved import files, places, remedies, remotes, roots, verdict
from towpath.unsaved.holdings import HoldingMaker
from towpath.unsaved.records import Convergence, Files, Holding, Place, Root
from towpath.unsaved.repository import Repository


class Scope(NamedTuple):
    """What to read, and what only the layers above can know. `refs=None` is all of them, and the stash."""

    fetch: bool = False
    base: str = ""
    wants: Callable[[Place], bool] = lambda _: True
    leave_out: Callable[[Place], LeaveOut] = lambda _: LeaveOut()
    refs: Collection[str] | None = None
    extra: Sequence[Root] = ()
    only_fresh: bool = False  # a remote that does not answer is taken to hold nothing
    for_drafts: str = ""  # the remote that the settings name for unreviewed work


class WorktreeReport(NamedTuple):
    """One of the project's own checkouts. `inside` is the holdings, apart from its HEAD, that would go with it."""

    place: Place
    files: Files
    holding: Holding
    inside: list[Holding]


class Survey:
    def __init__(self, repo: Repo, scope: Scope) -> None:
        self.now = time.time()
        self.holdings: list[Holding] = []
        self.readings: list[WorktreeReport] = []
        self._scope = scope
        self._inner = Scope(scope.fetch, only_fresh=scope.only_fresh)
        self._looks = repo.state_dir / "looks"
        self._seen = {os.path.realpath(repo.common_dir)}
        self.repository = repository_of(repo)
        self.remotes: list[remotes.Remote] = []
        with ThreadPoolExecutor(min(16, 2 * (os.cpu_count() or 2))) as self._pool:
            self.holdings = self._read(self.repository, scope, "worktree", ("git",))

    def verdict(self) -> Convergence:
        counted = [remote for remote in self.remotes if not remote.discounted]
        notes = [f"The remote {r.name} does not count: {r.discounted}." for r in self.remotes if r.discounted]
        notes += [f"The remote {r.name} is a folder on this same disk." for r in counted if r.on_this_disk]
        if not counted:
            notes.append("There is no remote to push to. Put the address of one in the place of URL.")
        fresh = self._scope.fetch and all(remote.is_fresh for remote in counted)
        fetched_at = min((remote.fetched_at or 0 for remote in counted), default=None)
        as_of = verdict.as_of(fetched_at, self.now, fresh=fresh)
        return verdict.conclude(self.holdings, fetched=fresh, as_of=as_of, notes=notes)

    def _read(self, repository: Repository, scope: Scope, kind: str, git: tuple[str, ...]) -> list[Holding]:
        is_own = repository is self.repository
        listed = places.read(repository)
        self._seen.update(os.path.realpath(place.git_dir) for place in listed)
        wanted = [place for place in listed if scope.wants(place)]
        leave_outs = {place: scope.leave_out(place) for place in wanted}
        # The checkouts are read in the background while the history is read here.
        alone = len(wanted) < 3
        pending = {p: self._pool.submit(files.read, p, leave_outs[p], alone=alone) for p in wanted}
        known = remotes.read(repository, self._looks, fetch=scope.fetch)
        if scope.only_fresh:
            known = [remote if remote.is_fresh else remote._replace(holds={}, caches={}) for remote in known]
        self.remotes = known if is_own else self.remotes
        private = {place: list(roots.of_place(repository, place)) for place in wanted}
        judge, by_root = self._judge(repository, known, scope, private, git)
        found = list(by_root.values())
        for remote in known:
            if remote.problem:
                remedy = remedies.command((*git, "ls-remote", remote.name))
                found.append(verdict.unreadable("remote", remote.name, remote.problem, remedy))
        for ref in repository.broken_refs:
            if scope.refs is None or ref in scope.refs:
                found.append(verdict.unreadable("ref", ref, "the ref is damaged", judge.check_command))

        def finish(place: Place) -> Files:
            read = pending[place].result()
            saved_in = judge.pushed.with_contents_of(place, leave_outs[place]) if read.changed else ""
            case_blind = repository.setting("core.ignorecase") == "true" and files.minds_case(place)
            return replace(read, saved_in=saved_in, case_blind=case_blind)

        heads = {root.ref or root.name: holding for root, holding in by_root.items()}
        for place, read in zip(wanted, self._pool.map(finish, wanted), strict=True):
            head = heads.get(place.branch or roots.detached_name(place))
            if head is None and (place.branch in repository.broken_refs or not place.branch or place.head):
                read = replace(read, problem=read.problem or "its HEAD cannot be read, or has just moved")
            holding = verdict.of_checkout(kind if place.is_main else "worktree", place, read, head, self.now)
            inner = self._read_inside(place, read)
            found += [holding, *inner]
            if is_own:
                self.readings.append(
                    WorktreeReport(
                        place, read, holding, [*(by_root[r] for r in private[place] if r.kind != "detached"), *inner]
                    )
                )
        if repository.top is None and scope.refs is None:
            found += self._read_inside(Place("", str(repository.common_dir)), Files())
        return found

    def _judge(
        self,
        repository: Repository,
        known: list[remotes.Remote],
        scope: Scope,
        private: dict[Place, list[Root]],
        git: tuple[str, ...],
    ) -> tuple[HoldingMaker, dict[Root, Holding]]:
        refs = None if scope.refs is None else {*scope.refs, *(place.branch for place in private)}
        every = [root for root in roots.of_refs(repository, known) if refs is None or root.ref in refs]
        every += [*(roots.of_stash(repository) if refs is None else ()), *scope.extra]
        every += [root for own in private.values() for root in own]
        sound, broken = roots.peeled(repository, every)
        judge = HoldingMaker(repository, known, sound, scope.base, git, scope.for_drafts)
        found = {replace(root, commit=""): judge.holding(root, self.now) for root in sound}
        for root in broken:
            why = f"its object {root.target[:10]} is missing or damaged"
            found[root] = verdict.unreadable(root.kind, root.name, why, judge.check_command)
        return judge, found

    def _read_inside(self, place: Place, read: Files) -> list[Holding]:
        found = [holding for name in read.repositories for holding in self._read_nested(Path(place.path, name))]
        for git_dir in places.module_dirs(place.git_dir):
            if os.path.realpath(git_dir) not in self._seen:
                self._seen.add(os.path.realpath(git_dir))
                git = ("git", f"--git-dir={git_dir}", f"--work-tree={git_dir}")
                found += self._read_other(Repository(git_dir, None), self._inner, "submodule", git_dir, git)
        return found

    def _read_nested(self, top: Path) -> list[Holding]:
        """Nothing, for a repository that has been read already."""
        git = ("git", "-C", str(top))
        try:
            asked = ("rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir")
            answer = Git(top, {"GIT_CEILING_DIRECTORIES": str(top.parent), "GIT_WORK_TREE": str(top)})
            git_dir, common_dir = (os.path.realpath(answer.out(*asked[:2], option)) for option in asked[2:])
        except GitFailed as error:
            if (top / ".git").is_file() and not (top / ".git").stat().st_size:
                return []  # some tools leave an empty one in their caches, to keep git out
            return [verdict.unreadable("repository", str(top), error.cause, remedies.command((*git, "status")))]
        if git_dir in self._seen:
            return []
        self._seen.add(git_dir)
        kind = "submodule" if "modules" in Path(common_dir).parts and (top / ".git").is_file() else "repository"
        if git_dir == common_dir:
            return self._read_other(Repository(Path(common_dir), top), self._inner, kind, top, git)
        # A worktree of a repository that lives elsewhere: only this checkout is our concern.
        scope = self._inner._replace(wants=lambda place: os.path.realpath(place.git_dir) == git_dir, refs=())
        return self._read_other(Repository(Path(common_dir), None), scope, kind, top, git)

    def _read_other(
        self, repository: Repository, scope: Scope, kind: str, where: Path, git: tuple[str, ...]
    ) -> list[Holding]:
        try:
            found = self._read(repository, scope, kind, git)
        except (GitFailed, OSError) as error:
            return [verdict.unreadable(kind, str(where), str(error), remedies.command((*git, "fsck")))]
        return [replace(holding, within=holding.within or verdict.shown(str(where))) for holding in found]


def repository_of(repo: Repo) -> Repository:
    """In a bare repository `repo.root` may be a linked worktree, which is not the main checkout."""
    pointer = read_small(repo.root / ".git").removeprefix("gitdir: ")
    is_linked = bool(pointer) and os.path.realpath(repo.root / pointer) != os.path.realpath(repo.common_dir)
    return Repository(
        repo.common_dir, None if is_linked or repo.root == repo.common_dir else repo.root, repo.git.reader
    )

"""The pools of checkouts: taking one, giving it back, and keeping them within their bounds."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from towpath.checkouts import moving, store, warm
from towpath.checkouts.checkout import Checkout, Warm
from towpath.checkouts.recipe import Recipe
from towpath.checkouts.store import Lease
from towpath.checkouts.turn import Turn
from towpath.core import pool as policy
from towpath.core.pool import Facts, PoolName
from towpath.git import Repo, commits, decode, site, snapshots, worktrees
from towpath.model import Settings, replace
from towpath.system.files import stat_of
from towpath.unsaved import attic, reclaiming

_SMALL_INDEX = 100_000  # bytes, or about a thousand files
_STRAYS = "pool"  # the name under which they are saved


class Taken(NamedTuple):
    """A checkout of the commit, on a detached HEAD. One that is not warm is new."""

    checkout: Checkout
    lease: Lease
    is_warm: bool


class Pool:
    def __init__(self, repo: Repo, name: PoolName, recipe: Recipe, turn: Turn) -> None:
        self._repo = repo
        self._name = name
        self._recipe = recipe
        self._settings = recipe.settings
        self._turn = turn
        self._most = policy.size(recipe.settings, name)

    def take(self, commit: str, *, prefer: str = "", afresh: bool = False) -> Taken:
        """Waits for a warm one, or for its turn to install."""
        while not (taken := self.take_now(commit, prefer=prefer, afresh=afresh)):
            self._turn.pause()
        return taken

    def take_now(self, commit: str, *, prefer: str = "", afresh: bool = False, only_warm: bool = False) -> Taken | None:
        places = [place._replace(fits=False) if afresh else place for place in self._survey(commit)]
        is_coming = not afresh and store.is_leased(self._repo.checkouts.spare_of(self._name))
        while (choice := policy.choose(places, self._most, self._turn.waited, prefer=prefer, is_coming=is_coming)).name:
            if choice.action == "make":
                break
            if taken := self._take_warm(choice.name, commit):
                return taken
            places = [
                place._replace(fits=False, is_busy=True) if place.name == choice.name else place for place in places
            ]
        may_make = choice.action == "make" and not only_warm and self._turn.may_install()
        return self._make(choice.name, commit) if may_make else None

    @contextmanager
    def spare(self, commit: str, wanted: int) -> Iterator[Checkout | None]:
        """A new checkout to set up ahead of need, if the pool lacks one."""
        while policy.lacks_a_spare(places := self._survey(commit), self._name, self._most, wanted):
            busy = [place._replace(is_busy=place.is_busy or place.fits) for place in places]
            choice = policy.choose(busy, self._most, 0.0)
            if choice.action == "make" and self._turn.may_install():
                if self._turn.waited and self._name == "write":  # the engine asks again if it still wants one
                    break
                notice = store.try_lease(self._repo.checkouts.spare_of(self._name))
                taken = self._make(choice.name, commit)
                try:
                    yield taken.checkout
                finally:
                    give_back(taken)
                    if notice:
                        notice.release()
                return
            self._turn.pause()
        yield None

    def _survey(self, commit: str) -> list[Facts]:
        def facts(path: Path) -> Facts:
            notes, owner = Checkout(self._repo, path, self._settings).notes, store.owner_of_place(path) or ""
            known = Facts(path.name, store.is_leased(path), owner, False, False, store.unchanged_for(path))
            if not (notes and notes.warm):
                return known
            return known._replace(
                is_warm=True,
                fits=warm.fits(notes, self._recipe, commit)
                and may_serve_another(self._settings, self._name, notes.warm),
                checkout_seconds=notes.checkout_seconds,
                setup_seconds=notes.setup_seconds,
                can_be_vacated=bool(owner and self._settings.setup) and moving.may_move(path, notes),
                has_session=notes.has_session,
            )

        return [facts(path) for path in self._repo.checkouts.places(self._name)]

    def _lease(self, name: str) -> Lease | None:
        return store.try_lease(self._repo.checkouts.spare_of(self._name).with_name(name))

    def _take_warm(self, name: str, commit: str) -> Taken | None:
        """What the survey saw is read again under the lock."""
        if (lease := self._lease(name)) is None:
            return None
        checkout, is_taken = Checkout(self._repo, lease.path, self._settings), False
        try:
            if warm.fits(checkout.notes, self._recipe, commit):
                lease.mark_time()
                is_held = store.owner_of_place(lease.path)
                is_taken = moving.move_out(checkout, commit) if is_held else _reset(checkout, commit)
            return Taken(checkout, lease, is_warm=True) if is_taken else None
        finally:
            if not is_taken:
                lease.release()

    def _make(self, spent: str, commit: str) -> Taken:
        lease = self._lease(spent) if spent else None
        if lease and store.owner_of_place(lease.path):
            lease.release()
            lease = None
        lease = lease or self._repo.checkouts.lease_empty(self._name)
        checkout = Checkout(self._repo, lease.path, self._settings)
        try:
            self._turn.enter("setting up" if self._settings.setup else "ready")
            discard(checkout)
            began = time.monotonic()
            worktrees.add(self._repo, lease.path, commit)
            checkout.furnish("")
            assert checkout.notes is not None
            checkout.record(replace(checkout.notes, checkout_seconds=time.monotonic() - began))
        except BaseException:
            lease.release()
            raise
        return Taken(checkout, lease, is_warm=False)


def may_serve_another(settings: Settings, pool: PoolName, record: Warm) -> bool:
    """A service keeps what its last user did to it. `setup_inputs` is the person's word that checks can share one."""
    return not record.has_services or pool == "probe" or (pool == "check" and bool(settings.setup_inputs))


def _reset(checkout: Checkout, commit: str) -> bool:
    found = warm.compare(checkout)
    if found:
        _save_strays(checkout, found)
    if found and warm.reset(checkout, found, commit):
        return True
    _discard(checkout)
    return False


def _save_strays(checkout: Checkout, found: warm.Comparison) -> None:
    """A person may go on writing where a ticket used to be. What checks and reviewers leave is of no worth."""
    git_dir, top = worktrees.git_dir_of(checkout.path), f"{checkout.path}/"
    if not store.is_for_writers(checkout.path) or git_dir is None:
        return
    times = (stat_of(git_dir / name) for name in ("HEAD", "reftable/tables.list", "index"))
    if found.edited or any(each and each.st_mtime > checkout.noted_at() for each in times):
        contents = snapshots.read_contents(checkout.git, None, checkout.leave_out())
        commits.archive(checkout.git, _STRAYS, snapshots.commit_for(checkout.git, contents, None))
    files = (decode(path) for path, stamp in found.strays.items() if stamp[1:] != (0, 0, 0))
    names = [path.removeprefix(top) for path in files if path.startswith(top)]
    if precious := {name: top + name for name in names if not reclaiming.is_in_a_cache(name)}:
        attic.store(checkout.repo, _STRAYS, precious)


def discard(checkout: Checkout) -> None:
    """For a place that no ticket has."""
    if store.is_for_writers(checkout.path) and (found := warm.compare(checkout)):
        _save_strays(checkout, found)
    _discard(checkout)


def _discard(checkout: Checkout) -> None:
    checkout.tear_down()
    if checkout.path.exists():
        worktrees.drop(checkout.repo, checkout.path)
    checkout.forget()


def give_back(taken: Taken) -> None:
    checkout, notes = taken.checkout, taken.checkout.notes
    try:
        if not (notes and notes.warm and may_serve_another(checkout.settings, pool_of(checkout.path), notes.warm)):
            _discard(checkout)
    finally:
        taken.lease.mark_time()
        taken.lease.release()


def pool_of(place: Path) -> PoolName:
    names: dict[str, PoolName] = {"write": "write", "check": "check", "review": "review"}
    return names.get(place.name.rpartition("-")[0], "probe")


def has_room(repo: Repo, settings: Settings, place: Path) -> bool:
    others = (Checkout(repo, path, settings).notes for path in repo.checkouts.places("write") if path != place)
    return sum(bool(notes and notes.warm) for notes in others) < policy.size(settings, "write")


def worth_keeping(repo: Repo, settings: Settings) -> set[Path]:
    """The places that stay from one run to the next: in each pool the latest, as many as its bound allows."""
    kept: dict[PoolName, list[Path]] = {}
    for path in sorted(repo.checkouts.places(), key=store.unchanged_for):
        notes, name = Checkout(repo, path, settings).notes, pool_of(path)
        if not (notes and notes.warm) or notes.warm.has_services or store.owner_of_place(path):
            continue
        index = stat_of(f"{worktrees.git_dir_of(path)}/index")
        is_costly = index is not None and (index.st_size > _SMALL_INDEX or bool(settings.setup and name != "review"))
        is_fresh = time.time() - notes.warm.since < settings.pool.max_age
        if is_costly and is_fresh and len(kept.setdefault(name, [])) < policy.size(settings, name):
            kept[name].append(path)
    return {path for paths in kept.values() for path in paths}


def trim(repo: Repo, settings: Settings, among: set[Path] | None = None) -> None:
    """Between runs nothing that `setup` started goes on running, and nothing is left in the temporary folder.

    With `among`, no other place is kept.
    """
    keep = {place for place in worth_keeping(repo, settings) if among is None or place in among}
    earlier = [entry.worktree for entry in site.entries(repo.common_dir) if entry.home != repo.home]
    places = [*repo.checkouts.places(), *filter(Path.exists, earlier)]  # the state folder may have changed
    for lease in filter(None, map(store.try_lease, filter(repo.checkouts.is_scratch, places))):
        checkout = Checkout(repo, lease.path, settings)
        try:
            if repo.checkouts.is_scratch(lease.path):
                checkout.free_tmp() if lease.path in keep else discard(checkout)
        finally:
            lease.release()

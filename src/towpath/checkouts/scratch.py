"""Checkouts of one exact commit, for reviewers, checks and hooks."""

from collections.abc import Iterator
from contextlib import contextmanager

from towpath.checkouts import pool
from towpath.checkouts.checkout import Checkout
from towpath.checkouts.recipe import Recipe
from towpath.checkouts.turn import Turn
from towpath.core.pool import pool_for
from towpath.git import Repo, commits, diffs
from towpath.git.runner import nul_joined
from towpath.model import Spec, globs


@contextmanager
def borrowed(repo: Repo, spec: Spec, recipe: Recipe, turn: Turn) -> Iterator[pool.Taken]:
    taken = pool.Pool(repo, pool_for(spec.role), recipe, turn).take(spec.commit, afresh=spec.afresh)
    try:
        taken.checkout.furnish(spec.ticket)
        _restore_protected(taken.checkout, spec)
        for name in spec.own_files:
            taken.checkout.borrow(name)
        yield taken
    finally:
        pool.give_back(taken)


def _restore_protected(checkout: Checkout, spec: Spec) -> None:
    if not spec.protected_paths:
        return
    git = checkout.git
    changes = diffs.changes(git, spec.base, spec.commit)
    altered = [change for change in changes if globs.covers(spec.protected_paths, change.path)]
    for change in altered:
        if change.new_mode not in (diffs.ABSENT, "160000"):
            (checkout.path / change.path).unlink()
    commits.set_entries(git, [change.undone for change in altered])
    if restored := [change.path for change in altered if change.old_mode != diffs.ABSENT]:
        git.run("checkout-index", "-f", "-z", "--stdin", stdin=nul_joined(restored))

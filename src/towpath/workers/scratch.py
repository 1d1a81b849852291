"""Throwaway checkouts of one exact commit, for reviewers, checks and hooks."""

import itertools
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from towpath.git import commits, diffs, worktrees
from towpath.git.repo import Repo
from towpath.git.runner import GitFailed, nul_joined
from towpath.model.attempt import Spec
from towpath.model.problem import Problem
from towpath.model.settings import Settings
from towpath.rules import globs
from towpath.system import locks
from towpath.workers.checkout import Checkout


def _folder(repo: Repo) -> Path:
    return repo.home / "scratch"


def _lock_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.lock")


@contextmanager
def borrowed(repo: Repo, spec: Spec) -> Iterator[Checkout]:
    """An agent's checkout is always new. A check's is reused where that cannot leave a stale `setup`."""
    settings = spec.settings
    _folder(repo).mkdir(parents=True, exist_ok=True)
    names = (
        [spec.key]
        if spec.agent
        else (f"{'probe' if spec.role == 'probe' else 'check'}-{number}" for number in itertools.count(1))
    )
    for name in names:
        path = _folder(repo) / name
        if (lock := locks.acquire(_lock_of(path), wait=bool(spec.agent))) is not None:
            break
    assert lock is not None
    checkout = Checkout(repo, path, settings)
    is_exact = bool(settings.setup_inputs) or not (settings.setup or settings.teardown)
    reusable = not spec.agent and (is_exact or spec.role == "probe")
    try:
        if not (reusable and checkout.notes and _reset(checkout, spec.commit)):
            discard(checkout)
            worktrees.add(repo, path, spec.commit)
        checkout.furnish(spec.ticket)
        _restore_judges(checkout, spec)
        for name in spec.own_files:
            if not (path / name).parent.resolve().is_relative_to(path.resolve()):
                raise Problem(f"The work has made a link of the folder that holds {name}.")
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).unlink(missing_ok=True)
            shutil.copy2(repo.root / name, path / name)
        yield checkout
    finally:
        if not reusable:
            discard(checkout)
        if spec.agent:
            _lock_of(path).unlink()
        os.close(lock)


def _reset(checkout: Checkout, commit: str) -> bool:
    assert checkout.notes is not None
    if not worktrees.git_dir_of(checkout.path):
        return False
    kept = [word for path in checkout.notes.left for word in ("-e", "/" + re.sub(r"([\\*?\[ ])", r"\\\1", path))]
    try:
        checkout.git.run("checkout", "-q", "--force", "--detach", commit)
        checkout.git.run("clean", "-qffdx", *kept)
    except GitFailed:
        return False
    if checkout.notes.altered:
        checkout.forget_setup()
    return True


def _restore_judges(checkout: Checkout, spec: Spec) -> None:
    if not spec.judges:
        return
    git = checkout.git
    altered = [
        change for change in diffs.changes(git, spec.base, spec.commit) if globs.covers(spec.judges, change.path)
    ]
    for change in altered:
        if change.new_mode not in (diffs.ABSENT, "160000"):
            (checkout.path / change.path).unlink()
    commits.set_entries(git, [(change.old_mode, change.old, change.path) for change in altered])
    if restored := [change.path for change in altered if change.old_mode != diffs.ABSENT]:
        git.run("checkout-index", "-f", "-z", "--stdin", stdin=nul_joined(restored))


def discard(checkout: Checkout) -> None:
    checkout.tear_down()
    if checkout.path.exists():
        worktrees.drop(checkout.repo, checkout.path)
    checkout.forget()


def discard_idle(repo: Repo, settings: Settings) -> None:
    for path in list(_folder(repo).glob("[!.]*")):
        if (lock := locks.acquire(_lock_of(path), wait=False)) is not None:
            discard(Checkout(repo, path, settings))
            os.close(lock)

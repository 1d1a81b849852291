"""Throwaway checkouts of one exact commit, for reviewers, checks and hooks."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from towpath.checkouts.checkout import Checkout
from towpath.git import GitFailed, Repo, commits, decode, diffs, encode, submodules, unfinished, worktrees
from towpath.git.runner import nul_joined
from towpath.model import Record, Settings, Spec, globs
from towpath.system.files import stat_of, write_atomically

Stamp = tuple[int, int, int]  # a file's mode, size and time; a folder has only its mode
_FILE = "TOWPATH_AFTER_SETUP"


def is_reusable(spec: Spec) -> bool:
    """Without `setup_inputs`, nothing says when what `setup` made is out of date."""
    settings = spec.settings
    is_exact = bool(settings.setup_inputs) or not (settings.setup or settings.teardown)
    return not spec.agent and (is_exact or spec.role == "probe")


@contextmanager
def borrowed(repo: Repo, spec: Spec) -> Iterator[Checkout]:
    """An agent's checkout is always new. A check's is reused where it can be made just like a new one."""
    lease = repo.checkouts.lease(spec.key if spec.agent else "probe" if spec.role == "probe" else "check")
    path = lease.path
    checkout = Checkout(repo, path, spec.settings)
    reusable = is_reusable(spec)
    try:
        if spec.afresh or not (reusable and _reset(checkout, spec.commit)):
            discard(checkout)
            worktrees.add(repo, path, spec.commit)
        checkout.furnish(spec.ticket)
        _restore_protected(checkout, spec)
        for name in spec.own_files:
            checkout.borrow(name)
        yield checkout
    finally:
        if not reusable:
            discard(checkout)
        repo.checkouts.release(lease, for_good=bool(spec.agent))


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


def discard(checkout: Checkout) -> None:
    checkout.tear_down()
    if checkout.path.exists():
        worktrees.drop(checkout.repo, checkout.path)
    checkout.forget()


def discard_idle(repo: Repo, settings: Settings) -> None:
    for lease in repo.checkouts.lease_idle():
        discard(Checkout(repo, lease.path, settings))
        repo.checkouts.release(lease)


class AfterSetup(Record, frozen=True):
    """All that the commit does not hold: what `copy` and `setup` made, in the checkout and its temporary folder."""

    recipe: str
    stamps: dict[bytes, Stamp]


def _stamp(path: str) -> Stamp | None:
    if (found := stat_of(path)) is None:
        return None
    return (found.st_mode, 0, 0) if stat.S_ISDIR(found.st_mode) else (found.st_mode, found.st_size, found.st_mtime_ns)


def _inside(folder: str) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        yield from (os.path.join(parent, name) for name in (*folders, *files))


def _outside_commit(checkout: Checkout) -> list[str] | None:
    """Parents first. None if the index tells git not to look at some file."""
    assert checkout.notes is not None
    found = list(_inside(checkout.notes.tmp))
    for entry in checkout.git.fields("ls-files", "-z", "-v", "--stage", "--others", "--directory"):
        if entry[0] == "?":
            found.append(path := f"{checkout.path}/{entry[2:].rstrip('/')}")
            found += () if os.path.islink(path) else _inside(path)
        elif entry[0] != "H":
            return None
        elif entry.startswith(submodules.GITLINK, 2):
            found += _inside(str(checkout.path / entry.partition("\t")[2]))
    return found


def _recipe(checkout: Checkout) -> str:
    copied = [(name, _stamp(str(source.resolve()))) for name, source in checkout.copy_sources()]
    return repr((checkout.recipe(), copied))


def remember(checkout: Checkout) -> None:
    """To be called between `setup` and the checkout's first use."""
    git_dir, settings = worktrees.git_dir_of(checkout.path), checkout.settings
    if git_dir is None or (git_dir / _FILE).exists() or (checkout.notes and checkout.notes.altered):
        return
    paths = _outside_commit(checkout) if settings.setup or settings.copy else []
    if paths is not None:
        stamps = {encode(path): stamp for path in paths if (stamp := _stamp(path))}
        write_atomically(git_dir / _FILE, msgspec.msgpack.encode(AfterSetup(_recipe(checkout), stamps)))


def _reset(checkout: Checkout, commit: str) -> bool:
    """Make it what a new one would be after `setup`. False if that has other inputs, or what it left was changed."""
    git_dir = worktrees.git_dir_of(checkout.path)
    if git_dir is None or checkout.notes is None or unfinished.operation(git_dir):
        return False
    with suppress(GitFailed, OSError, msgspec.DecodeError):
        after = msgspec.msgpack.decode((git_dir / _FILE).read_bytes(), type=AfterSetup)
        # Git does not write a file again when only its line endings or its filter change.
        checkout.git.run("diff-index", "--cached", "--quiet", commit, "--", "*.gitattributes")
        checkout.git.run("checkout", "-q", "--force", "--detach", commit)
        paths = _outside_commit(checkout)
        if paths is not None and not (git_dir / "info/sparse-checkout").exists():
            for path in (Path(path) for path in paths if encode(path) not in after.stamps):
                if path.is_dir() and not path.is_symlink():
                    worktrees.delete_folder(path)
                else:
                    path.unlink(missing_ok=True)
            is_intact = all(_stamp(decode(path)) == stamp for path, stamp in after.stamps.items())
            return is_intact and after.recipe == _recipe(checkout)
    return False

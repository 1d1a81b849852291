"""Notices that the repository or the state folder was moved or copied, before any command acts on old paths.

A moved clone keeps its identity, and its worktrees are linked to it again. A copy becomes a clone of its own, and
forgets every worktree and attempt of the original.
"""

import os
import shutil
import time
from contextlib import closing, suppress
from pathlib import Path

from towpath.attempts.folder import AttemptFolder
from towpath.core.events import Relocated
from towpath.core.step import step
from towpath.git import Repo, site
from towpath.git.site import CloneRecord
from towpath.model import Settings
from towpath.store import damage
from towpath.store.store import Store
from towpath.system import locks


def settle(repo: Repo) -> None:
    """Every step may be done twice, and the record is written last, so the next command finishes what a crash cut."""
    last = site.read(repo.common_dir)
    if last and last.path == repo.common_dir and site.owner_of(last.home_path) == repo.common_dir:
        return
    if not (last or repo.has_identity or site.inferred(repo.common_dir)):
        return
    try:
        with repo.locked("site"):
            _settle(repo)
    except OSError:
        if os.access(repo.common_dir, os.W_OK):  # a repository that cannot be written to can still be read
            raise


def _settle(repo: Repo) -> None:
    here = repo.common_dir
    last = site.read(here) or site.inferred(here) or repo.site
    home = repo.home_named(last.home_path.name)
    is_home_moved = home.exists() and not last.home_path.exists()
    now = CloneRecord.here(here, home if is_home_moved else last.home_path)
    owner = site.owner_of(now.home_path)
    others = [path for path in (owner, last.path) if path and path != here and _is_clone(path, last)]
    if any(map(here.samefile, others)):  # one folder under two names
        repo.site = now
        return
    if (owner != here and (others or _was_left_behind(here, last))) or _is_from_elsewhere(last, now):
        now = CloneRecord.here(here, repo.new_home(os.urandom(4).hex()))
        _disown(repo)
    elif last.path != here and locks.is_held(repo.state_dir / "engine.lock"):
        repo.site = last  # the engine knows it by the other name
        return
    else:
        _link_worktrees(repo, last, now)
        if is_home_moved:
            _tell_core(repo, Relocated(str(last.home_path), str(home)))
    if now.home_path.exists() or last.path != here:
        site.claim(now.home_path, here)
    if now != site.read(here):
        site.write(here, now)
    repo.site = now
    repo.mark()


def _is_clone(common_dir: Path, last: CloneRecord) -> bool:
    found = site.read(common_dir) or site.inferred(common_dir)
    if found:
        return found.identity == last.identity
    return any(entry.home.name == last.home_path.name for entry in site.entries(common_dir))


def _was_left_behind(here: Path, last: CloneRecord) -> bool:
    """The original of a copy may have been renamed since, and then it is most likely beside where it was."""
    if not last.inode or last.path == here or site.inode_of(here) == last.inode:
        return False
    beside = last.path.parent.parent.glob("*/.git") if last.path.name == ".git" else last.path.parent.glob("*")
    return any(site.inode_of(path) == last.inode and _is_clone(path, last) for path in beside)


def _is_from_elsewhere(last: CloneRecord, now: CloneRecord) -> bool:
    """Copied to another machine, where the original cannot be seen and may well live on."""
    return last.host not in ("", now.host) and last.inode != now.inode and not now.home_path.exists()


def _disown(repo: Repo) -> None:
    from towpath.git.worktrees import delete_folder

    for path in (*repo.state_dir.glob("*"), *repo.state_dir.glob("attempts/*/*")):
        if not path.is_symlink() and not path.is_dir() and path.stat().st_nlink > 1:
            _unshare(path)
    _tell_core(repo, Relocated(is_copy=True))
    for key in damage.attempt_keys(repo.state_dir):
        if (folder := AttemptFolder(repo.state_dir, key)).result() is None:
            _clear(folder)
    for name in ("removing", "guard"):  # what the original was in the middle of
        delete_folder(repo.state_dir / name)
    for entry in site.entries(repo.common_dir):  # kept, since one may hold a submodule's commits
        aside = repo.state_dir / "copied-worktrees" / f"{entry.git_dir.name}-{time.time_ns()}"
        aside.parent.mkdir(exist_ok=True)
        entry.git_dir.rename(aside)


def _unshare(path: Path) -> None:
    """`cp -l` leaves both repositories with one database and one set of locks."""
    if path.is_file() and not path.name.endswith("-shm"):
        Path(shutil.copy2(path, path.with_name(f".{path.name}.own"))).replace(path)
    else:
        path.unlink()


def _tell_core(repo: Repo, event: Relocated) -> None:
    """The stored attempts hold the old paths, so each is made again. A damaged database is for `recover` to mend."""
    with suppress(damage.Damaged), closing(Store(repo.state_dir, create=False)) as store:
        if store.is_on_disk:
            for key in store.change(lambda state: step(state, Settings(), [event], time.time())).state.jobs:
                folder = AttemptFolder(repo.state_dir, key)
                if event.is_copy or not (folder.is_live() or folder.is_on_a_worker()):
                    _clear(folder)


def _clear(folder: AttemptFolder) -> None:
    for path in folder.path.glob("*"):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        elif path != folder.log:
            path.unlink()


def _link_worktrees(repo: Repo, last: CloneRecord, now: CloneRecord) -> None:
    """Not by `git worktree repair`, which trusts a new clone at the old path and also takes other people's."""
    from towpath.checkouts.checkout import Checkout
    from towpath.git.runner import Git, encode
    from towpath.system.files import write_atomically
    from towpath.unsaved.places import module_dirs

    for entry in site.entries(repo.common_dir):
        was = entry.worktree
        path = was if was.exists() else now.home_path / was.relative_to(entry.home)
        old_git_dir = site.leads_to(path)
        if entry.home.name != last.home_path.name or not old_git_dir or old_git_dir.name != entry.git_dir.name:
            continue
        if (path, old_git_dir) == (was, entry.git_dir):
            continue
        modules = list(module_dirs(entry.git_dir))
        while modules:  # a submodule and its git folder name each other by relative paths
            modules += module_dirs(module := modules.pop())
            config = ("config", "--file", str(module / "config"), "core.worktree")
            named = Git(repo.common_dir).maybe(*config) or ""
            folder = Path(os.path.normpath(old_git_dir / module.relative_to(entry.git_dir) / named))
            if folder.is_relative_to(was) and ((folder := path / folder.relative_to(was)) / ".git").is_file():
                write_atomically(folder / ".git", encode(f"gitdir: {module}\n"))
                Git(repo.common_dir).run(*config, str(folder))
        if path != was:
            Checkout(repo, path, Settings()).forget_setup()  # what it installed may hold the old path
        write_atomically(entry.git_dir / "gitdir", encode(f"{path}/.git\n"))
        write_atomically(path / ".git", encode(f"gitdir: {entry.git_dir}\n"))

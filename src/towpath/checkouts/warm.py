"""Keeps a record of a checkout just after `setup`, and later makes it so again or finds that it cannot.

The record has a stamp for all that the commit does not hold: what `copy` and `setup` made, in the checkout and in its
temporary folder. Whatever else is there later is a stray. If a stamp has changed, the checkout is not used again.
"""

import os
import re
import stat
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from towpath.checkouts import environment, local_packages
from towpath.checkouts.checkout import Checkout, CheckoutRecord, Warm
from towpath.checkouts.recipe import Recipe
from towpath.checkouts.store import beside
from towpath.git import GitFailed, decode, encode, submodules, unfinished, worktrees
from towpath.model import Record, replace, storable
from towpath.system import processes
from towpath.system.files import names_in, read_record, read_small, write_atomically

Stamp = tuple[int, int, int, int]  # a file's mode, size and times; a folder has only its mode
_NOT_PLAINLY_TRACKED = re.compile(rb"\0([^H\0]) ([^\0]*)")
_PLAINLY_TRACKED = re.compile(rb"\0H ([^\0]*)")
_NEEDED = re.compile(r"sharedindex\..*|modules|locked|lfs")
_HISTORY = re.compile(r"[A-Z_]+_(?:HEAD|MSG|EDITMSG|MODE|RR|LOG)|AUTO_MERGE|TOWPATH_\w+|logs|refs|.*\.log")
_OWN_SETTINGS = ("config.worktree", "info/sparse-checkout")


class AfterSetup(Record, frozen=True):
    notes: CheckoutRecord
    stamps: dict[bytes, Stamp]  # parents first
    altered: dict[bytes, bytes | None]  # tracked files as `setup` left them
    git_settings: bytes
    git_files: list[str]
    modes: dict[bytes, int]


class Contents(NamedTuple):
    outside: dict[bytes, Stamp]  # of the commit, by absolute path, parents first
    edited: list[str]
    hides_files: bool  # the index tells git not to look at some
    modes: dict[bytes, int]  # of the tracked files and folders whose mode git would not have given them


class Comparison(NamedTuple):
    after: AfterSetup
    strays: dict[bytes, Stamp]
    edited: list[str]  # tracked files, other than as `setup` left them
    is_intact: bool


def stamp_of(path: bytes) -> Stamp | None:
    """Another checkout's install may add a link to a file, which changes its time of change and nothing else."""
    try:
        found = os.lstat(path)
    except OSError:
        return None
    if stat.S_ISDIR(found.st_mode):
        return found.st_mode, 0, 0, 0
    return found.st_mode, found.st_size, found.st_mtime_ns, found.st_ctime_ns if found.st_nlink == 1 else 0


def _stamps(tops: Iterable[bytes]) -> dict[bytes, Stamp]:
    found, todo = {}, list(tops)
    while todo:
        if stamp := stamp_of(path := todo.pop()):
            found[path] = stamp
            todo += [path + b"/" + name for name in os.listdir(path)] if stat.S_ISDIR(stamp[0]) else ()
    return found


def read(checkout: Checkout, *, with_edits: bool = True) -> Contents:
    """Looking for edits takes most of the time, in a large repository."""
    assert checkout.notes is not None
    top, asked = bytes(checkout.path), ["ls-files", "-z", "-v", "--cached", "--others", "--directory"]
    asked += ["--modified"] * with_edits
    listing = b"\0" + checkout.git.run(*asked).stdout
    entries = _NOT_PLAINLY_TRACKED.findall(listing)
    folders = (Path(checkout.notes.tmp), *(checkout.path / path for path in submodules.pins(checkout.git)))
    tops = [top + b"/" + path.rstrip(b"/") for tag, path in entries if tag == b"?"]
    tops += [bytes(folder / name) for folder in folders for name in names_in(folder)]
    edited = [decode(path) for tag, path in entries if tag == b"C"]
    modes = _odd_modes(top, _PLAINLY_TRACKED.findall(listing)) if with_edits else {}
    return Contents(_stamps(tops), edited, any(tag not in b"?C" for tag, _ in entries), modes)


def _odd_modes(top: bytes, files: list[bytes]) -> dict[bytes, int]:
    """Git sees no change of mode but the executable bit. The `.git` file shows what a new file gets."""
    plain = os.lstat(top + b"/.git").st_mode & 0o666
    folders = {path.rpartition(b"/")[0] for path in files}
    folders |= {folder[: each.start()] for folder in folders for each in re.finditer(b"/", folder)}
    odd, root = {}, os.open(top, os.O_RDONLY)
    for path in (*files, *(folders - {b""})):
        try:
            mode = os.lstat(path, dir_fd=root).st_mode
        except OSError:
            continue
        if (mode & 0o666 != plain or (stat.S_ISDIR(mode) and not mode & stat.S_IXUSR)) and not stat.S_ISLNK(mode):
            odd[path] = mode
    os.close(root)
    return odd


def is_untouched(checkout: Checkout) -> bool:
    """Whether it is still as a new one is, so that all which `setup` leaves there is its own doing."""
    notes = checkout.notes
    if notes is None or notes.warm or notes.setup or notes.before_setup is not None:
        return False
    found = read(checkout)
    return not (found.outside or found.hides_files or set(map(storable, found.edited)) - notes.altered.keys())


def _git_settings(checkout: Checkout) -> bytes:
    git_dir = worktrees.git_dir_of(checkout.path)
    return encode("\0".join(read_small(f"{git_dir}/{name}") for name in _OWN_SETTINGS))


def remember(checkout: Checkout, recipe: Recipe, borrowed: Iterable[str] = ()) -> None:
    """To be called between `setup` and the checkout's first use. `borrowed` files are brought again for each."""
    settings, notes = checkout.settings, checkout.notes
    assert notes is not None
    found = read(checkout) if settings.setup or settings.copy else Contents({}, [], False, {})
    own = {bytes(checkout.path / name) for name in borrowed}
    files = [checkout.path / name for name in found.edited if storable(name) in notes.altered]
    if found.hides_files or any(file.is_dir() or file.is_symlink() for file in files):
        return
    has_daemons = bool(settings.setup and processes.marked(environment.CHECKOUT_MARKER, str(checkout.path)))
    uses_tmp = bool(names_in(notes.tmp))
    installed = local_packages.copied(checkout.path, notes.left)
    warm = Warm(recipe.copies, time.time(), has_daemons or bool(settings.teardown), uses_tmp, installed)
    stamps = {path: stamp for path, stamp in found.outside.items() if path not in own}
    altered = {bytes(file): file.read_bytes() if file.exists() else None for file in files}
    git_files = names_in(git_dir) if (git_dir := worktrees.git_dir_of(checkout.path)) else []
    save(
        checkout,
        AfterSetup(replace(notes, warm=warm), stamps, altered, _git_settings(checkout), git_files, found.modes),
    )


def save(checkout: Checkout, after: AfterSetup) -> None:
    write_atomically(beside(checkout.path, "warm"), msgspec.msgpack.encode(after))
    checkout.record(after.notes)


def fits(notes: CheckoutRecord | None, recipe: Recipe, commit: str) -> bool:
    """Whether `setup` would make the same for this commit."""
    if notes is None or notes.warm is None or (notes.setup, notes.warm.copies) != (recipe.id, recipe.copies):
        return False
    if not 0 <= time.time() - notes.warm.since < recipe.settings.pool.max_age:
        return False
    if recipe.builds_from_sources(notes.left):
        return recipe.differences(notes.setup_tree, commit) == []
    return recipe.has_same_inputs(notes.setup_tree, commit, (*notes.altered, *notes.warm.installed))


def compare(checkout: Checkout, *, with_edits: bool = True) -> Comparison | None:
    """None if there is no record, or git cannot read the checkout."""
    git_dir = worktrees.git_dir_of(checkout.path)
    after = read_record(beside(checkout.path, "warm"), AfterSetup, binary=True)
    if not (git_dir and after and checkout.notes and checkout.notes.warm):
        return None
    try:
        found = read(checkout, with_edits=with_edits)
    except (GitFailed, OSError):
        return None
    changed = {path for path, stamp in after.stamps.items() if (found.outside.get(path) or stamp_of(path)) != stamp}
    strays = {path: stamp for path, stamp in found.outside.items() if path not in after.stamps or path in changed}
    is_intact = all(path.endswith(b".pyc") for path in changed) and _git_settings(checkout) == after.git_settings
    is_intact &= not with_edits or found.modes == after.modes
    edited = [name for name in found.edited if not _is_as_set_up(checkout.path / name, after)]
    return Comparison(after, strays, edited, is_intact and not (found.hides_files or unfinished.operation(git_dir)))


def _is_as_set_up(file: Path, after: AfterSetup) -> bool:
    return bytes(file) in after.altered and after.altered[bytes(file)] == (
        file.read_bytes() if file.is_file() else None
    )


def delete(strays: dict[bytes, Stamp]) -> None:
    """Only what is still as it was read, so that nothing goes which was written since."""
    for path, stamp in strays.items():
        if stat.S_ISDIR(stamp[0]) and not stamp[0] & stat.S_IWUSR:
            os.chmod(path, 0o700)
    for path, stamp in reversed(strays.items()):
        with suppress(OSError):
            if stat.S_ISDIR(stamp[0]):
                os.rmdir(path)
            elif (stamp_of(path) or ())[:3] == stamp[:3]:
                os.unlink(path)


def reset(checkout: Checkout, found: Comparison, commit: str) -> bool:
    """Make it what a new checkout of the commit would be after `setup`. False if that cannot be done."""
    git, git_dir, after = checkout.git, worktrees.git_dir_of(checkout.path), found.after
    if git_dir is None or not found.is_intact:
        return False
    with suppress(GitFailed, OSError):
        moved = git.fields("diff-index", "--cached", "--name-only", "-z", "--no-renames", commit, "--")
        # Git does not write a file again when only its line endings or its filter change.
        if any(path.endswith(".gitattributes") or bytes(checkout.path / path) in after.stamps for path in moved):
            return False
        delete(found.strays)
        if any(map(os.path.lexists, found.strays)):
            return False
        # A merge touches only the files that differ, where a reset looks at every one.
        if found.edited or git.run("read-tree", "-m", "-u", commit, check=False).returncode:
            git.run("read-tree", "--reset", "-u", commit)
        git.run("update-ref", "--no-deref", "HEAD", commit)
        put_back_altered(after)
        _forget_history(checkout, git_dir, after.git_files)
        checkout.record(after.notes)
        return True
    return False


def put_back_altered(after: AfterSetup) -> None:
    for path, data in after.altered.items():
        file = Path(decode(path))
        file.unlink(missing_ok=True) if data is None else file.write_bytes(data)


def restamped(after: AfterSetup) -> AfterSetup:
    """Renaming a file changes its time of change."""
    return replace(after, stamps={path: stamp for path in after.stamps if (stamp := stamp_of(path))})


def _forget_history(checkout: Checkout, git_dir: Path, kept: list[str]) -> None:
    """The last user's reflog and own refs would read as the next one's."""
    gone = {name for name in names_in(git_dir) if name not in kept and not _NEEDED.fullmatch(name)}
    if (git_dir / "reftable").is_dir():
        own = checkout.git.out("for-each-ref", "--format=delete %(refname)", "refs/worktree", "refs/bisect")
        checkout.git.run("update-ref", "--stdin", stdin=encode(f"{own}\ndelete ORIG_HEAD\n".lstrip()))
        checkout.git.run("reflog", "expire", "--expire=all", "HEAD", check=False)
    else:
        gone |= set(filter(_HISTORY.fullmatch, names_in(git_dir)))
    for path in (git_dir / name for name in gone):
        worktrees.delete_folder(path) if path.is_dir() else path.unlink()

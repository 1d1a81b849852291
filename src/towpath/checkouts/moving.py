"""Moves a ticket's worktree out of the pool and back in. The environment stays at the path for which it was made.

The folder is renamed whole, with its draft, its ignored files and git's state, so a move can lose none of them. One
that is cut short leaves the ticket its worktree, and at worst costs the pool an environment.
"""

import os
import stat
from functools import cache
from pathlib import Path

from towpath.checkouts import store, warm
from towpath.checkouts.checkout import Checkout, CheckoutRecord
from towpath.git import worktrees
from towpath.model import replace
from towpath.unsaved import in_use, reclaiming


def may_move(path: Path, notes: CheckoutRecord | None) -> bool:
    """A daemon would stay behind in the old folder, and a submodule names its folder in git's settings."""
    return bool(notes and notes.warm and not notes.warm.has_services) and not (path / ".gitmodules").exists()


def move_out(checkout: Checkout, commit: str) -> bool:
    """Leaves a warm checkout of `commit` in the place. False if the ticket cannot leave, or the place was spoiled."""
    repo, place, notes = checkout.repo, checkout.path, checkout.notes
    if notes is None or in_use.of(str(place)):
        return False
    found = warm.compare(checkout, with_edits=False)
    if not (found and found.is_intact) or any(path.endswith(b"/.git") for path in found.strays):
        checkout.record(replace(notes, warm=None))
        return False
    made = {bytes(place / name) for name in notes.left if _is_cache(place / name)}
    warm.delete({path: s for path, s in found.strays.items() if _is_in(path, (*made, os.fsencode(notes.tmp)))})

    own = Checkout(repo, store.address_of(place), checkout.settings)
    own.record(replace(notes, port=0, tmp="", setup="", warm=None, has_session=False, was_moved=True))
    checkout.record(replace(notes, warm=None))
    worktrees.note_path(place, own.path)  # the link leads there already
    store.unlink(place)
    place.rename(own.path)
    store.unassign(place)

    worktrees.add(repo, place, commit)
    if not _take_along(found, own.path, place, place):
        return False
    warm.put_back_altered(found.after)
    warm.save(checkout, warm.restamped(found.after))
    return True


def move_in(own: Checkout, spare: Checkout) -> bool:
    """The ticket's worktree takes the place of a warm checkout. False if it stays where it is."""
    place, found = spare.path, warm.compare(spare, with_edits=False)
    if not (own.notes and spare.notes and found and found.is_intact and may_move(place, spare.notes)):
        return False
    notes, theirs = own.notes, spare.notes
    own.record(notes := replace(notes, left=tuple(sorted({*notes.left, *theirs.left})), was_moved=False))
    spare.record(replace(theirs, warm=None))
    is_whole = _take_along(found, place, own.path, place)
    worktrees.drop(own.repo, place)
    own.free_ports_and_tmp()

    after = found.after
    arrived = replace(theirs, ticket=notes.ticket, left=notes.left, altered=notes.altered, unaltered=notes.unaltered)
    spare.record(replace(arrived, warm=None, setup=theirs.setup if is_whole else ""))
    store.assign(place, own.path.name)
    own.path.rename(place)
    store.link(place)
    worktrees.note_path(place, place)
    own.forget()
    if is_whole:
        warm.save(spare, warm.restamped(after))
        spare.record(arrived)
    return True


def _is_cache(folder: Path) -> bool:
    return folder.is_dir() and reclaiming.is_cache(folder.name, os.listdir(folder))


def _is_in(path: bytes, folders: tuple[bytes, ...]) -> bool:
    return path.startswith(tuple(folder + b"/" for folder in folders))


def _take_along(found: warm.Comparison, source: Path, target: Path, place: Path) -> bool:
    """Move what `setup` made from one worktree to another, and nothing else. Returns whether all of it went."""
    top = bytes(place)
    made = {path[len(top) :]: stamp for path, stamp in found.after.stamps.items() if path.startswith(top + b"/")}
    made = {name: stamp for name, stamp in made.items() if top + name not in found.strays}

    @cache
    def is_all_made(name: bytes) -> bool:
        inside = os.listdir(bytes(source) + name) if name in made and stat.S_ISDIR(made[name][0]) else ()
        return name in made and all(is_all_made(name + b"/" + each) for each in inside)

    is_whole, gone = True, set()
    for name, (mode, *_) in made.items():
        old, new = bytes(source) + name, bytes(target) + name
        if os.path.dirname(name) in gone:
            gone.add(name)
        elif stat.S_ISDIR(mode) and (os.path.isdir(new) or not is_all_made(name)):
            os.makedirs(new, stat.S_IMODE(mode), exist_ok=True)
        elif os.path.lexists(new) or not os.path.lexists(old):
            is_whole &= name.endswith(b".pyc")
        else:
            os.makedirs(os.path.dirname(new), exist_ok=True)
            os.rename(old, new)
            gone.add(name)
    return is_whole

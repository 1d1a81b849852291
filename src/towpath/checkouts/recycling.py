"""Gives a closed ticket's place back to the pool, in place of deleting it."""

from towpath.checkouts import pool, store, warm
from towpath.checkouts.checkout import Checkout
from towpath.git import decode, encode
from towpath.unsaved.reclaim import Reuse


def reuse_of(checkout: Checkout) -> Reuse | None:
    """None if it is not worth keeping, or cannot be made as it was after `setup`."""
    notes = checkout.notes
    if not (store.is_for_writers(checkout.path) and notes and notes.warm) or notes.warm.has_services:
        return None
    found = (
        warm.compare(checkout, with_edits=False)
        if pool.has_room(checkout.repo, checkout.settings, checkout.path)
        else None
    )
    if not (found and found.is_intact):
        return None

    def hand_over(head: str) -> None:
        warm.delete(found.strays)
        checkout.git.run("update-ref", "--no-deref", "HEAD", head)
        checkout.free_tmp()
        checkout.record(found.after.notes, even_if_same=True)  # whatever is newer than this was not the ticket's
        store.unassign(checkout.path)

    strays = frozenset(map(decode, found.strays))
    return Reuse(strays, lambda path: path not in strays and encode(path) in found.after.stamps, hand_over)

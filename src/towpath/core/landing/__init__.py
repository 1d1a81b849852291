"""The ways in which work reaches the base, by the setting `land`."""

import zlib

import msgspec

from towpath.core import InMergeQueue, InPullRequest, Transaction, receipts
from towpath.core.jobs import MergePull
from towpath.core.landing import merge_queue, pull_request
from towpath.core.landing.lander import Lander
from towpath.core.lifecycle import proceed

LANDERS: dict[str, Lander] = {
    "local": merge_queue.LANDER,
    "push": merge_queue.LANDER,
    "pull-request": pull_request.LANDER,
}


def turn_back_unfit(tx: Transaction) -> None:
    """Whatever has changed since a ticket set out for the base, it goes on only if it may land now.

    Leaving stops its landing. A candidate that was built under other settings is built again.
    """
    settings_id = zlib.crc32(msgspec.json.encode(tx.settings))
    is_changed, tx.shared.settings_id = settings_id != tx.shared.settings_id, settings_id
    for job in tx.running(MergePull) if is_changed else ():
        tx.stop(job.key)  # it may have been tested by another check, or be a person's to merge now
    for ticket in tx.begun():
        if isinstance(ticket.status, InMergeQueue | InPullRequest):
            is_outdated = is_changed and isinstance(ticket.status, InMergeQueue)
            if is_outdated or not (
                receipts.may_land(ticket, tx.settings) and LANDERS[tx.settings.land].keeps(tx, ticket)
            ):
                proceed(tx, ticket)

"""A ticket as it is listed on the remote, for another clone to take over."""

from typing import Literal

from towpath.model.record import Record
from towpath.model.ticket import Answer, Request


class Owner(Record, frozen=True):
    clone: str
    host: str


class Listed(Record, frozen=True):
    """`added_at` tells a ticket from a later one with the same id."""

    id: str
    added_at: float
    owner: Owner
    epoch: int = 0
    closed: Literal["landed", "cancelled"] | None = None
    request: Request | None = None
    order: int = 0
    answers: tuple[Answer, ...] = ()
    vendors: tuple[str, ...] = ()
    shipped: tuple[str, ...] = ()  # a commit on its remote branch that holds nothing of a person's

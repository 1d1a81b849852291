"""Which checkout an attempt gets. A warm checkout is one in which `setup` has run, and which can be used again.

Waiting a moment for a warm one is cheaper than making another, so an attempt waits for a share of what a new one costs.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from towpath.model import Settings
from towpath.model.attempt import Role

PoolName = Literal["write", "check", "review", "probe"]
# What an agent could write never serves a check.
_BY_ROLE: dict[Role, PoolName] = {
    **dict.fromkeys(("write", "command", "update"), "write"),
    **dict.fromkeys(("check", "hooks"), "check"),
    **dict.fromkeys(("brief", "review", "plan"), "review"),
    "probe": "probe",
}
_MOST_PATIENCE = 5.0
_SHARE_OF_COST = 4
_LATELY = 600.0


class Facts(NamedTuple):
    """Of one place in a pool."""

    name: str
    is_busy: bool
    owner: str  # the ticket that has it, even between its attempts
    is_warm: bool
    fits: bool  # it is warm, and set up for the commit in question
    unchanged_for: float  # since it was last taken, set up or given back
    checkout_seconds: float = 0.0
    setup_seconds: float = 0.0
    can_be_vacated: bool = False  # its ticket can move to a folder of its own, and leave the environment behind
    has_session: bool = False  # which would not go on in another folder


class Choice(NamedTuple):
    """`make` is in a place that is of no more use, or with no name in a new one."""

    action: Literal["reuse", "vacate", "make", "wait"]
    name: str = ""


def pool_for(role: Role) -> PoolName:
    return _BY_ROLE[role]


def size(settings: Settings, pool: PoolName) -> int:
    """How many warm checkouts it keeps. Writers need more than `slots`, as a ticket has one while it is checked."""
    checks = settings.check_slots or 1
    writers = settings.slots + checks + 2 if settings.pool.size is None else settings.pool.size
    return {"write": writers, "check": min(writers, checks + 1), "review": min(writers, settings.slots)}.get(pool, 0)


def choose(places: Sequence[Facts], most: int, waited: float, *, prefer: str = "", is_coming: bool = False) -> Choice:
    """`prefer` is the place that the ticket's session knows. `is_coming`: one is being prepared for whoever is next."""
    fit = [place for place in places if place.fits]
    idle = sorted((place for place in fit if not place.is_busy), key=lambda place: place.unchanged_for)
    if own := next((p for p in idle if p.name == prefer and (p.can_be_vacated or not p.owner)), None):
        return Choice("vacate" if own.owner else "reuse", own.name)
    if free := [place for place in idle if not place.owner]:
        return Choice("reuse", free[0].name)

    cost = max((place.checkout_seconds + place.setup_seconds for place in fit), default=0.0)
    patience = min(_MOST_PATIENCE, cost / _SHARE_OF_COST)
    is_full = sum(place.is_warm for place in places) >= most
    if held := [place for place in idle if place.can_be_vacated and (is_full or not place.has_session)]:
        is_due = held[-1].unchanged_for >= min(patience, held[-1].checkout_seconds)  # it may be about to land
        return Choice("vacate", held[-1].name) if is_due else Choice("wait")
    is_turning_over = any(place.unchanged_for < patience for place in fit) and waited < _SHARE_OF_COST * patience
    if is_coming or is_turning_over:
        return Choice("wait")
    spent = [place for place in places if not (place.is_busy or place.owner or place.fits)]
    # While there is room, one that was just in use is kept: the next ticket may have its inputs again.
    spent = [place for place in spent if is_full or not place.is_warm or place.unchanged_for > _LATELY]
    return Choice("make", max(spent, key=lambda place: place.unchanged_for).name if spent else "")


def lacks_a_spare(places: Sequence[Facts], pool: PoolName, most: int, wanted: int) -> bool:
    """For a checkout that is made ahead of need. A place that is being set up counts.

    `wanted` includes the writers at work, since one that has only just started may not have taken its checkout yet.
    """
    coming = sum(place.is_busy and not place.is_warm for place in places)
    fit = [place for place in places if place.fits]
    if pool != "write":
        return len(fit) + coming < min(most, wanted)
    at_hand = [p for p in fit if not p.is_busy and (not p.owner or (p.can_be_vacated and not p.has_session))]
    return len(at_hand) + sum(place.is_busy for place in places) < wanted and len(fit) + coming < most

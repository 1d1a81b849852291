"""The order in which open tickets would run if each took the same time.

A ticket runs once its blockers have landed and no ready ticket ahead of it in turn wants its paths. One that must wait
for paths is set aside until the nearest such ticket has run, so no wave looks at the whole backlog.
"""

from bisect import bisect_left, insort
from collections import defaultdict
from heapq import heappop, heappush

from towpath.core import State, Ticket, blockers, path_locks
from towpath.core.obstacles import in_turn
from towpath.core.path_locks import PathLock
from towpath.model import Settings, globs

_NO_PATH = "\0"  # the stem of a lock with no pattern, which only a ticket that runs alone stands in the way of


class _Ready:
    """The turns of the ready tickets, in order under the stems of their patterns."""

    def __init__(self, locks: list[PathLock]) -> None:
        self._locks = locks
        self._stems = [set(map(globs.stem, lock.patterns)) or {_NO_PATH} for lock in locks]
        known = set().union(*self._stems)
        lengths = set(map(len, known))
        self._above = {stem: {stem[:end] for end in lengths} & known for stem in known}
        self._at: dict[str, list[int]] = defaultdict(list)
        self._within: dict[str, list[int]] = defaultdict(list)

    def _rows(self, turn: int, own: dict[str, list[int]], above: dict[str, list[int]]) -> list[list[int]]:
        stems = self._stems[turn]
        return [
            *(own[stem] for stem in stems),
            *(above[each] for each in set().union(*map(self._above.__getitem__, stems))),
        ]

    def add(self, turn: int) -> None:
        for row in self._rows(turn, self._at, self._within):
            insort(row, turn)

    def remove(self, turn: int) -> None:
        for row in self._rows(turn, self._at, self._within):
            del row[bisect_left(row, turn)]

    def nearest_obstacle(self, turn: int) -> int | None:
        nearest = -1
        for row in self._rows(turn, self._within, self._at):
            place = bisect_left(row, turn)
            while (place := place - 1) >= 0 and row[place] > nearest:
                if path_locks.clash(self._locks[turn], self._locks[row[place]]):
                    nearest = row[place]
        return nearest if nearest >= 0 else None


def waves(state: State, settings: Settings) -> tuple[list[list[Ticket]], list[Ticket]]:
    """Groups that can run side by side, and the tickets that cannot run until a person acts."""
    landed = {name for name in state.closed if blockers.frees(state, name)}
    asking = [ticket for ticket in state.tickets.values() if ticket.question]
    kept = path_locks.LockIndex(path_locks.held(asking, settings))
    tickets = sorted((ticket for ticket in state.tickets.values() if not ticket.question), key=in_turn)
    locks = [path_locks.wanted(ticket, settings) for ticket in tickets]
    ahead = [set(ticket.request.after) - landed for ticket in tickets]
    blocked: dict[str, list[int]] = defaultdict(list)
    for turn, names in enumerate(ahead):
        for name in names:
            blocked[name].append(turn)

    ready, set_aside = _Ready(locks), defaultdict[int, list[int]](list)
    due: list[int] = []
    freed = [turn for turn, names in enumerate(ahead) if not names]
    groups: list[list[Ticket]] = []
    while True:
        for turn in freed:
            if not kept.obstacles(locks[turn]):
                ready.add(turn)
                heappush(due, turn)
        wave: list[int] = []
        while due and len(wave) < settings.slots:
            obstacle = ready.nearest_obstacle(turn := heappop(due))
            (wave if obstacle is None else set_aside[obstacle]).append(turn)
        if not wave:
            return groups, [*asking, *(ticket for ticket in tickets if ticket.id not in landed)]
        groups.append([tickets[turn] for turn in wave])
        freed = []
        for turn in wave:
            landed.add(name := tickets[turn].id)
            ready.remove(turn)
            for other in set_aside.pop(turn, ()):
                heappush(due, other)
            for other in blocked[name]:
                ahead[other].remove(name)
                freed += [other] * (not ahead[other])

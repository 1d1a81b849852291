"""The forecast sets waiting tickets aside. It must give what looking at every ticket in every wave would."""

import random

from towpath.commands.run import forecast
from towpath.core import State, Ticket, path_locks
from towpath.core.obstacles import in_turn
from towpath.core.status import NeedsPerson, OpenQuestion
from towpath.model import Request, Settings

PATTERNS = ["a", "a/b", "a/*.py", "a/c.txt", "ab", "b/**", "b/c/d", "*.md", "**/d", "c", "d", "CHANGELOG.md"]


def by_definition(state, settings):
    kept = path_locks.held([ticket for ticket in state.tickets.values() if ticket.question], settings)
    left, landed, waves = sorted((t for t in state.tickets.values() if not t.question), key=in_turn), set(), []
    while True:
        locks = (path_locks.wanted(ticket, settings) for ticket in left if landed.issuperset(ticket.request.after))
        ready = [lock for lock in locks if not path_locks.obstacles(lock, kept)]
        wave = [lock.ticket.id for n, lock in enumerate(ready) if not path_locks.obstacles(lock, ready[:n])]
        if not wave:
            return waves
        waves.append(wave[: settings.slots])
        landed.update(waves[-1])
        left = [ticket for ticket in left if ticket.id not in landed]


def state_of(tickets):
    return State({ticket.id: ticket for ticket in tickets})


def test_it_agrees_with_the_definition():
    for seed in range(200):
        draw, tickets = random.Random(seed), []
        for n in range(20):
            after = tuple(other.id for other in tickets if draw.random() < 0.05)
            writes = tuple(draw.sample(PATTERNS, draw.choice([0, 1, 1, 1, 1, 2])))
            tickets.append(Ticket(f"t{n}", Request("A", "", "", writes, after, draw.choice([0, 0, 1])), order=n))
            if draw.random() < 0.05:
                tickets[-1].status = NeedsPerson((OpenQuestion("failed", "build", "Why?"),))
                tickets[-1].claim.holds_paths, tickets[-1].change.paths = True, ("a/b",)
        state, settings = state_of(tickets), Settings(slots=draw.choice([1, 3, 20]))
        waves, stuck = forecast.waves(state, settings)
        assert [[ticket.id for ticket in wave] for wave in waves] == by_definition(state, settings), seed
        assert len(stuck) + sum(map(len, waves)) == 20


def test_tickets_that_take_turns_are_not_compared_in_pairs(monkeypatch):
    compared, clash = [], path_locks.clash
    monkeypatch.setattr(path_locks, "clash", lambda *locks: compared.append(1) or clash(*locks))
    kinds = [lambda n: (), lambda n: ("src/**",), lambda n: (f"src/{n}.py",)]
    tickets = [Ticket(f"t{n}", Request("A", writes=kinds[n % 3](n)), order=n) for n in range(900)]
    assert len(forecast.waves(state_of(tickets), Settings())[0]) == 900
    assert len(compared) < 3 * 900

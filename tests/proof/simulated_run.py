"""One run, drawn from a seed: the real core, in a pretend world that goes wrong in every way that we know of.

The world keeps its own truth, and `promises.py` holds the core against that after every step.
"""

import heapq
import itertools
import random

import msgspec

from proof import pretend_forge, promises
from proof.drawn_settings import Choices
from proof.people import People
from proof.pretend_attempts import PretendAttempts
from proof.pretend_git import PretendGit
from proof.pretend_handlers import PretendHandlers
from proof.truth import Truth
from towpath.core import events as event
from towpath.core import step, view
from towpath.core.jobs import Attempt, Surveyed
from towpath.core.state import State
from towpath.core.status import InMergeQueue
from towpath.model.errors import UserError

_MOST_STEPS = 5_000
_MOST_ROUNDS = 60
_STEPS_PER_SNAPSHOT = 16
_NEVER = float("inf")


class SimulatedRun:
    def __init__(self, seed):
        chance = self.chance = random.Random(seed)
        self.choices = Choices.drawn(chance)
        # Only when tickets reach the queue together, and check slots are scarce, are they tested in batches.
        self.is_crowded = chance.random() < 0.15
        if self.is_crowded:
            self.choices = self.choices._replace(stages=("build",), land="push", slots=4, check_slots=1, window=8)
        self.settings = self.choices.settings()
        self.stages_so_far = {*self.settings.stages, "accept command"}
        self.storm = chance.choice((0.3, 1, 2))
        self.state, self.decision, self.now, self.is_up = State(), None, 1e6, False
        self.before, self.notes, self.started, self.story = self.state, (), [], []

        self.git, self.truth = PretendGit(self.settings.base), Truth()
        self.attempts, self.handlers = PretendAttempts(self), PretendHandlers(self)
        self.forge = pretend_forge.PretendForge(self)
        self.people = People(self)

        self._agenda, self._serial, self._steps = [], itertools.count(1), itertools.count(seed)
        self._performing, self._outcomes, self._commands, self._wake_at = {}, {}, {}, None

    def play(self):
        for _ in range(6 if self.is_crowded else self.chance.randint(2, 4)):
            self.people.add()
        self._start_engine()
        for _ in range(self.chance.randint(3, 12)):
            # Little time is spent in the queue, so a mishap at a random moment would seldom meet a ticket there.
            self.wait(self.chance.expovariate(1 / 120), or_until_queued=self.chance.random() < 0.4)
            machines = (self._crash, self._crash, self._restart, self._outage, self._change_settings)
            self.chance.choice(machines)() if self.chance.random() < 0.35 else self.people.act()
        self.storm = self.handlers.remote_back_at = self.forge.back_at = 0
        for _ in range(_MOST_ROUNDS):  # the faults have stopped, and a person does what each question asks
            self.wait(_NEVER)
            if not self.state.tickets and not self.state.shared.push_due:
                return promises.at_the_end(self)
            self.truth.breaking.clear()
            self.people.answer_everything()
            self.now += 86_400 if self.choices.budget == "day" else 0
            self._start_engine()
        self.wait(_NEVER)
        raise promises.Broken("progress", f"{list(self.state.tickets)} never finish: {self.reasons()}")

    def happens(self, share):
        return self.chance.random() < share * self.storm

    def reasons(self):
        found = view.wait_reasons(self.state, self.settings, self.now, self.state.tickets.values())
        return {name: reason.text for name, reason in found.items()}

    def command_of(self, check):
        """The one that was set when it started."""
        return self._commands[check.key]

    # The engine

    def wait(self, seconds, *, or_until_queued=False):
        until = self.now + seconds
        for _ in range(_MOST_STEPS):
            waking = self._wake_at if self.is_up and self._wake_at is not None else _NEVER
            due = min(self._agenda[0][0] if self._agenda else _NEVER, waking)
            if due > until or due == _NEVER:
                self.now = self.now if until == _NEVER else until
                return
            self.now = max(self.now, due)
            self._step() if due == waking else self._end(heapq.heappop(self._agenda)[2])
            if or_until_queued and any(isinstance(t.status, InMergeQueue) for t in self.state.tickets.values()):
                until, or_until_queued = min(until, self.now + self.chance.uniform(0, 6)), False
        raise promises.Broken("progress", "the core never comes to rest")

    def tell(self, request):
        """Returns whether the core accepted it."""
        try:
            self._apply(request)
        except UserError:
            return False
        return True

    def tick(self):
        if self.is_up:
            self._step()

    def _apply(self, *events):
        before = self.state
        snapshot = None if next(self._steps) % _STEPS_PER_SNAPSHOT else msgspec.msgpack.encode(before)
        self.decision = step.step(before, self.settings, events, self.now)
        if snapshot and snapshot != msgspec.msgpack.encode(before):
            raise promises.Broken("step_changes_only_its_copy", f"{events} changed the state that it was given")
        self.before, self.state, self.notes = before, self.decision.state, self.decision.notes
        self.started = [job for key, job in self.state.jobs.items() if key not in before.jobs]
        self.story += self.notes
        promises.after_any_event(self, events[0])

    def _step(self, *events):
        self._apply(*events, event.Tick())
        self._wake_at, self.is_up = self.decision.wake_at, self.decision.busy
        self._note_beginnings()
        promises.after_each_tick(self)
        for key, job in self.state.jobs.items():
            earlier = self._performing.get(key)
            if earlier is None or (job.stop and not earlier.stop):
                is_slow = isinstance(job, Attempt) and not job.stop and key not in self._outcomes
                delay = self.chance.uniform(0.1, 60 if is_slow else 3) * (20 if self.happens(0.03) else 1)
                heapq.heappush(self._agenda, (self.now + delay, next(self._serial), key))
                self._performing[key] = job
        if not self.is_up:
            promises.when_a_run_ends(self)

    def _note_beginnings(self):
        for job in self.started:
            if isinstance(job, Attempt) and job.ticket:
                self._commands[job.key] = self.settings.check
                self.truth.begun_for.setdefault(job.ticket, self.settings.base)
        for note in self.notes:
            if note.kind == "needs_person" and note.text.startswith("It was built for"):
                self.truth.begun_for.pop(note.ticket, None)  # it is the person's to say now

    def _end(self, key):
        """An effect happens whether or not the engine is there to hear of it. Only an attempt keeps its result."""
        job = self.state.jobs.get(key)
        if job is None or key not in self._performing:
            return
        ticket = self.state.find(job.ticket)
        if isinstance(job, Attempt):
            result = self._outcomes[key] = self._outcomes.get(key) or self.attempts.perform(job, ticket)
        else:
            result = (self.forge if isinstance(job, pretend_forge.JOBS) else self.handlers).perform(job, ticket)
            promises.after_an_effect(self)
        if not self.is_up:
            return
        if isinstance(job, Attempt):
            self.attempts.heard(job, ticket, result)
        elif isinstance(result, Surveyed):
            self.truth.unseen -= result.arrived.keys()
            self.truth.has_unseen_revert = False
        self._step(event.Finished(key, result))

    def _start_engine(self):
        under_way = {key for _, _, key in self._agenda}
        self._performing = {key: job for key, job in self._performing.items() if key in under_way}
        self.is_up, self.truth.run_tokens = True, 0
        self._step(event.Started())

    # What happens to the machines

    def _crash(self):
        self.is_up = False
        self.wait(self.chance.uniform(0, 90))
        self._start_engine()

    def _restart(self):
        if not self.is_up:
            self._start_engine()

    def _outage(self):
        back_at = self.now + self.chance.uniform(0, 900)
        if self.forge.pulls and self.chance.random() < 0.5:
            self.forge.back_at = back_at
        else:
            self.handlers.remote_back_at = back_at

    def _change_settings(self):
        name = self.chance.choice(("stages", "stages", "base", "land", "check", "merge"))
        if name == "base" and any(map(self.git.versions, self.state.tickets)):
            return  # a landing that the engine has not heard of would be looked for on the wrong branch
        self.choices = self.choices.with_another(name, self.chance)
        self.settings, self.git.base = self.choices.settings(), self.choices.base
        self.stages_so_far |= set(self.settings.stages)
        self.truth.blocked.clear()
        if self.is_up and self.chance.random() < 0.5:
            self._step()
        else:
            self._start_engine()

"""The real rules against a pretend git, pretend agents and a pretend clock.

A tree is the set of patches that it holds. A commit is a tree and a parent.
"""

import heapq
import itertools
import random
from collections import Counter

import tomlkit

from towpath.agents import catalog
from towpath.commands.settings import defaults as settings_rules
from towpath.commands.settings.settings_file import parse
from towpath.core import view
from towpath.core.events import Add, Decide, Finished, Started, Tick
from towpath.core.jobs import (
    Attempt,
    BuildCandidate,
    Candidate,
    Cleaned,
    CleanUp,
    Expire,
    Land,
    Landing,
    Measure,
    Notified,
    Notify,
    Survey,
    Surveyed,
)
from towpath.core.state import State
from towpath.core.step import step
from towpath.model.attempt import Report, Result
from towpath.model.evidence import Evidence
from towpath.model.record import replace
from towpath.model.work import Request, Work


def settings_from(**values):
    values.setdefault("stages", ["claim", "build", "merge"])
    values.setdefault("agents", {"agent": {"command": "agent"}})
    settings = parse(tomlkit.dumps({"base": "main", **values}), "towpath.toml")
    agents = {name: catalog.complete(name, agent) for name, agent in settings.agents.items()}
    return settings_rules.complete(replace(settings, agents=agents), cores=4)


class Simulation:
    """Tests replace `agent`, `probe`, `is_green`, `evidence` and `duration` to tell their story."""

    def __init__(self, seed=0, **settings):
        self.chance = random.Random(seed)
        self.settings = settings_from(**settings)
        self.state = State()
        self.now = 1_000_000.0
        self.commits = {"c0": (frozenset(), None)}
        self.tip = "c0"
        self.notes = []
        self.performed = []
        self.base_history = ["c0"]
        self.checked = Counter()
        self.after_each_step = lambda: None
        self._ends = []
        self._known = set()
        self._serial = itertools.count(1)
        self.decision = None

    def agent(self, job):
        """None means that it does its job well."""

    def probe(self, job):
        return 0

    def is_green(self, patches):
        return True

    def evidence(self, ticket):
        return Evidence(gap="the check gives no test report")

    def duration(self, job):
        return 60.0 if isinstance(job, Attempt) and job.role in ("write", "review", "check") else 0.1

    def add(self, name, writes=None, **fields):
        self.apply(Add((Request(name, name, writes=(name,) if writes is None else tuple(writes), **fields),)))

    def decide(self, name, verb, text=""):
        self.apply(Decide(name, verb, text))

    def apply(self, *events):
        self.decision = step(self.state, self.settings, events, self.now)
        self.state = self.decision.state
        self.notes += self.decision.notes

    def reasons(self):
        found = view.wait_reasons(self.state, self.settings, self.now, self.state.tickets.values())
        return {name: reason.text for name, reason in found.items()}

    def start(self, **options):
        self.step(Started(**options))

    def step(self, *events):
        self.apply(*events, Tick())
        for key, job in self.state.jobs.items():
            if key not in self._known or (job.stop and (key, "stop") not in self._known):
                self.performed += [job] * (key not in self._known)
                self._known |= {key, (key, "stop") if job.stop else key}
                heapq.heappush(self._ends, (self.now + (0.1 if job.stop else self.duration(job)), key))
        self.after_each_step()

    def advance(self, seconds=None):
        """For so long, or until the engine would exit."""
        end = self.now + (seconds or 1e9)
        for _ in range(100_000):
            due = min(self._ends[0][0] if self._ends else 1e18, self.decision.wake_at or 1e18)
            if due > end or not self.decision.busy:
                self.now = end if seconds else self.now
                return
            self.now = max(self.now, due)
            job = self.state.jobs.get(heapq.heappop(self._ends)[1]) if self._ends and self._ends[0][0] <= due else None
            self.step(*([Finished(job.key, self._perform(job))] if job else []))
        raise AssertionError("the rules never come to rest")

    def run(self, **options):
        self.start(**options)
        self.advance()

    def push_from_outside(self, patch):
        self._move_base(self._commit(self.patches(self.tip) | {patch}, self.tip))

    def patches(self, commit):
        return self.commits[commit][0]

    def attempts(self, role=None, ticket=None):
        attempts = [job for job in self.performed if isinstance(job, Attempt) and ticket in (None, job.ticket)]
        return [job for job in attempts if (job.role == role if role else job.agent)]

    def notifications(self):
        return [job for job in self.performed if isinstance(job, Notify)]

    def landed(self):
        return [note.ticket for note in self.notes if note.kind == "landed"]

    def _commit(self, patches, parent):
        name = f"c{next(self._serial)}"
        self.commits[name] = (frozenset(patches), parent)
        return name

    def _tree(self, commit):
        return "tree " + " ".join(sorted(self.patches(commit)))

    def _move_base(self, commit):
        self.tip = commit
        self.base_history.append(commit)

    def _work(self, base, patch):
        head = self._commit(self.patches(base) | {patch}, base) if patch else base
        return Work(base, self._tree(base), head, self._tree(head), patch)

    def _perform(self, job):
        ticket = self.state.find(job.ticket)
        match job:
            case Attempt():
                return Result("stopped", began=True) if job.stop else self._attempt(job, ticket)
            case BuildCandidate() if job.first and job.parent != self.tip:
                return Candidate("base_moved")
            case BuildCandidate():
                commit = self._commit(self.patches(job.parent) | {ticket.patch}, job.parent)
                return Candidate("built", commit, self._tree(commit), ticket.patch)
            case Land() if job.parent != self.tip:
                return Landing("base_moved", self.tip)
            case Land() if job.stop:
                return Landing("refused", self.tip)
            case Land():
                assert self.checked[self._tree(job.commit)] or not self.settings.check, "an untested tree lands"
                self._move_base(job.commit)
                return Landing("landed", self.tip)
            case Measure():
                return self.evidence(ticket)
            case Survey():
                return Surveyed(self.tip, self._tree(self.tip))
            case CleanUp() | Expire():
                return Cleaned(True)
        return Notified()

    def _attempt(self, job, ticket):
        if job.role == "check":
            self.checked[self._tree(job.commit)] += 1
            return Result("finished" if self.is_green(self.patches(job.commit)) else "failed", "The check failed.")
        if job.role == "probe":
            code = self.probe(job)
            return Result("failed" if code else "finished", exit_code=code)
        changed = ticket.change.paths or tuple(path for path in ticket.write_set if "*" not in path)
        if job.role == "update":
            return Result("finished", work=self._work(self.tip, ticket.patch), changed=ticket.change.paths)
        told = self.agent(job) or Result("finished", report=Report(verdict="pass"))
        if job.role == "write" and told.outcome == "finished":
            work = self._work(ticket.work.base if ticket.work else self.tip, f"{ticket.id}#{job.number}")
            told = replace(told, work=work, changed=told.changed or changed)
        return replace(told, began=True, seconds=self.now - job.since)

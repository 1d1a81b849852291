"""One night, drawn from a seed: the real rules, in a pretend world that goes wrong in every way that we know of.

The world keeps its own truth (what is on each disk, on the remote and on the base), and `promises.py` holds the rules
against that after every step. A tree is the set of patches in it, and a patch is one version of one ticket's work.
"""

import heapq
import itertools
import random
from collections import Counter, defaultdict
from functools import cache

from support.simulation import settings_from

from proof import promises
from towpath.model import event, job
from towpath.model.attempt import Finding, Report, Result, Trouble
from towpath.model.holding import Files
from towpath.model.objection import Objection
from towpath.model.problem import Problem
from towpath.model.record import replace
from towpath.model.ticket import Request, Work
from towpath.model.world import World
from towpath.rules import decide, decisions, reclaiming

PATHS = ("a/1", "a/2", "b/1", "c", "d", "e", "CHANGELOG.md")
PIPELINES = (
    ("claim", "build", "merge"),
    ("claim", "build", "code-review", "merge"),
    ("claim", "brief", "build", "code-review", "simplify", "arm", "merge"),
    ("claim", "brief", "build", "ci", "arm", "sign-off", "merge"),
)
_MOST_STEPS = 20_000


@cache
def _settings(stages, slots, check_slots, window):
    own = {"ci": {"kind": "wait", "probe": "ci", "timeout": "20m"}, "sign-off": {"kind": "approval"}}
    stage = {"brief": {"agent": "one"}, "arm": {"agent": "two"}, **own}
    agents = {"one": {"fallback": "three"}, "two": {"fallback": "three"}, "three": {}}
    agents = {name: {"command": name, **more} for name, more in agents.items()}
    return settings_from(
        stages=list(stages),
        remote="origin",
        slots=slots,
        check="test",
        check_slots=check_slots,
        merge={"window": window},
        agents=agents,
        stage={name: table for name, table in stage.items() if name in stages},
    )


class Night:
    def __init__(self, seed):
        chance = self.chance = random.Random(seed)
        self.settings = _settings(
            chance.choice(PIPELINES), chance.randint(1, 4), chance.randint(1, 3), chance.choice((1, 3, 8))
        )
        self.storm = chance.choice((0.3, 1, 2))
        self.world, self.decision, self.now, self.is_up = World(), None, 1e6, False
        self.story, self.started, self.notes = [], [], []
        self._agenda, self._serial = [], itertools.count(1)
        self._performing, self._outcomes, self._wake_at = {}, {}, None

        self.commits, self.tip = {"c0": (frozenset(), None)}, "c0"
        self.paths, self.authors = {}, defaultdict(set)  # of each patch, and of each ticket
        self.breaking, self.secret = [], set()  # sets of patches that fail together, and patches with a secret
        self.passed_trees, self.passed_reviews, self.approved = set(), set(), set()
        self.branch, self.disk, self.pushed = {}, {}, {}  # by ticket: its commit, its files, and the remote's copy
        self.drafts, self.scribbled, self.destroyed, self.unreadable = set(), set(), set(), set()
        self.by_hand, self.engine_landed, self.unseen = set(), [], set()
        self.questions, self.remote_back_at = set(), 0.0
        self.limits, self.blocked, self.rounds = {}, Counter(), Counter()

    # The course of the night

    def play(self):
        for _ in range(self.chance.randint(2, 6)):
            self._add()
        self._start_engine()
        for _ in range(self.chance.randint(3, 12)):
            self._pass(self.now + self.chance.expovariate(1 / 120))
            self.chance.choice(self._mishaps)(self)
        self.storm = self.remote_back_at = 0
        for _ in range(40):  # the faults have stopped, and a person does what each question asks
            self._pass(float("inf"))
            if not self.world.tickets and not self.unseen and not self.world.shared.pushes.due:
                return promises.at_the_end(self)
            self.breaking.clear()
            self._answer_everything()
            self._start_engine()
        self._pass(float("inf"))
        raise promises.Broken(0, f"no progress: {self.decision.reasons}")

    def _happens(self, share):
        return self.chance.random() < share * self.storm

    def _pass(self, until):
        for _ in range(_MOST_STEPS):
            waking = self._wake_at if self.is_up and self._wake_at is not None else float("inf")
            due = min(self._agenda[0][0] if self._agenda else float("inf"), waking)
            if due > until or due == float("inf"):
                self.now = self.now if until == float("inf") else until
                return
            self.now = max(self.now, due)
            self._step() if due == waking else self._end(heapq.heappop(self._agenda)[2])
        raise promises.Broken(0, "the rules never come to rest")

    def _apply(self, *events):
        before = self.world
        self.decision = decide.decide(before, self.settings, events, self.now)
        self.world, self.notes = self.decision.world, self.decision.notes
        self.started = [each for key, each in self.world.jobs.items() if key not in before.jobs]
        self.story += self.notes

    def _step(self, *events):
        self._apply(*events, event.Tick(explain=True))
        self._wake_at, self.is_up = self.decision.wake_at, self.decision.busy
        promises.after_each_step(self)
        for key, each in self.world.jobs.items():
            earlier = self._performing.get(key)
            if earlier is None or (each.stop and not earlier.stop):
                is_slow = isinstance(each, job.Attempt) and not each.stop and key not in self._outcomes
                delay = self.chance.uniform(0.1, 60 if is_slow else 3) * (20 if self._happens(0.03) else 1)
                heapq.heappush(self._agenda, (self.now + delay, next(self._serial), key))
                self._performing[key] = each
        if not self.is_up:
            promises.when_a_run_ends(self)

    def _end(self, key):
        """An effect happens whether or not the engine is there to hear of it. Only an attempt keeps its result."""
        each = self.world.jobs.get(key)
        if each is None or key not in self._performing:
            return
        result = self._outcomes.get(key) or self._perform(each)
        if isinstance(each, job.Attempt):
            self._outcomes[key] = result
        if self.is_up:
            self._heard(each, result)
            self._step(event.Finished(key, result))

    def _start_engine(self):
        self.is_up = True
        self._performing = {key: each for key, each in self._performing.items() if key in self._agenda_keys()}
        self._step(event.Started())

    def _agenda_keys(self):
        return {key for _, _, key in self._agenda}

    def _tell(self, request):
        self._apply(request)
        if self.is_up:
            self._step()

    # What people and machines do meanwhile

    def _add(self):
        known = [*self.world.tickets, *self.world.closed]
        after = (self.chance.choice(known),) if known and self.chance.random() < 0.2 else ()
        writes = tuple(self.chance.sample((*PATHS, "a/**"), self.chance.choice((0, 1, 1, 2, 2))))
        name = f"t{len(known)}"
        self._tell(event.Add((Request(name, name, writes=writes, after=after),)))

    def _crash(self):
        self.is_up = False
        self._pass(self.now + self.chance.uniform(0, 90))
        self._start_engine()

    def _lose_the_remote(self):
        self.remote_back_at = self.now + self.chance.uniform(0, 900)

    def _push_from_outside(self):
        patch = f"outside#{next(self._serial)}"
        self.paths[patch] = {self.chance.choice(PATHS)}
        self.breaking += [{patch}] * self._happens(0.1)
        self.tip = self._commit(self.patches(self.tip) | {patch}, self.tip)

    def _merge_by_hand(self):
        idle = [t for t in self.world.tickets.values() if t.patch and t.ask and not t.job and "build" in t.receipts]
        for ticket in [ticket for ticket in idle if not self.versions(ticket.id)][:1]:
            self.tip = self._commit(self.patches(self.tip) | {ticket.patch}, self.tip)
            self.by_hand.add(ticket.patch)
            self.unseen.add(ticket.id)

    def _meddle(self):
        if name := self._some_ticket():
            self._decide(name, self.chance.choice(("cancel", "reject", "retry", "takeover")))

    def _scribble(self):
        if (name := self._some_ticket()) in self.disk:
            (self.scribbled if self.chance.random() < 0.7 else self.unreadable).add(name)

    def _some_ticket(self):
        return self.chance.choice(names) if (names := sorted(self.world.tickets.keys() - self.unseen)) else None

    def _answer_everything(self):
        for name in list(self.world.tickets):
            ticket = self.world.tickets.get(name)
            if ticket and ticket.ask and name not in self.unseen:
                self._decide(name, decisions.verbs_for(ticket)[0])
            for blocker in ticket.after if ticket else ():
                if blocker in self.world.closed and self.world.closed[blocker].closed == "cancelled":
                    self._decide(blocker, "retry")

    def _decide(self, name, verb):
        try:
            self._apply(event.Decide(name, verb, "Yes."))
        except Problem:
            return
        self.rounds = Counter({key: times for key, times in self.rounds.items() if key[0] != name})
        self.blocked[name] = 0
        self.approved |= {self.world.find(name).patch} if verb == "approve" else set()
        if verb in ("answer", "cancel", "takeover", "reject"):
            self.questions.discard(name)
        if verb == "retry":
            self.limits.clear()  # a person may know better
        if self.is_up:
            self._step()

    def _restart(self):
        if not self.is_up:
            self._start_engine()

    _mishaps = (
        *(_add, _crash, _crash, _push_from_outside, _push_from_outside, _merge_by_hand, _meddle, _scribble),
        *(_answer_everything, _restart, _lose_the_remote),
    )

    # Git

    def patches(self, commit):
        return self.commits[commit][0]

    def versions(self, name):
        return [patch for patch in self.patches(self.tip) if patch.partition("#")[0] == name]

    def tree(self, commit):
        return " ".join(sorted(self.patches(commit))) or "empty"

    def _commit(self, patches, parent):
        name = f"c{next(self._serial)}"
        self.commits[name] = (frozenset(patches), parent)
        return name

    def _is_on_base(self, commit):
        at = self.tip
        while at and at != commit:
            at = self.commits[at][1]
        return at is not None

    def _work(self, base, patch):
        head = self._commit(self.patches(base) | {patch}, base) if patch else base
        return Work(base, self.tree(base), head, self.tree(head), patch)

    def _conflicts(self, work, onto):
        others = self.patches(onto) - self.patches(work.base) - {work.patch}
        shared = {path for patch in others for path in self.paths[patch]} & self.paths.get(work.patch, set())
        return tuple(sorted(shared - {"CHANGELOG.md"}))

    # The handlers

    def _perform(self, each):
        ticket = self.world.find(each.ticket)
        if isinstance(each, job.Attempt):
            return replace(self._attempt(each, ticket), began=True)
        if self._happens(0.04) or (self.now < self.remote_back_at and isinstance(each, job.Publish)):
            if isinstance(each, job.Land) and self.chance.random() < 0.5:
                self._land(each)  # it worked, and the answer was lost
            return job.Broke("git failed.")
        match each:
            case job.BuildCandidate():
                return self._candidate(each, ticket)
            case job.Land():
                return self._land(each)
            case job.Survey():
                found = {t.id: self.tip for t in self.world.tickets.values() if t.patch in self.patches(self.tip)}
                return job.Surveyed(self.tip, self.tree(self.tip), {name: f"{name} on base" for name in found})
            case job.Publish():
                self.pushed |= self.disk
                return job.Published(dict.fromkeys(self.disk, "a ref"))
        return self._clean_up(ticket)

    def files(self, name):
        unsaved = ("notes",) * (name in self.scribbled or name in self.drafts)
        return Files(untracked=unsaved * (name not in self.unreadable), problem="denied" * (name in self.unreadable))

    def _clean_up(self, ticket):
        if not ticket.closed or (reason := reclaiming.why_files_stay(self.files(ticket.id))):
            return job.Cleaned(False, reason if ticket.closed else "")
        if any(ticket.id in group for group in (self.scribbled, self.drafts, self.unreadable)):
            self.destroyed.add(ticket.id)
        return job.Cleaned(True)

    def _candidate(self, each, ticket):
        if each.first and each.parent != self.tip:
            return job.Candidate("base_moved")
        if ticket.patch in self.patches(each.parent) or not ticket.patch:
            return job.Candidate("empty")
        if conflicts := self._conflicts(ticket.work, each.parent):
            return job.Candidate("conflict", conflicts=conflicts)
        commit = self._commit(self.patches(each.parent) | {ticket.patch}, each.parent)
        if ticket.patch in self.secret:
            found = (Objection("secret", "key", fingerprint=ticket.patch),)
            return job.Candidate("refused", commit, self.tree(commit), ticket.patch, objections=found)
        return job.Candidate("built", commit, self.tree(commit), ticket.patch)

    def _land(self, each):
        if each.parent == self.tip and not each.stop:
            self.engine_landed.append((each.commit, self.patches(each.commit) - self.patches(self.tip)))
            self.tip = each.commit
        if self._is_on_base(each.commit):
            return job.Landing("landed", self.tip)
        return job.Landing("refused" if each.parent == self.tip else "base_moved", self.tip)

    def _attempt(self, each, ticket):
        if each.role in ("write", "update"):
            return self._in_worktree(each, ticket)
        if ending := self._ending(each):
            return ending
        if each.role == "check":
            if self._happens(0.05) or any(group <= self.patches(each.commit) for group in self.breaking):
                return Result("failed", "The check failed.")
            self.passed_trees.add(self.tree(each.commit))
            return Result("finished")
        if each.role == "probe":
            code = self.chance.choice((75, 75, 77, 77, 77, 1)) if self._happens(0.45) else 0
            code = 77 if self.blocked[ticket.id] and self._happens(0.7) else code
            return Result("failed" if code else "finished", exit_code=code)
        if each.role == "brief":
            return Result("finished", report=Report(writes=("e",), questions=("Which?",) * self._happens(0.15)))
        if self._happens(0.3):
            kind = "secret" if self.chance.random() < 0.1 else ""
            report = Report("fail", (Finding("Wrong.", kind=kind),)) if self.chance.random() < 0.8 else Report()
            return Result("finished", report=report)
        self.passed_reviews.add((each.stage, ticket.patch, each.agent))
        return Result("finished", report=Report("pass"))

    def _ending(self, each):
        if each.stop:
            return Result("stopped")
        if self._happens(0.08):
            return Result(self.chance.choice(("lost", "broken", "timeout", "failed" if each.agent else "lost")))
        if each.agent and self._happens(0.08):
            kind = self.chance.choice(("limited", "limited", "overloaded", "bad_login", "blocked"))
            reset = self.now + self.chance.uniform(1, 600) if kind == "limited" else None
            return Result("trouble", trouble=Trouble(kind, "No.", reset))
        return None

    def _in_worktree(self, each, ticket):
        name = ticket.id
        work = self.branch.get(name) or self._work(self.tip, "")
        if ticket.rewind:
            work = ticket.work
        ending = self._ending(each)
        if each.role == "update" and not ending:
            if conflicts := self._conflicts(work, self.tip):
                ending = Result("conflict", onto=self.tip, conflicts=conflicts)
            else:
                work = self._work(self.tip, "" if work.patch in self.patches(self.tip) else work.patch)
        elif each.role == "write" and not self._happens(0.08):  # or it only says that it is done
            patch = self.disk[name] = self._write(each, ticket, work)
            (self.drafts.add if ending else self.drafts.discard)(name)
            work = work if ending else self._work(ticket.repair.onto if ticket.repair else work.base, patch)
        elif each.role == "write" and not ending and name in self.drafts:
            self.drafts.discard(name)
            work = self._work(ticket.repair.onto if ticket.repair else work.base, self.disk[name])
        self.branch[name] = work
        changed = self.paths.get(self.disk[name] if name in self.drafts else work.patch, ())
        return replace(ending or Result("finished"), work=work, changed=tuple(sorted(changed)), worktree=name)

    def _write(self, each, ticket, work):
        patch = f"{ticket.id}#{next(self._serial)}"
        own = {pattern.replace("**", "1") for pattern in ticket.write_set} or {"d"}
        self.paths[patch] = own | ({self.chance.choice(PATHS)} if self._happens(0.1) else set())
        self.authors[ticket.id].add(each.agent)
        self.secret |= {patch} if self._happens(0.05) else set()
        if self._happens(0.2):
            rivals = [other.patch for other in self.branch.values() if other.patch and other is not work]
            self.breaking.append({patch, *self.chance.sample(rivals, min(len(rivals), self.chance.randint(0, 1)))})
        return patch

    def _heard(self, each, result):
        """What the engine has now been told, and so answers for."""
        if isinstance(result, job.Surveyed):
            self.unseen -= result.arrived.keys()
        ticket = self.world.find(each.ticket)
        if not isinstance(result, Result):
            return
        if result.trouble and result.trouble.retry_at:
            self.limits[each.agent] = max(result.trouble.retry_at, self.limits.get(each.agent, 0))
        if each.stop or ticket.closed:
            return
        if result.report.questions:
            self.questions.add(ticket.id)
        if each.role == "probe" and result.outcome != "broken":
            self.blocked[ticket.id] = self.blocked[ticket.id] + 1 if result.exit_code == 77 else 0
        if result.report.verdict == "fail":
            self.rounds[ticket.id, each.stage] += 1

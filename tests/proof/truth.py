"""What really happened in a simulated run. The pretend world writes it, and the promises hold the core against it."""

from collections import Counter, defaultdict
from typing import NamedTuple

from proof.drawn_settings import STRICT_VERDICTS
from towpath.unsaved.records import Files


class Landing(NamedTuple):
    """The engine moved the base to `commit`, which added `patches`."""

    commit: str
    patches: frozenset[str]


class Truth:
    def __init__(self):
        # Of patches
        self.breaking = []  # sets of them that fail the check together
        self.secret = set()
        self.doubtful = {}  # those that lose a test, each with the test's name
        self.explained = defaultdict(set)  # for each patch, the stages or the person who accepted its loss
        self.finished = set()  # no draft: an agent ended well on it, or a person made it
        self.inverses = set()  # git made them
        self.passed = defaultdict(set)  # the stages that passed each
        self.tidied = {}  # a tidy-up -> the patch that it began with
        self.passed_trees = set()  # each with the command that passed it
        self.landings = []  # since the promises last looked

        # Of each ticket's files
        self.branch, self.disk, self.pushed = {}, {}, {}  # its commit, its files, and the remote's copy
        self.drafts, self.scribbled, self.destroyed, self.unreadable = set(), set(), set(), set()
        self.unsent = {}  # the worker that has some of them

        # Of tickets
        self.built = set()
        self.ever_passed = defaultdict(set)  # stages, on any of its patches
        self.authors = defaultdict(set)
        self.begun_for = {}  # the base
        self.agreed = {}  # the accept command that the person gave or agreed to
        self.held = set()  # by a person
        self.elsewhere = set()  # another clone has adopted them
        self.unseen = set()  # on the base, and the engine has not been told
        self.has_unseen_revert = False
        self.questions = set()  # the brief's are open
        self.told = {}  # when a person last told it something that no build has heard
        self.by_git = set()  # reverts that have given no cause for a model
        self.objected = defaultdict(set)  # the reviews that have ever failed it
        self.blocked = Counter()  # its probe's answers in a row
        self.rounds = defaultdict(Counter)  # failed reviews, by stage

        # Of accounts
        self.limits = {}  # when each agent's ends
        self.ticket_tokens, self.run_tokens, self.spending = Counter(), 0, []

    def files(self, name):
        if name in self.unreadable:
            return Files(problem="denied")
        return Files(untracked=("notes",) if name in self.scribbled or name in self.drafts else ())

    def note_pass(self, name, stage, patch):
        self.passed[patch].add(stage)
        self.ever_passed[name].add(stage)

    def note_tidy_up(self, patch, before):
        self.tidied[patch] = self.tidied.get(before, before)

    def note_pushed_over(self, patch, before):
        """A person's commits on a pull request are their own review."""
        self.passed[patch] |= {stage for stage in self.ever_passed_on(before) if self.has_passed(stage, before)}
        self.doubtful.pop(patch, None)
        if before in self.inverses:
            self.inverses.add(patch)
        if before in self.finished:
            self.finished.add(patch)

    def ever_passed_on(self, patch):
        """The stages that passed it, before or after a tidy-up."""
        first = self.tidied.get(patch, patch)
        return self.passed[first].union(*(self.passed[each] for each, was in self.tidied.items() if was == first))

    def has_passed(self, stage, patch):
        return stage in self.passed[patch] or (stage not in STRICT_VERDICTS and stage in self.ever_passed_on(patch))

    def is_explained(self, patch):
        """A tidy-up keeps the acceptance of the very same loss."""
        first = self.tidied.get(patch, patch)
        kin = [first, *(each for each, was in self.tidied.items() if was == first)]
        same = (each for each in kin if self.doubtful.get(each) == self.doubtful.get(patch))
        return patch not in self.doubtful or any(self.explained[each] for each in same)

    def grant_tries(self, name):
        self.rounds.pop(name, None)
        self.blocked.pop(name, None)

    def start_over(self, name):
        """An adopted ticket brings no receipt, question or spending along."""
        self.grant_tries(name)
        self.objected.pop(name, None)
        for group in (self.built, self.elsewhere, self.questions, self.drafts, self.by_git):
            group.discard(name)
        for table in (self.agreed, self.ever_passed, self.begun_for, self.ticket_tokens, self.unsent, self.branch):
            table.pop(name, None)
